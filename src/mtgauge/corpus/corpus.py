"""Aligned columns of text, with one row per system and segment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.errors import InputError
from mtgauge.text.spans import ErrorSpan

DEFAULT_SYSTEM = "system"

type RowSelector = slice | IndexArray
type SegmentId = int | str


@dataclass(frozen=True, eq=False)
class Corpus:
    """Aligned columns of text and scores, with one row per system and segment.

    `TextFiles.read`, `TableFile.read` and `read_mtme` return a corpus, and functions such as `score`, `compare` and
    `meta` accept one as `hypotheses`. Every column has one entry per row, so systems may cover different segments.
    `len(corpus)` is the row count.

    Attributes:
        systems: The rows of each system, as a slice or an index array, in order of first appearance.
        seg_ids: The id that identifies a segment across systems; the line number for text files.
        hypotheses: The translations. If `has_hypotheses` is false, every entry is the empty string.
        references: One column per reference. A blank entry among several references counts as absent.
        sources: The source texts, or None.
        lang: A language pair such as `en-de`, the target language alone, or None.
        documents: The document ids, or None.
        domains: The domain labels, or None.
        human: The human scores, or None. Higher is better, and NaN marks a missing score.
        columns: The other numeric columns of a table by name, such as precomputed metric scores.
        has_hypotheses: False for a corpus of scores without translations, on which no metric can be computed.
        langs: The language pair of each row, in place of `lang`, or None. A `seg_id` is unique within its pair.
        has_unique_ids: True if no system can have two rows with one `seg_id`, which spares the check.
        spans: The error spans that human raters marked in each row, or None for a row that was not annotated.
        marked_hypotheses: `hypotheses` with the inline tags of a localisation file, or None if there are none.
        marked_references: The same for `references`.
        marked_sources: The same for `sources`.
        is_padded: True if a column is blank for some language pairs because their inputs lack it.
    """

    systems: Mapping[str, RowSelector]
    seg_ids: Sequence[SegmentId]
    hypotheses: list[str]
    references: tuple[list[str], ...] = ()
    sources: list[str] | None = None
    lang: str | None = None
    documents: list[str] | None = None
    domains: list[str] | None = None
    human: Float64Array | None = None
    columns: Mapping[str, Float64Array] = field(default_factory=dict)
    has_hypotheses: bool = True
    langs: list[str] | None = None
    has_unique_ids: bool = field(default=False, repr=False)
    spans: list[list[ErrorSpan] | None] | None = None
    marked_hypotheses: list[str] | None = None
    marked_references: tuple[list[str], ...] | None = None
    marked_sources: list[str] | None = None
    is_padded: bool = field(default=False, repr=False)

    def __len__(self) -> int:
        return len(self.hypotheses)

    @cached_property
    def system_names(self) -> list[str]:
        """The system name of each row."""
        names = np.empty(len(self), dtype=object)
        for name, rows in self.systems.items():
            names[rows] = name
        return list(names)

    @cached_property
    def grid(self) -> IndexArray:
        """The row indices with shape `[system_count, segment_count]`, and -1 where a system lacks a segment.

        Raises:
            InputError: A system has two rows with the same `seg_id`.
        """
        index_by_id: dict[object, int] = {}
        keys = zip(self.langs, self.seg_ids, strict=True) if self.langs else self.seg_ids
        segment_indices = np.array([index_by_id.setdefault(key, len(index_by_id)) for key in keys], np.intp)
        grid = np.full((len(self.systems), len(index_by_id)), -1, dtype=np.intp)
        row_indices = np.arange(len(self))
        for grid_row, (name, rows) in zip(grid, self.systems.items(), strict=True):
            grid_row[segment_indices[rows]] = row_indices[rows]
            overwritten = row_indices[rows][grid_row[segment_indices[rows]] != row_indices[rows]]
            if overwritten.size:
                raise make_repeated_id_error(name, self.seg_ids[overwritten[0]])
        return grid

    @property
    def score_columns(self) -> dict[str, Float64Array]:
        """`columns`, and any human scores under the name `human`."""
        return {**self.columns, **({} if self.human is None else {"human": self.human})}

    @property
    def row_langs(self) -> Sequence[str | None]:
        """The language pair of each row, from `langs` or `lang`."""
        return self.langs if self.langs else [self.lang for _ in range(len(self))]

    @cached_property
    def rows_by_lang(self) -> dict[str | None, IndexArray]:
        """The row indices of each language pair, in order of first appearance."""
        if not self.langs:
            return {self.lang: np.arange(len(self))}
        return dict(group_rows(self.langs).items())

    def split_by_lang(self) -> dict[str | None, Corpus]:
        """Split the corpus by language pair.

        Returns:
            For each key of `rows_by_lang`, the corpus of those rows, with that pair as its `lang`.
        """
        return self._corpus_by_lang if self.langs else {self.lang: self}

    @cached_property
    def _corpus_by_lang(self) -> dict[str | None, Corpus]:
        parts = {
            lang: replace(self if len(rows) == len(self) else self.select_rows(rows), lang=lang, langs=None)
            for lang, rows in self.rows_by_lang.items()
        }
        return {lang: _drop_blank_columns(part) for lang, part in parts.items()} if self.is_padded else parts

    def with_markup(self) -> Corpus:
        """Restore the inline tags that the reader of a localisation file took out of the texts.

        Returns:
            A corpus whose hypotheses, references and sources hold their tags; this corpus if it has none.
        """
        if not (self.marked_hypotheses or self.marked_references or self.marked_sources):
            return self
        return replace(
            self,
            hypotheses=self.marked_hypotheses or self.hypotheses,
            references=self.marked_references or self.references,
            sources=self.marked_sources or self.sources,
            marked_hypotheses=None,
            marked_references=None,
            marked_sources=None,
        )

    def to_grid(self, values: Float64Array) -> Float64Array:
        """Arrange per-row values by system and segment.

        Args:
            values: One value per row.

        Returns:
            An array with the shape of `grid`, and NaN where a system lacks a segment.
        """
        return np.asarray(np.append(values, np.nan)[self.grid])

    def select_rows(self, rows: Sequence[int] | IndexArray) -> Corpus:
        """Select a subset of the rows.

        Args:
            rows: The indices of the rows to select.

        Returns:
            A new corpus with those rows, in the order of `rows`.
        """
        row_indices = np.asarray(rows, dtype=np.intp).tolist()

        def select_entries[T](column: Sequence[T]) -> list[T]:
            return [column[row] for row in row_indices]

        return replace(
            self,
            systems=group_rows(select_entries(self.system_names)),
            seg_ids=select_entries(self.seg_ids),
            hypotheses=select_entries(self.hypotheses),
            references=tuple(map(select_entries, self.references)),
            sources=self.sources and select_entries(self.sources),
            documents=self.documents and select_entries(self.documents),
            domains=self.domains and select_entries(self.domains),
            langs=self.langs and select_entries(self.langs),
            human=None if self.human is None else self.human[row_indices],
            columns={name: values[row_indices] for name, values in self.columns.items()},
            spans=self.spans and select_entries(self.spans),
            marked_hypotheses=self.marked_hypotheses and select_entries(self.marked_hypotheses),
            marked_references=self.marked_references and tuple(map(select_entries, self.marked_references)),
            marked_sources=self.marked_sources and select_entries(self.marked_sources),
        )


def _drop_blank_columns(corpus: Corpus) -> Corpus:
    kept = [index for index, column in enumerate(corpus.references) if any(column)]
    has_sources = any(corpus.sources or ())
    return replace(
        corpus,
        references=tuple(corpus.references[index] for index in kept),
        marked_references=corpus.marked_references and tuple(corpus.marked_references[index] for index in kept),
        sources=corpus.sources if has_sources else None,
        marked_sources=corpus.marked_sources if has_sources else None,
        documents=corpus.documents if any(corpus.documents or ()) else None,
        domains=corpus.domains if any(corpus.domains or ()) else None,
        is_padded=False,
    )


def concatenate_corpora(parts: Sequence[Corpus]) -> Corpus:
    """Concatenate the rows of `parts`. A column that some parts lack is filled with "", NaN or None there."""
    if len(parts) == 1:
        return parts[0]

    def join_column(get_column: Callable[[Corpus], Any], fill: Any = "", corpora: Sequence[Corpus] = parts) -> Any:
        columns = list(map(get_column, corpora))
        if all(column is None for column in columns):
            return None
        filled = [[fill] * len(part) if column is None else column for part, column in zip(parts, columns, strict=True)]
        return np.concatenate(filled) if fill != fill else list(chain.from_iterable(filled))

    def join_references(corpora: Sequence[Corpus]) -> tuple[list[str], ...]:
        def join_reference(index: int) -> Any:
            return join_column(lambda part: next(iter(part.references[index:]), None), "", corpora)

        return tuple(map(join_reference, range(max(len(part.references) for part in corpora))))

    def join_scores(name: str) -> Any:
        return join_column(lambda part: part.columns.get(name), np.nan)

    marked = [part.with_markup() for part in parts]
    has_markup = any(left is not right for left, right in zip(marked, parts, strict=True))
    shapes = {(len(part.references), not part.sources, not part.documents, not part.domains) for part in parts}
    has_one_lang = len({part.lang for part in parts}) == 1 and not any(part.langs for part in parts)
    return Corpus(
        group_rows(join_column(attrgetter("system_names"))),
        join_column(attrgetter("seg_ids")),
        join_column(attrgetter("hypotheses")),
        join_references(parts),
        sources=join_column(attrgetter("sources")),
        lang=parts[0].lang if has_one_lang else None,
        documents=join_column(attrgetter("documents")),
        domains=join_column(attrgetter("domains")),
        human=join_column(attrgetter("human"), np.nan),
        columns={name: join_scores(name) for name in dict.fromkeys(chain(*(part.columns for part in parts)))},
        has_hypotheses=any(part.has_hypotheses for part in parts),
        langs=None if has_one_lang else join_column(lambda part: part.langs or [part.lang or ""] * len(part)),
        spans=join_column(attrgetter("spans"), None),
        marked_hypotheses=join_column(attrgetter("hypotheses"), "", marked) if has_markup else None,
        marked_references=join_references(marked) if has_markup else None,
        marked_sources=join_column(attrgetter("sources"), "", marked) if has_markup else None,
        is_padded=len(shapes) > 1 or any(part.is_padded for part in parts),
    )


def make_repeated_id_error(system: str, seg_id: SegmentId) -> InputError:
    """Build the error for a system with two rows for one segment."""
    return InputError(
        f"System {system!r} has more than one row with seg_id {seg_id!r}. Give each segment one row per system, and an "
        "id that is unique across documents. With several language pairs, add a column `lang`."
    )


def group_rows(labels: Sequence[str]) -> dict[str, IndexArray]:
    """Return the row indices of each distinct label, such as a system name, given the label of each row."""
    groups: dict[str, list[int]] = {}
    for row, name in enumerate(labels):
        groups.setdefault(name, []).append(row)
    return {name: np.array(rows, dtype=np.intp) for name, rows in groups.items()}


def stack_systems(
    hypotheses: Mapping[str, list[str]],
    references: Sequence[list[str]] = (),
    sources: list[str] | None = None,
    *,
    lang: str | None = None,
    documents: list[str] | None = None,
    domains: list[str] | None = None,
    first_id: int = 1,
) -> Corpus:
    """Build the corpus of systems that translated the same segments, from columns of equal length."""
    system_count = len(hypotheses)
    stacked: list[str] = []
    systems: dict[str, RowSelector] = {}
    for name, texts in hypotheses.items():
        systems[name] = slice(len(stacked), len(stacked) + len(texts))
        stacked += texts
    seg_ids = range(first_id, first_id + len(stacked) // system_count)
    return Corpus(
        systems,
        seg_ids if system_count == 1 else list(seg_ids) * system_count,
        stacked,
        tuple([column * system_count for column in references]),
        sources and sources * system_count,
        lang,
        documents and documents * system_count,
        domains and domains * system_count,
        has_unique_ids=True,
    )
