"""Running batches as Ray tasks. Ray schedules them, and retries a task if its worker dies."""

import os
import socket
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import partial
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.errors import InputError, import_optional
from mtgauge.metrics.base import Metric
from mtgauge.metrics.batch import Batch
from mtgauge.scoring.executors import Executor, add_score_cache, compute_batch_statistics

LEXICAL_BATCHES_PER_TASK = 16
"""A lexical batch takes about as long as sending a task, so they are sent in groups."""

MODEL_MEMORY = 3 << 30
"""The bytes that a worker with a model reserves, so that a node with many cores does not load more copies than fit."""

_LOGGING_OPTIONS = {"log_to_driver": False, "logging_level": "error"}


@contextmanager
def open_ray_executor(address: str) -> Iterator[Executor]:
    """Yield an executor on the cluster at `address` or, for "local", on a private instance that ends with the block.

    A connection that the caller has already made is used as it is.
    """
    ray = import_optional("ray", "ray", f"ray={address!r} (--ray)")
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            if address == "local":
                with restrict_to_loopback():
                    ray.init("local", include_dashboard=False, **_LOGGING_OPTIONS)
            else:
                _connect_to_cluster(ray, address)
        yield add_score_cache(partial(_execute_on_ray, ray))


@contextmanager
def restrict_to_loopback() -> Iterator[None]:
    """Make the Ray nodes that start inside the block bind to loopback and contact no other host.

    Ray has no public switch for either. Its dashboard process starts even when the dashboard and usage reporting
    are off, and asks the cloud providers' metadata addresses where it runs, so that process is left out.
    """
    with (
        patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _connect_to_cluster(ray: Any, address: str) -> None:
    try:
        if address != "auto":  # Ray itself would retry for minutes
            head = urlsplit(address if "://" in address else f"//{address}")
            if head.port is None:
                raise ValueError("it has no port")
            socket.create_connection((head.hostname, head.port), timeout=10).close()
        ray.init(address, **_LOGGING_OPTIONS)
    except ray.exceptions.AuthenticationError as error:
        raise InputError(
            f"The Ray cluster at {address!r} needs its token. Copy ~/.ray/auth_token from the head node, or set "
            "RAY_AUTH_TOKEN."
        ) from error
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address!r}: {error}. Give the head node as HOST:PORT, "
            "or put a bare --ray last for a local instance."
        ) from error


def _execute_on_ray(
    ray: Any, metrics: Sequence[Metric], batch: Batch, parts: Sequence[IndexArray]
) -> Iterator[list[Float64Array]]:
    resources = ray.cluster_resources()
    task_resources, batches_per_task = {"CPU": 1}, LEXICAL_BATCHES_PER_TASK
    if any(metric.uses_model for metric in metrics):
        nodes = [node["Resources"].get("memory", 0) for node in ray.nodes() if node["Alive"]]
        task_resources, batches_per_task = (
            {"GPU": 1} if resources.get("GPU") else {"CPU": 1, "memory": min(MODEL_MEMORY, max(nodes))},
            1,
        )
    # max_calls=0 keeps a worker alive between tasks, on GPUs too, and with it the models that it has loaded.
    task = ray.remote(
        num_cpus=task_resources.get("CPU", 0),
        num_gpus=task_resources.get("GPU", 0),
        memory=task_resources.get("memory"),
        max_calls=0,
    )(_compute_task_statistics)
    max_pending = 2 * max(1, int(min(resources.get(name, 0) / amount for name, amount in task_resources.items())))
    metrics_reference = ray.put(list(metrics))
    pending: deque[Any] = deque()
    try:
        for start in range(0, len(parts), batches_per_task):
            pending.append(
                task.remote(
                    metrics_reference, [batch.select_rows(rows) for rows in parts[start : start + batches_per_task]]
                )
            )
            while pending and (len(pending) >= max_pending or start + batches_per_task >= len(parts)):
                yield from ray.get(pending.popleft())
    except (ray.exceptions.OutOfMemoryError, ray.exceptions.WorkerCrashedError) as error:
        raise InputError(
            f"A Ray worker for {', '.join(metric.name for metric in metrics)} ran out of memory or was killed, and so "
            "were its retries. Start the nodes with fewer CPUs (ray start --num-cpus), so that each loads fewer "
            "copies of a model, or use a smaller model."
        ) from error
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None
        raise


def _compute_task_statistics(metrics: Sequence[Metric], batches: Sequence[Batch]) -> list[list[Float64Array]]:
    # Ray hands arrays over read-only, and the kernels take writable ones.
    return [compute_batch_statistics(metrics, deepcopy(batch)) for batch in batches]
