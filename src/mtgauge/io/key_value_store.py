"""A key-value store on disk, and the cache directory."""

import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mtgauge.errors import InputError, import_optional
from mtgauge.io.versioned import check_format_version

_FORMAT_VERSION = 1


def get_cache_directory(name: str) -> Path:
    """Create and return the directory `name` under `$MTGAUGE_CACHE`, or else under the user's cache directory."""
    if not (root := os.environ.get("MTGAUGE_CACHE")):
        root = import_optional("platformdirs", "translate", "The cache").user_cache_dir("mtgauge")
    directory = Path(root, name).expanduser()
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def is_key_value_store(path: Path) -> bool:
    """Return whether `path` is a file with the schema of a `KeyValueStore`, without writing to it."""
    if not path.is_file():
        return False
    query = "SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA writable_schema = ON")  # Tolerate a size that a killed commit left too small.
            return connection.execute(query).fetchall() == [("records", "key"), ("records", "value")]
    except sqlite3.DatabaseError:
        return False


class KeyValueStore:
    """JSON values by string key in an SQLite file. Once `put` returns, its records survive a killed process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        with self._lock_connection():
            self._connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self.close = weakref.finalize(self, self._connection.close)
            self._connection.execute("PRAGMA synchronous = OFF")
            if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                self._connection.executescript(
                    "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value TEXT) "
                    f"WITHOUT ROWID; PRAGMA user_version = {_FORMAT_VERSION}; COMMIT"
                )
            [(version,)] = self._connection.execute("PRAGMA user_version").fetchall()
        check_format_version(path, version, _FORMAT_VERSION)

    def get(self, key: str) -> Any:
        """Return the value of `key`, or None if it is absent."""
        with self._lock_connection():
            rows = self._connection.execute("SELECT value FROM records WHERE key = ?", (key,)).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def list_key_prefixes(self, separator: str) -> list[str]:
        """Return the distinct parts of the keys before `separator`. A key without one gives ""."""
        query = "SELECT DISTINCT substr(key, 1, max(instr(key, ?) - 1, 0)) FROM records"
        with self._lock_connection():
            return [prefix for (prefix,) in self._connection.execute(query, (separator,))]

    def put(self, records: Iterable[tuple[str, object]]) -> None:
        """Save (key, value) records in one transaction."""
        rows = ((key, json.dumps(value, ensure_ascii=False, separators=(",", ":"))) for key, value in records)
        with self._lock_connection(), self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?)", rows)

    @contextmanager
    def _lock_connection(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise InputError(f"Cannot use {self.path}: {error}. If it is damaged, delete it.") from error
