"""The content of the HTML page of `score`, which `html.write_score_report` writes."""

import math
from collections.abc import Iterable
from typing import Any

from mtgauge.report import charts
from mtgauge.report.campaign_charts import build_lang_heatmap, format_subtitle
from mtgauge.report.output.breakdowns import build_breakdown_tables
from mtgauge.report.segment_browser import build_browser_data
from mtgauge.scoring.results import Results
from mtgauge.studies.campaign import collect_scores_by_lang
from mtgauge.text.formatting import format_list

_UNTESTED = "These differences were not tested: mtgauge compare reports which are statistically significant."


def build_score_page(results: Results) -> dict[str, Any]:
    """Build the arguments of `write_page` for the template score.html."""
    rankings = {name: ranking for name in results.metrics if (ranking := _build_ranking(results, name)).rows}
    orders = {name: [row.label for row in ranking.rows] for name, ranking in rankings.items()}
    first_ranking = _build_ranking(next(iter(results.by_lang.values()), results), next(iter(results.metrics)))
    controls = dict(zip(("system", "other"), (row.label for row in first_ranking.rows), strict=False))
    findings = [_UNTESTED] if len(results) > 1 else []
    return {
        "headline": _write_headline(list(rankings.values()), len(results.by_lang)),
        "findings": findings,
        "browser": build_browser_data({"": results}, None, **controls),
        "system_count": len(results),
        "lang_heatmaps": list(map(build_lang_heatmap, collect_scores_by_lang(results).values())),
        "rankings": rankings.values(),
        "breakdown_tables": build_breakdown_tables(results),
        "win_matrices": [charts.build_win_matrix(results, name, order) for name, order in orders.items() if order[1:]],
        "histograms": [
            charts.build_histogram(metric.title, results.segment_scores[name], metric.scale)
            for name, metric in results.metrics.items()
        ],
    }


def _build_ranking(results: Results, metric_name: str) -> charts.DotPlot:
    metric, scores = results.metrics[metric_name], ((system, results[system][metric_name].score) for system in results)
    ranked = sorted((item for item in scores if not math.isnan(item[1])), key=lambda item: -metric.sign * item[1])
    rows = [
        charts.DotPlotRow(system, score, f"{score:.{metric.digits}f}", None, "good" if score == ranked[0][1] else "")
        for system, score in ranked
    ]
    return charts.DotPlot(metric.title, format_subtitle(metric), rows)


def _write_headline(rankings: list[charts.DotPlot], lang_count: int) -> str:
    if not rankings:
        return f"No system has all {lang_count} language pairs." if lang_count else "No system has a score."
    prefix = f"Average of {lang_count} language pairs. " if lang_count else ""
    if len(rankings[0].rows) > 1:
        return prefix + _describe_best_systems(rankings)
    scores = format_list(f"{ranking.rows[0].text} {ranking.title}" for ranking in rankings)
    return f"{prefix}{rankings[0].rows[0].label} scores {scores}."


def _describe_best_systems(rankings: Iterable[charts.DotPlot]) -> str:
    titles_by_winner: dict[str, list[str]] = {}
    for ranking in rankings:
        winner = format_list(row.label for row in ranking.rows if row.css_class == "good")
        titles_by_winner.setdefault(winner, []).append(ranking.title)
    clauses = [f"{format_list(titles)}: {winner}" for winner, titles in titles_by_winner.items()]
    return f"Best on {'; on '.join(clauses)}."
