"""Exclusion of systems, domains, segments and WMT's canary line from a corpus."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat

from mtgauge.corpus.corpus import Corpus, SegmentId
from mtgauge.errors import InputError, emit_notice, format_suggestion
from mtgauge.text.normalization import normalize_text

type Names = SegmentId | Iterable[SegmentId]

_MAX_CHOICE_COUNT = 30


class Exclusions:
    """The rows that a reader leaves out.

    Args:
        systems: System names.
        domains: Domain labels.
        segments: Segment ids. `en-de:17` is the id 17 of one language pair.
        canary: Whether to exclude WMT's canary line, a marker for detecting test data in training sets.
    """

    def __init__(self, systems: Names = (), domains: Names = (), segments: Names = (), canary: bool = True) -> None:
        self._names_by_kind = {
            kind: {normalize_text(str(name)) for name in ([names] if isinstance(names, str | int) else names)}
            for kind, names in {"system": systems, "domain": domains, "segment": segments}.items()
        }
        self._excludes_canary = canary
        self._has_found_canary = False

    @property
    def layout(self) -> dict[str, object]:
        """The entries for a reader's `layout`: none if no row is excluded. It is final once the corpus was read."""
        layout = {f"exclude_{kind}s": sorted(names) for kind, names in self._names_by_kind.items() if names}
        return {**layout, **({"exclude_canary": True} if self._has_found_canary else {})}

    def filter_chunks(self, chunks: Iterable[Corpus]) -> Iterator[Corpus]:
        """Yield the chunks without the excluded rows. Exhaust the iterator, since it validates the names at its end.

        Raises:
            InputError: A name matches no row, or no row remains.
        """
        matched: dict[str, set[str]] = {kind: set() for kind, names in self._names_by_kind.items() if names}
        choices: dict[str, dict[str, None]] = {kind: {} for kind in matched}
        has_rows = False
        for chunk in chunks:
            excluded_rows = self._find_canary_rows(chunk) if self._excludes_canary else set()
            for kind in matched:
                for labels in _list_label_columns(chunk, kind):
                    names = self._names_by_kind[kind].intersection(labels)
                    excluded_rows.update(row for row, label in enumerate(labels) if label in names)
                    matched[kind] |= names
                    if len(choices[kind]) < _MAX_CHOICE_COUNT:
                        choices[kind] |= dict.fromkeys(labels)
            if len(excluded_rows) < len(chunk):
                has_rows = True
                yield _drop_rows(chunk, excluded_rows)
        for kind, names in matched.items():
            if unknown := sorted(self._names_by_kind[kind] - names):
                hint = format_suggestion(unknown[0], list(choices[kind])[:_MAX_CHOICE_COUNT])
                raise InputError(
                    f"exclude_{kind}s={unknown[0]!r} (--exclude-{kind}) matches no row. "
                    + (hint if choices[kind] else f"The input has no {kind}s.")
                )
        if not has_rows:
            raise InputError(f"No row remains after the exclusions {self.layout}.")

    def _find_canary_rows(self, chunk: Corpus) -> set[int]:
        texts = chunk.sources or next(iter(chunk.references), [])
        rows = set(compress(range(len(texts)), map(str.startswith, texts, repeat("CANARY GUID"), strict=False)))
        if rows and not self._has_found_canary:
            self._has_found_canary = True
            emit_notice(f"Segment {chunk.seg_ids[min(rows)]} is WMT's canary line, not a sentence, and is left out.")
        return rows


def _drop_rows(chunk: Corpus, rows: set[int]) -> Corpus:
    return chunk.select_rows([row for row in range(len(chunk)) if row not in rows]) if rows else chunk


def _list_label_columns(chunk: Corpus, kind: str) -> list[Sequence[str]]:
    """Return the columns whose values identify the rows to exclude."""
    if kind != "segment":
        return [chunk.system_names if kind == "system" else chunk.domains or ()]
    langs = chunk.langs or repeat(chunk.lang)
    qualified_ids = [f"{lang}:{seg_id}" for lang, seg_id in zip(langs, chunk.seg_ids, strict=False)]
    return [list(map(str, chunk.seg_ids)), qualified_ids]
