"""The rules that compare a row with other text: excluded sentences and duplicates."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray

from mtgauge.arrays import BoolArray, IndexArray
from mtgauge.filtering.outcomes import Outcome, Outcomes
from mtgauge.progress import track_progress
from mtgauge.text.languages import LanguageTag
from mtgauge.text.script_matcher import get_script_matcher, select_script_matcher

type Fingerprints = NDArray[np.uint64]

# Fingerprints are spread over this many files, so that only a small part of them is ever in memory.
_BUCKET_COUNT = 64
_SENTENCE_END = regex.compile(r"\p{STerm}[^\p{L}\p{STerm}]*+(?=\p{L})")


class Exclusions:
    """Sentences to exclude, whatever their case, spacing and punctuation, and also inside a longer line."""

    def __init__(self, chunks: Iterable[list[str]] = ()) -> None:
        parts = (_compute_sentence_fingerprints(texts)[1] for texts in chunks)
        # 0 is the fingerprint of a text with no letter or digit, and excludes nothing.
        self._fingerprints = np.unique(np.concatenate([np.zeros(1, np.uint64), *parts]))[1:]

    def match_texts(self, texts: list[str]) -> BoolArray:
        """Return whether each text is, or contains, an excluded sentence."""
        is_excluded = np.zeros(len(texts), dtype=bool)
        if len(self._fingerprints):
            row_indices, fingerprints = _compute_sentence_fingerprints(texts, split_every_stop=True)
            nearest = self._fingerprints.take(self._fingerprints.searchsorted(fingerprints), mode="clip")
            is_excluded[row_indices[nearest == fingerprints]] = True
        return is_excluded


def _compute_sentence_fingerprints(texts: list[str], split_every_stop: bool = False) -> tuple[IndexArray, Fingerprints]:
    """Return the row index and the fingerprint of each text and of each of its sentences."""
    from mtgauge.text.sentences import split_sentences

    row_indices, parts = list(range(len(texts))), list(texts)
    for row_index, text in enumerate(texts):
        if _SENTENCE_END.search(text):
            sentences = split_sentences(text) + (_SENTENCE_END.split(text) if split_every_stop else [])
            row_indices += [row_index] * len(sentences)
            parts += sentences
    return np.array(row_indices, dtype=np.intp), get_script_matcher().scan_texts(parts).loose_fingerprints


def collect_outcomes(chunks: Iterable[tuple[Outcomes, Fingerprints]], drops_duplicates: bool = True) -> Outcomes:
    """Concatenate the outcomes of `chunks`, and mark each kept row that has the fingerprint of an earlier kept row."""
    buffer = bytearray()
    with tempfile.TemporaryDirectory(prefix="mtgauge-") as directory, track_progress("Checking", None) as advance:
        for outcomes, fingerprints in chunks:
            if drops_duplicates:
                row_indices = np.flatnonzero(outcomes == Outcome.KEPT)
                _append_to_buckets(Path(directory), fingerprints[row_indices], row_indices + len(buffer))
            buffer += outcomes.tobytes()
            advance(len(outcomes))
        outcomes = np.frombuffer(buffer, dtype=np.uint8)
        for bucket_path in Path(directory).iterdir():
            fingerprints, rows = np.fromfile(bucket_path, dtype=np.uint64).reshape(-1, 2).T
            outcomes[np.delete(rows, np.unique(fingerprints, return_index=True)[1])] = Outcome.DUPLICATE
    return outcomes


def classify_monolingual_lines(
    chunks: Iterable[list[str]], language: LanguageTag | str | None, exclusions: Exclusions
) -> Outcomes:
    """Return the outcome of each line of monolingual text: kept, empty, in the wrong script, excluded or duplicate."""

    def iter_classified_chunks() -> Iterator[tuple[Outcomes, Fingerprints]]:
        matcher = None
        for lines in chunks:
            matcher = matcher or select_script_matcher(language, lines)
            scan = matcher.scan_texts(lines)
            masks = [scan.loose_fingerprints == 0, scan.is_wrong_script, exclusions.match_texts(lines)]
            outcomes = np.select(masks, [Outcome.EMPTY, Outcome.WRONG_SCRIPT, Outcome.EXCLUDED])
            yield outcomes.astype(np.uint8), scan.strict_fingerprints

    return collect_outcomes(iter_classified_chunks())


def _append_to_buckets(directory: Path, fingerprints: Fingerprints, row_indices: IndexArray) -> None:
    """Append (fingerprint, row index) records to their bucket files, in the order of the rows."""
    buckets = ((fingerprints >> np.uint64(32)) % np.uint64(_BUCKET_COUNT)).astype(np.uint8)
    records = np.column_stack([fingerprints, row_indices.astype(np.uint64)])[np.argsort(buckets, kind="stable")]
    for bucket, part in enumerate(np.split(records, np.cumsum(np.bincount(buckets))[:-1])):
        if len(part):
            with (directory / str(bucket)).open("ab") as file:
                file.write(part.tobytes())
