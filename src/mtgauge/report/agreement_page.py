"""The HTML page of `meta`."""

import math

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.io.atomic import FilePath
from mtgauge.report import charts
from mtgauge.report.html import write_page
from mtgauge.report.output import meta as meta_output
from mtgauge.report.output.tables import Number
from mtgauge.report.segment_browser import build_browser_data
from mtgauge.stats.correlation import compute_nanmean
from mtgauge.studies.meta import MetaEvaluation
from mtgauge.studies.verdicts.meta import build_meta_verdict, format_measure_name
from mtgauge.text.formatting import format_count

_BIN_COUNT = 20
_SUBTITLES = {"seg_acc_eq": "ordering translations of one source", "sys_spa": "ordering whole systems"}


def write_meta_report(result: MetaEvaluation, path: FilePath, *, title: str | None = None) -> None:
    """Write the HTML page of `mtgauge meta`.

    Args:
        result: The result of `meta`.
        path: The file to write.
        title: The title of the report.
    """
    headline, *findings = build_meta_verdict(result)
    results, headings = result.results, meta_output.select_headings(result)
    names = [name for name in result.metrics if name != result.control]
    measures = [measure for measure in dict.fromkeys([result.ranking.measure, "sys_spa"]) if measure in headings]
    best_title = results.metrics[names[0]].title
    # Scores of different language pairs are on different scales, so a plot would not show their agreement.
    plotted_names = [] if result.by_lang else names
    write_page(
        path,
        "meta.html",
        kind="Agreement with human scores",
        title=title,
        metrics=[results.metrics[name] for name in names if results.signatures[name]],
        headline=headline,
        findings=findings,
        facts=[*meta_output.format_sizes(result), *filter(None, result.by_lang or [results.corpus.lang])],
        notices=results.notices,
        method=meta_output.describe_method(result),
        signatures=meta_output.list_signatures(result),
        browser=build_browser_data({"": results}, result.human, other="none", score=best_title, sort="over"),
        rankings=[_plot_ranking(result, measure) for measure in measures],
        table=meta_output.build_measure_table(result, headings),
        pair_table=meta_output.build_pair_table(result) if result.by_lang else None,
        segment_plots=[_plot_segments(result, name) for name in plotted_names if _has_segments(result, name)],
        system_plots=[_plot_systems(result, name) for name in plotted_names if "sys_pearson" in headings],
    )


def _has_segments(result: MetaEvaluation, name: str) -> bool:
    return not np.isnan(result.results.segment_scores[name]).all()


def _plot_ranking(result: MetaEvaluation, measure: str) -> charts.DotPlot:
    ranks = result.ranks if measure == result.ranking.measure else {}
    values = {name: row[measure] for name, row in result.metrics.items() if not math.isnan(row[measure])}
    rows = []
    for name, value in sorted(values.items(), key=lambda item: -item[1]):
        title, note = result.results.metrics[name].title, f"rank {ranks[name]}" if ranks else ""
        css_class = "bad" if name == result.control else "good" if ranks.get(name) == 1 else ""
        rows.append(charts.DotPlotRow(title, value, f"{value:.3f}", css_class=css_class, note=note))
    return charts.DotPlot(format_measure_name(measure), _SUBTITLES.get(measure, ""), rows, values.get(result.control))


def _build_grids(result: MetaEvaluation, name: str) -> tuple[Float64Array, Float64Array]:
    """Return the scores of the metric `name` and the human scores, with NaN for the translations that were excluded."""
    corpus, human = result.results.corpus, result.human.segments
    scores = np.where(np.isnan(human), np.nan, result.results.segment_scores[name])
    return corpus.to_grid(scores), corpus.to_grid(human)


def _plot_segments(result: MetaEvaluation, name: str) -> charts.ScatterPlot:
    """Plot the means within quantile bins of the metric: human scores are too coarse and noisy for single points."""
    scores, human = (grid[~np.isnan(grid)] for grid in _build_grids(result, name))
    bins = np.searchsorted(np.quantile(scores, np.arange(1, _BIN_COUNT) / _BIN_COUNT), scores)
    masks = bins == np.unique(bins)[:, None]
    points = [(scores[mask].mean(), human[mask].mean(), format_count(int(mask.sum()), "translation")) for mask in masks]
    subtitle = f"Kendall {Number(result.metrics[name]['seg_kendall'], 3)}"
    return charts.build_scatter_plot(result.results.metrics[name].title, subtitle, points)


def _plot_systems(result: MetaEvaluation, name: str) -> charts.ScatterPlot:
    scores, human = compute_nanmean(_build_grids(result, name), axis=2)
    if stored := result.system_level:
        scores, human = (
            result.results.metrics[name].sign * stored.metrics[name],
            result.human.metric.sign * stored.human,
        )
    points = zip(scores.ravel(), human.ravel(), result.results.corpus.systems, strict=True)
    subtitle = f"Pearson {Number(result.metrics[name]['sys_pearson'], 3)}"
    return charts.build_scatter_plot(result.results.metrics[name].title, subtitle, points)
