"""Atomic file writes, and locks between processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mtgauge.errors import InputError

FilePath = str | os.PathLike[str]


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe or a device, such as /dev/stdout, which can be neither reread nor replaced."""
    # A descriptor's path counts even when the shell has redirected it to a file.
    is_descriptor = re.fullmatch(r"/dev/std(in|out|err)|/(dev|proc/self)/fd/\d+", str(path))
    return bool(is_descriptor) or path.is_fifo() or path.is_char_device()


@contextmanager
def write_atomically(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, and rename it to `path` if the block succeeds.

    To a stream, the content is appended.
    """
    if is_stream(Path(path)):
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory(prefix="mtgauge-") as directory:
            yield (temporary_path := Path(directory, Path(path).name))
            with temporary_path.open("rb") as content, Path(path).open("ab") as stream:
                shutil.copyfileobj(content, stream)
        return
    target = Path(path).resolve()
    temporary_path = target.with_name(f".{target.stem}.{os.urandom(4).hex()}.partial{target.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary_path.chmod(target.stat().st_mode)
        temporary_path.replace(target)
    except OSError as error:
        if error.filename not in (None, str(temporary_path)):
            raise
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def lock_file(lock_path: Path, name: object) -> Iterator[None]:
    """Hold a lock on `lock_path` for the block, or raise `InputError` if another job holds it for the file `name`."""
    import filelock

    try:
        lock = filelock.FileLock(lock_path).acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"Another process is writing to {name}. Wait for it, or name another output.") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot delete an open file.
                lock_path.unlink()


def write_text(path: FilePath, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8 and without newline translation."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")
