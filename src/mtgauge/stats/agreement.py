"""Agreement between a metric and human scores, by the measures of the WMT metrics task.

Every function takes `human` and `metric` as [systems, segments] arrays in which higher is better, and raises
`ValueError` if their shapes differ. NaN marks a missing score, and a translation counts only if it has both scores.
A measure that is undefined for the data is NaN.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mtgauge.arrays import Float64Array
from mtgauge.kernels.ties import sweep_pairs
from mtgauge.stats.correlation import METHODS, Method, compute_correlation, compute_nanmean, compute_row_correlations
from mtgauge.stats.resampling import Resampler

type Measure = Callable[[Float64Array, Float64Array], float]
type BatchMeasure = Callable[[Float64Array, Iterable[Float64Array]], Float64Array]
"""A measure applied to several metrics, each of which is missing exactly where the human scores are."""

_BUCKET_COUNT = 4096
_SPA_BATCH_CELLS = 2_000_000


class CalibratedAccuracy(NamedTuple):
    """An accuracy, and the largest difference between two metric scores that counted as a tie."""

    accuracy: float
    threshold: float


def acc_eq(human: ArrayLike, metric: ArrayLike) -> CalibratedAccuracy:
    """Compute pairwise accuracy with tie calibration ("Ties Matter", Deutsch et al., 2023).

    A segment's accuracy is the fraction of pairs of its translations that the metric orders or ties as the human
    scores do. Every pair is used; none is sampled.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.

    Returns:
        The highest mean accuracy over segments, and the smallest tie threshold that reaches it.
    """
    human, metric = (np.ascontiguousarray(grid.T) for grid in _mask_missing(human, metric))
    rated_counts = (~np.isnan(human)).sum(axis=1)
    pair_counts = rated_counts * (rated_counts - 1) // 2
    segment_count = np.count_nonzero(pair_counts)
    score_range = float(np.nanmax(metric)) - float(np.nanmin(metric)) if segment_count else np.inf
    if score_range == np.inf:
        return CalibratedAccuracy(np.nan, np.nan)
    weights = 1 / np.maximum(pair_counts, 1)
    scale = (_BUCKET_COUNT - 1) / max(score_range, 1e-300)
    # Sorting all differences is slow. Their histogram bounds the accuracy that a threshold inside each bucket can
    # reach, so only the few buckets that may contain the best threshold are sorted.
    histogram = np.zeros((_BUCKET_COUNT, 3))
    sweep_pairs(human, metric, weights, scale, histogram, np.zeros(_BUCKET_COUNT, np.uint8), np.empty((0, 2)))
    _, concordant, tied = histogram.T
    bucket_gains = np.cumsum(tied - concordant)
    tolerance = 1e-12 * segment_count
    is_candidate = bucket_gains + concordant >= bucket_gains.max() - tolerance
    is_candidate[0] = True
    candidates = np.empty((int(min(histogram[is_candidate].sum() * pair_counts.max(), pair_counts.sum())) + 2, 2))
    candidate_count = sweep_pairs(human, metric, weights, scale, histogram, is_candidate.view(np.uint8), candidates)
    candidates[candidate_count] = 0  # The threshold 0 is a candidate even if no difference is 0.
    thresholds, gains = candidates[np.argsort(candidates[: candidate_count + 1, 0])].T
    skipped_gains = np.cumsum(np.where(is_candidate, 0, tied - concordant))[(thresholds * scale).astype(np.intp)]
    totals = np.where(np.diff(thresholds, append=np.inf) > 0, np.cumsum(gains) + skipped_gains, -np.inf)
    best = np.argmax(totals >= totals.max() - tolerance)
    return CalibratedAccuracy(float((concordant.sum() + totals[best]) / segment_count), float(thresholds[best]))


def segment_accuracies(human: ArrayLike, metric: ArrayLike, threshold: float) -> Float64Array:
    """Compute the terms of acc_eq's mean at a fixed tie threshold.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.
        threshold: The largest difference between two metric scores that counts as a tie.

    Returns:
        The accuracy of each segment that has at least two translations.
    """
    human, metric = _mask_missing(human, metric)
    correct_counts, pair_counts = np.zeros((2, human.shape[1]))
    for system in range(1, len(human)):
        expected_signs, differences = np.sign(human[system] - human[:system]), metric[system] - metric[:system]
        correct_counts += (expected_signs == np.where(abs(differences) > threshold, np.sign(differences), 0)).sum(0)
        pair_counts += (~np.isnan(expected_signs)).sum(axis=0)
    return np.asarray(correct_counts[pair_counts > 0] / pair_counts[pair_counts > 0])


def system_means(human: ArrayLike, metric: ArrayLike) -> tuple[Float64Array, Float64Array]:
    """Average each system's scores over the segments that have both a human and a metric score.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.

    Returns:
        The mean human scores and the mean metric scores, [systems] each.
    """
    # Rounding to 40 bits equalizes means that differ only in the rounding errors of their sums.
    mantissas, exponents = np.frexp(compute_nanmean(_mask_missing(human, metric), axis=2))
    human_means, metric_means = np.ldexp(np.rint(np.ldexp(mantissas, 40)), exponents - 40)
    return human_means, metric_means


def system_pearson(human: ArrayLike, metric: ArrayLike) -> float:
    """Compute Pearson's r between the systems' mean scores.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.

    Returns:
        The correlation, or NaN for fewer than three systems: two always give 1 or -1.
    """
    human_means, metric_means = system_means(human, metric)
    return compute_correlation(human_means, metric_means) if np.count_nonzero(~np.isnan(human_means)) > 2 else np.nan


def system_accuracy(human: ArrayLike, metric: ArrayLike) -> float:
    """Compute the pairwise accuracy of the systems' mean scores.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.

    Returns:
        The fraction of system pairs that the metric orders as the human scores do.
    """
    first, second = np.triu_indices(np.shape(human)[0], 1)
    human_signs, metric_signs = (np.sign(means[first] - means[second]) for means in system_means(human, metric))
    return float(compute_nanmean(np.where(np.isnan(human_signs), np.nan, human_signs == metric_signs)))


def spa(human: ArrayLike, metric: ArrayLike, *, trials: int = 1000, seed: int = 0) -> float:
    """Compute soft pairwise accuracy (Thompson et al., 2024).

    For each pair of systems, a paired permutation test on their common segments gives the p-value that one is better.
    A permutation that ties counts half, so the order of the systems does not matter.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.
        trials: The number of permutations.
        seed: The seed of the permutations.

    Returns:
        1 minus the mean absolute difference between the metric's p-values and those of the human scores.
    """
    human, metric = _mask_missing(human, metric)
    return float(spa_of_each(human, [metric], trials=trials, seed=seed)[0])


def spa_of_each(
    human: Float64Array, metrics: Iterable[Float64Array], *, trials: int = 1000, seed: int = 0
) -> Float64Array:
    """Compute `spa` for several metrics. Each batch of metrics shares one pass over the permutations.

    Args:
        human: Human scores, [systems, segments].
        metrics: Metric scores of the same shape, each missing exactly where `human` is.
        trials: The number of permutations.
        seed: The seed of the permutations.

    Returns:
        The soft pairwise accuracy of each metric.
    """
    is_present = ~np.isnan(human)
    first, second = np.nonzero(np.triu(is_present @ is_present.T, 1))  # System pairs with a common segment.
    if not len(first):
        return np.array([np.nan for _ in metrics])
    # If all systems have the same segments, one total per system serves every pair.
    is_aligned = bool((is_present == is_present[0]).all())

    def count_net_wins(grids: tuple[Float64Array, ...]) -> Float64Array:
        """Count the permutations that favor `first` minus those that favor `second`, as [pairs, grids]."""
        columns = np.stack([grid if is_aligned else grid[first] - grid[second] for grid in grids])
        columns[np.isnan(columns)] = 0
        tolerances, net_wins = 1e-9 * np.abs(columns).max(axis=(1, 2)), np.zeros((len(first), len(grids)))
        for totals in Resampler(columns.transpose(1, 2, 0)).iter_subset_totals(trials, seed):
            differences = totals[:, first] - totals[:, second] if is_aligned else totals  # [trials, pairs, grids]
            net_wins += (differences > tolerances).sum(axis=0) - (differences < -tolerances).sum(axis=0)
        return net_wins

    cell_count = max(len(human if is_aligned else first) * human.shape[1], len(first) * min(trials, 1000))
    batches = batched(chain([human], metrics), max(_SPA_BATCH_CELLS // cell_count, 2), strict=False)
    human_wins, *metric_wins = np.hstack([count_net_wins(batch) for batch in batches]).T
    return np.array([1 - np.abs(human_wins - wins).mean() / (2 * trials) for wins in metric_wins])


def measures(seed: int = 0) -> dict[str, Measure]:
    """Return every measure by name.

    Args:
        seed: The seed of `spa`'s permutations.

    Returns:
        Functions of `human` and `metric`. The `by_item` and `by_system` measures average a correlation over the
        segments or systems within which it is defined.
    """
    return {
        "seg_acc_eq": lambda human, metric: acc_eq(human, metric).accuracy,
        **{f"seg_{method}": partial(compute_correlation, method=method) for method in METHODS},
        **{f"seg_{method}_by_item": partial(_average_correlations, method, True) for method in METHODS},
        **{f"seg_{method}_by_system": partial(_average_correlations, method, False) for method in METHODS},
        "sys_pearson": system_pearson,
        "sys_accuracy": system_accuracy,
        "sys_spa": partial(spa, seed=seed),
    }


def agreement(human: ArrayLike, metric: ArrayLike, *, seed: int = 0) -> dict[str, float]:
    """Compute every measure.

    Args:
        human: Human scores, [systems, segments].
        metric: Metric scores of the same shape.
        seed: The seed of `spa`'s permutations.

    Returns:
        The value of each of `measures`, and acc_eq's `tie_threshold`.
    """
    human, metric = _mask_missing(human, metric)
    values = {name: measure(human, metric) for name, measure in measures(seed).items()}
    return {**values, "tie_threshold": acc_eq(human, metric).threshold}


def get_batch_measure(name: str, seed: int = 0) -> BatchMeasure:
    """Return the fastest way to apply the measure `name` to many metrics."""
    if name == "sys_spa":
        return partial(spa_of_each, seed=seed)
    measure = measures(seed)[name]
    return lambda human, metrics: np.array([measure(human, metric) for metric in metrics])


def get_default_measure(human: Float64Array) -> str:
    """Return `seg_acc_eq`, or `seg_pearson` if most rated translations are the only one of their segment.

    acc_eq compares translations of the same segment, so it would ignore those.
    """
    rated_counts = (~np.isnan(human)).sum(axis=0)
    return "seg_pearson" if 2 * np.count_nonzero(rated_counts == 1) > rated_counts.sum() else "seg_acc_eq"


def compute_default_agreement(human: Float64Array, metric: Float64Array) -> tuple[str, float]:
    """Return the title (`acc_eq` or `Pearson`) and the value of the measure that `get_default_measure` selects."""
    name = get_default_measure(human)
    return "acc_eq" if name == "seg_acc_eq" else "Pearson", measures()[name](human, metric)


def _average_correlations(method: Method, by_item: bool, human: Float64Array, metric: Float64Array) -> float:
    human, metric = (human.T, metric.T) if by_item else (human, metric)
    return float(compute_nanmean(compute_row_correlations(human, metric, method)))


def _mask_missing(human: ArrayLike, metric: ArrayLike) -> tuple[Float64Array, Float64Array]:
    """Convert both grids to arrays, with NaN in both wherever either is not finite."""
    human, metric = np.asarray(human, np.float64), np.asarray(metric, np.float64)
    if human.ndim != 2 or human.shape != metric.shape:
        raise ValueError(f"human and metric must be [systems, segments], got shapes {human.shape} and {metric.shape}.")
    is_present = np.isfinite(human) & np.isfinite(metric)
    if is_present.all():
        return human, metric
    return np.where(is_present, human, np.nan), np.where(is_present, metric, np.nan)
