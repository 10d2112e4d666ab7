"""The ranking of metrics by a measure of agreement, on one language pair or as a weighted sum over several."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.mtme_tasks import OfficialAverage
from mtgauge.errors import InputError, format_suggestion
from mtgauge.progress import track_progress
from mtgauge.stats import agreement
from mtgauge.stats.metric_tests import build_acc_eq_term, build_swap_term, run_permutation_test, run_williams_test
from mtgauge.stats.significance import check_level, rank_clusters

type Test = Literal["perm-input", "perm-both", "williams", "none"]
TESTS = ("perm-input", "perm-both", "williams", "none")
MAX_TRIALS = 100_000
CAMPAIGN_MEASURES = ("official_average", "sys_accuracy_pooled")
"""The measures that exist only over several language pairs."""
STORED_MEASURES = ("sys_pearson", "sys_accuracy")
"""The measures that use stored system-level scores, where a test set has them."""


@dataclass(frozen=True)
class RankingConfig:
    """The parameters of `meta` that rank the metrics; `measure` is its `rank_by`."""

    measure: str
    test: Test
    trials: int
    alpha: float
    seed: int

    def __post_init__(self) -> None:
        check_level(self.alpha, self.seed)
        measures = (*agreement.measures(), *CAMPAIGN_MEASURES)
        for name, value, choices in (("rank_by", self.measure, measures), ("test", self.test, TESTS)):
            if value not in choices:
                raise InputError(f"Unknown {name}={value!r}. {format_suggestion(value, choices)}")
        if self.test == "williams" and self.measure not in ("seg_pearson", "sys_pearson"):
            raise InputError(f"The Williams test needs rank_by seg_pearson or sys_pearson, got {self.measure!r}.")
        if self.test.startswith("perm") and not (minimum := math.ceil(1 / self.alpha)) <= self.trials <= MAX_TRIALS:
            raise InputError(f"trials must be between {minimum} (1 / alpha) and {MAX_TRIALS:,}, got {self.trials}.")


class MetricPairTest(NamedTuple):
    """A significance test of two metrics, of which `better` has the higher measure."""

    better: str
    worse: str
    p_value: float


@dataclass(frozen=True)
class RatedGrids:
    """The scores of one language pair as [systems, segments], in which higher is better.

    Attributes:
        system_level: The grids [systems, 1] of `STORED_MEASURES`, or None if those use the segments' means.
    """

    human: Float64Array
    metrics: Mapping[str, Float64Array]
    system_level: RatedGrids | None = None

    def select_level(self, measure: str) -> RatedGrids:
        """Return the grids on which `measure` is computed."""
        return self.system_level if self.system_level and measure in STORED_MEASURES else self

    def compute_measures(self, name: str, seed: int) -> dict[str, float]:
        """Compute every measure of the metric `name`."""
        values = agreement.agreement(self.human, self.metrics[name], seed=seed)
        if stored := self.system_level:
            values |= {key: agreement.measures()[key](stored.human, stored.metrics[name]) for key in STORED_MEASURES}
        return values


class WeightedMeasure(NamedTuple):
    """One summand of a measure over several language pairs: `weight * value + offset`."""

    pair_index: int
    measure: str
    weight: float
    offset: float = 0.0


def list_summands(measure: str, pairs: Sequence[RatedGrids], average: OfficialAverage | None) -> list[WeightedMeasure]:
    """Express `measure` over `pairs` as a weighted sum. Any measure of one pair gives its macro average."""
    indices, weight = range(len(pairs)), 1 / len(pairs)
    if measure == "sys_accuracy_pooled":
        is_rated = (~np.isnan(grids.select_level("sys_accuracy").human) for grids in pairs)
        counts = [math.comb(int(mask.any(axis=1).sum()), 2) for mask in is_rated]
        summands = [WeightedMeasure(i, "sys_accuracy", counts[i] / sum(counts)) for i in indices if counts[i]]
        return summands or list_summands("sys_accuracy", pairs, average)
    if measure != "official_average":
        return [WeightedMeasure(index, measure, weight) for index in indices]
    if average == "wmt24":
        return [WeightedMeasure(index, key, weight / 2) for index in indices for key in ("sys_spa", "seg_acc_eq")]
    # WMT23: the pooled accuracy and three measures count a quarter each, with correlations mapped to [0, 1].
    return [
        *(item._replace(weight=item.weight / 4) for item in list_summands("sys_accuracy_pooled", pairs, average)),
        *(WeightedMeasure(i, key, weight / 8, weight / 8) for i in indices for key in ("sys_pearson", "seg_pearson")),
        *(WeightedMeasure(index, "seg_acc_eq", weight / 4) for index in indices),
    ]


def rank_metrics(
    values: Mapping[str, Mapping[str, float]],
    pairs: Sequence[RatedGrids],
    ranking: RankingConfig,
    average: OfficialAverage | None = None,
) -> tuple[list[str], dict[str, int], list[MetricPairTest]]:
    """Return the names of `values` from the best, the rank clusters, and the tests that determined them."""
    names = sorted(values, key=lambda name: -np.nan_to_num(values[name][ranking.measure], nan=-2))
    if ranking.test == "none":
        return names, {}, []
    summands = list_summands(ranking.measure, pairs, average)
    pair_tests: list[MetricPairTest] = []
    with track_progress("Testing pairs of metrics", None) as advance:

        def is_significant(better: str, worse: str) -> bool:
            pair_tests.append(MetricPairTest(better, worse, _run_test(pairs, summands, (better, worse), ranking)))
            advance(1)
            return pair_tests[-1].p_value <= ranking.alpha

        ranked_names = [name for name in names if not math.isnan(values[name][ranking.measure])]
        return names, rank_clusters(ranked_names, is_significant), pair_tests


def _run_test(
    pairs: Sequence[RatedGrids], summands: Sequence[WeightedMeasure], names: tuple[str, str], ranking: RankingConfig
) -> float:
    """Return the p-value of `ranking.test` for two metrics. Scores are swapped within each language pair."""
    terms = []
    for pair_index, measure, weight, _ in summands:
        grids = pairs[pair_index].select_level(measure)
        human, first, second = grids.human, grids.metrics[names[0]], grids.metrics[names[1]]
        if ranking.test == "williams":
            by_system, columns = measure == "sys_pearson", (human, first, second)
            return run_williams_test(
                *(agreement.system_means(human, x)[1] if by_system else x.ravel() for x in columns)
            )
        by_segment = ranking.test == "perm-input" and grids is pairs[pair_index]
        if by_segment and measure == "seg_acc_eq":
            term = build_acc_eq_term(human, first, second)
        else:
            term = build_swap_term(human, first, second, agreement.get_batch_measure(measure, ranking.seed), by_segment)
        terms.append(term._replace(weight=weight, stream=pair_index))
    return run_permutation_test(terms, trials=ranking.trials, seed=ranking.seed, alpha=ranking.alpha)
