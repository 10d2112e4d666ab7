"""The files that `filter` writes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import batched, chain, compress
from pathlib import Path
from typing import IO, Any

from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.formats.cells import FormattedNumber
from mtgauge.errors import InputError, emit_notice
from mtgauge.filtering.outcomes import OUTCOME_NAMES, Outcome, Outcomes
from mtgauge.filtering.pair_source import PairSource, Record
from mtgauge.filtering.selection import RowScores, open_output, write_kept_rows
from mtgauge.io.atomic import FilePath, is_stream, write_atomically
from mtgauge.io.delimited import escape_formula, format_delimited
from mtgauge.io.output_guard import Output

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".parquet", ".xlsx")
_STRUCTURED_SUFFIXES = (*_TABLE_SUFFIXES, ".tmx", ".tmx.gz", ".xlf", ".xliff", ".po")
_BATCH_ROW_COUNT = 10_000
_WORKBOOK_EPOCH = datetime(1899, 12, 30)


def parse_output_paths(output: FilePath | Sequence[FilePath] | None) -> list[FilePath]:
    """Return no path, the path of a table or a TMX file, or the paths of two text files."""
    paths = [] if output is None else [output] if isinstance(output, str | os.PathLike) else list(output)
    if output is not None and len(paths) not in (1, 2):
        raise InputError(f"output must be one file, or two for the sources and for the targets, got {output!r}.")
    if len(paths) == 2 and any(os.fspath(path).lower().endswith(_STRUCTURED_SUFFIXES) for path in paths):
        raise InputError(
            f"output (--output) is {output!r}, but two files get one segment per line. For a table, name one."
        )
    return paths


def list_outputs(paths: list[FilePath], scores: FilePath | None, dropped: FilePath | None) -> list[Output]:
    """Describe the outputs for `guard_outputs`."""
    return [
        *(Output("output (--output)", path) for path in paths),
        Output("scores (--scores)", scores, (".tsv", ".txt") if scores and Path(scores).suffix else ()),
        Output("dropped (--dropped)", dropped, _TABLE_SUFFIXES),
    ]


def check_output_format(paths: list[FilePath], source: PairSource) -> None:
    """Raise `InputError` if the pairs of `source` cannot be written to the one file of `paths`."""
    suffixes = tuple(dict.fromkeys([*source.copy_suffixes, *_TABLE_SUFFIXES]))
    if len(paths) == 1 and not is_stream(Path(paths[0])) and not os.fspath(paths[0]).lower().endswith(suffixes):
        choices = ", ".join(suffix for suffix in suffixes if not suffix.endswith(".gz"))
        raise InputError(
            f"Cannot write the pairs of {source.name} to {paths[0]}: output (--output) must end in one of {choices}, "
            "or be two files, for the sources and for the targets."
        )


def write_outputs(
    source: PairSource,
    outcomes: Outcomes,
    row_scores: RowScores | None,
    paths: list[FilePath],
    scores: FilePath | None,
    dropped: FilePath | None,
) -> None:
    """Write those of the outputs that were requested."""
    if paths:
        _write_kept_pairs(source, outcomes, paths)
    if scores:
        _write_scores(scores, outcomes, row_scores)
    if dropped:
        _write_dropped_pairs(source, outcomes, dropped)


def _write_kept_pairs(source: PairSource, outcomes: Outcomes, paths: list[FilePath]) -> None:
    """Write the kept pairs to two text files, or to one file in the format of its suffix."""
    is_kept, name = outcomes == Outcome.KEPT, os.fspath(paths[0]).lower()
    if len(paths) == 2:
        write_kept_rows(lambda: map(_get_sides, source.iter_chunks()), outcomes, paths)
    elif source.copy_suffixes and (name.endswith(tuple(source.copy_suffixes)) or not name.endswith(_TABLE_SUFFIXES)):
        source.copy_rows(paths[0], is_kept)
    else:
        _write_records(paths[0], compress(source.iter_records(), is_kept), source.list_column_names())


def _get_sides(chunk: Corpus) -> list[list[str]]:
    """Return the sources and the targets without inline codes, which only their own format can represent."""
    return [chunk.sources or [], chunk.hypotheses]


def _write_dropped_pairs(source: PairSource, outcomes: Outcomes, path: FilePath) -> None:
    """Write the dropped pairs as a table whose first column is the outcome."""
    names, key = source.list_column_names(), "outcome"
    while key in names:
        key = f"filter_{key}"
    rows = zip(source.iter_records(), outcomes.data, strict=True)
    _write_records(path, ({key: OUTCOME_NAMES[value], **record} for record, value in rows if value), [key, *names])


def _write_scores(path: FilePath, outcomes: Outcomes, row_scores: RowScores | None) -> None:
    """Write the number, the outcome and the score of each pair as TSV."""
    scores = (score for _, block in row_scores.iter_blocks() for score in block.tolist()) if row_scores else iter(())
    scored_outcomes = (Outcome.KEPT, Outcome.BELOW_THRESHOLD, Outcome.OUTSIDE_TOP)
    with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="") as file:
        file.write("line\toutcome\tscore\n")
        file.writelines(
            f"{line}\t{OUTCOME_NAMES[outcome]}\t{next(scores, '') if outcome in scored_outcomes else ''}\n"
            for line, outcome in enumerate(outcomes.data, 1)
        )


def _write_records(path: FilePath, records: Iterable[Record], first_names: list[str]) -> None:
    """Write `records` in the format of `path`, which is TSV for a stream. A record may add to `first_names`."""
    suffix = Path(os.fspath(path).lower().removesuffix(".gz")).suffix
    with write_atomically(path) as temporary_path, open_output(temporary_path, path) as output:
        if suffix == ".jsonl":
            import msgspec

            encoder = msgspec.json.Encoder(enc_hook=str)
            for batch in batched(records, _BATCH_ROW_COUNT, strict=False):
                output.write(encoder.encode_lines([{k: _as_value(v) for k, v in record.items()} for record in batch]))
        elif suffix in (".parquet", ".xlsx"):
            rows = list(records)
            names = list(dict.fromkeys(chain(first_names, *rows)))
            write_columns = _write_parquet if suffix == ".parquet" else _write_workbook
            write_columns(output, names, [[row.get(name) for row in rows] for name in names])
        else:
            _write_delimited(output, os.fspath(path), records, first_names, "," if suffix == ".csv" else "\t")


def _write_delimited(
    output: IO[bytes], name: str, records: Iterable[Record], header: list[str], delimiter: str
) -> None:
    escaped_count, known_names = 0, set(header)

    def iter_rows() -> Iterator[list[Any]]:
        nonlocal escaped_count
        yield header
        for record in records:
            if not record.keys() <= known_names:
                field = next(key for key in record if key not in known_names)
                raise InputError(f"Cannot write {name}: the first record lacks {field!r}. Write .jsonl.")
            row = [_as_scalar(_as_value(record.get(key))) for key in header]
            escaped_count += sum(isinstance(cell, str) and escape_formula(cell) != cell for cell in row)
            yield row

    for batch in batched(iter_rows(), _BATCH_ROW_COUNT, strict=False):
        output.write(format_delimited(batch, delimiter).encode())
    if escaped_count:
        emit_notice(
            f"{name}: cells that start like a spreadsheet formula are written after an apostrophe, {escaped_count:,} "
            "in all. The formats .jsonl, .parquet and .xlsx keep them unchanged."
        )


def _write_parquet(output: IO[bytes], names: list[str], columns: list[list[Any]]) -> None:
    import pyarrow.parquet

    def build_array(values: list[Any]) -> Any:
        try:
            return pyarrow.array(values)
        except pyarrow.ArrowException, OverflowError:  # The column has several types.
            return pyarrow.array([None if value is None else str(_as_scalar(value)) for value in values])

    arrays = [build_array(list(map(_as_value, column))) for column in columns]
    pyarrow.parquet.write_table(pyarrow.table(arrays, names), output, compression="zstd")


def _write_workbook(output: IO[bytes], names: list[str], columns: list[list[Any]]) -> None:
    from mtgauge.io.workbook import write_workbook

    def as_cell(value: Any) -> Any:
        # A workbook shows 15 digits of a number, so a longer id would change.
        return str(value) if type(value) is int and abs(value) >= 10**15 else _as_scalar(value)

    write_workbook(output, names, [list(map(as_cell, column)) for column in columns])


def _as_value(cell: Any) -> Any:
    """Convert a workbook's cell to a built-in type. A date becomes ISO 8601 text."""
    if isinstance(cell, FormattedNumber):
        if cell.is_date and 0 <= cell < 2_900_000:
            return (_WORKBOOK_EPOCH + timedelta(seconds=round(cell * 86_400))).isoformat(" ").removesuffix(" 00:00:00")
        return cell.text or float(cell)
    return cell


def _as_scalar(value: Any) -> Any:
    """Convert a list or an object to JSON text, and any other value that no cell can hold to its text."""
    if isinstance(value, list | dict):
        import msgspec

        return msgspec.json.encode(value, enc_hook=str).decode()
    return value if isinstance(value, str | int | float | None) else str(value)
