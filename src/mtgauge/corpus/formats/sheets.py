"""Readers that present each table format as a header and numbered rows of cells."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile

type Row = tuple[int, Any]
"""A line or row number, and its cells: a sequence in the order of the header, or a mapping by name."""

_HEADER_SEARCH_LINES = 50
_MAX_HEADER_CHARACTERS = 10_000
_MAX_PADDED_COLUMNS = 256
_PARQUET_BATCH_ROWS = 4096
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_EMPTY_TABLE_MESSAGE = "{} is empty. A table needs a header and at least one row."


class Sheet(NamedTuple):
    """An open table.

    Attributes:
        location: The file's name for messages, with the sheet's if a workbook has several.
        header: The column names; empty for JSON, whose records name their fields.
        rows: The data rows.
        row_noun: What a row number counts, for messages: `line`, `row` or `record`.
        delimiter: The delimiter of a CSV or TSV file; empty for the other formats.
    """

    location: str
    header: list[str]
    rows: Iterable[Row]
    row_noun: str = "line"
    delimiter: str = ""


def normalize_column_name(name: object) -> str:
    """Normalize the case, spaces and hyphens of a header cell: `Seg ID ` becomes `seg_id`."""
    return re.sub(r"[\s-]+", "_", str(name).strip().casefold())


def _get_suffix(file: InputFile) -> str:
    return file.name.lower().removesuffix(".gz").rpartition(".")[2]


def is_workbook(file: InputFile) -> bool:
    """Return whether the extension of `file` is that of a spreadsheet program."""
    return _get_suffix(file) in ("xlsx", "xlsm", "xls", "xlsb", "ods")


def open_sheet(file: InputFile, known_keys: Collection[str]) -> Sheet:
    """Open `file` in the format of its extension. `known_keys` distinguish the header from titles above it."""
    suffix = _get_suffix(file)
    if suffix == "parquet":
        return _open_parquet(file)
    if is_workbook(file):
        return next(iter(open_worksheets(file, known_keys, None).values()))
    prefix = file.read_prefix()
    is_json = suffix in ("jsonl", "ndjson", "json") or (suffix not in ("csv", "tsv") and prefix.startswith("{"))
    if is_json and prefix.strip():
        return _open_json(file, is_array=prefix.lstrip().startswith("["))
    first_lines = [line[:_MAX_HEADER_CHARACTERS] for line in islice(_iter_lines(file), _HEADER_SEARCH_LINES)]
    if not "".join(first_lines).strip():
        raise InputError(_EMPTY_TABLE_MESSAGE.format(file.name))
    return _open_delimited(file, first_lines, known_keys)


def _iter_lines(file: InputFile) -> Iterator[str]:
    return chain.from_iterable(file.iter_line_blocks())


def _rank_header(cells: Sequence[Any], known_keys: Collection[str]) -> tuple[int, int]:
    """Return a sort key: the header is the first row with the most known keys or, if none has any, the most cells."""
    keys = {normalize_column_name(cell) for cell in cells} - {""}
    known_count = len(keys.intersection(known_keys))
    return (known_count, len(keys) > 1) if known_count else (0, len(keys))


def _open_delimited(file: InputFile, first_lines: list[str], known_keys: Collection[str]) -> Sheet:
    candidates = [
        (number, delimiter, next(csv.reader([line.replace("\r", " ")], delimiter=delimiter), []))
        for number, line in enumerate(first_lines, 1)
        for delimiter in "\t,;|"
    ]
    header_line, delimiter, header = max(candidates, key=lambda candidate: _rank_header(candidate[2], known_keys))
    if len(header) == 1 and file.name.lower().removesuffix(".gz").endswith(".csv"):
        delimiter = ","
    if delimiter != "\t" or '"' in first_lines[header_line - 1] or _uses_quoting(file, header_line, len(header)):
        rows = _iter_csv_rows(file, header_line, delimiter, len(header))
    else:
        rows = ((n, line.split("\t")) for n, line in islice(enumerate(_iter_lines(file), 1), header_line, None))
    return Sheet(file.name, header, _validate_rows(file, rows, header, delimiter), delimiter=delimiter)


def _uses_quoting(file: InputFile, header_line: int, column_count: int) -> bool:
    """Return whether a TSV file quotes its cells, as spreadsheets and pandas do, or holds quotes as literal text."""
    has_literal_quotes = has_escaped_quotes = False
    first_ambiguous = None
    for number, line in islice(enumerate(_iter_lines(file), 1), header_line, None):
        if line.count("\t") != column_count - 1 and line.strip():
            return True  # A quoted cell spans lines or contains a tab.
        if '"' not in line:
            continue
        for cell in line.split("\t"):
            is_quoted = _QUOTED_CELL.fullmatch(cell)
            if is_quoted and (cell == '""' or '"' in cell[1:-1]):
                has_escaped_quotes = True
            elif is_quoted and "," in cell:
                first_ambiguous = first_ambiguous or (number, cell)
            elif '"' in cell:
                has_literal_quotes = True
    if first_ambiguous and not has_literal_quotes and not has_escaped_quotes:
        number, cell = first_ambiguous
        raise InputError(
            f"{file.name}, line {number}: the quotes around {cell[:40]} may be part of the text, or added by a "
            "spreadsheet. Save the table as CSV, xlsx or JSON Lines, which are unambiguous."
        )
    return has_escaped_quotes and not has_literal_quotes


def _iter_csv_rows(file: InputFile, offset: int, delimiter: str, column_count: int) -> Iterator[Row]:
    """Yield the line number and the cells of each row after the first `offset` lines."""
    # The csv module has no per-reader limit. Segments have a separate limit, which gives a better message.
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))
    lines = (f"{line}\n" for line in islice(_iter_lines(file), offset, None))
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    hint = 'Quote a cell that contains quotes or line breaks, and double the quotes inside it: "a ""b""".'
    number = offset + 1
    try:
        for cells in reader:
            line_count = offset + reader.line_num - number + 1
            if line_count > 1 and _has_merged_rows(cells, delimiter, column_count):
                raise InputError(f"{file.name}, line {number}: unterminated quote spans {line_count} rows. {hint}")
            yield number, cells
            number += line_count
    except csv.Error as error:
        cause = "bare carriage return in a cell" if "new-line" in str(error) else "unbalanced quotes"
        raise InputError(f"{file.name}, line {number}: {cause}. {hint}") from error


def _has_merged_rows(cells: list[str], delimiter: str, column_count: int) -> bool:
    """Return whether a multi-line cell consists of complete rows between two stray quotes."""
    lines = delimiter.join(cells).split("\n")
    is_suspect = delimiter == "\t" or any("\n" in cell and cell.startswith((delimiter, "\n")) for cell in cells)
    return is_suspect and all(line.count(delimiter) >= column_count - 1 for line in lines if line)


def _validate_rows(file: InputFile, rows: Iterable[Row], header: list[str], delimiter: str) -> Iterator[Row]:
    """Yield the non-empty rows, and raise `InputError` for one that does not match the named columns of `header`."""
    column_count = max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)
    for number, cells in rows:
        if not any(map(str.strip, cells)) and (column_count > 1 or len(cells) != 1):
            continue
        if len(cells) != column_count and (len(cells) < column_count or any(map(str.strip, cells[column_count:]))):
            raise InputError(
                f"{file.name}, line {number}: the row has {len(cells)} cells but the header has {column_count}. "
                f"Quote a cell that contains {delimiter!r} or a line break, and omit no cell."
            )
        yield number, cells


def _parse_json(text: str, file_name: str, line_number: int | None = None) -> Any:
    """Parse a line, or without `line_number` a file. Unlike msgspec, this accepts the NaN that `json.dumps` writes."""
    location = f"{file_name}, line {line_number}" if line_number else file_name
    try:
        json.dumps(value := json.loads(text), ensure_ascii=False).encode()
        return value
    except UnicodeEncodeError as error:
        surrogate = f"U+{ord(error.object[error.start]):04X}"
        raise InputError(f"{location}: unpaired UTF-16 surrogate {surrogate} in a JSON string. Remove it.") from error
    except json.JSONDecodeError as error:
        location = f"{file_name}, line {(line_number or 1) + error.lineno - 1}"
        raise InputError(f"{location}: invalid JSON ({error.msg}). Write one object per line.") from error
    except (RecursionError, ValueError) as error:
        cause = "is nested too deeply" if isinstance(error, RecursionError) else "has too many digits"
        raise InputError(f"{location}: a JSON value {cause}. A table's records hold texts and scores.") from error


def _open_json(file: InputFile, is_array: bool) -> Sheet:
    import msgspec

    row_noun = "record" if is_array else "line"

    def decode_json(text: str, line_number: int | None = None) -> Any:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError, RecursionError:
            return _parse_json(text, file.name, line_number)

    def iter_records() -> Iterator[Row]:
        records = (
            enumerate(decode_json(file.read_text()), 1)
            if is_array
            else ((n, decode_json(line, n)) for n, line in enumerate(_iter_lines(file), 1) if line.strip())
        )
        for number, record in records:
            if not isinstance(record, dict):
                raise InputError(f'{file.name}, {row_noun} {number}: expected an object such as {{"mt": "..."}}.')
            yield number, record

    return Sheet(file.name, [], iter_records(), row_noun)


def _open_parquet(file: InputFile) -> Sheet:
    from pyarrow import ArrowException, parquet

    @contextmanager
    def open_table() -> Iterator[Any]:
        with file.open() as stream:
            try:
                yield parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            except (ArrowException, OSError, UnicodeError) as error:
                raise InputError(f"{file.name} is not a valid Parquet file ({error}). Write it again.") from error

    def iter_rows() -> Iterator[Row]:
        with open_table() as table:
            batches = table.iter_batches(_PARQUET_BATCH_ROWS, columns=header, use_threads=False)
            rows = (zip(*(column.to_pylist() for column in batch.columns), strict=True) for batch in batches)
            yield from enumerate(chain.from_iterable(rows), 1)

    with open_table() as table:
        # pandas saves its index under such a name, and it would be read as a score column.
        header = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
    return Sheet(file.name, header, iter_rows(), "row")


@dataclass(frozen=True)
class _WorksheetRows:
    """The rows below a worksheet's header that have a cell in a named column. They can be iterated repeatedly."""

    rows: dict[int, dict[int, Any]]
    header_number: int
    column_count: int

    def __iter__(self) -> Iterator[Row]:
        header = self.rows[self.header_number]
        for number, cells in self.rows.items():
            if number > self.header_number and any(str(cells[column]).strip() for column in cells.keys() & header):
                yield number, [cells.get(column, "") for column in range(self.column_count)]


def open_worksheets(file: InputFile, known_keys: Collection[str], sheet_name: str | None) -> dict[str, Sheet]:
    """Open the sheet `sheet_name` of a workbook, or else the sheets whose header has the most `known_keys`."""
    from mtgauge.corpus.formats.xlsx import read_worksheets

    worksheets = dict(read_worksheets(file, sheet_name))
    headers = {}
    for name, rows in worksheets.items():
        ranks = {n: _rank_header(list(rows[n].values()), known_keys) for n in islice(rows, _HEADER_SEARCH_LINES)}
        if ranks:
            headers[name] = (max(ranks.values()), max(ranks, key=ranks.__getitem__))
    if not headers:
        raise InputError(_EMPTY_TABLE_MESSAGE.format(file.name))
    sheets = {}
    for name, (rank, header_number) in headers.items():
        if rank == max(headers.values())[0]:
            rows = worksheets[name]
            # The chunk boundaries of stored jobs depend on the width of the rows, with any unnamed columns.
            width = max(*rows[header_number], min(max(map(max, rows.values())), _MAX_PADDED_COLUMNS)) + 1
            header = [str(rows[header_number].get(column, "")) for column in range(width)]
            location = f"{file.name}, sheet {name!r}" if len(worksheets) > 1 or sheet_name else file.name
            sheets[name] = Sheet(location, header, _WorksheetRows(rows, header_number, width), "row")
    return sheets
