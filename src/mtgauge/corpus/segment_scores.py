"""Files of segment scores: TSV, CSV, JSON Lines, Parquet or xlsx, by extension.

Polars could write most of them, but it deadlocks in a process that was forked after Polars had been used.
"""

import csv
import io
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath, is_stream, write_atomically
from mtgauge.io.delimited import format_delimited

type Column = NDArray[Any] | list[Any]
"""An array of scores, or a list of texts or ids."""

_DELIMITERS = {".tsv": "\t", ".csv": ","}
SEGMENT_SUFFIXES = (*_DELIMITERS, ".jsonl", ".parquet", ".xlsx")
_PARQUET_OPTIONS = {"compression": "zstd", "use_dictionary": ["system"]}
_BATCH_ROW_COUNT = 10_000


def get_segment_format(path: FilePath) -> str:
    """Return the extension of `path` in lower case, or raise `InputError` if it is not a supported format."""
    suffix = Path(path).suffix.lower() or (".tsv" if is_stream(Path(path)) else "")
    if suffix not in SEGMENT_SUFFIXES:
        raise InputError(
            f"Cannot tell the format of {path}. The extension must be .tsv, .csv, .jsonl, .parquet or .xlsx."
        )
    return suffix


def write_segments(path: FilePath, corpus: Corpus, columns: Mapping[str, Column]) -> None:
    """Write the columns `system`, `seg_id` and `columns`, with a row for each row of `corpus`."""
    suffix, header = get_segment_format(path), ["system", "seg_id", *columns]
    values: list[Column] = [corpus.system_names, list(corpus.seg_ids), *columns.values()]
    delimiter = _DELIMITERS.get(suffix)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as output:
        if suffix == ".parquet":
            import pyarrow.parquet

            table = pyarrow.table(values, header)
            pyarrow.parquet.write_table(table, output, **_PARQUET_OPTIONS)
            return
        if suffix == ".xlsx":
            from mtgauge.io.workbook import write_workbook

            write_workbook(output, header, list(map(_as_list, values)))
            return
        if delimiter:
            output.write(format_delimited([header], delimiter).encode())
        for start in range(0, len(corpus), _BATCH_ROW_COUNT):
            batch = [column[start : start + _BATCH_ROW_COUNT] for column in values]
            output.write(_encode_delimited(batch, delimiter) if delimiter else _encode_jsonl(batch, header))


def _as_list(column: Column) -> list[Any]:
    return column if isinstance(column, list) else list(column.tolist())


def _encode_jsonl(columns: list[Column], header: list[str]) -> bytes:
    import msgspec

    keys = {f"field{index}": name for index, name in enumerate(header)}
    record_type = msgspec.defstruct("Record", keys, rename=keys, gc=False)
    return msgspec.json.Encoder().encode_lines(list(map(record_type, *map(_as_list, columns), strict=True)))


def _encode_delimited(columns: list[Column], delimiter: str) -> bytes:
    """Encode rows as CSV or TSV. A JSON encoder formats adjacent score columns, since it is faster than `repr`."""
    import msgspec

    cells: list[Iterable[str]] = []
    for is_text, group in groupby(columns, lambda column: isinstance(column, list)):
        if not is_text:
            numbers = msgspec.json.encode(np.array(list(group)).T.tolist()).decode()[2:-2].replace("null", "")
            cells.append(numbers.replace(",", delimiter).split(f"]{delimiter}["))
            continue
        for column in group:
            texts = (value for value in set(column) if value and isinstance(value, str))
            quoted = {text: format_delimited([[text]], delimiter)[:-1] for text in texts}
            cells.append(map(str, map(quoted.get, column, column, strict=True)))
    return ("\n".join(map(delimiter.join, zip(*cells, strict=True))) + "\n").encode()


def join_segments(chunk_paths: Sequence[Path], path: Path) -> None:
    """Concatenate files that `write_segments` wrote into `path`, in bounded memory.

    The chunks that an earlier release stored may lack columns. Their cells are left empty.
    """
    suffix = get_segment_format(path)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as output:
        if suffix == ".parquet":
            _join_parquet(chunk_paths, output)
            return
        delimiter = _DELIMITERS.get(suffix)
        headers = [_read_header(chunk_path, delimiter) for chunk_path in chunk_paths]
        header = list(dict.fromkeys(chain.from_iterable(headers)))
        if delimiter:
            output.write(_encode_rows([header], delimiter))
        for chunk_path, chunk_header in zip(chunk_paths, headers, strict=True):
            with chunk_path.open("rb") as chunk:
                if delimiter:
                    chunk.readline()
                if chunk_header == header:
                    shutil.copyfileobj(chunk, output)
                else:
                    output.write(_add_columns(chunk.read(), chunk_header, header, delimiter))


def _read_header(path: Path, delimiter: str | None) -> list[str]:
    import msgspec

    with path.open("rb") as file:
        line = file.readline()
    return next(csv.reader([line.decode()], delimiter=delimiter)) if delimiter else list(msgspec.json.decode(line))


def _encode_rows(rows: Iterable[Iterable[str]], delimiter: str) -> bytes:
    """Encode cells whose formulas are already escaped."""
    csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()


def _add_columns(data: bytes, old_header: list[str], header: list[str], delimiter: str | None) -> bytes:
    """Return the rows of `data`, which has the columns `old_header`, with the columns `header`."""
    import msgspec

    if delimiter:
        rows = csv.DictReader(io.StringIO(data.decode(), newline=""), old_header, delimiter=delimiter)
        return _encode_rows(([row.get(name, "") for name in header] for row in rows), delimiter)
    records = msgspec.json.Decoder().decode_lines(data)
    return msgspec.json.Encoder().encode_lines([dict.fromkeys(header) | record for record in records])


def _join_parquet(chunk_paths: Sequence[Path], output: IO[bytes]) -> None:
    import pyarrow
    from pyarrow import parquet

    # If the ids of any chunk are strings, all ids are cast to strings.
    schemas = sorted(map(parquet.read_schema, chunk_paths), key=lambda schema: schema.field("seg_id").type == "string")
    schema = pyarrow.schema({field.name: field.type for schema in schemas for field in schema})
    with parquet.ParquetWriter(output, schema, **_PARQUET_OPTIONS) as writer:
        for chunk_path in chunk_paths:
            with parquet.ParquetFile(chunk_path) as file:
                table = file.read()
            columns = [
                table[name] if name in table.column_names else pyarrow.nulls(len(table)) for name in schema.names
            ]
            writer.write_table(pyarrow.table(columns, schema.names).cast(schema))
