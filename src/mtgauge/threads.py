"""Thread pools. Each ends with its call, which keeps forking safe, and none delays Ctrl-C."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mtgauge.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


def get_thread_count() -> int:
    """Return `MTGAUGE_THREADS`, or else the number of CPUs that this process may use."""
    if value := os.environ.get("MTGAUGE_THREADS"):
        if not value.isdecimal() or int(value) < 1:
            raise InputError(f"MTGAUGE_THREADS must be an integer above 0, got {value!r}.")
        return int(value)
    return os.process_cpu_count() or 1


@contextmanager
def open_thread_pool(thread_count: int, initializer: Callable[[], None] | None = None) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool that cancels its queue when the block ends, and waits for running tasks unless interrupted."""
    from concurrent.futures import ThreadPoolExecutor

    pool, should_wait = ThreadPoolExecutor(thread_count, initializer=initializer), True
    try:
        yield pool
    except BaseException as error:
        should_wait = isinstance(error, Exception)
        raise
    finally:
        pool.shutdown(should_wait, cancel_futures=True)


def map_in_order[T, R](function: Callable[[T], R], items: Sequence[T], threaded: bool = True) -> Iterator[R]:
    """Apply `function` as `map` does, on `get_thread_count()` threads if `threaded`."""
    thread_count = min(get_thread_count(), len(items)) if threaded else 1
    if thread_count <= 1:
        yield from map(function, items)
        return
    with open_thread_pool(thread_count) as pool:
        yield from pool.map(function, items)


def register_after_fork(callback: Callable[[], None]) -> None:
    """Call `callback` in each forked child, on the platforms that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=callback)
