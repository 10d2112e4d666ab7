"""Two-sided tests of whether one metric agrees with the human scores better than another."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array
from mtgauge.stats.agreement import BatchMeasure, acc_eq, segment_accuracies
from mtgauge.stats.correlation import compute_correlation
from mtgauge.stats.resampling import sample_bernoulli
from mtgauge.threads import map_in_order

_TRIALS_PER_ROUND = 100
_TRIALS_PER_TASK = 25


class DifferenceTerm(NamedTuple):
    """One summand of the difference between two metrics: a measure on one language pair.

    Attributes:
        observed: The measure of the first metric minus that of the second.
        shape: The shape of one trial's mask of swaps.
        compute_differences: From masks [trials, *shape] to the difference in each trial.
        stream: Terms with the same stream and shape get the same swaps, as those of one language pair must.
    """

    observed: float
    shape: tuple[int, ...]
    compute_differences: Callable[[NDArray[np.bool_]], Float64Array]
    weight: float = 1.0
    stream: int = 0


def run_williams_test(human: Float64Array, first: Float64Array, second: Float64Array) -> float:
    """Return the p-value of Williams's test that two metrics have the same Pearson correlation with `human`."""
    from scipy.special import stdtr

    is_present = ~np.isnan(human + first + second)
    human, first, second, n = human[is_present], first[is_present], second[is_present], int(is_present.sum())
    r1, r2, r12 = (compute_correlation(x, y) for x, y in ((human, first), (human, second), (first, second)))
    if n < 4 or math.isnan(r1 + r2):
        return math.nan
    if abs(r1 - r2) < 1e-12:
        return 1.0
    determinant = max(0.0, 1 - r1**2 - r2**2 - r12**2 + 2 * r1 * r2 * r12)
    variance = 2 * determinant * (n - 1) / (n - 3) + ((r1 + r2) / 2) ** 2 * (1 - r12) ** 3
    if variance == 0:
        return 0.0
    t = (r1 - r2) * math.sqrt((n - 1) * (1 + r12) / variance)
    return float(2 * stdtr(n - 3, -abs(t)))


def build_swap_term(
    human: Float64Array, first: Float64Array, second: Float64Array, measure: BatchMeasure, by_segment: bool = False
) -> DifferenceTerm:
    """Build the term of PERM-BOTH (Deutsch et al., 2021) for any measure, on [systems, segments] arrays.

    Both metrics are standardized, and each trial swaps their scores on a random half of the translations or, with
    `by_segment`, of the segments (PERM-INPUT).
    """
    pair = _normalize_scores(first), _normalize_scores(second)

    def compute_differences(swaps: NDArray[np.bool_]) -> Float64Array:
        values = measure(human, (np.where(swap, *order) for swap in swaps for order in (pair[::-1], pair)))
        return values[::2] - values[1::2]

    observed = float(np.subtract(*measure(human, [first, second])))
    return DifferenceTerm(observed, first.shape[1:] if by_segment else first.shape, compute_differences)


def build_acc_eq_term(human: Float64Array, first: Float64Array, second: Float64Array) -> DifferenceTerm:
    """Build the term of PERM-INPUT for acc_eq, which swaps the two metrics' accuracies on each segment.

    Each metric keeps its own tie threshold: no single one suits a mixture of two metrics' scores.
    """
    differences = np.subtract(*(segment_accuracies(human, x, acc_eq(human, x).threshold) for x in (first, second)))
    differences /= max(len(differences), 1)
    total = float(differences.sum())
    return DifferenceTerm(total, differences.shape, lambda swaps: total - 2 * (swaps @ differences))


def run_permutation_test(
    terms: Sequence[DifferenceTerm], *, trials: int = 1000, seed: int = 0, alpha: float | None = None
) -> float:
    """Return the p-value of the weighted sum of `terms`.

    With `alpha`, the test stops after any round of 100 trials at which the count of extreme trials is more than two
    standard errors from that level.
    """
    observed = abs(sum(term.weight * term.observed for term in terms))
    if math.isnan(observed):
        return math.nan

    def count_extreme_trials(start: int, stop: int) -> int:
        differences = np.zeros(min(_TRIALS_PER_TASK, stop - start))
        for term in terms:
            # One generator per task keeps the result independent of how tasks are assigned to threads.
            swaps = sample_bernoulli(np.random.default_rng([seed, start, term.stream]), (len(differences), *term.shape))
            differences += term.weight * term.compute_differences(swaps.view(bool))
        return int(np.count_nonzero(~(np.abs(differences) < observed - 1e-12)))

    extreme_count = stop = 0
    for start in range(0, trials, _TRIALS_PER_ROUND):
        stop = min(start + _TRIALS_PER_ROUND, trials)
        task_starts = range(start, stop, _TRIALS_PER_TASK)
        extreme_count += sum(map_in_order(partial(count_extreme_trials, stop=stop), task_starts))
        if alpha and abs(extreme_count - stop * alpha) > 2 * math.sqrt(stop * alpha * (1 - alpha)):
            break
    return (extreme_count + 1) / (stop + 1)


def _normalize_scores(scores: Float64Array) -> Float64Array:
    # With a factor and an offset of few bits, equal differences between integers stay exactly equal, as acc_eq needs.
    mean, factor = float(np.nanmean(scores)), float(np.float32(1 / (np.nanstd(scores) or 1.0)))
    return np.asarray(scores * factor - round(mean * factor * 1024) / 1024)
