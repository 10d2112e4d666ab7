"""The tests of `compare` on one language pair, or on the macro average of several."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.base import Metric, combine_signatures
from mtgauge.stats import paired_tests, significance
from mtgauge.stats.paired_tests import Design, PValues
from mtgauge.stats.resampling import sum_by_group
from mtgauge.studies.metric_comparison import Difference, MetricComparison, Outcome
from mtgauge.studies.paired import PairedStatistics

type SignificanceTest = Literal["bootstrap", "randomisation"]

DEFAULT_RESAMPLES = {"bootstrap": 1000, "randomisation": 10_000}
MAX_RESAMPLES = 1_000_000
_MAX_DEFAULT_RESAMPLES = 30_000
_TAIL_BOUND_RESAMPLES = 2000


@dataclass(frozen=True)
class ComparisonConfig:
    """The parameters of a comparison. `compare` describes the fields."""

    test: SignificanceTest = "bootstrap"
    all_pairs: bool = False
    resamples: int | None = None
    alpha: float = 0.05
    seed: int = 0
    by_document: bool = True

    def __post_init__(self) -> None:
        if self.test not in DEFAULT_RESAMPLES:
            raise InputError(f"Unknown test {self.test!r}. {format_suggestion(self.test, DEFAULT_RESAMPLES)}")
        if self.resamples is not None and not 1 <= self.resamples <= MAX_RESAMPLES:
            raise InputError(f"resamples must be between 1 and {MAX_RESAMPLES:,}, got {self.resamples}.")
        significance.check_level(self.alpha, self.seed)


class Sampling(NamedTuple):
    """How a family of tests resampled.

    Attributes:
        resamples: The number of resamples or trials.
        bounds_tail: Whether p-values below 1 / (resamples + 1) are bounds from the variance of the null distribution.
        pair_count: The number of pairs of systems that were tested on each metric.
        segment_count: The number of segments that all systems have.
        document_count: The number of documents, or None if segments were resampled.
    """

    resamples: int
    bounds_tail: bool
    pair_count: int
    segment_count: int
    document_count: int | None


def compare_strata(
    strata: Mapping[str, PairedStatistics], systems: Sequence[str], config: ComparisonConfig
) -> tuple[dict[str, MetricComparison], Sampling]:
    """Test `systems`, which every stratum has, on their mean score over `strata`. The first is the baseline."""
    parts = list(strata.values())
    pairs = [(b, a) for a, b in itertools.combinations(range(len(systems)), 2) if config.all_pairs or a == 0]
    document_counts = [count_documents(part, config) for part in parts]
    unit_count = sum(count or len(part.lengths) for count, part in zip(document_counts, parts, strict=True))
    segment_count = sum(len(part.lengths) for part in parts)
    resamples, bounds_tail = _resolve_resamples(config, len(pairs))
    sampling = Sampling(resamples, bounds_tail, len(pairs), segment_count, unit_count if any(document_counts) else None)
    standings = {
        name: MetricComparison(
            metric,
            {},
            {},
            {},
            {},
            combine_signatures({key: part.metrics[name].signature for key, part in strata.items()}),
        )
        for name, metric in parts[0].metrics.items()
    }
    if not systems:
        return standings, sampling
    designs = [_build_design(parts, name, systems, pairs, config) for name in standings]
    if config.test == "bootstrap":
        samples, nulls = paired_tests.run_bootstrap(designs, resamples, config.seed)
        p_values = paired_tests.compute_bootstrap_p_values(nulls, config.seed, bounds_tail)
    else:
        untested = [replace(design, pairs=()) for design in designs]
        samples, _ = paired_tests.run_bootstrap(untested, DEFAULT_RESAMPLES["bootstrap"], config.seed)
        nulls = paired_tests.run_randomisation(designs, resamples, config.seed)
        p_values = [null.compute_p_values(bounds_tail) for null in nulls]
    name_pairs = [(systems[a], systems[b]) for a, b in pairs]
    for name, design, metric_samples, metric_p_values in zip(standings, designs, samples, p_values, strict=True):
        result = replace(
            standings[name],
            scores=dict(zip(systems, design.observed_scores.tolist(), strict=False)),
            intervals=dict(zip(systems, _compute_intervals(metric_samples, config), strict=False)),
            differences=_build_differences(
                standings[name].metric, name_pairs, design, metric_samples, metric_p_values, config
            ),
        )
        has_ranks = config.all_pairs or len(systems) == 2
        ranks = significance.rank_clusters(result.ranked_systems, result.is_better) if has_ranks else {}
        standings[name] = replace(result, ranks=ranks)
    return standings, sampling


def count_documents(paired: PairedStatistics, config: ComparisonConfig) -> int:
    """Return the number of documents to resample, or 0 if segments are resampled, as they are within one document."""
    count = len(paired.documents.index_by_label)
    return count if config.by_document and count > 1 else 0


def _resolve_resamples(config: ComparisonConfig, pair_count: int) -> tuple[int, bool]:
    """Return `Sampling.resamples` and `Sampling.bounds_tail`."""
    # No counted p-value is below 1 / (resamples + 1), and the Holm correction multiplies the smallest by `pair_count`.
    minimum = math.ceil(pair_count / config.alpha) - 1
    if config.resamples is None:
        default = max(DEFAULT_RESAMPLES[config.test], math.ceil(minimum / 250) * 1000)
        return (default, False) if default <= _MAX_DEFAULT_RESAMPLES else (_TAIL_BOUND_RESAMPLES, True)
    if config.resamples < minimum:
        raise InputError(
            f"resamples must be at least {minimum:,} to test {pair_count} pairs at alpha={config.alpha}, "
            f"got {config.resamples:,}. Omit resamples, or use a larger alpha or fewer systems."
        )
    return config.resamples, False


def _build_design(
    parts: Sequence[PairedStatistics],
    name: str,
    systems: Sequence[str],
    pairs: list[significance.IndexPair],
    config: ComparisonConfig,
) -> Design:
    """Build a design that starts with `systems`.

    With missing scores, further rows hold a system's statistics on the segments that it shares with another.
    """
    indices = [list(map(part.systems.index, systems)) for part in parts]
    masks = [
        part.has_score[name][rows] if name in part.has_score else None
        for part, rows in zip(parts, indices, strict=True)
    ]
    strata: list[list[Float64Array]] = [[] for _ in parts]
    index_by_key: dict[tuple[object, ...], int] = {}

    def add_system(system_index: int, segment_masks: Sequence[np.ndarray | None]) -> int:
        key = (system_index, *(None if mask is None else np.packbits(mask).tobytes() for mask in segment_masks))
        if key not in index_by_key:
            index_by_key[key] = len(index_by_key)
            for stratum, part, rows, mask in zip(strata, parts, indices, segment_masks, strict=True):
                statistics = part.statistics[name][rows[system_index]]
                stratum.append(statistics if mask is None else statistics * mask[:, None])
        return index_by_key[key]

    scored_masks = [part.get_scored_masks(name) for part in parts]
    for index in range(len(systems)):
        add_system(
            index,
            [None if mask is None else mask[rows[index]] for mask, rows in zip(scored_masks, indices, strict=True)],
        )
    if any(mask is not None for mask in masks):
        shared_masks = ([None if mask is None else mask[a] & mask[b] for mask in masks] for a, b in pairs)
        pairs = [
            (add_system(a, shared), add_system(b, shared)) for (a, b), shared in zip(pairs, shared_masks, strict=True)
        ]
    for stratum, part in zip(strata, parts, strict=True):
        if count_documents(part, config):
            document_indices = np.array(part.documents.group_indices, np.intp)
            stratum[:] = [sum_by_group(rows, document_indices) for rows in stratum]
    return Design(strata, [part.metrics[name].score for part in parts], pairs)


def _compute_intervals(samples: Float64Array, config: ComparisonConfig) -> list[tuple[float, float]]:
    """Compute the interval of each column. A resample that drew only missing scores is ignored."""
    level, is_defined = 1 - config.alpha, ~np.isnan(samples)
    intervals = significance.confidence_intervals(samples, level)
    for column in np.flatnonzero(is_defined.any(axis=0) & ~is_defined.all(axis=0)):
        intervals[column] = significance.confidence_intervals(samples[is_defined[:, column], column], level)
    return [(low, high) for low, high in intervals.tolist()]


def _build_differences(
    metric: Metric,
    name_pairs: list[tuple[str, str]],
    design: Design,
    samples: Float64Array,
    p_values: PValues,
    config: ComparisonConfig,
) -> dict[tuple[str, str], Difference]:
    scores, by_system = design.observed_scores.tolist(), np.ascontiguousarray(samples.T)
    deltas = [scores[a] - scores[b] for a, b in design.pairs]
    intervals = [
        interval
        for _, first, second in design.iter_pair_batches()
        for interval in _compute_intervals((by_system[first] - by_system[second]).T, config)
    ]
    # Systems without a scored segment in common have no test, and do not count in the correction.
    is_tested = ~np.isnan(deltas)
    raw, corrected = np.where(is_tested, p_values.values, np.nan), np.full(len(deltas), np.nan)
    corrected[is_tested] = significance.holm(raw[is_tested])
    rows = zip(name_pairs, deltas, intervals, raw.tolist(), corrected.tolist(), p_values.is_bound.tolist(), strict=True)
    return {
        (a, b): Difference(a, b, delta, ci, p_value, p_holm, _get_outcome(metric, delta, p_holm, config), is_bound)
        for (a, b), delta, ci, p_value, p_holm, is_bound in rows
    }


def _get_outcome(metric: Metric, delta: float, p_holm: float, config: ComparisonConfig) -> Outcome:
    if not p_holm <= config.alpha:
        return "unclear"
    if not metric.ranks_systems:
        return "higher" if delta > 0 else "lower"
    return "better" if (delta > 0) == metric.higher_is_better else "worse"
