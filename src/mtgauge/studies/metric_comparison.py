"""The result of comparing systems on one metric."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from mtgauge.metrics.base import Metric

type Outcome = Literal["better", "worse", "higher", "lower", "unclear"]


class Difference(NamedTuple):
    """The significance test of one pair of systems on one metric.

    Attributes:
        delta: The score of `system` minus that of `against`, on the segments that both have a score for.
        ci: The confidence interval of `delta`.
        p_value: The uncorrected p-value.
        p_holm: The p-value, Holm-corrected over all pairs tested on the metric.
        outcome: `unclear` if `p_holm` exceeds alpha. Otherwise `better` or `worse`, or, on a metric that does not
            rank systems, `higher` or `lower`.
        p_is_bound: Whether no resample was as extreme as `delta`, so that both p-values are upper bounds.
    """

    system: str
    against: str
    delta: float
    ci: tuple[float, float]
    p_value: float
    p_holm: float
    outcome: Outcome
    p_is_bound: bool

    @property
    def is_significant(self) -> bool:
        """Whether the difference is statistically significant."""
        return self.outcome != "unclear"


@dataclass(frozen=True)
class MetricComparison:
    """The scores and tests of all systems on one metric.

    Attributes:
        scores: The corpus score of each system.
        intervals: The confidence interval of each score.
        differences: The tests, by `(system, against)`.
        ranks: The significance cluster of each system, starting at 1. Empty unless all pairs were tested.
        signature: Every setting that changes the scores. Empty for precomputed scores.
    """

    metric: Metric
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    differences: dict[tuple[str, str], Difference]
    ranks: dict[str, int]
    signature: str

    @property
    def ranked_systems(self) -> list[str]:
        """The systems that have a score, best first."""
        systems = (system for system, score in self.scores.items() if not math.isnan(score))
        return sorted(systems, key=self.scores.__getitem__, reverse=self.metric.higher_is_better)

    @cached_property
    def rank_ranges(self) -> dict[str, tuple[int, int]]:
        """The best and the worst position that the tests allow each system. Empty unless all pairs were tested."""
        return {
            system: (
                1 + sum(self.is_better(other, system) for other in self.ranks),
                len(self.ranks) - sum(self.is_better(system, other) for other in self.ranks),
            )
            for system in self.ranks
        }

    def is_significant(self, system: str, other: str) -> bool:
        """Return whether the two systems were tested, in either order, and differ significantly."""
        return self.is_better(system, other) or self.is_better(other, system)

    def is_better(self, system: str, other: str) -> bool:
        """Return whether `system` scores significantly better than `other`."""
        difference = self.differences.get((system, other)) or self.differences.get((other, system))
        if difference is None or not difference.is_significant:
            return False
        return (self.metric.sign * difference.delta > 0) == (difference.system == system)
