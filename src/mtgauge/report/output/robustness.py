"""The result of `robustness` as tables and as JSON."""

from typing import Any

from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.studies.robustness import RobustnessResult
from mtgauge.studies.verdicts.meta import format_measure_name

_REQUIREMENTS = {
    "negation": "a language with rules for it",
    "copied source": "sources (-s)",
    "wrong language": "wrong_language (--wrong-language FILE)",
}


def build_curve_table(result: RobustnessResult) -> Table:
    """Build a table of each metric's agreement with the human scores at each noise level."""
    curves = result.curves.items()
    rows: list[list[Cell]] = [[result.metrics[name].title, *(Number(y, 3) for y in curve)] for name, curve in curves]
    title = f"Agreement with human scores ({format_measure_name(str(result.measure))}) by percentage of perturbed words"
    return Table(["metric", *(f"{100 * level:g}%" for level in result.levels)], rows, title)


def build_challenge_table(result: RobustnessResult) -> Table:
    """Build a table of the rate at which each metric catches each error."""
    rows: list[list[Cell]] = [
        [name, challenge.cases, *(Number(100 * rate, 1) for rate in challenge.caught.values())]
        for name, challenge in result.challenges.items()
    ]
    untested_names = [name for name, challenge in result.challenges.items() if not challenge.cases]
    notes = [f"The row {name!r} needs {_REQUIREMENTS[name]}." for name in untested_names if name in _REQUIREMENTS]
    header = ["error", "cases", *(metric.title for metric in result.metrics.values())]
    return Table(header, rows, "Errors that score below the clean translation, in percent", notes)


def build_robustness_tables(result: RobustnessResult) -> list[Table]:
    """Build what `mtgauge robustness` prints."""
    return [*([build_curve_table(result)] if result.curves else []), build_challenge_table(result)]


def build_robustness_json(result: RobustnessResult) -> dict[str, Any]:
    """Build the JSON document of `mtgauge robustness`."""
    metrics = {
        name: {
            "signature": metric.signature,
            "agreement": result.curves.get(name),
            "caught": {error: challenge.caught[name] for error, challenge in result.challenges.items()},
        }
        for name, metric in result.metrics.items()
    }
    cases = {error: challenge.cases for error, challenge in result.challenges.items()}
    settings = {"levels": result.levels, "noise": result.noise, "measure": result.measure, "seed": result.seed}
    return {"metrics": metrics, "cases": cases, **settings, "notices": result.notices}
