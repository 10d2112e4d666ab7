"""The HTML page of `compare`."""

import numpy as np

from mtgauge.io.atomic import FilePath
from mtgauge.report import charts
from mtgauge.report.campaign_charts import build_lang_heatmap, build_score_cells, format_subtitle
from mtgauge.report.html import format_corpus_facts, write_page
from mtgauge.report.output import compare as output
from mtgauge.report.output.tables import Number
from mtgauge.report.segment_browser import build_browser_data
from mtgauge.studies.compare_result import Comparison
from mtgauge.studies.metric_comparison import MetricComparison

_MAX_SUBSETS = 20
_MAX_PAIR_ROWS = 1000
_OUTCOME_CSS_CLASSES = {"better": "good", "worse": "bad"}


def write_compare_report(comparison: Comparison, path: FilePath, *, title: str | None = None) -> None:
    """Write the HTML report of `mtgauge compare`.

    Args:
        comparison: The result of `mtgauge.compare`.
        path: The output file, which is written atomically.
        title: The title of the report.

    Raises:
        ValueError: If `comparison.results` is None.
    """
    results, by_metric = comparison.results, comparison.standings
    if results is None:
        raise ValueError("comparison.results is None: a streamed comparison has no segments to report.")
    headline, *findings = comparison.verdict
    parts = ({"Average": comparison} if comparison.tested_systems else {}) | comparison.by_lang
    win_matrices = [
        charts.build_win_matrix(results, name, result.ranked_systems, result.is_significant)
        for name, result in by_metric.items()
        if len(result.ranked_systems) > 1
    ]
    write_page(
        path,
        "compare.html",
        kind="Comparison of systems",
        title=title,
        headline=headline,
        # Each language pair's summary is displayed with its scores.
        findings=findings[: len(findings) - len(comparison.by_lang)],
        facts=format_corpus_facts(results.corpus),
        notices=comparison.notices,
        metrics=results.metrics.values(),
        method=[output.describe_method(comparison)],
        signatures=output.list_signatures(comparison),
        browser=build_browser_data({"": results}, None, **_select_browser_systems(comparison)),
        confidence_level=output.format_confidence_level(comparison),
        all_pairs=comparison.config.all_pairs,
        rank_legend=output.RANK_LEGEND,
        marker_legend=output.describe_markers(comparison),
        lang_heatmaps=[
            build_lang_heatmap(scores, output.bind_lang_markers(comparison))
            for scores in comparison.scores_by_lang.values()
        ],
        panels=[_build_panel(label, part, part is not comparison) for label, part in parts.items()],
        win_matrices=win_matrices,
        breakdowns=[
            (key, breakdown.title, [_build_breakdown_heatmap(comparison, key, name) for name in by_metric])
            for key, breakdown in sorted(comparison.breakdowns.items())
        ],
    )


def _select_browser_systems(comparison: Comparison) -> dict[str, str]:
    """Select the best system and its rival, in the first language pair."""
    part = next(iter(comparison.by_lang.values()), comparison)
    ranked_systems = next(iter(part.standings.values())).ranked_systems
    if len(ranked_systems) < 2:
        return {}
    other = ranked_systems[1] if part.config.all_pairs else part.baseline
    return {"system": next(system for system in ranked_systems if system != other), "other": other}


def _build_panel(label: str, comparison: Comparison, has_verdict: bool) -> dict[str, object]:
    """Build the charts and tables of one language pair, or of the average."""
    baseline = None if comparison.config.all_pairs else comparison.baseline
    tables = [output.build_summary_table(comparison)]
    if 0 < comparison.sampling.pair_count <= _MAX_PAIR_ROWS:
        tables.append(output.build_pairs_table(comparison))
    return {
        "label": label,
        "verdict": comparison.verdict[0] if has_verdict else "",
        "plots": [_build_interval_plot(result, baseline) for result in comparison.standings.values()],
        "tables": tables,
    }


def _build_interval_plot(result: MetricComparison, baseline: str | None) -> charts.DotPlot:
    metric, rows = result.metric, []
    for system in result.ranked_systems:
        if baseline is None:
            css_class = "good" if result.ranks[system] == 1 else ""
            note = f"rank {result.ranks[system]} ({output.format_rank_range(result, system)})"
        elif system == baseline:
            css_class, note = "base", "baseline" if len(result.scores) > 1 else ""
        else:
            note = result.differences[system, baseline].outcome
            css_class = _OUTCOME_CSS_CLASSES.get(note, "")
        score, interval = result.scores[system], result.intervals[system]
        rows.append(charts.DotPlotRow(system, score, f"{score:.{metric.digits}f}", interval, css_class, note))
    baseline_score = result.scores[baseline] if baseline in result.ranked_systems else None
    return charts.DotPlot(metric.title, format_subtitle(metric), rows, baseline_score)


def _build_breakdown_heatmap(comparison: Comparison, key: str, metric_name: str) -> charts.Heatmap:
    breakdown, result = comparison.breakdowns[key], comparison.standings[metric_name]
    metric, counts, scores = result.metric, breakdown.segment_counts, breakdown.scores[metric_name]
    systems = list(dict.fromkeys([*result.ranked_systems, *comparison.systems]))
    subset_indices = np.sort(np.argsort(-np.array(counts), kind="stable")[:_MAX_SUBSETS])
    parts = comparison.by_domain if key == "domain" else {}
    cells = [
        [
            Number(
                scores[comparison.systems.index(system), index],
                metric.digits,
                suffix=output.get_marker(parts.get(breakdown.labels[index]), metric_name, system),
            )
            for index in subset_indices
        ]
        for system in systems
    ]
    labels = [f"{breakdown.labels[index]}\nn = {counts[index]:,}" for index in subset_indices]
    subtitle = format_subtitle(metric)
    if len(counts) > _MAX_SUBSETS:
        subtitle += f"; the {_MAX_SUBSETS} largest of {len(counts):,}"
    return charts.Heatmap(metric.title, subtitle, systems, labels, build_score_cells(cells, metric.sign))
