"""The journal of `translate -o`: which files count as one, and which of its records are reused."""

import sqlite3
from contextlib import closing

import pytest
from local_service import make_completion, run_mock_server

from mtgauge.io.key_value_store import KeyValueStore


@pytest.fixture
def server():
    with run_mock_server(lambda _: make_completion("new")) as server:
        yield server


@pytest.fixture
def translate_file(run, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("a\nb\n")
    arguments = ["--translator", f"m@{server.url}", "-o", "out.txt"]
    return lambda lang="en-de", path="in.txt": run("translate", path, "-l", lang, *arguments)


def write_store(path, key):
    with closing(KeyValueStore(path)) as store:
        store.put([(key, "old")])


def write_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE records (name TEXT); PRAGMA user_version = 1")


@pytest.mark.parametrize(
    ("name", "write_file"),
    [
        ("out.txt.resume", lambda path: path.write_text("My career so far\n")),
        ("out.txt.resume", lambda path: path.touch()),
        ("out.txt.resume", write_database),
        ("out.txt.resume", lambda path: write_store(path, "en dog")),
        ("out.txt.resume-journal", lambda path: path.write_text("Notes\n")),
    ],
)
def test_translate_leaves_other_file_with_journal_name(name, write_file, translate_file, server, tmp_path):
    write_file(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    result = translate_file()
    assert (result.exit_code, server.requests) == (2, [])
    assert f"{name} is not a translation journal" in result.stderr
    assert (tmp_path / name).read_bytes() == content
    assert {path.name for path in tmp_path.iterdir()} == {"in.txt", name}


def test_translate_refuses_input_with_journal_name(translate_file, tmp_path):
    (tmp_path / "out.txt.resume").write_text("a\n")
    assert "an input of this run" in translate_file(path="out.txt.resume").stderr
    assert (tmp_path / "out.txt.resume").read_text() == "a\n"


@pytest.mark.parametrize(
    ("stored_pair", "lang", "expected"),
    [
        ("en-de", "eng_Latn-deu_Latn", "old"),
        ("en-de", "en_US-de", "old"),
        ("en-swh", "en-swh", "old"),
        ("en-zh-Hant", "en-zh_TW", "old"),
        ("en-zh", "en-zh_CN", "old"),
        ("en-zh", "en-zh_Hans", "old"),
        ("en-zh", "en-zh_TW", "new"),
        ("en-pt", "en-pt_BR", "new"),
        ("en-pt_BR", "en-pt_PT", "new"),
        ("en-sr", "en-sr_Latn", "new"),
        ("en-de", "en-fr", "new"),
    ],
)
def test_translate_reuses_records_only_of_same_variety(stored_pair, lang, expected, translate_file, server, tmp_path):
    write_store(tmp_path / "out.txt.resume", f"m@{server.url},{stored_pair}\na")
    result = translate_file(lang)
    assert (tmp_path / "out.txt").read_text() == f"{expected}\nnew\n"
    assert ("is not possible" in result.stderr) == (expected == "new")
