"""The scores of a bootstrapping run per loop, as a table, as JSON and as a plot."""

from collections.abc import Sequence

import msgspec

from mtgauge.bootstrapping.results import BootstrappingResult, LoopResult
from mtgauge.io.atomic import FilePath
from mtgauge.report.figures import BLUE, ORANGE, create_figure
from mtgauge.report.output.tables import Number, Table

_TITLES = {"bleu": "BLEU", "chrf": "chrF", "development": "dev", "test": "test"}
# The lines differ in dash pattern and marker as well as in color.
_LINE_STYLES = {
    "ranked": ("o-", BLUE, "best round trips"),
    "random": ("s--", ORANGE, "control: random pairs"),
    "none": ("^:", "#666666", "control: no new pairs"),
}


def build_loop_table(loops: Sequence[LoopResult]) -> Table:
    """Build a table with one row per loop and control, and the development scores before any test scores."""
    columns = sorted(enumerate(loops[0].scores), key=lambda column: column[1].set)
    titles = [f"{_TITLES[score.set]} {score.lang} {_TITLES[score.metric]}" for _, score in columns]
    rows: list[list[str | int | Number]] = []
    for result in loops:
        scores = [Number(result.scores[index].score) for index, _ in columns]
        rows.append([result.loop, result.pick if result.loop else "seed", result.pairs, *scores])
    return Table(["loop", "pick", "pairs", *titles], rows)


def build_bootstrapping_json(result: BootstrappingResult) -> dict[str, object]:
    """Build the JSON output of `mtgauge mib`. The scores have the keys of `scores.json`."""
    loops = [
        {"pick": loop.pick, "loop": loop.loop, "pairs": loop.pairs, "folder": str(loop.folder)}
        | {"scores": msgspec.to_builtins(loop.scores)}
        for loop in result.loops
    ]
    return {"loops": loops, "corpus": list(map(str, result.corpus))}


def write_loop_plot(loops: Sequence[LoopResult], path: FilePath) -> None:
    """Plot the development BLEU and chrF of both directions."""
    panels = [(index, score) for index, score in enumerate(loops[0].scores) if score.set == "development"]
    with create_figure(7.5, 5, path) as figure:
        for (index, score), axes in zip(panels, figure.subplots(2, 2, sharex=True).flat, strict=True):
            for pick in dict.fromkeys(result.pick for result in loops):
                line_format, color, label = _LINE_STYLES[pick]
                line = [result for result in loops if result.pick == pick or not result.loop]
                values = [result.scores[index].score for result in line]
                axes.plot([result.loop for result in line], values, line_format, color=color, label=label)
            axes.set_title(f"{score.lang} development {_TITLES[score.metric]}")
            axes.locator_params("x", integer=True, min_n_ticks=1)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="y", alpha=0.3)
        figure.supxlabel("loop", fontsize="medium")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
