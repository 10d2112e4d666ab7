"""Fingerprints of model files. Every byte counts, and a large file is read only once while it is unchanged."""

import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from mtgauge.errors import InputError
from mtgauge.io.atomic import write_text

_MIN_CACHED_BYTES = 1 << 22
# FAT, the coarsest file system, has timestamps of 2 s. A younger file could change again without a new timestamp.
_MIN_CACHED_AGE_NS = 2_000_000_000
_V1_SUFFIXES = (".json", ".yaml", ".safetensors", ".bin", ".ckpt")
_V1_BLOCK_COUNT, _V1_BLOCK_SIZE = 1024, 4096


def compute_files_digest(paths: Iterable[Path]) -> str:
    """Hash the content of `paths`, in order."""
    digests = (get_cached_digest([path], "file", partial(_hash_file, path)) for path in paths)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def get_cached_digest(paths: Iterable[Path], purpose: str, compute_digest: Callable[[], str]) -> str:
    """Return `compute_digest()`, which depends only on `purpose` and the content of `paths`, from the disk cache."""
    from mtgauge.io.key_value_store import get_cache_directory

    # ctime, unlike mtime, cannot be restored after a write.
    states = [
        (str(path.resolve()), (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in paths
    ]
    is_large = sum(state[1] for state in states) >= _MIN_CACHED_BYTES
    if not is_large or any(time.time_ns() - state[3] < _MIN_CACHED_AGE_NS for state in states):
        return compute_digest()
    key = hashlib.sha256(repr((purpose, states)).encode()).hexdigest()
    with suppress(OSError):
        return (get_cache_directory("digests") / key).read_text()
    digest = compute_digest()
    with suppress(OSError, InputError):  # A read-only cache only costs time.
        write_text(get_cache_directory("digests") / key, digest)
    return digest


def compute_v1_digest(directory: Path) -> str:
    """Hash evenly spaced blocks of each file, as version 1 of the stored formats did. It can miss a changed weight."""
    digest = hashlib.sha256()
    for path in sorted(directory.rglob("*")):
        if path.suffix in _V1_SUFFIXES and path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(_V1_BLOCK_SIZE, size // _V1_BLOCK_COUNT)):
                    file.seek(offset)
                    digest.update(file.read(_V1_BLOCK_SIZE))
    return digest.hexdigest()


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
