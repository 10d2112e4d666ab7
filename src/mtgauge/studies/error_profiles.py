"""Attribution of a system's score, and of the difference between two systems, to error types and segments."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.corpus.corpus import Corpus, RowSelector, SegmentId
from mtgauge.metrics.base import Metric
from mtgauge.metrics.bivert.analysis import ERROR_TYPES
from mtgauge.scoring.results import Results
from mtgauge.text.spans import ErrorSpan

_SEVERITY_WEIGHTS = {"minor": 1.0, "major": 5.0, "critical": 10.0}
_UNMARKED = "unmarked"


@dataclass(frozen=True)
class ErrorMatrix:
    """The errors of every row by type.

    Attributes:
        counts: The number of errors, [rows, types].
        points: The distance from the best score that is due to each type, [rows, types]; NaN for a missing score.
    """

    corpus: Corpus
    error_types: list[str]
    counts: Float64Array
    points: Float64Array

    def compute_weights(self, row_indices: IndexArray) -> Float64Array:
        """Return the weight of each of those rows in their mean, which is a macro average over language pairs."""
        langs = [self.corpus.langs[row] for row in row_indices] if self.corpus.langs else [""] * len(row_indices)
        _, lang_indices, row_counts = np.unique(langs, return_inverse=True, return_counts=True)
        return np.asarray(1 / (row_counts[lang_indices] * len(row_counts)))

    def build_profile(self, rows: RowSelector) -> dict[str, dict[str, float]]:
        """Map each error type to its `count` and its mean `points` in `rows`."""
        row_indices = np.arange(len(self.corpus))[rows]
        row_indices = row_indices[~np.isnan(self.points[row_indices]).any(axis=1)]
        counts, points = (
            self.counts[row_indices].sum(axis=0),
            self.compute_weights(row_indices) @ self.points[row_indices],
        )
        errors = zip(self.error_types, counts.tolist(), points.tolist(), strict=True)
        return {name: {"count": int(count), "points": mean} for name, count, mean in errors}


class SegmentDifference(NamedTuple):
    """One segment of a `SystemDifference`. `scores` and `hypotheses` are those of the better system, then the other.

    Attributes:
        points: The segment's part of the difference; negative if the worse system wins it.
        error_type: The type of error that accounts for most of `points`.
    """

    seg_id: SegmentId
    lang: str | None
    points: float
    error_type: str
    scores: tuple[float, float]
    hypotheses: tuple[str, str]


class SystemDifference(NamedTuple):
    """The lead of one system over another, on the segments that both have. It is not tested for significance.

    Attributes:
        points: The lead. The points of `error_types` sum to it, and so do those of `segments`.
        error_types: The part of the lead that is due to each type, the largest first.
        segments: The segments whose scores differ, by decreasing points.
    """

    better: str
    worse: str
    points: float
    error_types: dict[str, float]
    segments: list[SegmentDifference]


def build_error_matrix(results: Results, metric: Metric) -> ErrorMatrix:
    """Divide each row's lost points among the error types: by BiVert's weights, or else by the spans' severities."""
    if results.spans is None:
        counts, points = np.split(results.statistics[metric.name][:, 2 : 2 + 2 * len(ERROR_TYPES)], 2, axis=1)
        return ErrorMatrix(results.corpus, list(ERROR_TYPES), counts, points)
    spans_by_row = results.spans[metric.name]
    error_types = [
        *sorted({_get_error_type(span) for spans in spans_by_row for span in spans} - {_UNMARKED}),
        _UNMARKED,
    ]
    counts, weights = np.zeros((2, len(spans_by_row), len(error_types)))
    for row_index, spans in enumerate(spans_by_row):
        weights[row_index, -1] = 0 if spans else 1
        for span in spans:
            counts[row_index, (column := error_types.index(_get_error_type(span)))] += 1
            weights[row_index, column] += _SEVERITY_WEIGHTS[span.severity]
    losses = metric.sign * (metric.scale[1 if metric.higher_is_better else 0] - results.segment_scores[metric.name])
    return ErrorMatrix(results.corpus, error_types, counts, weights * (losses / weights.sum(axis=1))[:, None])


def _get_error_type(span: ErrorSpan) -> str:
    return span.category or span.severity


def compute_difference(results: Results, metric: Metric, errors: ErrorMatrix) -> SystemDifference | None:
    """Attribute the difference between the two systems of `results`; None if they have no scored segment in common."""
    corpus, scores = results.corpus, results.segment_scores[metric.name]
    grid, names = corpus.grid[:, ~np.isnan(corpus.to_grid(scores)).any(axis=0)], list(corpus.systems)
    if not grid.size:
        return None
    points = (errors.points[grid[1]] - errors.points[grid[0]]) * errors.compute_weights(grid[0])[:, None]
    if points.sum() < 0:
        grid, names, points = grid[::-1], names[::-1], -points
    totals = points.sum(axis=1)
    main_types = np.argmax(points * np.sign(totals)[:, None], axis=1)
    segments = []
    for index in filter(lambda index: abs(totals[index]) > 1e-15, np.argsort(-totals, kind="stable").tolist()):
        better, worse = grid[:, index].tolist()
        segments.append(
            SegmentDifference(
                corpus.seg_ids[better],
                corpus.langs[better] if corpus.langs else None,
                float(totals[index]),
                errors.error_types[main_types[index]],
                (float(scores[better]), float(scores[worse])),
                (corpus.hypotheses[better], corpus.hypotheses[worse]),
            )
        )
    by_type = sorted(zip(errors.error_types, points.sum(axis=0).tolist(), strict=True), key=lambda item: -item[1])
    return SystemDifference(names[0], names[1], float(totals.sum()), {k: v for k, v in by_type if v}, segments)
