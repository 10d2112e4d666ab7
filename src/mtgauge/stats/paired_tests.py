"""The paired tests of `significance`, for several metrics on shared resamples and for averages over strata.

A stratum is a set of units that is resampled independently, such as a language pair. A system's score is the
unweighted mean of its scores on the strata. Resamples are counted block by block, so memory does not grow with them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.stats.resampling import (
    Resampler,
    Seed,
    Statistics,
    iter_shared_bootstrap_totals,
    iter_shared_subset_totals,
)

type ScoreFunction = Callable[[Float64Array], Float64Array]

MIN_BOOTSTRAP_UNITS = 100
"""The bootstrap rejects a true null hypothesis too often when systems differ in fewer units of a stratum than this."""
_MAX_STORED_SAMPLES = 4_000_000
_PAIR_BATCH_SIZE = 32
_TAIL_FACTOR = 3.18
"""The tail of a sum with random signs is at most this times the normal tail (Bentkus and Dzindzalieva, 2015)."""


@dataclass(frozen=True)
class Design:
    """What to test on one metric.

    Attributes:
        strata: Per stratum, one [units, k] array per system.
        score_functions: Per stratum, the function from summed statistics [..., k] to scores [...].
        pairs: The pairs to test, as indices of systems.
    """

    strata: Sequence[Statistics]
    score_functions: Sequence[ScoreFunction]
    pairs: Sequence[tuple[int, int]] = ()

    @cached_property
    def observed_scores(self) -> Float64Array:
        """The score of each system without resampling."""
        return self.average_scores([np.stack([rows.sum(0, np.float64) for rows in stratum]) for stratum in self.strata])

    @cached_property
    def resamplers(self) -> list[Resampler]:
        """The sampler of each stratum."""
        return list(map(Resampler, self.strata))

    def average_scores(self, totals: Sequence[Float64Array]) -> Float64Array:
        """Score the totals [..., k] of each stratum, and return the mean over the strata."""
        with np.errstate(invalid="ignore"):
            scores = [score(rows) for score, rows in zip(self.score_functions, totals, strict=True)]
        return sum(scores[1:], scores[0]) / len(scores)

    def iter_pair_batches(self) -> Iterator[tuple[slice, IndexArray, IndexArray]]:
        """Yield slices of `pairs`, each with the indices of its first and of its second systems."""
        for start in range(0, len(self.pairs), _PAIR_BATCH_SIZE):
            batch = slice(start, start + _PAIR_BATCH_SIZE)
            first, second = np.array(self.pairs[batch], np.intp).T
            yield batch, first, second

    def is_sparse(self, first: int, second: int) -> bool:
        """Return whether two systems differ in too few units of some stratum for the bootstrap."""
        return any(
            np.count_nonzero((stratum[first] != stratum[second]).any(axis=1)) < MIN_BOOTSTRAP_UNITS
            for stratum in self.strata
        )


class PValues(NamedTuple):
    """The uncorrected p-value of each pair, and whether it is an upper bound because no resample was as extreme."""

    values: Float64Array
    is_bound: NDArray[np.bool_]


class NullDistribution:
    """For each pair of a design, a summary of the differences that were sampled under the null hypothesis."""

    def __init__(self, design: Design) -> None:
        self.design, self.sample_count = design, 0
        first, second = np.array(design.pairs, np.intp).reshape(-1, 2).T
        self._differences = design.observed_scores[first] - design.observed_scores[second]
        self._extreme_counts, self._square_sums = np.zeros((2, len(first)))

    def add_bootstrap_samples(self, samples: Float64Array) -> None:
        """Add the scores [resamples, systems] of bootstrap resamples."""
        by_system = np.ascontiguousarray(samples.T)
        for batch, first, second in self.design.iter_pair_batches():
            self._add_differences(batch, by_system[first] - by_system[second] - self._differences[batch, None])
        # Swapping outputs has this much more variance than the bootstrap, which is centered on the difference.
        unit_count = min(len(stratum[0]) for stratum in self.design.strata)
        self._square_sums += len(samples) * self._differences**2 / unit_count
        self.sample_count += len(samples)

    def add_swapped_totals(self, subset_totals: Sequence[Float64Array]) -> None:
        """Add trials, given for each stratum as the totals [trials, systems, k] of the units that are swapped."""
        design = self.design
        swapped = [np.ascontiguousarray(totals.swapaxes(0, 1)) for totals in subset_totals]
        kept = [resampler.totals[:, None] - rows for resampler, rows in zip(design.resamplers, swapped, strict=True)]
        for batch, first, second in design.iter_pair_batches():
            first_scores, second_scores = (
                design.average_scores([unswapped[a] + other[b] for unswapped, other in zip(kept, swapped, strict=True)])
                for a, b in ((first, second), (second, first))
            )
            self._add_differences(batch, first_scores - second_scores)
        self.sample_count += len(subset_totals[0])

    def _add_differences(self, batch: slice, null: Float64Array) -> None:
        self._extreme_counts[batch] += count_extreme(null, self._differences[batch, None], self.design.observed_scores)
        self._square_sums[batch] += np.einsum("ij,ij->i", null, null)

    def compute_p_values(self, bounds_tail: bool = False) -> PValues:
        """Compute the p-values. With `bounds_tail`, those below 1 / (samples + 1) come from the null's variance."""
        p_values, is_bound = (self._extreme_counts + 1) / (self.sample_count + 1), self._extreme_counts == 0
        for index in np.flatnonzero(is_bound & bounds_tail & (self._square_sums > 0)):
            z_score = abs(self._differences[index]) / math.sqrt(self._square_sums[index] / self.sample_count)
            p_values[index] = min(p_values[index], _TAIL_FACTOR * math.erfc(z_score / math.sqrt(2)))
        return PValues(p_values, is_bound)


def count_extreme(null: Float64Array, difference: float | Float64Array, scores: Float64Array) -> Any:
    """Count along the last axis, as `significance.as_extreme` describes."""
    tolerance = 1e-9 * np.fmax.reduce(np.abs(scores), axis=None)
    return null.shape[-1] - np.count_nonzero(np.abs(null) < np.abs(difference) - tolerance, axis=-1)


def run_bootstrap(
    designs: Sequence[Design], resamples: int, seed: int
) -> tuple[list[Float64Array], list[NullDistribution]]:
    """Return for each design the scores [resamples, systems] of as many resamples as are stored, and its null."""
    nulls = list(map(NullDistribution, designs))
    blocks: list[list[Float64Array]] = [[] for _ in designs]
    for totals_by_design in _iter_totals(designs, iter_shared_bootstrap_totals, resamples, seed):
        for null, stored, totals in zip(nulls, blocks, totals_by_design, strict=True):
            samples = null.design.average_scores(totals)
            if null.sample_count * samples.shape[1] < _MAX_STORED_SAMPLES:
                stored.append(samples)
            null.add_bootstrap_samples(samples)
    return [np.concatenate(stored) for stored in blocks], nulls


def run_randomisation(designs: Sequence[Design], trials: int, seed: int) -> list[NullDistribution]:
    """Return the null distribution of each design under approximate randomization."""
    nulls = list(map(NullDistribution, designs))
    if tested := [null for null in nulls if len(null.design.pairs)]:
        for totals_by_design in _iter_totals([null.design for null in tested], iter_shared_subset_totals, trials, seed):
            for null, totals in zip(tested, totals_by_design, strict=True):
                null.add_swapped_totals(totals)
    return nulls


def compute_bootstrap_p_values(
    nulls: Sequence[NullDistribution], seed: int, bounds_tail: bool = False
) -> list[PValues]:
    """Compute the p-values of bootstrap nulls. A sparse pair's is at least that of approximate randomization."""
    designs = [null.design for null in nulls]
    indices = [[index for index, pair in enumerate(design.pairs) if design.is_sparse(*pair)] for design in designs]
    sparse_designs = [
        replace(design, pairs=[design.pairs[index] for index in sparse_indices])
        for design, sparse_indices in zip(designs, indices, strict=True)
    ]
    results = [null.compute_p_values(bounds_tail) for null in nulls]
    sparse_nulls = run_randomisation(sparse_designs, nulls[0].sample_count, seed)
    for (values, is_bound), sparse_indices, null in zip(results, indices, sparse_nulls, strict=True):
        minima = null.compute_p_values(bounds_tail)
        values[sparse_indices] = np.maximum(values[sparse_indices], minima.values)
        is_bound[sparse_indices] &= minima.is_bound
    return results


def _iter_totals(
    designs: Sequence[Design],
    iter_shared_totals: Callable[[Sequence[Resampler], int, Seed], Iterator[list[Float64Array]]],
    count: int,
    seed: int,
) -> Iterator[list[tuple[Float64Array, ...]]]:
    """Yield blocks of totals by design and then by stratum. Each stratum has its own random stream."""
    streams = [
        iter_shared_totals(resamplers, count, (seed, index) if index else seed)
        for index, resamplers in enumerate(zip(*(design.resamplers for design in designs), strict=True))
    ]
    for totals_by_stratum in zip(*streams, strict=True):
        yield list(zip(*totals_by_stratum, strict=True))
