"""The result of `correlate` as tables and as JSON."""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.stats.correlation import METHODS, Method, get_grade
from mtgauge.studies.correlate import CorrelationResult, DatasetCorrelations
from mtgauge.studies.verdicts.correlate import build_correlation_verdict

_GROUP_HEADINGS = {"lexical": "among lexical", "semantic": "among semantic", "between": "lexical with semantic"}


def get_short_names(result: CorrelationResult) -> list[str]:
    """Return the names of the data sets without their common dotted prefix."""
    names = [dataset.name for dataset in result.datasets]
    prefix_length = os.path.commonprefix(names).rfind(".") + 1 if len(names) > 1 else 0  # noqa: RUF071
    return [name[prefix_length:] or name for name in names]


def format_mean_title(result: CorrelationResult, method: Method) -> str:
    """Return the title of the mean matrix."""
    count = len(result.datasets)
    return f"{method.title()}, " + (f"mean of {count} data sets" if count > 1 else result.datasets[0].name)


def iter_group_means(
    result: CorrelationResult, method: Method
) -> Iterator[tuple[str, list[str], dict[str, list[float]]]]:
    """Yield the group means for each way to partition the data sets that adds information, the coarsest first.

    Each item is the partition's name, the headings of the groups that have a pair of metrics, and the means of each
    subset, sorted by the last of these groups in descending order.
    """
    partitions = {"script": result.by("script"), "language": result.by("language")}
    if len(partitions["language"]) < len(result.datasets):
        named_datasets = zip(get_short_names(result), result.datasets, strict=True)
        partitions["data set"] = {name: [dataset] for name, dataset in named_datasets}
    groups = [group for group, r in result.group_means(method).items() if not math.isnan(r)]
    for partition, subsets in partitions.items():
        if groups and len(subsets) > 1:
            means = {name: result.group_means(method, among) for name, among in subsets.items()}
            rows = [(name, [subset_means[group] for group in groups]) for name, subset_means in means.items()]
            rows.sort(key=lambda row: [-2 if math.isnan(r) else r for r in reversed(row[1])])
            yield partition, [_GROUP_HEADINGS[group] for group in groups], dict(reversed(rows))


def build_correlation_tables(
    result: CorrelationResult, methods: Sequence[Method], scale: int, output_format: str
) -> list[Table]:
    """Build what `mtgauge correlate` prints. TSV is one table, with a row per data set and pair of metrics."""
    if output_format == "tsv":
        return [_build_pair_table(result, scale)]
    tables = []
    for method in methods:
        for partition, headings, means in iter_group_means(result, method):
            rows: list[list[Cell]] = [[name, *(Number(r, 3) for r in row)] for name, row in means.items()]
            tables.append(Table([partition.capitalize(), *headings], rows, f"Mean {method.title()} by {partition}"))
        matrix = result.mean(method).tolist()
        rows = [[title, *(Number(r, 3) for r in row)] for title, row in zip(result.titles, matrix, strict=True)]
        notes = build_correlation_verdict(result, method, scale) if method == methods[-1] else []
        tables.append(Table(["", *result.titles], rows, format_mean_title(result, method), notes))
    return tables


def _build_pair_table(result: CorrelationResult, scale: int) -> Table:
    rows: list[list[Cell]] = []
    for dataset in result.datasets:
        for (row, first), (column, second) in itertools.combinations(enumerate(result.metrics), 2):
            values = [float(dataset.matrices[method][row, column]) for method in METHODS]
            rows.append([dataset.name, first, second, *map(Number, values), *(get_grade(r, scale) for r in values)])
    return Table(["data_set", "first", "second", *METHODS, *(f"{method}_grade" for method in METHODS)], rows)


def build_correlation_json(result: CorrelationResult, scale: int) -> dict[str, Any]:
    """Build the JSON document of `mtgauge correlate`. A matrix is keyed by the names of both metrics."""
    names, metrics = list(result.metrics), result.metrics.items()

    def index_matrix(matrix: Sequence[Sequence[object]]) -> dict[str, dict[str, object]]:
        return {name: dict(zip(names, row, strict=True)) for name, row in zip(names, matrix, strict=True)}

    def summarize_datasets(among: list[DatasetCorrelations]) -> dict[str, Any]:
        means = {method: result.mean(method, among).tolist() for method in METHODS}
        grades = {method: [[get_grade(r, scale) for r in row] for row in means[method]] for method in METHODS}
        return {
            **{method: index_matrix(means[method]) for method in METHODS},
            "grades": {method: index_matrix(grades[method]) for method in METHODS},
            "groups": {method: result.group_means(method, among) for method in METHODS},
        }

    return {
        "metrics": {name: {"family": metric.family, "higher_is_better": metric.sign > 0} for name, metric in metrics},
        "mean": summarize_datasets(result.datasets),
        "data_sets": [
            {"name": dataset.name, "language": dataset.language, "script": dataset.script, "rows": dataset.row_count}
            | {"signatures": dataset.signatures, **summarize_datasets([dataset])}
            for dataset in result.datasets
        ],
        "by_language": {name: summarize_datasets(among) for name, among in result.by("language").items()},
        "by_script": {name: summarize_datasets(among) for name, among in result.by("script").items()},
        "redundant": [{"first": a, "second": b, "mean": mean, "weakest": low} for a, b, mean, low in result.redundant],
        "verdict": build_correlation_verdict(result, "pearson", scale),
    }
