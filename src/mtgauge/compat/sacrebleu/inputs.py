"""Readers for systems and references that behave as those of sacreBLEU's command."""

import gzip
import sys
from argparse import Namespace
from pathlib import Path

from mtgauge.corpus.test_sets import fetch_test_set, import_sacrebleu
from mtgauge.errors import InputError

type Columns = list[list[str]]


def read_references(options: Namespace) -> Columns:
    """Read the reference streams from files, or from the concatenation of one or more test sets."""
    if bool(options.test_set) == bool(options.refs):
        raise InputError("Specify either reference files (before -i) or a test set (-t), and not both.")
    if options.num_refs != 1:
        if len(options.refs) != 1:
            raise InputError(f"--num-refs={options.num_refs} requires 1 reference file, got {len(options.refs)}.")
        [path] = options.refs
        return _split_columns(_read_lines(path, options.encoding), path, options.num_refs, options.num_refs - 1)
    groups = [options.refs]
    if options.test_set:
        groups = [fetch_test_set(name, options.langpair)[1] for name in options.test_set.split(",")]
    if len(set(map(len, groups))) > 1:
        raise InputError(f"The test sets {options.test_set} have different reference counts. Score them separately.")
    streams = zip(*groups, strict=True)
    return [[line for path in paths for line in _read_lines(path, options.encoding)] for paths in streams]


def read_systems(options: Namespace, paired: bool) -> dict[str, list[str]]:
    """Read each system's lines, keyed by its name in the output."""
    if not options.input:
        lines = _read_lines(None, options.encoding)
        columns = _split_columns(lines, "standard input", lines[0].count("\t") + 1, -1)
        names = (["Baseline"] if paired else []) + [f"System {index + 1}" for index in range(len(columns))]
        return {name: list(map(str.rstrip, column)) for name, column in zip(names, columns, strict=False)}
    baseline, *other_paths = options.input
    paths = [baseline, *(path for path in other_paths if not (paired and path == baseline))]
    if len(set(paths)) < len(paths):
        raise InputError(f"-i lists {max(paths, key=paths.count)} more than once.")
    names = [f"Baseline: {baseline}" if paired else baseline, *paths[1:]]
    return {name: _read_lines(path, options.encoding) for name, path in zip(names, paths, strict=True)}


def select_subset(columns: Columns, options: Namespace) -> Columns:
    """Return the lines of `columns` that match --origlang and --subset."""
    if options.origlang is None and options.subset is None:
        return columns
    if not options.test_set:
        raise InputError("--origlang and --subset require a test set (-t).")
    filter_subset = import_sacrebleu().filter_subset
    subset: Columns = filter_subset(columns, options.test_set, options.langpair, options.origlang, options.subset)
    if not subset[0]:
        raise InputError(f"No test set line matches --origlang={options.origlang} and --subset={options.subset}.")
    return subset


def _read_lines(path: str | None, encoding: str) -> list[str]:
    name = path or "standard input"
    data = sys.stdin.buffer.read() if path is None else Path(path).read_bytes()
    try:
        text = (gzip.decompress(data) if name.endswith(".gz") else data).decode(encoding)
    except (UnicodeError, LookupError, EOFError) as error:
        raise InputError(f"Cannot read {name}: {error}. Check the file, and set its encoding with -e.") from error
    if not text:
        raise InputError(f"{name} is empty.")
    return list(map(str.rstrip, text.removesuffix("\n").split("\n")))


def _split_columns(lines: list[str], name: str, count: int, max_splits: int) -> Columns:
    rows = [line.split("\t", max_splits) for line in lines]
    for line_number, row in enumerate(rows, 1):
        if len(row) != count:
            raise InputError(f"{name}, line {line_number}: {len(row)} tab-separated fields, expected {count}.")
    return [list(column) for column in zip(*rows, strict=True)]
