"""The parallel corpora that `filter` reads: aligned text, lists, localisation files and tables."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from mtgauge.arrays import BoolArray
from mtgauge.corpus.converters import as_corpus
from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus, stack_systems
from mtgauge.corpus.formats.detect import UnitFormat, check_plain_text, detect_unit_format, is_unit_file
from mtgauge.errors import InputError
from mtgauge.filtering.pair_source import ColumnNames, PairSource, attach_references
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import CHUNK_LINES, InputFile, iter_aligned_chunks

type TextColumn = FilePath | Iterable[str]
"""A file with one segment a line, or the segments themselves."""


class _TextPairs(PairSource):
    def __init__(self, files: list[InputFile], lang: str | None) -> None:
        self._files, self._lang, self.name = files, lang, files[0].name

    def iter_chunks(self) -> Iterator[Corpus]:
        first_id = 1
        for sources, targets, *third in iter_aligned_chunks(self._files):
            yield stack_systems({DEFAULT_SYSTEM: targets}, third, sources, lang=self._lang, first_id=first_id)
            first_id += len(sources)


class _ListPairs(PairSource):
    def __init__(self, columns: list[Any], lang: str | Iterable[str] | None) -> None:
        sources, targets, *third = lists = [as_corpus(column).hypotheses for column in columns]
        if len(set(map(len, lists))) > 1:
            raise InputError(
                f"The columns have {' and '.join(str(len(texts)) for texts in lists)} segments; align them."
            )
        self._corpus = replace(as_corpus(targets, None, sources, lang=lang), references=tuple(third))

    def iter_chunks(self) -> Iterator[Corpus]:
        rows = range(len(self._corpus))
        for start in rows[::CHUNK_LINES]:
            yield self._corpus.select_rows(rows[start : start + CHUNK_LINES])


class _UnitPairs(PairSource):
    def __init__(self, file: InputFile, lang: str | None, third: InputFile | None) -> None:
        self._file, self._lang, self._third, self.name = file, lang, third, file.name
        self.copy_suffixes = (".tmx", ".tmx.gz") if detect_unit_format(file) is UnitFormat.TMX else ()

    def iter_chunks(self) -> Iterator[Corpus]:
        from mtgauge.corpus.formats.unit_corpus import iter_unit_chunks

        chunks = iter_unit_chunks(self._file, lang=self._lang, proposals=False)
        for chunk in attach_references(chunks, self._third, self.name):
            if not chunk.sources:
                raise InputError(f"{self.name} has no sources, so it is not a parallel corpus.")
            yield chunk

    def copy_rows(self, path: FilePath, is_kept: BoolArray) -> None:
        from mtgauge.corpus.formats.tmx import write_tmx

        write_tmx(self._file, path, is_kept, self._lang)


def open_pairs(
    sources: TextColumn,
    targets: TextColumn | None,
    third: TextColumn | None,
    *,
    lang: str | Iterable[str] | None,
    encoding: str | None,
    columns: ColumnNames,
    sheet: str | None,
    score_column: str | None,
    reads_ids: bool,
    reads_references: bool,
) -> PairSource:
    """Open the inputs of `filter`. `third` holds the references or round trips; see `TablePairs` for the last three."""
    texts = [column for column in (sources, targets, third) if column is not None]
    files = [InputFile(column, encoding) for column in texts if isinstance(column, str | os.PathLike)]
    if [file.raw_path for file in files].count("-") > 1:
        raise InputError("Only one file can come from standard input ('-').")
    if 0 < len(files) < len(texts):
        raise InputError("Give every column as a path, or every column as a list of segments.")
    if targets is None and not files:
        raise InputError("targets is missing. Give the translations of sources, or the path of a table or a TMX file.")
    for file in files[1 if targets is None else 0 :]:
        _check_line_file(file, is_side=file in files[: 2 if targets is not None else 0])
    is_table = targets is None and not is_unit_file(files[0])
    if not is_table and (columns or sheet is not None):
        raise InputError("columns (--column) and sheet (--sheet) apply to a table, and the input is none.")
    if not files:
        return _ListPairs(texts, lang)
    if not isinstance(lang, str | None):
        raise InputError("lang must be one pair for files. A table gives each row its pair in the column `lang`.")
    if targets is not None:
        return _TextPairs(files, lang)
    third_file = next(chain(files[1:], [None]))
    if not is_table:
        return _UnitPairs(files[0], lang, third_file)
    from mtgauge.filtering.tables import TablePairs

    return TablePairs(files[0], lang, third_file, columns, sheet, score_column, reads_ids, reads_references)


def _check_line_file(file: InputFile, is_side: bool) -> None:
    try:
        check_plain_text(file)
    except InputError as error:
        if not is_side or " format" not in str(error):
            raise
        hint = "Give a table or a localisation file as the only input, without targets (TGT)."
        raise InputError(f"{error} {hint}") from error
