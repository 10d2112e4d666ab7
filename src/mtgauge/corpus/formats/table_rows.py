"""Conversion of the rows of one sheet to corpus chunks."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus, RowSelector, concatenate_corpora, group_rows
from mtgauge.corpus.formats import cells
from mtgauge.corpus.formats.columns import ColumnSpec, KeysByRole, TableChunk
from mtgauge.corpus.formats.sheets import Row, Sheet
from mtgauge.corpus.langs import normalize_langs
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.input_file import CHUNK_CHARACTERS, CHUNK_LINES
from mtgauge.text.normalization import normalize_text


def iter_sheet_chunks(sheet: Sheet, spec: ColumnSpec, whole: bool) -> Iterator[Corpus]:
    """Yield the rows of `sheet` in chunks of bounded size, or as one chunk if `whole`."""
    row_counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    keys_by_role: KeysByRole = {}
    resolved_keys: set[str] | None = None
    sheet_rows = iter(sheet.rows)
    try:
        while rows := (list(sheet_rows) if whole else _read_chunk_rows(sheet_rows)):
            chunk = TableChunk(sheet, rows)
            if resolved_keys != chunk.names_by_key.keys():
                previous_keys, keys_by_role = keys_by_role, spec.resolve_roles(chunk)
                resolved_keys = set(chunk.names_by_key)
                if previous_keys and {**previous_keys, "spans": keys_by_role["spans"]} != keys_by_role:
                    location = chunk.format_location(0)
                    raise InputError(f"{location}: the fields change near here. All records must agree.")
            if spec.systems or len(keys_by_role["mt"]) > 1:
                yield _build_wide_corpus(chunk, keys_by_role, row_counts)
                continue
            corpus = _build_corpus(chunk, keys_by_role, row_counts, spec.reads_scores)
            _check_spellings(corpus, chunk, spellings)
            yield corpus
    except RecursionError as error:
        raise InputError(f"{sheet.location}: a value is nested too deeply. A table's records are flat.") from error
    if resolved_keys is None:
        raise InputError(f"{sheet.location} has no rows below its header. The header must name a column 'mt'.")


def _read_chunk_rows(rows: Iterator[Row]) -> list[Row]:
    """Read the rows of the next chunk. Stored job checkpoints depend on these exact boundaries."""
    chunk: list[Row] = []
    character_count = 0
    while character_count < CHUNK_CHARACTERS and len(chunk) < CHUNK_LINES and (batch := list(islice(rows, 50))):
        chunk += batch
        character_count += len(batch) * len(str(batch[0][1]))  # An estimate is enough to bound memory.
    return chunk


def _build_wide_corpus(chunk: TableChunk, keys_by_role: KeysByRole, row_counts: Counter[str]) -> Corpus:
    """Parse a chunk with one column per system. It has no scores, since they would not belong to one system."""
    segments = _build_corpus(chunk, keys_by_role | {"mt": []}, row_counts, reads_scores=False)
    return concatenate_corpora(
        [
            replace(
                segments,
                systems={normalize_text(chunk.get_name(key)): slice(0, len(segments))},
                hypotheses=cells.parse_texts(*chunk.get_column(key, required=True)),
            )
            for key in keys_by_role["mt"]
        ]
    )


def _build_corpus(chunk: TableChunk, keys_by_role: KeysByRole, row_counts: Counter[str], reads_scores: bool) -> Corpus:
    """Parse one chunk. `row_counts` carries the row count of each system and pair across chunks, for default ids."""

    def parse_role[T](role: str, parse: Callable[[list[Any], cells.LocationFormatter], T]) -> T | None:
        keys = keys_by_role[role]
        return parse(*chunk.get_column(keys[0], required=role == "mt")) if keys else None

    row_count = len(chunk.rows)
    system_names = parse_role("system", partial(cells.parse_labels, required=True))
    systems: dict[str, RowSelector] = {DEFAULT_SYSTEM: slice(0, row_count)}
    if system_names:
        systems = dict(group_rows(system_names))
    langs = parse_role("lang", _parse_langs)
    seg_ids = parse_role("seg_id", cells.parse_ids)
    if seg_ids is None:
        groups = group_rows(list(map("{}\t{}".format, langs, system_names or langs, strict=True))) if langs else systems
        default_ids = np.empty(row_count, dtype=np.int64)
        for name, rows in groups.items():
            default_ids[rows] = row_counts[name] + 1 + np.arange(len(default_ids[rows]))
            row_counts[name] += len(default_ids[rows])
        seg_ids = default_ids.tolist()
    hypotheses = parse_role("mt", cells.parse_texts) or [""] * row_count
    corpus = Corpus(
        systems,
        seg_ids,
        hypotheses,
        tuple(column for key in keys_by_role["ref"] for column in _parse_references(*chunk.get_column(key))),
        sources=parse_role("src", cells.parse_texts),
        documents=parse_role("doc", cells.parse_labels),
        domains=parse_role("domain", cells.parse_labels),
        langs=langs,
    )
    if not reads_scores:
        return corpus
    return replace(
        corpus,
        human=parse_role("human", partial(cells.parse_numbers, delimiter=chunk.sheet.delimiter)),
        columns=_parse_score_columns(chunk, set(chain(*keys_by_role.values()))),
        has_hypotheses=any(hypotheses),
        spans=parse_role("spans", cells.parse_spans),
    )


def _check_spellings(corpus: Corpus, chunk: TableChunk, spellings: dict[str, str]) -> None:
    """Raise `InputError` for a system name with two spellings, which would split its rows between two systems."""
    for name in corpus.systems:
        first_spelling = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first_spelling != name:
            location = chunk.format_location(corpus.system_names.index(name))
            raise InputError(f"{location}: the system {name!r} looks like {first_spelling!r}. Unify or rename them.")


def _parse_langs(values: list[Any], format_location: cells.LocationFormatter) -> list[str]:
    return normalize_langs(cells.parse_texts(values, format_location), format_location)


def _parse_references(values: list[Any], format_location: cells.LocationFormatter) -> list[list[str]]:
    """Parse one column of references, which becomes several if its cells hold lists."""
    if list not in set(map(type, values)):
        return [cells.parse_texts(values, format_location)]
    lists = [(value or [""]) if isinstance(value, list) else [value] for value in values]
    return [cells.parse_texts(column, format_location) for column in zip_longest(*lists)]


def _parse_score_columns(chunk: TableChunk, assigned_keys: set[str]) -> dict[str, Float64Array]:
    """Parse the numeric columns without a role. An object, such as `metrics`, gives one column per field."""
    columns = {}
    for key in [key for key in chunk.names_by_key if key not in assigned_keys]:
        values, format_location = chunk.get_column(key)
        fields = {chunk.get_name(key): values}
        if dict in set(map(type, values)):
            records = [value if isinstance(value, dict) else {} for value in values]
            fields = {name: [record.get(name) for record in records] for name in dict.fromkeys(chain(*records))}
        for name, column in fields.items():
            if cells.is_numeric_column(column):
                try:
                    columns[name] = cells.parse_numbers(column, format_location, chunk.sheet.delimiter)
                except InputError as error:
                    emit_notice(f"{error} The column is ignored.")
    return columns
