"""The charts of scores on several language pairs or subsets, which the pages of `score` and `compare` share."""

import math
from collections.abc import Sequence

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.metrics.base import Metric
from mtgauge.report import charts
from mtgauge.report.output.campaign import GetMarker, build_lang_table, sort_systems
from mtgauge.report.output.tables import Cell, Number
from mtgauge.stats.correlation import compute_nanmean
from mtgauge.studies.campaign import ScoresByLang


def build_score_cells(cells: Sequence[Sequence[Cell]], sign: int) -> list[list[charts.HeatmapCell]]:
    """Shade a [systems, subsets] matrix of scores by their deviation from the mean of their column."""
    values = [[cell.value if isinstance(cell, Number) else None for cell in row] for row in cells]
    scores: Float64Array = np.array(values, np.float64)
    deviations = sign * (scores - compute_nanmean(scores, axis=0))
    # The lower bound on the divisor gives negligible differences a light shade.
    divisor = np.fmax.reduce(np.abs([deviations, 0.05 * scores]), axis=None, initial=1e-12)
    return [
        [
            charts.HeatmapCell(str(cell).strip(), shade, bold=isinstance(cell, Number) and cell.bold)
            for cell, shade in zip(row, shades, strict=True)
        ]
        for row, shades in zip(cells, (deviations / divisor).tolist(), strict=True)
    ]


def build_lang_heatmap(scores: ScoresByLang, get_marker: GetMarker = lambda *_: "") -> charts.Heatmap:
    """Build the matrix of systems by language pair. It starts with the average and the mean rank, if there are any."""
    table, lang_count = build_lang_table([scores], get_marker), len(scores.scores)
    column_indices = list(range(1, lang_count + 1))
    has_average = not all(map(math.isnan, scores.averages.values()))
    if has_average:
        column_indices.insert(0, lang_count + 1)
    cells = build_score_cells([[row[index] for index in column_indices] for row in table.rows], scores.metric.sign)
    if has_average:
        column_indices.insert(1, lang_count + 2)
        for row_cells, row in zip(cells, table.rows, strict=True):
            row_cells.insert(1, charts.HeatmapCell(str(row[lang_count + 2]), 0 * row_cells[0].shade))
    columns = [table.header[index] for index in column_indices]
    return charts.Heatmap(scores.metric.title, format_subtitle(scores.metric), sort_systems(scores), columns, cells)


def format_subtitle(metric: Metric) -> str:
    """Format the direction of `metric`."""
    return charts.format_direction(metric.higher_is_better)
