"""sacreBLEU's paired significance tests, with its random numbers. The p-values count ties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.compat.sacrebleu import resampling
from mtgauge.compat.sacrebleu.metrics.base import Metric, Signature, Streams
from mtgauge.errors import InputError
from mtgauge.scoring.results import sum_statistics

_DEFAULT_SAMPLE_COUNTS = {"ar": 10_000, "bs": 1000}


@dataclass(repr=False)
class Result:
    """A system's score, its p-value against the baseline, and its bootstrap mean and 95% half-width."""

    score: float
    p_value: float | None = None
    mean: float | None = None
    ci: float | None = None

    def __repr__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in vars(self).items())


def estimate_ci(scores: Float64Array) -> tuple[float, float]:
    """Return the mean of bootstrap `scores` and the half-width of their 95% interval."""
    return resampling.compute_interval(np.asarray(scores, dtype=float))


class PairedTest:
    """A test of each system against the first. Calling the object runs it.

    Args:
        named_systems: Pairs of a name and the hypotheses, the baseline first.
        metrics: The metrics, under any keys.
        references: Reference streams, or None to use those of the metrics' constructors.
        test_type: `ar` for approximate randomization, or `bs` for the paired bootstrap.
        n_samples: The number of trials; 0 for 10,000 (`ar`) or 1,000 (`bs`).
        n_ar_confidence: With `ar`, the number of resamples for intervals; 0 for 1,000, and -1 for no intervals.
        n_jobs: Ignored: all CPU cores are used.

    Raises:
        InputError: If `test_type` is unknown.
    """

    def __init__(
        self,
        named_systems: Sequence[tuple[str, Sequence[str]]],
        metrics: Mapping[str, Metric[Any]],
        references: Streams | None,
        test_type: str = "ar",
        n_samples: int = 0,
        n_ar_confidence: int = -1,
        n_jobs: int = 1,
    ) -> None:
        if test_type not in _DEFAULT_SAMPLE_COUNTS:
            raise InputError(f"test_type must be 'ar' or 'bs', got {test_type!r}.")
        self.named_systems, self.metrics, self.references = named_systems, metrics, references
        self.test_type, self.n_jobs = test_type, n_jobs
        self.n_samples = n_samples if n_samples > 0 else _DEFAULT_SAMPLE_COUNTS[test_type]
        self.n_ar_confidence = n_ar_confidence or _DEFAULT_SAMPLE_COUNTS["bs"]

    def __call__(self) -> tuple[dict[str, Signature], dict[str, list[Any]]]:
        """Return each metric's signature, and a table: the names under `System`, and each metric's `Result` list."""
        names, systems = zip(*self.named_systems, strict=True)
        signatures: dict[str, Signature] = {}
        table: dict[str, list[Any]] = {"System": list(names)}
        for metric in self.metrics.values():
            statistics = metric.compute_statistics(systems, self.references)
            scores = [metric.build_score(sum_statistics(rows)) for rows in statistics]
            table[scores[0].name] = self._run_test(metric, statistics, [score.score for score in scores])
            signature = signatures[scores[0].name] = metric.get_signature()
            if self.n_ar_confidence > 0:
                signature.update("bs", self.n_ar_confidence)
            signature.info |= {self.test_type: self.n_samples, "seed": resampling.get_seed_text()}
        return signatures, table

    def _run_test(self, metric: Metric[Any], statistics: list[Float64Array], scores: list[float]) -> list[Result]:
        core, p_values, samples = metric.core, [], None
        if self.test_type == "bs":
            samples = resampling.sample_bootstrap_scores(core, statistics, self.n_samples)
            p_values = resampling.compute_bootstrap_p_values(samples, np.array(scores))
        else:
            rng = resampling.create_rng()
            if len(scores) > 1:
                p_values = resampling.compute_randomization_p_values(core, statistics, self.n_samples, rng)
            if (count := self.n_ar_confidence) > 0:
                # sacreBLEU resamples the baseline with a new generator, and the other systems after the trials.
                samples = resampling.sample_bootstrap_scores(core, statistics, count, rng)
                samples[:, :1] = resampling.sample_bootstrap_scores(core, statistics[:1], count)
        intervals = [(None, None)] * len(scores) if samples is None else list(map(estimate_ci, samples.T))
        rows = zip(scores, [None, *p_values], intervals, strict=True)
        return [Result(score, p_value, *interval) for score, p_value, interval in rows]
