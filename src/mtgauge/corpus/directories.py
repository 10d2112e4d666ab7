"""The directory layout of a data set: `ref*.txt`, `sys/*.txt` or `hyp*.txt`, and optionally `src.txt`."""

import re
from pathlib import Path
from typing import NamedTuple

from mtgauge.errors import InputError

TABLE_SUFFIX = re.compile(r"(?i)\.(csv|tsv|jsonl|parquet|xlsx)(\.gz)?$")


class DirectoryFiles(NamedTuple):
    """The text files of one data set, each plain or gzipped."""

    hypotheses: list[Path]
    references: list[Path]
    sources: Path | None


def list_dataset_paths(path: Path) -> list[Path]:
    """Return the data sets in a parent directory of tables or data set directories; otherwise `path` itself."""
    if not path.is_dir() or _find_text_files(path, "ref*"):
        return [path]
    children = sorted(path.glob("[!.~]*"))
    matches = [child for child in children if _find_text_files(child, "ref*") or TABLE_SUFFIX.search(child.name)]
    if not matches:
        raise InputError(f"{path} holds no data set: no ref.txt, no subdirectory with one, and no table.")
    return matches


def find_directory_files(directory: Path) -> DirectoryFiles:
    """Return the text files of a data set directory."""
    hypotheses = _find_text_files(directory, "sys/[!.]*") + _find_text_files(directory, "hyp*")
    if not hypotheses:
        raise InputError(f"{directory} has no translations. Put them in sys/NAME.txt or hyp.txt.")
    sources = next(iter(_find_text_files(directory, "src")), None)
    return DirectoryFiles(hypotheses, _find_text_files(directory, "ref*"), sources)


def _find_text_files(directory: Path, pattern: str) -> list[Path]:
    return sorted([*directory.glob(f"{pattern}.txt"), *directory.glob(f"{pattern}.txt.gz")])
