"""A column of scores that were computed elsewhere, as a metric."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError
from mtgauge.metrics.base import CorpusInfo, Family, Metric
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.registry import BUILT_IN, get_metric_class


@dataclass(frozen=True, kw_only=True)
class PrecomputedMetric(Metric):
    """A metric whose segment scores are the values of a column.

    A segment's statistics are `(value, 1)`, or `(0, 0)` if its value is missing, so the score of any set of segments
    is `sum(values) / count(values)` over those that have one, and NaN if none has.
    """

    corpus_info: CorpusInfo = field(default_factory=CorpusInfo)
    # Class variables of every other metric, which differ here from column to column.
    title: str  # type: ignore[misc]
    family: Family = "other"  # type: ignore[misc]
    higher_is_better: bool = True  # type: ignore[misc]
    digits: int = 4
    signature: str = ""
    """Empty, since the settings behind the scores are unknown."""

    summary = "A column of precomputed scores."
    scale = (-math.inf, math.inf)

    def build_statistics(self, values: Float64Array) -> Float64Array:
        """Convert a column to statistics [rows, 2]. A value that is not finite is missing."""
        is_present = np.isfinite(values)
        values = np.where(is_present, values, 0)
        if np.any(np.abs(values) > 1e100):  # Their squares would overflow.
            raise InputError(f"{self.name!r} has a score above 1e100 in magnitude. Leave missing scores empty.")
        return np.column_stack([values, is_present])

    def statistics(self, batch: Batch) -> Float64Array:
        raise TypeError(f"{self.name!r} is precomputed and cannot score texts; pass its column to build_statistics.")

    def score(self, totals: Float64Array) -> Float64Array:
        with np.errstate(invalid="ignore"):
            return super().score(totals)

    def settings(self) -> dict[str, object]:
        return {}


def build_precomputed_metric(name: str, values: Float64Array, *, lower_is_better: bool = False) -> PrecomputedMetric:
    """Describe the column `name`. One that is named after a built-in metric has that metric's direction and family."""
    digits = 2 if np.any(np.abs(values[np.isfinite(values)]) > 10) else 4
    metric = PrecomputedMetric(name=name, title=name, higher_is_better=not lower_is_better, digits=digits)
    if name.lower() not in BUILT_IN:
        return metric
    built_in = get_metric_class(name.lower())
    metric = replace(metric, title=built_in.title if name.islower() else name, family=built_in.family)
    return metric if built_in.higher_is_better else replace(metric, higher_is_better=False)
