import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mtgauge.models.model_cache import cache_model

requires_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
ignore_fork_warning = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def run_in_forked_child(predicate):
    """Return whether `predicate()` is true in a forked child, within the timeout."""
    process = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(0 if predicate() else 1))
    process.start()
    process.join(timeout=30)
    process.kill()
    return process.exitcode == 0


def test_cache_model_keys_on_file_state_and_arguments():
    load_model = cache_model()(lambda name: [name])
    model = load_model("state", "a")
    assert model == ["a"]
    assert load_model("state", "a") is model
    assert load_model("state", "b") == ["b"]
    assert load_model("new state", "a") is not model


def test_cache_model_evicts_least_recently_used():
    loaded_names = []
    load_model = cache_model(max_size=2)(loaded_names.append)
    for name in "abacab":
        load_model(None, name)
    assert loaded_names == ["a", "b", "c", "b"]


def test_cache_model_loads_once_when_threads_race():
    @cache_model()
    def load_model():
        time.sleep(0.05)
        return object()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(load_model, ["state"] * 4))) == 1


def test_cache_model_allows_nested_loaders():
    load_inner = cache_model()(lambda: object())
    load_outer = cache_model()(lambda: [load_inner(None)])
    assert load_outer(None) == [load_inner(None)]


def test_cache_model_does_not_cache_errors():
    load_model = cache_model()(lambda: models.pop())
    models = []
    with pytest.raises(IndexError):
        load_model(None)
    models.append("model")
    assert load_model(None) == "model"


@requires_fork
@ignore_fork_warning
@pytest.mark.parametrize("fork_safe", [True, False])
def test_cache_model_reuses_model_after_fork_only_if_fork_safe(fork_safe):
    load_model = cache_model(fork_safe=fork_safe)(lambda: object())
    model = load_model(None)
    assert run_in_forked_child(lambda: (load_model(None) is model) == fork_safe)


@requires_fork
@ignore_fork_warning
def test_cache_model_does_not_deadlock_after_fork_during_load():
    started, released = threading.Event(), threading.Event()

    @cache_model()
    def load_model(name):
        if name == "slow":
            started.set()
            released.wait()
        return name

    thread = threading.Thread(target=load_model, args=(None, "slow"))
    thread.start()
    started.wait()
    try:
        assert run_in_forked_child(lambda: load_model(None, "other") == "other")
    finally:
        released.set()
        thread.join()


def test_model_cache_does_not_import_torch():
    code = "import sys, mtgauge.models.model_cache; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
