"""Resampling with sacreBLEU's random numbers, so that a seed reproduces its results. The p-values here count ties."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.errors import InputError
from mtgauge.metrics.base import Metric
from mtgauge.stats.significance import as_extreme, confidence_intervals

_MAX_BLOCK_CELLS = 1 << 21

type _WeightSampler = Callable[[np.random.Generator, tuple[int, int]], NDArray[Any]]


def get_seed_text() -> str:
    """Return `SACREBLEU_SEED` as it appears in the signature."""
    seed = os.environ.get("SACREBLEU_SEED", "12345").lower()
    if seed != "none" and not seed.isdecimal():
        raise InputError(f"SACREBLEU_SEED must be a non-negative integer or None, got {seed!r}.")
    return seed


def create_rng() -> np.random.Generator:
    """Create a generator that is seeded by `SACREBLEU_SEED`."""
    return np.random.default_rng(None if get_seed_text() == "none" else int(get_seed_text()))


def _iter_weighted_totals(
    systems: list[Float64Array], count: int, rng: np.random.Generator, sample: _WeightSampler
) -> Iterator[Float64Array]:
    """Yield blocks of [draws, systems, k]. Block sizes that are multiples of 32 consume the RNG as one draw does."""
    segment_count, columns = len(systems[0]), np.hstack(systems)
    block_size = 32 * max(1, _MAX_BLOCK_CELLS // (32 * segment_count))
    for start in range(0, count, block_size):
        block = sample(rng, (min(block_size, count - start), segment_count)).astype(float) @ columns
        yield block.reshape(len(block), len(systems), -1)


def sample_bootstrap_scores(
    metric: Metric, systems: list[Float64Array], resamples: int, rng: np.random.Generator | None = None
) -> Float64Array:
    """Return the scores on resampled test sets: [resamples, systems]."""

    def sample_counts(rng: np.random.Generator, shape: tuple[int, int]) -> IndexArray:
        return np.array([np.bincount(indices, minlength=shape[1]) for indices in rng.integers(shape[1], size=shape)])

    totals = _iter_weighted_totals(systems, resamples, rng or create_rng(), sample_counts)
    return np.concatenate(list(map(metric.score, totals)))


def compute_interval(samples: Float64Array) -> tuple[float, float]:
    """Return the mean of one system's `samples` and the half-width of their 95% interval."""
    low, high = confidence_intervals(samples)
    return float(samples.mean()), float(high - low) / 2


def compute_bootstrap_p_values(samples: Float64Array, scores: Float64Array) -> list[float]:
    """Return the p-value of each system against the first, from their mean-centered absolute score differences."""
    distances = np.abs(samples[:, 1:] - samples[:, :1]).T
    return [
        (as_extreme(np.maximum(row - row.mean(), 0), score - scores[0], scores) + 1) / (len(row) + 1)
        for row, score in zip(distances, scores[1:], strict=True)
    ]


def compute_randomization_p_values(
    metric: Metric, systems: list[Float64Array], trials: int, rng: np.random.Generator
) -> list[float]:
    """Return the p-value of each system against the first, from random swaps of their segments."""
    totals = np.array([statistics.sum(axis=0) for statistics in systems])
    scores = metric.score(totals)
    counts = np.zeros(len(systems) - 1)
    deltas = [statistics - systems[0] for statistics in systems[1:]]
    for swapped in _iter_weighted_totals(
        deltas, trials, rng, lambda rng, shape: rng.integers(2, size=shape, dtype=bool)
    ):
        null = metric.score(totals[0] + swapped) - metric.score(totals[1:] - swapped)
        counts += [as_extreme(row, score - scores[0], scores) for row, score in zip(null.T, scores[1:], strict=True)]
    return [float(count + 1) / (trials + 1) for count in counts]
