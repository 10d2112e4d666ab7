"""Plots as image files, drawn by Matplotlib without pyplot, so that no window opens and no global figure remains."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import AxesImage
from matplotlib.text import Text

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath, write_atomically
from mtgauge.report.output.correlate import format_mean_title, get_short_names
from mtgauge.stats.correlation import Method
from mtgauge.studies.correlate import CorrelationResult

BLUE, ORANGE = "#1a5fb4", "#b4500f"
# Omitting the date makes the files reproducible byte for byte.
_METADATA: dict[str, dict[str, Any]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_FALLBACK_FONTS = re.compile(
    r"Noto Sans( CJK SC| Arabic| Hebrew| Thai| Lao| Khmer| Myanmar| Devanagari)|PingFang SC|Microsoft YaHei"
)
_COLORMAP = LinearSegmentedColormap.from_list(
    "correlation", ["#7a3305", "#e39552", "#fbe6cf", "#f7f7f7", "#dbe8f7", "#6fa3dc", "#0f3f80"]
).with_extremes(bad="#c9ccd1")


@contextmanager
def create_figure(width: float, height: float, *paths: FilePath) -> Iterator[Figure]:
    """Yield a figure of that size in inches, and on exit save it to `paths`, as PNG, SVG or PDF by their extensions."""
    for path in paths:
        if Path(path).suffix.lower() not in _METADATA:
            raise InputError(f"Unknown image format of {path}: its name must end in .png, .svg or .pdf.")
    fonts = ["DejaVu Sans", *sorted(filter(_FALLBACK_FONTS.fullmatch, fontManager.get_font_names()))]
    # Labels are text, not formulas, even if they contain dollar signs.
    style: Any = {"font.family": fonts, "font.size": 9, "text.parse_math": False, "text.usetex": False}
    with mpl.rc_context(style | {"svg.hashsalt": "mtgauge"}):
        figure = Figure((width, height), layout="constrained")
        yield figure
        for label in figure.findobj(Text):  # XML, and so SVG, has no notation for control characters.
            label.set_text(_replace_controls(label.get_text()))
        for path in paths:
            with write_atomically(path) as temporary_path:
                figure.savefig(temporary_path, dpi=130, metadata=_METADATA[temporary_path.suffix.lower()])


def write_heatmaps(result: CorrelationResult, directory: FilePath, method: Method, suffixes: Sequence[str]) -> None:
    """Write `METHOD.mean` and, for several data sets, `METHOD.grid` and one `METHOD.set.NAME` per data set."""

    def get_paths(name: str) -> list[Path]:
        return [Path(directory, f"{method}.{name}.{suffix}") for suffix in suffixes]

    Path(directory).mkdir(exist_ok=True)
    write_heatmap(result.mean(method), result.titles, format_mean_title(result, method), *get_paths("mean"))
    if len(result.datasets) > 1:
        matrices = {dataset.name: dataset.matrices[method] for dataset in result.datasets}
        panels = dict(zip(get_short_names(result), matrices.values(), strict=True))
        _write_heatmap_grid(panels, result.titles, method.title(), *get_paths("grid"))
        for name, matrix in matrices.items():
            write_heatmap(matrix, result.titles, f"{method.title()}, {name}", *get_paths(f"set.{name}"))


def write_heatmap(matrix: Float64Array, labels: Sequence[str], title: str, *paths: FilePath) -> None:
    """Write one correlation matrix, with its values in the cells."""
    size = 0.45 * len(labels) + 1.6
    with create_figure(size + 0.7, size, *paths) as figure:
        axes = figure.add_subplot()
        figure.colorbar(_draw_matrix(axes, matrix, title, labels, labels), shrink=0.7).outline.set_visible(False)
        for (row, column), r in np.ndenumerate(matrix):
            text, color = "n/a" if math.isnan(r) else f"{r:.2f}", "white" if abs(r) > 0.75 else "black"
            axes.text(column, row, text, color=color, size=8, ha="center", va="center", in_layout=False)


def _write_heatmap_grid(matrices: dict[str, Float64Array], labels: Sequence[str], title: str, *paths: FilePath) -> None:
    """Write many matrices as small panels, labeled along the left and bottom edges. Undefined cells are gray."""
    column_count = min(len(matrices), 6, math.ceil(math.sqrt(1.5 * len(matrices))))
    row_count, size = math.ceil(len(matrices) / column_count), max(0.16 * len(labels), 1.8)
    with create_figure(column_count * size + 1.6, row_count * (size + 0.2) + 1, *paths) as figure:
        figure.suptitle(title)
        for index, (name, matrix) in enumerate(matrices.items()):
            axes = figure.add_subplot(row_count, column_count, index + 1)
            is_bottom, is_left = index + column_count >= len(matrices), index % column_count == 0
            image = _draw_matrix(axes, matrix, name, labels if is_bottom else [], labels if is_left else [])
            axes.title.set_fontsize(8)
        figure.colorbar(image, ax=figure.axes, shrink=0.5, aspect=30).outline.set_visible(False)


def _replace_controls(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def _draw_matrix(
    axes: Axes, matrix: Float64Array, title: str, x_labels: Sequence[str], y_labels: Sequence[str]
) -> AxesImage:
    axes.set_title(title)
    x_labels, y_labels = ([*map(_replace_controls, labels)] for labels in (x_labels, y_labels))  # Drawing resets them.
    axes.set_xticks(range(len(x_labels)), x_labels, rotation=90)
    axes.set_yticks(range(len(y_labels)), y_labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes.imshow(matrix, _COLORMAP, vmin=-1, vmax=1, interpolation="nearest")
