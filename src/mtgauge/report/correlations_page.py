"""The HTML page of `correlate`."""

import math
from collections.abc import Iterable

from mtgauge.io.atomic import FilePath
from mtgauge.report import charts
from mtgauge.report.html import write_page
from mtgauge.report.output.correlate import format_mean_title, get_short_names, iter_group_means
from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.report.segment_browser import build_browser_data
from mtgauge.stats.correlation import GRADES, METHODS, Method, get_grade
from mtgauge.studies.correlate import CorrelationResult
from mtgauge.studies.verdicts.correlate import build_correlation_verdict
from mtgauge.text.formatting import format_count

_METHOD_NOTES = (
    "Correlations are between segment scores, over all systems of a data set. Kendall is tau-b, and Spearman uses "
    "average ranks. A metric with a constant score has no correlation: its cells are hatched and excluded from means.",
    "Matrices keep each metric's own direction. Group means first negate the metrics in which lower is better.",
)


def write_correlate_report(
    study: CorrelationResult, path: FilePath, method: Method = "pearson", scale: int = 5, *, title: str | None = None
) -> None:
    """Write the HTML page of `mtgauge correlate`.

    Args:
        study: The result of `correlate`.
        path: The file to write.
        method: The coefficient shown for groups and data sets. The mean matrix is shown for every method.
        scale: The number of grades of correlation strength, 5 or 3.
        title: The title of the report.
    """
    headline, *findings = build_correlation_verdict(study, method, scale)
    datasets, titles = dict(zip(get_short_names(study), study.datasets, strict=True)), study.titles
    results = {name: dataset.results for name, dataset in datasets.items() if dataset.results}
    methods = sorted(METHODS, key=lambda other: other != method)
    thresholds, grades = GRADES[scale]
    row_count = sum(dataset.row_count for dataset in study.datasets)
    sizes = {"metric": len(titles), "data set": len(datasets), "translation": row_count}
    signatures = [signature for dataset in study.datasets for signature in dataset.signatures.items()]
    redundant_rows: list[list[Cell]] = [
        [study.metrics[first].title, study.metrics[second].title, Number(mean, 3), Number(weakest, 3)]
        for first, second, mean, weakest in study.redundant
    ]

    def build_cell(r: float) -> charts.HeatmapCell:
        # Shading by r squared, the shared variance, separates strong correlations.
        return charts.HeatmapCell("n/a" if math.isnan(r) else f"{r:.2f}", r * abs(r), get_grade(r, scale))

    def build_heatmap(title: str, matrix: Iterable[Iterable[float]], subtitle: str = "") -> charts.Heatmap:
        return charts.Heatmap(title, subtitle, titles, titles, [list(map(build_cell, row)) for row in matrix])

    write_page(
        path,
        "correlate.html",
        kind="Correlation of metrics",
        title=title,
        metrics=[metric for metric in study.metrics.values() if metric.signature],
        headline=headline,
        findings=findings,
        facts=[format_count(count, noun) for noun, count in sizes.items()],
        notices=study.notices,
        method=_METHOD_NOTES,
        signatures=dict.fromkeys((study.metrics[name].title, signature) for name, signature in signatures),
        browser=build_browser_data(results, other="none", sort="over", judge=titles[-1]),
        methods=[other.title() for other in methods],
        means=[build_heatmap(format_mean_title(study, other), study.mean(other)) for other in methods],
        legend=[(grade, r, build_cell(r).intensity_percent) for grade, r in zip(grades, (0, *thresholds), strict=True)],
        groups=[
            build_heatmap(f"By {partition}", means.values())._replace(rows=list(means), columns=headings)
            for partition, headings, means in iter_group_means(study, method)
        ],
        datasets=[
            build_heatmap(name, dataset.matrices[method], f"{dataset.script}, {dataset.row_count:,} translations")
            for name, dataset in datasets.items()
        ],
        redundant=Table(["Metric", "Metric", "Mean Spearman", "Weakest data set"], redundant_rows),
    )
