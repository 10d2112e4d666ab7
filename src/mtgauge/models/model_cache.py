"""The per-process cache of loaded models."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Concatenate

from mtgauge.threads import register_after_fork


def cache_model[**P, R](
    max_size: int = 8, *, fork_safe: bool = True
) -> Callable[[Callable[P, R]], Callable[Concatenate[Hashable, P], R]]:
    """Decorate a loader so that it runs once per process, arguments and file state, even if threads race for it.

    The decorated function takes one more leading argument, the state of the model's files (see `hub.get_file_state`).
    It is only part of the key, so a model is reloaded after its files change. Each loader has its own lock, so a
    loader may call another cached loader.

    Args:
        max_size: The number of models to retain; the least recently used is evicted.
        fork_safe: False if the model owns threads or an SQLite connection, so that a forked child must reload it.
    """

    def decorate_loader(load: Callable[P, R]) -> Callable[Concatenate[Hashable, P], R]:
        lock = threading.Lock()
        load_once: Callable[..., R] = lru_cache(max_size)(lambda _key, /, *args, **kwargs: load(*args, **kwargs))

        def reset_lock() -> None:
            # The thread that held the lock does not exist in a forked child.
            nonlocal lock
            lock = threading.Lock()

        def load_cached(file_state: Hashable, /, *args: P.args, **kwargs: P.kwargs) -> R:
            with lock:
                return load_once((file_state, None if fork_safe else os.getpid()), *args, **kwargs)

        register_after_fork(reset_lock)
        return load_cached

    return decorate_loader
