"""The score cache: an executor that computes only the rows whose statistics are not on disk.

A record maps a hash of `CacheableMetric.compute_cache_key` and the row's texts to the row's statistics, as
little-endian float64. The cache keeps the parts of a batch as they are, so a job's checkpoints do not depend on it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mtgauge.arrays import BoolArray, Float64Array, IndexArray
from mtgauge.errors import InputError, record_notices
from mtgauge.io.score_store import ScoreStore, compute_key
from mtgauge.metrics.base import Metric
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import CacheableMetric

_DTYPE = np.dtype("<f8")


class _CachedRows:
    """One metric's keys for the rows of a batch, and the statistics that the store has for them."""

    def __init__(self, metric: Metric, batch: Batch, rows: IndexArray, store: ScoreStore) -> None:
        self.metric = metric
        metric_key = metric.compute_cache_key() if isinstance(metric, CacheableMetric) else None
        self.keys = {} if metric_key is None else _compute_row_keys(metric, metric_key, batch, rows)
        self.values = store.read_values(self.keys.values()) if self.keys else {}
        self.is_missing: BoolArray = np.ones(len(batch), dtype=bool)
        self.is_missing[[row for row, key in self.keys.items() if key in self.values]] = False

    def merge_statistics(self, rows: IndexArray, computed: Float64Array | None) -> Float64Array:
        """Return the statistics of `rows`, given the `computed` statistics of those that are missing."""
        is_missing = self.is_missing[rows]
        if computed is not None and is_missing.all():
            return computed
        cached_rows = rows[~is_missing].tolist()
        cached = np.frombuffer(b"".join(self.values[self.keys[row]] for row in cached_rows), _DTYPE)
        statistics = np.empty((len(rows), len(cached) // len(cached_rows)))
        statistics[~is_missing] = cached.reshape(len(cached_rows), -1)
        if computed is not None:
            statistics[is_missing] = computed
        return statistics

    def build_records(self, rows: IndexArray, statistics: Float64Array) -> dict[bytes, bytes]:
        values = statistics.astype(_DTYPE)
        # NaN is not stored, since a numerical failure may not recur.
        entries = zip(rows.tolist(), values, np.isfinite(values).all(axis=1).tolist(), strict=True)
        return {self.keys[row]: value.tobytes() for row, value, is_finite in entries if is_finite and self.keys}


@dataclass(frozen=True, kw_only=True)
class _ModelCheck(Metric):
    """Compares the models that scored a batch, possibly on a Ray worker, with the descriptions in the cache keys.

    It runs as the batch's last metric. Its only statistic is 1 if the backends match too, else 0.
    """

    metrics: Sequence[CacheableMetric]

    title: ClassVar[str] = "Model check"

    def statistics(self, batch: Batch) -> Float64Array:
        is_same_backend = True
        for metric in self.metrics:
            expected, actual = metric.model_description, metric.describe_model()
            if keys := [key for key in expected if key != "backend" and expected[key] != actual[key]]:
                raise InputError(
                    f"The model of {metric.name} changed during the run, or differs on a Ray worker: {keys[0]} was "
                    f"{expected[keys[0]]} and is {actual[keys[0]]}."
                )
            is_same_backend &= expected["backend"] == actual["backend"]
        return np.full((1, 1), float(is_same_backend))

    def settings(self) -> dict[str, object]:
        return {}


def execute_with_cache(
    executor: Callable[[Sequence[Metric], Batch, Sequence[IndexArray]], Iterator[list[Float64Array]]],
    metrics: Sequence[Metric],
    batch: Batch,
    parts: Sequence[IndexArray],
) -> Iterator[list[Float64Array]]:
    """Yield what `executor` would, and pass it only the missing rows. Each part is stored as soon as it is computed."""
    if not parts:
        return
    store, all_rows = ScoreStore(), np.concatenate(parts)
    entries = [_CachedRows(metric, batch, all_rows, store) for metric in metrics]
    # Metrics that miss the same rows run together, so that they share their encoder passes.
    groups: dict[bytes, list[_CachedRows]] = {}
    for entry in entries:
        groups.setdefault(entry.is_missing.tobytes(), []).append(entry)

    def iter_computed(group: list[_CachedRows]) -> Iterator[dict[_CachedRows, Float64Array]]:
        missing_parts = [part[group[0].is_missing[part]] for part in parts]
        checked = [entry.metric for entry in group if entry.keys and isinstance(entry.metric, CacheableMetric)]
        checks = [_ModelCheck(name="check", corpus_info=checked[0].corpus_info, metrics=checked)] if checked else []
        results = executor([*(entry.metric for entry in group), *checks], batch, list(filter(len, missing_parts)))
        for rows in missing_parts:
            with record_notices() as notices:
                statistics = next(results) if len(rows) else []
            computed = dict(zip(group, statistics, strict=False))
            # A notice, such as that of a truncated back-translation, would be absent from a cached run.
            if computed and checks and statistics[-1].all() and not notices:
                for entry, values in computed.items():
                    store.write_values(entry.build_records(rows, values))
            yield computed

    for part, *results in zip(parts, *map(iter_computed, groups.values()), strict=True):
        computed = {entry: values for result in results for entry, values in result.items()}
        yield [entry.merge_statistics(part, computed.get(entry)) for entry in entries]


def _compute_row_keys(metric: Metric, metric_key: bytes, batch: Batch, rows: IndexArray) -> dict[int, bytes]:
    # The batch may have sources and contexts only because another metric of the run uses them.
    absent = np.full(len(batch), -1)
    sources = batch.sources if batch.sources is not None and metric.uses_sources else absent
    contexts = batch.contexts if batch.contexts is not None and metric.uses_documents else absent
    text_keys = [compute_key(text.encode(errors="surrogatepass")) for text in batch.texts]
    text_keys.append(bytes(len(metric_key)))  # Index -1 is an absent text.
    indices = np.column_stack([batch.hypotheses, sources, contexts, batch.references])[rows].tolist()
    keys = (compute_key(metric_key + b"".join(map(text_keys.__getitem__, row))) for row in indices)
    return dict(zip(rows.tolist(), keys, strict=True))
