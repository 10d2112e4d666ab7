"""The file of the score cache."""

import multiprocessing
import random
import sqlite3
from contextlib import closing

import pytest

from mtgauge.io import score_store
from mtgauge.io.score_store import ScoreStore, compute_key


@pytest.fixture
def store_path(tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    return tmp_path / "scores" / "v1.sqlite"


def build_records(start, count):
    return {compute_key(b"%d" % index): b"%040d" % index for index in range(start, start + count)}


def write_records(start):
    for offset in range(0, 200, 20):
        ScoreStore().write_values(build_records(start + offset, 20))


def test_store_evicts_the_oldest_records(store_path, monkeypatch):
    monkeypatch.setattr(score_store, "MAX_STORE_BYTES", 100_000)
    for start in range(0, 10_000, 100):
        ScoreStore().write_values(build_records(start, 100))
    assert store_path.stat().st_size < 130_000
    assert ScoreStore().read_values(build_records(0, 5000)) == {}
    assert ScoreStore().read_values(build_records(9700, 300)) == build_records(9700, 300)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_processes_write_concurrently(store_path, monkeypatch):
    monkeypatch.setattr(score_store, "LOCK_TIMEOUT_SECONDS", 30)
    write_records(0)
    processes = [multiprocessing.get_context("fork").Process(target=write_records, args=(n,)) for n in (200, 400, 600)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert ScoreStore().read_values(build_records(0, 800)) == build_records(0, 800)


def test_damaged_file_never_returns_a_wrong_value(store_path):
    records, rng = build_records(0, 100), random.Random(0)
    ScoreStore().write_values(records)
    content = store_path.read_bytes()
    for trial in range(200):
        damaged = bytearray(content)
        for _ in range(20):
            damaged[rng.randrange(len(content) if trial % 2 else 4096)] = rng.randrange(256)
        store_path.write_bytes(damaged)
        assert ScoreStore().read_values(records).items() <= records.items()
        ScoreStore().write_values(build_records(100, 5))


@pytest.mark.parametrize("length", [10, 5000])
def test_truncated_file_is_replaced(store_path, length):
    records = build_records(0, 500)
    ScoreStore().write_values(records)
    store_path.write_bytes(store_path.read_bytes()[:length])
    assert ScoreStore().read_values(records) == {}
    ScoreStore().write_values(records)
    assert ScoreStore().read_values(records) == records


def test_locked_file_misses_and_is_kept(store_path, monkeypatch):
    monkeypatch.setattr(score_store, "LOCK_TIMEOUT_SECONDS", 0.01)
    ScoreStore().write_values(build_records(0, 5))
    with closing(sqlite3.connect(store_path)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert ScoreStore().read_values(build_records(0, 5)) == {}
        ScoreStore().write_values(build_records(5, 5))
    assert ScoreStore().read_values(build_records(0, 10)) == build_records(0, 5)


@pytest.mark.parametrize("pragma", ["query_only = ON", "max_page_count = 3"])
def test_read_only_or_full_file_drops_writes_and_serves_reads(store_path, monkeypatch, pragma):
    ScoreStore().write_values(build_records(0, 5))
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k).execute(f"PRAGMA {pragma}").connection)
    ScoreStore().write_values(build_records(5, 1000))
    assert ScoreStore().read_values(build_records(0, 1005)) == build_records(0, 5)
