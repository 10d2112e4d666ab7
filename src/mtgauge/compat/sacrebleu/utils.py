"""sacreBLEU's utilities. Those for test sets are the sacrebleu package's own, and need the `testsets` extra."""

import gzip
import math
from argparse import Namespace
from collections.abc import Sequence
from typing import IO, Any

from mtgauge.corpus.test_sets import import_sacrebleu

_DELEGATED_NAMES = (
    *("DATASETS", "SUBSETS", "SACREBLEU_DIR", "USERHOME", "Color", "sanity_check_lengths", "filter_subset"),
    *("download_file", "download_test_set", "extract_tarball", "get_md5sum"),
    *("get_files", "get_source_file", "get_reference_files", "get_langpairs_for_testset", "get_available_testsets"),
    *("get_available_testsets_for_langpair", "get_available_origlangs", "get_available_subsets"),
    *("print_results_table", "print_single_results", "print_subset_results", "print_test_set"),
)
_LOG_OF_ZERO = -9_999_999_999


def __getattr__(name: str) -> Any:
    if name not in _DELEGATED_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_sacrebleu(), name)


def smart_open(file: str, mode: str = "rt", encoding: str = "utf-8") -> IO[Any]:
    """Open a text file, through gzip if its name ends in `.gz`. Only a line feed ends a line."""
    opener: Any = gzip.open if str(file).endswith(".gz") else open
    stream: IO[Any] = opener(file, mode, encoding=encoding, newline="\n")
    return stream


def my_log(num: float) -> float:
    """Return the natural logarithm of `num`, or a large negative number for 0."""
    return math.log(num) if num else _LOG_OF_ZERO


def sum_of_lists(lists: Sequence[Sequence[float]]) -> list[float]:
    """Return the column sums of `lists`."""
    return list(map(sum, zip(*lists, strict=True)))


def args_to_dict(args: Namespace, prefix: str, strip_prefix: bool = False) -> dict[str, Any]:
    """Return the attributes of `args` that start with `prefix` and an underscore."""
    start = len(prefix) + 1 if strip_prefix else 0
    return {key[start:]: value for key, value in vars(args).items() if key.startswith(f"{prefix}_")}
