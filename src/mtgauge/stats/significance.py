"""Confidence intervals and paired significance tests for any metric with additive statistics.

A unit is what is resampled: a segment or a document. Tests are two-sided and count ties, so identical systems get
p = 1, and no p-value is below 1 / (resamples + 1).
"""

from collections.abc import Callable, Sequence

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError
from mtgauge.stats import paired_tests
from mtgauge.stats.paired_tests import Design, ScoreFunction
from mtgauge.stats.resampling import Resampler, Statistics

type IndexPair = tuple[int, int]


def check_level(alpha: float, seed: int) -> None:
    """Validate the parameters that all significance tests share.

    Args:
        alpha: The significance level.
        seed: The random seed.

    Raises:
        InputError: If `alpha` is not in (0, 0.5), or `seed` is negative.
    """
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha must be in (0, 0.5), got {alpha}. It is the significance level, such as 0.05.")
    if seed < 0:
        raise InputError(f"seed must be non-negative, got {seed}.")


def real_scores(statistics: Statistics, score: ScoreFunction) -> Float64Array:
    """Compute each system's observed score, without resampling.

    Args:
        statistics: One [units, k] array per system.
        score: A function from summed statistics [..., k] to scores [...].

    Returns:
        The scores, as [systems].
    """
    return Design([statistics], [score]).observed_scores


def bootstrap(statistics: Statistics, score: ScoreFunction, *, resamples: int = 1000, seed: int = 0) -> Float64Array:
    """Score all systems on the same bootstrap resamples.

    Args:
        statistics: One [units, k] array per system.
        score: A function from summed statistics [..., k] to scores [...].
        resamples: The number of resamples.
        seed: The random seed.

    Returns:
        The scores, as [resamples, systems].
    """
    return np.concatenate([score(totals) for totals in Resampler(statistics).iter_bootstrap_totals(resamples, seed)])


def confidence_intervals(samples: Float64Array, level: float = 0.95) -> Float64Array:
    """Compute percentile confidence intervals.

    Args:
        samples: Bootstrap samples, as [resamples, ...].
        level: The confidence level.

    Returns:
        The lower and upper bounds, as [..., 2].
    """
    sorted_samples = np.sort(samples, axis=0)
    tail_size = int(len(samples) * (1 - level) / 2 + 1e-9)
    return np.stack([sorted_samples[tail_size], sorted_samples[-1 - tail_size]], axis=-1)


def paired_bootstrap(
    statistics: Statistics,
    score: ScoreFunction,
    pairs: Sequence[IndexPair],
    *,
    resamples: int = 1000,
    seed: int = 0,
    samples: Float64Array | None = None,
) -> Float64Array:
    """Test pairs of systems with the paired bootstrap.

    p is the fraction of resamples with |resampled difference - observed difference| >= |observed difference|. If two
    systems differ in fewer than 100 units, p is at least that of `approximate_randomisation`, which
    is valid at any sample size.

    Args:
        statistics: One [units, k] array per system.
        score: A function from summed statistics [..., k] to scores [...].
        pairs: The pairs to test, as indices into `statistics`.
        resamples: The number of resamples. Ignored if `samples` is given.
        seed: The random seed.
        samples: A result of `bootstrap` to reuse.

    Returns:
        The uncorrected p-value of each pair.
    """
    if samples is None:
        samples = bootstrap(statistics, score, resamples=resamples, seed=seed)
    design = Design([statistics], [score], pairs)
    null = paired_tests.NullDistribution(design)
    null.add_bootstrap_samples(samples)
    return paired_tests.compute_bootstrap_p_values([null], seed)[0].values


def approximate_randomisation(
    statistics: Statistics, score: ScoreFunction, pairs: Sequence[IndexPair], *, trials: int = 10_000, seed: int = 0
) -> Float64Array:
    """Test pairs of systems with approximate randomization.

    Each trial swaps the two systems' statistics on each unit with probability 1/2. p is the fraction of trials whose
    absolute difference is at least the observed one.

    Args:
        statistics: One [units, k] array per system.
        score: A function from summed statistics [..., k] to scores [...].
        pairs: The pairs to test, as indices into `statistics`.
        trials: The number of trials.
        seed: The random seed.

    Returns:
        The uncorrected p-value of each pair.
    """
    (null,) = paired_tests.run_randomisation([Design([statistics], [score], pairs)], trials, seed)
    return null.compute_p_values().values


def as_extreme(null: Float64Array, difference: float, scores: Float64Array) -> int:
    """Count the null differences whose absolute value is at least that of the observed one.

    Ties within rounding error and NaN values are counted, so that neither is evidence against the null hypothesis.

    Args:
        null: Differences sampled under the null hypothesis.
        difference: The observed difference.
        scores: The observed scores, whose magnitude sets the rounding tolerance.

    Returns:
        The count.
    """
    return int(paired_tests.count_extreme(null, difference, scores))


def holm(p_values: Float64Array) -> Float64Array:
    """Adjust p-values to control the family-wise error rate (Holm, 1979).

    Args:
        p_values: The uncorrected p-values of one family of tests.

    Returns:
        The adjusted p-values, in the same order.
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def rank_clusters[Item](order: Sequence[Item], differ: Callable[[Item, Item], bool]) -> dict[Item, int]:
    """Group ranked items into significance clusters, as the WMT metrics task does.

    An item starts a new cluster when a member of the current one is significantly better.

    Args:
        order: The items, best first.
        differ: Whether its first argument is significantly better than its second. It is called only as needed.

    Returns:
        The cluster number of each item, starting at 1.
    """
    ranks: dict[Item, int] = {}
    members: list[Item] = []
    rank = 1
    for item in order:
        if any(differ(member, item) for member in members):
            rank, members = rank + 1, []
        members.append(item)
        ranks[item] = rank
    return ranks
