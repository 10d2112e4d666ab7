"""The charts of the HTML pages, as plain data for the macros in templates/charts.html.

They are drawn with HTML and CSS, so that they follow the reader's theme and screen width.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.scoring.results import Results


class Axis(NamedTuple):
    """A linear scale."""

    low: float
    high: float

    @classmethod
    def from_values(cls, values: Iterable[float]) -> Self:
        """Build a scale with a margin on both sides of the finite `values`."""
        finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = (high - low) * 0.06 if high - low > 1e-9 * abs(high) else abs(high) * 0.1 or 1
        return cls(low - margin, high + margin)

    def to_percent(self, value: float) -> float:
        """Convert `value` to its position on the axis, in percent."""
        return round(100 * (float(value) - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Two to five round values, with their labels."""
        min_step = (self.high - self.low) / 4.5
        power = math.floor(math.log10(min_step))
        step = next(factor * 10.0**power for factor in (1, 2, 5, 10) if factor * 10.0**power >= min_step)
        digits = max(0, -math.floor(math.log10(step) + 1e-9))
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [(multiple * step, f"{multiple * step:.{digits}f}") for multiple in multiples]


class DotPlotRow(NamedTuple):
    """One row of a `DotPlot`. `css_class` is `good`, `bad`, `base` or empty."""

    label: str
    value: float
    text: str
    interval: tuple[float, float] | None = None
    css_class: str = ""
    note: str = ""


class DotPlot(NamedTuple):
    """Values and their intervals on one scale, with a dashed line at `reference_value`."""

    title: str
    subtitle: str
    rows: Sequence[DotPlotRow]
    reference_value: float | None = None

    @property
    def axis(self) -> Axis:
        return Axis.from_values(value for row in self.rows for value in (row.value, *(row.interval or ())))


class HeatmapCell(NamedTuple):
    """One cell of a `Heatmap`. `shade` ranges from -1 (orange) to 1 (blue), and NaN is hatched."""

    text: str
    shade: float
    tooltip: str = ""
    bold: bool = False

    @property
    def intensity_percent(self) -> int:
        return 0 if math.isnan(self.shade) else round(100 * min(abs(self.shade), 1))

    @property
    def css_classes(self) -> str:
        flags = {"blank": math.isnan(self.shade), "negative": self.shade < 0}
        return " ".join(name for name, is_set in {**flags, "bold": self.bold}.items() if is_set)


class Heatmap(NamedTuple):
    """A matrix of cells, with the labels of its `rows` and `columns`."""

    title: str
    subtitle: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[HeatmapCell]]

    @property
    def has_vertical_labels(self) -> bool:
        """Whether the column labels are rotated, because they would not fit horizontally."""
        return len(self.columns) * max(map(len, "\n".join(self.columns).split("\n"))) > 110


class ScatterPlot(NamedTuple):
    """Points as (x, y, tooltip)."""

    title: str
    subtitle: str
    points: Sequence[tuple[float, float, str]]
    x: Axis
    y: Axis


class Histogram(NamedTuple):
    """Bars as (height in percent, tooltip)."""

    title: str
    subtitle: str
    bars: Sequence[tuple[float, str]]
    axis: Axis


def build_scatter_plot(title: str, subtitle: str, points: Iterable[tuple[float, float, str]]) -> ScatterPlot:
    """Build a scatter plot of the `points` whose coordinates are finite."""
    finite_points = [point for point in points if math.isfinite(point[0] + point[1])]
    x_axis, y_axis = Axis.from_values(x for x, _, _ in finite_points), Axis.from_values(y for _, y, _ in finite_points)
    return ScatterPlot(title, subtitle, finite_points, x_axis, y_axis)


def build_histogram(title: str, values: Float64Array, scale: tuple[float, float]) -> Histogram:
    """Build 20 bins over a metric's `scale`. The outer bins extend to any values outside it, which TER can have."""
    values = values[np.isfinite(values)]
    axis = Axis(*scale) if np.isfinite(scale).all() else Axis.from_values(values)
    counts, edges = np.histogram(np.clip(values, *axis), 20, axis)
    edges[0], edges[-1] = values.min(initial=axis.low), values.max(initial=axis.high)
    notes = [f"median {np.median(values):.3g}" if values.size else "no scores"]
    if edges[0] < axis.low:
        notes.append(f"the first bar includes scores down to {edges[0]:.4g}")
    if edges[-1] > axis.high:
        notes.append(f"the last bar includes scores up to {edges[-1]:.4g}")
    bars = [
        (round(100 * count / counts.max(initial=1), 1), f"{low:.4g} to {high:.4g}: {count:,}")
        for count, low, high in zip(counts, edges, edges[1:], strict=False)
    ]
    return Histogram(title, "; ".join(notes), bars, axis)


def build_win_matrix(
    results: Results, metric_name: str, systems: Sequence[str], is_significant: Callable[[str, str], bool] | None = None
) -> Heatmap:
    """Build a heatmap of the percentage of untied segments that the row's system wins against the column's.

    Cells for which `is_significant` returns True get an asterisk.
    """
    grid, metric = results.corpus.grid, results.metrics[metric_name]
    oriented_scores = metric.sign * np.where(grid >= 0, results.segment_scores[metric_name][grid], np.nan)
    scores = dict(zip(results.corpus.systems, oriented_scores, strict=True))
    win_counts = {(a, b): np.count_nonzero(scores[a] > scores[b]) for a in systems for b in systems}

    def build_cell(a: str, b: str) -> HeatmapCell:
        wins, losses = win_counts[a, b], win_counts[b, a]
        if wins + losses == 0:
            return HeatmapCell("" if a == b else "=", math.nan)
        win_rate, has_asterisk = wins / (wins + losses), is_significant is not None and is_significant(a, b)
        text = f"{100 * win_rate:.0f}{'*' if has_asterisk else ''}"
        tooltip = f"{a} against {b}: {wins:,} wins, {losses:,} losses"
        return HeatmapCell(text, (win_rate - 0.5) * 3, tooltip, has_asterisk)

    return Heatmap(metric.title, "", systems, systems, [[build_cell(a, b) for b in systems] for a in systems])


def format_direction(higher_is_better: bool) -> str:
    return "higher is better" if higher_is_better else "lower is better"
