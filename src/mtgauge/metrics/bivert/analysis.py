"""BiVert's result for one segment, and its encoding as additive statistics."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.metrics.base import mean_statistics
from mtgauge.metrics.bivert.categories import CATEGORIES
from mtgauge.metrics.penalties import PENALTY_TYPES, SegmentPenalty

if TYPE_CHECKING:
    from mtgauge.metrics.bivert.comparer import Comparison

ERROR_TYPES = (*CATEGORIES, *PENALTY_TYPES)


class SegmentAnalysis(NamedTuple):
    """The score of one segment, and how it was derived.

    Attributes:
        comparison: The comparison with the best reference; None if `penalty` sets the score to 0.
        features: The summed cost of each of `CATEGORIES`.
        points: The part of 1 - `score` that is due to each of `ERROR_TYPES`.
    """

    score: float
    comparison: Comparison | None
    penalty: SegmentPenalty | None
    features: Float64Array
    points: Float64Array


def build_analysis(
    penalty: SegmentPenalty | None, comparison: Comparison | None, features: Float64Array, losses: Float64Array
) -> SegmentAnalysis:
    """Convert the loss of each category into a score, and attribute the lost points to the error types."""
    total_loss, points = float(losses.sum()), np.zeros(len(ERROR_TYPES))
    score = float(np.exp(-total_loss))
    if total_loss:
        points[: len(losses)] = losses * ((1 - score) / total_loss)
    if penalty:
        points[ERROR_TYPES.index(penalty.name)] = score * (1 - penalty.score_factor)
        score *= penalty.score_factor
    return SegmentAnalysis(score, comparison, penalty, features, points)


def build_statistics(analyses: list[SegmentAnalysis]) -> Float64Array:
    """Build rows of the score, 1, the count of each of `ERROR_TYPES`, then the points lost to each."""
    counts = []
    for analysis in analyses:
        errors = [pair.category for pair in analysis.comparison.pairs if pair.cost] if analysis.comparison else []
        errors += [analysis.penalty.name] if analysis.penalty else []
        counts.append(list(map(errors.count, ERROR_TYPES)))
    scores, points = [analysis.score for analysis in analyses], [analysis.points for analysis in analyses]
    return mean_statistics(np.array(scores), *np.transpose(counts), *np.transpose(points))


def get_error_counts(statistics: Float64Array, error_type: str) -> Float64Array:
    """Return the column of `statistics` that counts one of `ERROR_TYPES`."""
    return statistics[..., 2 + ERROR_TYPES.index(error_type)]


def build_error_profile(totals: Float64Array) -> dict[str, dict[str, float]]:
    """Map each of `ERROR_TYPES` to its `count` and its mean lost `points`, given summed statistics."""
    counts, point_sums = totals[2:].reshape(2, -1).tolist()
    errors = zip(ERROR_TYPES, counts, point_sums, strict=True)
    return {name: {"count": int(count), "points": point_sum / totals[1]} for name, count, point_sum in errors}
