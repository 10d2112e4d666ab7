"""The directory in which a long job saves its progress."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from mtgauge.errors import InputError
from mtgauge.io.atomic import lock_file, write_text
from mtgauge.io.versioned import decode_versioned_json

_LOCK_NAME = ".lock"
_TEMPORARY_FILE = r"\..+\.[0-9a-f]{8}\.partial(\.\w+)?"


@dataclass(frozen=True)
class ResumeDirectory:
    """A directory with a versioned JSON manifest, which one process uses at a time.

    Attributes:
        manifest_name: The file that identifies the job, such as `job.json`.
        description: The job, for messages, such as "a scoring job".
        owned_pattern: A regular expression for the names of the other files that the job writes and may delete.
        version: The format version, which the manifest stores under the key `format`.
        requires_manifest: Whether owned files without a manifest are another program's. Off for a format whose
            version 1 had no manifest.
    """

    path: Path
    manifest_name: str
    description: str
    owned_pattern: str = "(?!)"
    version: int = 1
    requires_manifest: bool = True

    @contextmanager
    def lock_directory(self) -> Iterator[Self]:
        """Create the directory, and lock it against other processes for the block.

        Raises:
            InputError: The directory holds files of something else, or another process has locked it.
        """
        if not (self.path / self.manifest_name).exists():
            for path in self.path.glob("[!.]*"):
                if self.requires_manifest or not re.fullmatch(self.owned_pattern, path.name):
                    raise InputError(
                        f"{self.path} holds other files than those of {self.description}, such as {path.name!r}. "
                        "Name a new or empty directory."
                    )
        self.path.mkdir(parents=True, exist_ok=True)
        with lock_file(self.path / _LOCK_NAME, self.path):
            yield self

    def read_manifest[T](self, schema: type[T]) -> T | None:
        """Return the manifest as the msgspec struct `schema`, or None for a new job."""
        path = self.path / self.manifest_name
        if not path.exists():
            return None
        description = f"the manifest of {self.description}"
        return decode_versioned_json(
            path.read_bytes(), path, schema, description=description, version=self.version, version_key="format"
        )

    def write_manifest(self, manifest: object) -> None:
        """Write a msgspec struct or a mapping as the manifest, with the format version."""
        document = msgspec.json.encode({"format": self.version, **msgspec.to_builtins(manifest)})
        write_text(self.path / self.manifest_name, msgspec.json.format(document, indent=1).decode() + "\n")

    def delete_files(self, pattern: str | None = None) -> None:
        """Delete the files whose names match `pattern` (by default all owned files), and leftover temporary files."""
        for path in list(self.path.iterdir()):
            if re.fullmatch(f"(?:{pattern or self.owned_pattern})|{_TEMPORARY_FILE}", path.name):
                path.unlink()

    def delete_directory(self) -> None:
        """Delete the files of the finished job, and the directory unless it holds others."""
        self.delete_files()
        (self.path / self.manifest_name).unlink(missing_ok=True)
        with suppress(OSError):
            (self.path / _LOCK_NAME).unlink(missing_ok=True)
            self.path.rmdir()
