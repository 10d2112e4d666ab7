"""Conversion of Python values to a `Corpus`: lists, NumPy arrays, and pandas or Polars columns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus, stack_systems
from mtgauge.corpus.langs import collapse_langs, iter_lang_chunks, normalize_langs
from mtgauge.errors import InputError

Texts = str | Iterable[str]
Hypotheses = Texts | Mapping[str, Texts]
References = str | Iterable[str | Iterable[str | None]]


def as_corpus(
    hypotheses: Hypotheses | Corpus,
    references: References | None = None,
    sources: Texts | None = None,
    *,
    lang: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    domains: Iterable[Any] | None = None,
    resegment: bool = False,
) -> Corpus:
    """Validate and align the columns. `references[i]` is the reference of `hypotheses[i]`, or a list of them.

    `hypotheses` is one system's column, a mapping from system names to columns, one string, or a `Corpus`. With
    `resegment`, each system's column may have any length, and is split anew to match the first references.
    """
    if isinstance(hypotheses, Corpus):
        if resegment:
            raise InputError("resegment=True needs lists of texts, not a Corpus. For files, pass it to TextFiles.")
        if any(column is not None for column in (references, sources, documents, domains)):
            raise InputError("If hypotheses is a Corpus, references, sources, documents and domains must be None.")
        return _assign_lang(hypotheses, lang, len(hypotheses))
    if isinstance(hypotheses, Mapping):
        systems = {str(name): as_text_column(texts, f"hypotheses[{name!r}]") for name, texts in hypotheses.items()}
    else:
        systems = {DEFAULT_SYSTEM: as_text_column(hypotheses, "hypotheses")}
    if resegment:
        references = [] if references is None else as_list(references, "references")
        documents = None if documents is None else as_list(documents, "documents")
        systems = _resegment_systems(systems, references, documents)
    segment_count = len(next(iter(systems.values()), ()))
    if not segment_count:
        raise InputError("There are no hypotheses to score.")
    for name, texts in systems.items():
        if len(texts) != segment_count:
            raise InputError(
                f"System {name!r} has {len(texts)} hypotheses but {next(iter(systems))!r} has {segment_count}. "
                'Every system needs one per segment; use "" for a missing translation.'
            )
    if isinstance(hypotheses, str) and not resegment and references is not None and not isinstance(references, str):
        entries = as_list(references, "references")
        references = entries if len(entries) == 1 else [entries]
    corpus = stack_systems(
        systems,
        () if references is None else _as_reference_columns(references, segment_count),
        None if sources is None else _require_length(as_text_column(sources, "sources"), "sources", segment_count),
        lang=lang if isinstance(lang, str) else None,
        documents=_as_label_column(documents, "documents", segment_count),
        domains=_as_label_column(domains, "domains", segment_count),
    )
    return corpus if isinstance(lang, str) else _assign_lang(corpus, lang, segment_count)


def _resegment_systems(
    systems: dict[str, list[str]], references: list[Any], documents: list[Any] | None
) -> dict[str, list[str]]:
    from mtgauge.corpus.resegmentation import resegment_lines

    if not references:
        raise InputError("resegment=True aligns the hypotheses to references, and there are none.")
    segments = _as_reference_columns(references, len(references))[0]
    labels = _as_label_column(documents, "documents", len(segments))
    return {name: resegment_lines(lines, segments, labels, f"System {name!r}") for name, lines in systems.items()}


def _assign_lang(corpus: Corpus, lang: str | Iterable[str] | None, segment_count: int) -> Corpus:
    """Set the pair of all rows or of each segment. One pair selects its rows from a corpus that has several."""
    if lang is None:
        return corpus
    if not isinstance(lang, str):
        labels = _require_length(as_text_column(lang, "lang"), "lang", segment_count)
        langs = normalize_langs(labels, "lang[{}]".format) * (len(corpus) // segment_count)
        return collapse_langs(replace(corpus, lang=None, langs=langs))
    if not corpus.langs:
        return replace(corpus, lang=lang)
    (selected,) = iter_lang_chunks([corpus], lang)
    return collapse_langs(selected)


def as_list(column: Any, name: str) -> list[Any]:
    """Convert a column to a list, or a data frame to a list of rows. `name` is the parameter name for messages."""
    if type(column) is list:
        return column
    if isinstance(column, str):
        return [column]
    if hasattr(column, "columns"):  # Iterating over a data frame yields its columns or their names, not its rows.
        column = column.to_numpy()
    for method in ("to_list", "tolist"):
        if hasattr(column, method):
            return as_list(getattr(column, method)(), name)
    if isinstance(column, bytes | set | frozenset | Mapping) or not isinstance(column, Iterable):
        raise InputError(f"{name} must be a sequence of strings, one per segment, not {type(column).__name__}.")
    return list(column)


def as_text_column(column: Any, name: str) -> list[str]:
    """Convert a column to a list of exact `str` objects. `name` is the parameter name for messages."""
    texts = as_list(column, name)
    if set(map(type, texts)) <= {str}:
        return texts
    for index, text in enumerate(texts):
        if _is_missing(text):
            raise InputError(
                f'{name}[{index}] is missing ({text!r}). Use "" for an empty segment; '
                'pandas keeps empty cells and "NA" as text with read_csv(..., keep_default_na=False).'
            )
        if not isinstance(text, str):
            raise InputError(f"{name}[{index}] is of type {type(text).__name__}; give each segment as one string.")
    return [str(text) for text in texts]


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def _require_length[T](column: list[T], name: str, length: int, hint: str = "Check for missing lines.") -> list[T]:
    if len(column) != length:
        raise InputError(f"There are {length} hypotheses but {len(column)} {name}; the counts must be equal. {hint}")
    return column


def _as_label_column(column: Iterable[Any] | None, name: str, segment_count: int) -> list[str] | None:
    return None if column is None else _require_length(list(map(str, as_list(column, name))), name, segment_count)


def _as_reference_columns(references: References, segment_count: int) -> list[list[str]]:
    entries = as_list(references, "references")
    if set(map(type, entries)) <= {str}:
        hint = "Check for missing lines. If the systems split their text differently, pass resegment=True."
        return [_require_length(entries, "references", segment_count, hint)]
    rows = []
    for index, entry in enumerate(entries):
        texts = [entry] if _is_missing(entry) else as_list(entry, f"references[{index}]")
        if all(map(_is_missing, texts)):
            raise InputError(f"references[{index}] is missing. Every hypothesis needs at least one reference.")
        rows.append(["" if _is_missing(text) else text for text in texts])
    if all(len(row) == segment_count for row in rows):
        hint = "They look transposed: references[i] lists the references of hypotheses[i], so pass zip(*references)."
        _require_length(rows, "references", segment_count, hint)
    columns = zip_longest(*_require_length(rows, "references", segment_count), fillvalue="")
    return [as_text_column(column, "references") for column in columns]
