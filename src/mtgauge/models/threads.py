"""Data-parallel inference on a CPU.

A core that processes a whole batch keeps it in its cache and needs no synchronization, which is about a quarter
faster than intra-op parallelism across all cores.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch

from mtgauge.threads import open_thread_pool

_default_thread_count_lock = threading.Lock()


def parallel_map[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Map `function` over `items` in order, dividing PyTorch's threads among the workers."""
    with _default_thread_count_lock:
        thread_count = torch.get_num_threads()
    worker_count = min(thread_count, len(items))
    if worker_count <= 1:
        yield from map(function, items)
        return
    with open_thread_pool(worker_count, partial(_set_thread_count, thread_count // worker_count, thread_count)) as pool:
        yield from pool.map(function, items)


def _set_thread_count(count: int, default_count: int) -> None:
    """Set this thread's intra-op `count`. PyTorch also makes it the default for new threads, so restore that."""
    with _default_thread_count_lock:
        torch.get_num_threads()  # A thread's first call applies the default, which would overwrite `count` later.
        torch.set_num_threads(count)
        restore_thread = threading.Thread(target=torch.set_num_threads, args=(default_count,))
        restore_thread.start()
        restore_thread.join()
