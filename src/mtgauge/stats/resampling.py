"""Totals of additive statistics under random weights, which every resampling test uses.

A block of resamples is a matrix of weights, and its totals are one matrix product. Products are computed a few thousand
units at a time, so memory does not grow with the corpus. The statistics are first rounded to a binary grid on which
every sum is exact, so the summation order of BLAS, which depends on its thread count, cannot change a result.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array, Int32Array, Int64Array

type Statistics = Sequence[Float64Array] | Float64Array
"""One [units, k] array per system. A unit is what is resampled: a segment or a document."""
type Seed = int | Sequence[int]

_BLOCK_SIZE = 1000
_CHUNK_SIZE = 2048


def sum_by_group(statistics: Float64Array, group_indices: NDArray[np.integer], group_count: int = 0) -> Float64Array:
    """Sum the rows of `statistics` [rows, k] by group, giving [groups, k] with at least `group_count` groups."""
    sums = [np.bincount(group_indices, column, group_count) for column in statistics.T]
    return np.stack(sums, axis=1, dtype=np.float64)


class Resampler:
    """A sampler of totals of several systems' statistics, with the same random weights for every system."""

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics
        self._unit_count, column_count = statistics[0].shape
        self._shape = (len(statistics), column_count)
        self._chunk_starts = range(0, self._unit_count, _CHUNK_SIZE)
        self._chunk_sizes = np.diff([*self._chunk_starts, self._unit_count])
        maxima = np.max([np.abs(self._get_chunk(start)).max(axis=0) for start in self._chunk_starts], axis=(0, 1))
        self._grid_step = np.ldexp(1.0, np.frexp(maxima * self._unit_count)[1] - 52)
        self._cached_chunks = [self._round_chunk(0)] if len(self._chunk_starts) == 1 else None
        self.totals: Float64Array = np.sum([chunk.sum(axis=0) for chunk in self._iter_chunks()], 0).reshape(self._shape)
        """[systems, k], on the same grid as the resampled totals."""

    def iter_bootstrap_totals(self, resamples: int, seed: Seed) -> Iterator[Float64Array]:
        """Yield totals of samples with replacement, in blocks of [resamples, systems, k]."""
        return (totals for (totals,) in iter_shared_bootstrap_totals([self], resamples, seed))

    def iter_subset_totals(self, trials: int, seed: Seed) -> Iterator[Float64Array]:
        """Yield totals of subsets that contain each unit with probability 1/2, in blocks of [trials, systems, k]."""
        return (totals for (totals,) in iter_shared_subset_totals([self], trials, seed))

    def _iter_chunks(self) -> Iterable[Float64Array]:
        return self._cached_chunks or map(self._round_chunk, self._chunk_starts)

    def _get_chunk(self, start: int) -> Float64Array:
        return np.stack([system[start : start + _CHUNK_SIZE] for system in self._statistics], axis=1, dtype=np.float64)

    def _round_chunk(self, start: int) -> Float64Array:
        chunk: Float64Array = np.rint(self._get_chunk(start) / self._grid_step) * self._grid_step
        return chunk.reshape(len(chunk), -1)


def iter_shared_bootstrap_totals(
    resamplers: Sequence[Resampler], resamples: int, seed: Seed
) -> Iterator[list[Float64Array]]:
    """Yield each block of `Resampler.iter_bootstrap_totals` for samplers of the same units, drawing weights once."""
    rng, chunk_sizes = np.random.default_rng(seed), resamplers[0]._chunk_sizes
    for block_size in _split_into_blocks(resamples):
        # Distributing the draws among the chunks first is equivalent to drawing from the whole corpus.
        draw_counts = rng.multinomial(chunk_sizes.sum(), chunk_sizes / chunk_sizes.sum(), block_size).T
        chunks = zip(draw_counts, chunk_sizes, strict=True)
        yield _sum_weighted(resamplers, (_sample_unit_counts(rng, counts, size) for counts, size in chunks))


def iter_shared_subset_totals(resamplers: Sequence[Resampler], trials: int, seed: Seed) -> Iterator[list[Float64Array]]:
    """Yield each block of `Resampler.iter_subset_totals` for samplers of the same units, drawing weights once."""
    rng, chunk_sizes = np.random.default_rng(seed), resamplers[0]._chunk_sizes
    for block_size in _split_into_blocks(trials):
        yield _sum_weighted(resamplers, (sample_bernoulli(rng, (block_size, size)) for size in chunk_sizes))


def _sum_weighted(resamplers: Sequence[Resampler], chunk_weights: Iterable[NDArray[np.integer]]) -> list[Float64Array]:
    totals = [np.zeros(1)] * len(resamplers)
    for weights, *chunks in zip(chunk_weights, *(resampler._iter_chunks() for resampler in resamplers), strict=True):
        float_weights = weights.astype(np.float32)
        for index, chunk in enumerate(chunks):
            totals[index] = totals[index] + _compute_exact_product(float_weights, chunk)
    return [total.reshape(-1, *resampler._shape) for total, resampler in zip(totals, resamplers, strict=True)]


def sample_bernoulli(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Sample zeros and ones with probability 1/2, using one random bit each."""
    size = int(np.prod(shape))
    return np.unpackbits(np.frombuffer(rng.bytes(size // 8 + 1), np.uint8), count=size).reshape(shape)


def _split_into_blocks(count: int) -> list[int]:
    return [min(_BLOCK_SIZE, count - start) for start in range(0, count, _BLOCK_SIZE)]


def _sample_unit_counts(rng: np.random.Generator, draw_counts: Int64Array, unit_count: int) -> Int32Array:
    """Draw `draw_counts[i]` units for resample i, and count the draws of each unit as [resamples, unit_count]."""
    draws = rng.integers(unit_count, size=draw_counts.sum(), dtype=np.uint16)
    unit_counts = np.empty((len(draw_counts), unit_count), np.int32)
    for row, unit_indices in zip(unit_counts, np.split(draws, np.cumsum(draw_counts[:-1])), strict=True):
        row[:] = np.bincount(unit_indices, minlength=unit_count)
    return unit_counts


def _compute_exact_product(weights: NDArray[np.float32], chunk: Float64Array) -> NDArray[np.floating]:
    # float32 is twice as fast, and exact for integers whose totals stay below 2**24. The weights of a chunk sum to
    # about its length: twice `_CHUNK_SIZE` is more than 40 standard deviations away.
    fits_float32 = np.abs(chunk).max() * 2 * _CHUNK_SIZE < 2**24 and np.array_equal(chunk, np.rint(chunk))
    dtype = np.float32 if fits_float32 else np.float64
    return np.matmul(weights.astype(dtype, copy=False), chunk.astype(dtype, copy=False))  # type: ignore[no-any-return]
