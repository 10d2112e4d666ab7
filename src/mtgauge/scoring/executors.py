"""The interface of executors, which compute batches, and the executor of this process."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray, Int32Array
from mtgauge.metrics.base import Metric
from mtgauge.metrics.batch import Batch
from mtgauge.progress import track_progress
from mtgauge.scoring.batching import plan_batches
from mtgauge.threads import map_in_order

type Executor = Callable[[Sequence[Metric], Batch, Sequence[IndexArray]], Iterator[list[Float64Array]]]
"""Given the rows of a batch that make each part, yields each metric's statistics part by part, in order."""


def compute_batch_statistics(metrics: Sequence[Metric], batch: Batch) -> list[Float64Array]:
    """Compute each metric's statistics for one batch. Every executor calls this."""
    batch = Batch(batch.texts, batch.hypotheses, batch.references, batch.sources, metrics, batch.contexts)
    return [metric.statistics(batch) for metric in metrics]


def add_score_cache(executor: Executor) -> Executor:
    """Return an executor that passes `executor` only the rows of model metrics that are not in the score cache."""

    def execute_parts(
        metrics: Sequence[Metric], batch: Batch, parts: Sequence[IndexArray]
    ) -> Iterator[list[Float64Array]]:
        if not any(metric.uses_model for metric in metrics):
            return executor(metrics, batch, parts)
        from mtgauge.scoring.cache import execute_with_cache

        return execute_with_cache(executor, metrics, batch, parts)

    return execute_parts


@add_score_cache
def execute_locally(
    metrics: Sequence[Metric], batch: Batch, parts: Sequence[IndexArray]
) -> Iterator[list[Float64Array]]:
    """Compute the parts in this process, on threads if the metrics allow it."""
    return map_in_order(
        lambda rows: compute_batch_statistics(metrics, batch.select_rows(rows)), parts, metrics[0].threaded
    )


def compute_statistics(
    metrics: Sequence[Metric], batch: Batch, lengths: Int32Array, executor: Executor = execute_locally
) -> list[Float64Array]:
    """Return each metric's statistics for all rows of `batch`, computed on its distinct rows in bounded parts."""
    if len(batch) == 1 and executor is execute_locally and not any(metric.uses_model for metric in metrics):
        return compute_batch_statistics(metrics, batch)
    parts, inverse_indices = plan_batches(batch, lengths, min(metric.batch_characters for metric in metrics))
    part_results = []
    with track_progress(", ".join(metric.name for metric in metrics), sum(map(len, parts))) as advance:
        for statistics in executor(metrics, batch, parts):
            part_results.append(statistics)
            advance(len(statistics[0]))
    return [np.concatenate(rows).take(inverse_indices, axis=0) for rows in zip(*part_results, strict=True)]
