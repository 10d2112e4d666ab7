"""A table as a parallel corpus: finding its two text columns, and copying its rows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress, islice, repeat, tee
from typing import IO, Any

import numpy as np

from mtgauge.arrays import BoolArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.formats import cells
from mtgauge.corpus.formats.columns import ROLES, ColumnSpec, TableChunk
from mtgauge.corpus.formats.sheets import Row, Sheet, is_workbook, normalize_column_name, open_sheet, open_worksheets
from mtgauge.corpus.formats.table_rows import iter_sheet_chunks
from mtgauge.corpus.langs import is_common_lang, iter_lang_chunks, match_lang, split_pair_suffix
from mtgauge.errors import InputError, emit_notice, format_suggestion
from mtgauge.filtering.pair_source import ColumnNames, PairSource, Record, attach_references
from mtgauge.filtering.selection import open_output
from mtgauge.io.atomic import FilePath, write_atomically
from mtgauge.io.input_file import InputFile
from mtgauge.text.languages import parse_tag_pair, select_closest_tag

_SAMPLE_ROW_COUNT = 200
_PARQUET_BATCH_ROWS = 16_384
# Hugging Face's translation data sets hold the two texts in this field, by language.
_NESTED_FIELD = "translation"
# Usual headers that are language codes too.
_AMBIGUOUS_KEYS = ("id", "no", "mt", "nr", "ts")


class TablePairs(PairSource):
    """The rows of one sheet. If `lang` is given and the table has a column `lang`, only the rows of that pair.

    Args:
        file: The table.
        lang: The language pair, or None.
        third: A file with the reference or round trip of each pair, or None.
        columns: The column of a role, as for `TableFile`. Numbers select the columns of a TSV file without a header.
        sheet: The sheet of a workbook.
        score_column: A numeric column to read into `Corpus.columns`, or None.
        reads_ids: Whether to read the columns `system` and `seg_id`, which are otherwise only copied.
        reads_references: Whether to read the column `ref`.
    """

    def __init__(
        self,
        file: InputFile,
        lang: str | None,
        third: InputFile | None,
        columns: ColumnNames,
        sheet: str | None,
        score_column: str | None,
        reads_ids: bool,
        reads_references: bool,
    ) -> None:
        self._file, self._third, self._score_column, self.name = file, third, score_column, file.name
        spec = ColumnSpec(columns, (), reads_scores=True)
        self._known_keys = spec.known_keys | {tag.language for tag in parse_tag_pair(lang) if tag}
        self._has_header = not all(spec.names_by_role.get(role, [""])[0].isdecimal() for role in ("src", "mt"))
        self._worksheet = self._open_worksheet(sheet)
        table = self._open_texts()
        sample = TableChunk(table, list(islice(table.rows, _SAMPLE_ROW_COUNT)))
        if not sample.rows:
            raise InputError(f"{table.location} has no rows below its header. For text files, give targets (TGT) too.")
        names_by_role, header_lang = _resolve_columns(sample, spec, lang)
        stem, _, suffix = file.name.removesuffix(".gz").rpartition(".")
        self._lang, self._default_lang = lang, lang or header_lang or split_pair_suffix(stem.rpartition("/")[2])[1]
        roles = ["src", "mt", "lang", *(["system", "seg_id"] * reads_ids), *(["ref"] * reads_references)]
        names = {role: (names_by_role[role] if role in roles else []) or [""] for role in ROLES}
        self._spec = ColumnSpec([(role, name) for role in ROLES for name in names[role]], (), reads_scores=False)
        if score_column and normalize_column_name(score_column) not in sample.names_by_key:
            hint = format_suggestion(score_column, map(sample.get_name, sample.names_by_key))
            raise InputError(f"{table.location} has no column only={score_column!r} (--only). {hint}")
        if suffix.lower() == "parquet":
            self.copy_suffixes = (".parquet",)
        elif table.row_noun == "line":
            input_suffix = suffix.lower() if stem else {"": "jsonl", "\t": "tsv"}.get(table.delimiter, "csv")
            self.copy_suffixes = (f".{input_suffix}", f".{input_suffix}.gz")
        self._is_selected = bytearray()

    def _open_worksheet(self, name: str | None) -> Sheet | None:
        if not is_workbook(self._file):
            if name is not None:
                raise InputError(
                    f"sheet={name!r} (--sheet) selects a sheet of an xlsx workbook, and the input is none."
                )
            return None
        sheets = open_worksheets(self._file, self._known_keys, name)
        if len(sheets) > 1:
            raise InputError(f"{self.name} has the sheets {', '.join(sheets)}. Select one with sheet (--sheet).")
        return next(iter(sheets.values()))

    def _open_sheet(self) -> Sheet:
        if self._worksheet:
            return self._worksheet
        return open_sheet(self._file, self._known_keys) if self._has_header else _open_headerless(self._file)

    def _open_texts(self) -> Sheet:
        """Open the sheet, with a column for each language of `_NESTED_FIELD`."""
        sheet = self._open_sheet()
        rows = iter(sheet.rows)
        first_rows = list(islice(rows, 1))
        sheet = sheet._replace(rows=chain(first_rows, rows))
        if not first_rows or not isinstance(_as_record(sheet, first_rows[0]).get(_NESTED_FIELD), dict):
            return sheet

        def flatten_row(row: Row) -> Row:
            record = _as_record(sheet, row)
            nested = record.pop(_NESTED_FIELD, None)
            return row[0], record | (nested if isinstance(nested, dict) else {})

        return sheet._replace(header=[], rows=map(flatten_row, sheet.rows))

    def iter_chunks(self) -> Iterator[Corpus]:
        chunks = iter_lang_chunks(self._iter_all_chunks(), self._lang)
        return attach_references(chunks, self._third, self.name)

    def _iter_all_chunks(self) -> Iterator[Corpus]:
        """Yield the rows of every language pair, and record which of them `lang` selects."""
        sheet, is_selected = self._open_texts(), bytearray()
        rows, score_rows = tee(sheet.rows) if self._score_column else (sheet.rows, iter(()))
        for chunk in iter_sheet_chunks(sheet._replace(rows=rows), self._spec, whole=False):
            scores = {}
            if name := self._score_column:
                part, key = TableChunk(sheet, list(islice(score_rows, len(chunk)))), normalize_column_name(name)
                is_present = key in part.names_by_key
                scores[name] = (
                    cells.parse_numbers(*part.get_column(key), sheet.delimiter)
                    if is_present
                    else np.full(len(chunk), np.nan)
                )
            if self._lang and chunk.langs:
                is_match = {lang: match_lang(self._lang, lang) is not None for lang in set(chunk.langs)}
                is_selected.extend(map(is_match.__getitem__, chunk.langs))
            else:
                is_selected.extend(repeat(True, len(chunk)))
            yield replace(chunk, columns=scores, lang=None if chunk.langs else self._default_lang)
        self._is_selected = is_selected
        if 0 < (other_count := is_selected.count(False)) < len(is_selected):
            emit_notice(
                f"{self.name}: rows of other pairs than lang={self._lang!r} (-l) are left out, {other_count} in all."
            )

    def iter_records(self) -> Iterator[Record]:
        sheet = self._open_sheet()
        if sheet.header:
            sheet = sheet._replace(header=_make_distinct_names(sheet.header))
        return (_as_record(sheet, row) for row in compress(sheet.rows, self._is_selected))

    def copy_rows(self, path: FilePath, is_kept: BoolArray) -> None:
        mask = np.frombuffer(self._is_selected, np.bool_).copy()
        mask[mask.copy()] = is_kept
        with write_atomically(path) as temporary_path, open_output(temporary_path, path) as output:
            (self._copy_parquet if self.copy_suffixes == (".parquet",) else self._copy_lines)(output, mask)

    def _copy_lines(self, output: IO[bytes], mask: BoolArray) -> None:
        """Copy the lines before the first row, and those from each selected row up to the next row."""
        sheet = self._open_sheet()
        with self._file.open() as stream:
            has_mark = stream.read(3) == b"\xef\xbb\xbf"
        # Without a byte-order mark, Excel reads the output in the locale's encoding.
        if sheet.delimiter and (has_mark or self._file.encoding):
            output.write("\ufeff".encode())
        lines, line_number, is_selected = chain.from_iterable(self._file.iter_line_blocks()), 1, True
        for (row_number, _), is_next_selected in zip(sheet.rows, mask.data, strict=True):
            previous_lines = list(islice(lines, row_number - line_number))
            if is_selected and previous_lines:
                output.write(("\n".join(previous_lines) + "\n").encode())
            line_number, is_selected = row_number, bool(is_next_selected)
        if is_selected:
            output.writelines(f"{line}\n".encode() for line in lines)

    def _copy_parquet(self, output: IO[bytes], mask: BoolArray) -> None:
        from pyarrow import parquet

        with self._file.open() as stream:
            table, start = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False), 0
            with parquet.ParquetWriter(output, table.schema_arrow, compression="zstd") as writer:
                for batch in table.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
                    writer.write_batch(batch.filter(mask[start : start + len(batch)]))
                    start += len(batch)


def _as_record(sheet: Sheet, row: Row) -> Record:
    # A row may have empty cells beyond the header, and lack those of unnamed columns.
    return dict(zip(sheet.header, row[1], strict=False)) if sheet.header else dict(row[1])


def _make_distinct_names(header: list[str]) -> list[str]:
    """Add its number to the name of each column that has none, or that of an earlier column."""
    return [
        name if name.strip() and name not in header[:index] else f"{name.strip() or 'column'} {index + 1}"
        for index, name in enumerate(header)
    ]


def _open_headerless(file: InputFile) -> Sheet:
    """Open a TSV file without header or quoting, the usual form of a mined corpus. Its columns are named 1, 2, ..."""
    lines = enumerate(chain.from_iterable(file.iter_line_blocks()), 1)
    rows = ((number, line.split("\t")) for number, line in lines if line.strip(" "))
    first_rows = list(islice(rows, 1))
    column_count = len(first_rows[0][1]) if first_rows else 0

    def iter_rows() -> Iterator[Row]:
        for number, row in chain(first_rows, rows):
            if len(row) != column_count:
                message = f"the row has {len(row)} tab-separated cells but the first row has {column_count}."
                raise InputError(f"{file.name}, line {number}: {message}")
            yield number, row

    return Sheet(file.name, [str(index + 1) for index in range(column_count)], iter_rows(), delimiter="\t")


def _find_language_columns(keys: list[str], lang: str | None) -> list[str]:
    """Return the names of the source and the target in a table whose columns are named by language, or `[]`."""
    keys = [key for key in keys if is_common_lang(key) and not parse_tag_pair(key).source]
    source, target = parse_tag_pair(lang)
    if source and target:
        selected = [select_closest_tag(tag, keys) for tag in (source, target)]
        return [*filter(None, selected)] if all(selected) and selected[0] != selected[1] else []
    keys = [key for key in keys if key.lower() not in _AMBIGUOUS_KEYS]
    return keys if len(keys) == 2 and not target else []


def _resolve_columns(sample: TableChunk, spec: ColumnSpec, lang: str | None) -> tuple[dict[str, list[str]], str | None]:
    """Return the columns of each role, with one `src` and one `mt`, and the language pair that their names give."""
    names: dict[str, Any] = dict(spec.names_by_role)
    keys, header_lang = list(sample.names_by_key), None
    if not names.keys() & {"src", "mt"} and "src" not in keys:
        if selected := _find_language_columns(list(map(sample.get_name, keys)), lang):
            names |= {"src": selected[:1], "mt": selected[1:]}
            header_lang = "-".join(str(parse_tag_pair(key).target) for key in selected)
        elif {"source_text", "target_text"} <= set(keys):  # Beside these, `source` and `target` hold labels.
            names |= {"src": ["source_text"], "mt": ["target_text"]}
    if "lang" not in names and "lang" not in keys:
        names["lang"] = [key for key in ("language_pair", "lp", "target_language", "target_lang") if key in keys][
            :1
        ] or [""]
    pairs = [(role, name) for role, role_names in names.items() for name in role_names]
    keys_by_role = ColumnSpec(pairs, (), reads_scores=True).resolve_roles(sample)
    if not keys_by_role["mt"] and len(keys_by_role["ref"]) == 1:
        keys_by_role["mt"], keys_by_role["ref"] = keys_by_role["ref"], []
    if len(keys_by_role["src"]) != 1 or len(keys_by_role["mt"]) != 1:
        header = ", ".join(f"{sample.get_name(key)!r:.30}" for key in keys[:20])
        raise InputError(
            f"{sample.sheet.location} has the columns {header}. Name the source and the target with columns="
            "{'src': NAME, 'mt': NAME} (--column src=NAME --column mt=NAME), or with numbers from 1 if a TSV file "
            "has no header. If the file has one segment per line, give targets (TGT) too."
        )
    return keys_by_role, header_lang
