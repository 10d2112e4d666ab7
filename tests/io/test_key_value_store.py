import sqlite3
from contextlib import closing

import pytest

from mtgauge import InputError
from mtgauge.io.key_value_store import KeyValueStore


def test_put_saves_all_records_or_none(tmp_path):
    with closing(KeyValueStore(tmp_path / "store")) as store:
        store.put([("a", ["ü", 1])])
        with pytest.raises(TypeError):
            store.put([("b", 2), ("c", object())])
    with closing(KeyValueStore(tmp_path / "store")) as store:
        assert (store.get("a"), store.get("b")) == (["ü", 1], None)


def test_store_rejects_other_format_version(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.executescript("CREATE TABLE records (key, value); PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        KeyValueStore(tmp_path / "store")


def test_store_rejects_file_that_is_not_sqlite(tmp_path):
    (tmp_path / "store").write_text("plain text " * 20)
    with pytest.raises(InputError, match="not a database"):
        KeyValueStore(tmp_path / "store")
