"""The file of the score cache, and the switch that disables the cache."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite3 import Connection

MAX_STORE_BYTES = 256 << 20
LOCK_TIMEOUT_SECONDS = 2.0

_FILE_NAME = "v1.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, key BLOB UNIQUE, value BLOB)"
_USED_BYTES = (
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_DELETE_OLDEST = "DELETE FROM records WHERE id <= (SELECT min(id) + (max(id) - min(id)) / 4 FROM records)"
_KEYS_PER_QUERY = 500
_KEY_BYTES, _CHECKSUM_BYTES = 16, 4

_is_disabled = ContextVar("is_score_cache_disabled", default=False)


@contextmanager
def disable_cache() -> Iterator[None]:
    """Neither read nor write the score cache inside a `with` block, in the calling thread.

    This is `--no-cache`. The environment variable `MTGAUGE_NO_CACHE=1` has the same effect on a whole process.
    """
    with _is_disabled.set(True):
        yield


def is_cache_enabled() -> bool:
    """Return False inside `disable_cache`, or if `$MTGAUGE_NO_CACHE` is set to anything but 0."""
    return not _is_disabled.get() and os.environ.get("MTGAUGE_NO_CACHE", "0") in ("", "0")


def compute_key(data: bytes) -> bytes:
    """Hash `data` to a key of `ScoreStore`."""
    return hashlib.sha256(data).digest()[:_KEY_BYTES]


class ScoreStore:
    """Values by key in an SQLite file. Beyond `MAX_STORE_BYTES`, the oldest quarter of the records is evicted.

    No method raises if the file is damaged, locked, read-only or on a full disk: a read misses and a write is dropped.
    Each call opens its own connection, so none is shared between threads or inherited by a forked child.
    """

    def __init__(self) -> None:
        self._has_timed_out = False

    def read_values(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the value of each of `keys` that is present and has a valid checksum."""
        values = {}
        with self._suppress_errors(), self._open_connection() as connection:
            for group in batched(sorted(keys), _KEYS_PER_QUERY, strict=False):
                query = f"SELECT key, value FROM records WHERE key IN ({','.join('?' * len(group))})"
                for key, record in connection.execute(query, group):
                    is_blob = isinstance(key, bytes) and isinstance(record, bytes)
                    if is_blob and record == _add_checksum(key, value := record[_CHECKSUM_BYTES:]):
                        values[key] = value
        return values

    def write_values(self, values: Mapping[bytes, bytes]) -> None:
        """Save `values` in one transaction."""
        if not values:
            return
        records = [(key, _add_checksum(key, value)) for key, value in values.items()]
        with self._suppress_errors(), self._open_connection() as connection, connection:
            connection.executemany("INSERT OR REPLACE INTO records (key, value) VALUES (?, ?)", records)
            while connection.execute(_USED_BYTES).fetchone()[0] > MAX_STORE_BYTES:
                if not connection.execute(_DELETE_OLDEST).rowcount:
                    break

    @contextmanager
    def _open_connection(self) -> Iterator[Connection]:
        import sqlite3

        timeout = 0 if self._has_timed_out else LOCK_TIMEOUT_SECONDS
        with closing(sqlite3.connect(_get_path(), timeout=timeout)) as connection:
            connection.execute("PRAGMA synchronous = OFF")  # The checksums detect what a power failure damages.
            connection.execute(_SCHEMA)
            yield connection

    @contextmanager
    def _suppress_errors(self) -> Iterator[None]:
        import sqlite3

        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            self._has_timed_out |= code == sqlite3.SQLITE_BUSY
            # A damaged schema gives SQLITE_ERROR, or a message that is not UTF-8.
            damage_codes = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
            if code in damage_codes or isinstance(error, UnicodeError):
                with suppress(OSError):
                    _get_path().unlink()


def _get_path() -> Path:
    from mtgauge.io.key_value_store import get_cache_directory

    return get_cache_directory("scores") / _FILE_NAME


def _add_checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(key + value).to_bytes(_CHECKSUM_BYTES) + value
