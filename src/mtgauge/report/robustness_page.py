"""The HTML page of `robustness`."""

import math

from mtgauge.io.atomic import FilePath
from mtgauge.report import charts
from mtgauge.report.html import format_corpus_facts, write_page
from mtgauge.report.output.robustness import build_challenge_table, build_curve_table
from mtgauge.studies.robustness import RobustnessResult
from mtgauge.studies.verdicts.meta import format_measure_name
from mtgauge.studies.verdicts.robustness import build_robustness_verdict
from mtgauge.text.formatting import format_list


def write_robustness_report(result: RobustnessResult, path: FilePath, *, title: str | None = None) -> None:
    """Write the HTML page of `mtgauge robustness`."""
    headline, *findings = build_robustness_verdict(result)
    rates = {error: challenge.caught.values() for error, challenge in result.challenges.items() if challenge.cases}
    cells = [[charts.HeatmapCell(f"{100 * rate:.0f}", 2 * rate - 1) for rate in row] for row in rates.values()]
    method = f"Noise: {format_list(result.noise)}, seed {result.seed}. The human scores are those of the clean texts."
    write_page(
        path,
        "robustness.html",
        kind="Robustness",
        title=title,
        metrics=result.metrics.values(),
        headline=headline,
        findings=findings,
        facts=format_corpus_facts(result.corpus),
        notices=result.notices,
        method=[method] if result.curves else [],
        signatures=[(metric.title, metric.signature) for metric in result.metrics.values()],
        curves=_plot_curves(result) if result.curves else [],
        curve_table=build_curve_table(result) if result.curves else None,
        catch_rates=charts.Heatmap("", "", list(rates), [metric.title for metric in result.metrics.values()], cells),
        challenge_table=build_challenge_table(result),
    )


def _plot_curves(result: RobustnessResult) -> list[charts.ScatterPlot]:
    """Plot one curve per metric, all on the same axes."""
    x_axis = charts.Axis.from_values(100 * level for level in result.levels)
    y_axis = charts.Axis.from_values(value for curve in result.curves.values() for value in curve)
    plots, subtitle = [], format_measure_name(str(result.measure))
    for name, curve in result.curves.items():
        points = [(100 * x, y, f"{y:.3f}") for x, y in zip(result.levels, curve, strict=True) if math.isfinite(y)]
        plots.append(charts.ScatterPlot(result.metrics[name].title, subtitle, points, x_axis, y_axis))
    return plots
