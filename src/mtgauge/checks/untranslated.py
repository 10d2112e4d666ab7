"""Detecting source text that a hypothesis left untranslated.

A multilingual encoder gives a sentence and its translation nearly the same embedding, so it scores a copy of the
source as a perfect translation. But correct translations keep names, terms and code, so each shared word has a weight,
and a copy needs a minimum total weight. docs/penalties.md has the rule and its error rates.
"""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import regex

from mtgauge.checks.words import NAME_WEIGHT, Words, split_words
from mtgauge.text.language_id import detect_language
from mtgauge.text.language_id_groups import NEAR_IDENTICAL_LANGUAGES, are_close_languages
from mtgauge.text.scripts import UNSPACED_CHARACTERS

NGRAM_ORDER = 6
"""The length of the shortest copied run, unless the hypothesis or the source is shorter."""
MIN_FULL_COPY_WEIGHT = 3
"""The least total weight of the words of any copy."""

_MIN_FULL_COPY_FRACTION = 0.9
_MIN_CLOSE_PAIR_WEIGHT = 5
_MIN_PARTIAL_COPY_FRACTION = 1 / 3
_MIN_PARTIAL_COPY_WEIGHT = 4
_MIN_SENTENCE_WEIGHT = 10
_UNSPACED_PATTERN = regex.compile(f"[{UNSPACED_CHARACTERS}]")


class Copy(NamedTuple):
    """The untranslated part of a hypothesis.

    Attributes:
        fraction: The copied fraction of the hypothesis, by the weights of its words.
        spans: The start and end offsets of each copied run in the hypothesis.
    """

    fraction: float
    spans: tuple[tuple[int, int], ...]


def find_copies(
    hypotheses: Sequence[str],
    sources: Sequence[str],
    references: Sequence[Sequence[str]] | None = None,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> list[Copy | None]:
    """Return the part of each hypothesis that is copied from its source, or None if there is too little evidence.

    Args:
        hypotheses: Unmasked texts.
        sources: The source of each hypothesis.
        references: The references of each hypothesis. A run that one of them keeps too is not a copy.
        source_lang: The code of the source language. Between close languages, only a longer, exact copy counts.
        target_lang: The code of the target language.
    """

    def is_close_pair(source: str) -> bool:
        language = source_lang or detect_language([source])
        return are_close_languages(language, target_lang) if target_lang else language in NEAR_IDENTICAL_LANGUAGES

    rows = zip(hypotheses, sources, references or [()] * len(hypotheses), strict=True)
    return [_find_copy(*row, is_close_pair) if _is_candidate(row[0], row[1]) else None for row in rows]


def _is_candidate(hypothesis: str, source: str) -> bool:
    """Return whether the texts share two adjacent tokens or both have an unspaced script, which rejects most rows."""
    hypothesis_tokens, source_tokens = hypothesis.lower().split(), source.lower().split()
    if not set(hypothesis_tokens).isdisjoint(source_tokens) and not set(pairwise(hypothesis_tokens)).isdisjoint(
        pairwise(source_tokens)
    ):
        return True
    is_ascii = hypothesis.isascii() or source.isascii()
    return not is_ascii and bool(_UNSPACED_PATTERN.search(source) and _UNSPACED_PATTERN.search(hypothesis))


def _find_copy(
    hypothesis: str, source: str, references: Sequence[str], is_close_pair: Callable[[str], bool]
) -> Copy | None:
    words = split_words(hypothesis)
    weights = words.compute_weights()
    if not _may_be_copy(words, weights, source):
        return None
    source_words = words if source == hypothesis else split_words(source)
    order = min(NGRAM_ORDER, len(words.folded), len(source_words.folded))
    shared = _find_shared_indices(words, source_words, order)
    if not shared:
        return None
    copied = shared.difference(*(_find_shared_indices(words, split_words(text), order) for text in references))
    if min(sum(weights[index] for index in copied), sum(source_words.compute_weights())) < MIN_FULL_COPY_WEIGHT:
        return None
    # Names count toward the fraction only in a hypothesis that has no other words.
    common_weights = [0 if weight == NAME_WEIGHT else weight for weight in weights]
    common_weights = common_weights if any(common_weights[index] for index in copied) else weights
    evidence = sum(common_weights[index] for index in sorted(copied))
    fraction = evidence / sum(common_weights)
    is_full_copy = sum(weights[index] for index in shared) >= _MIN_FULL_COPY_FRACTION * sum(weights)
    min_evidence = _MIN_PARTIAL_COPY_WEIGHT if fraction > _MIN_PARTIAL_COPY_FRACTION else _MIN_SENTENCE_WEIGHT
    if not is_full_copy and (evidence < min_evidence or common_weights is weights):
        return None
    is_long_exact_copy = words.folded == source_words.folded and sum(weights) >= _MIN_CLOSE_PAIR_WEIGHT
    if not is_long_exact_copy and is_close_pair(source):
        return None
    offsets = words.compute_offsets()
    runs = [list(run) for is_copied, run in groupby(range(len(weights)), copied.__contains__) if is_copied]
    return Copy(fraction, tuple((offsets[run[0]][0], offsets[run[-1]][1]) for run in runs))


def _may_be_copy(words: Words, weights: list[float], source: str) -> bool:
    """Return whether enough `words` are substrings of `source` for a copy. If not, `source` need not be split."""
    # A word weighs up to 1, so a copied run has at least MIN_FULL_COPY_WEIGHT words.
    runs = groupby(zip(map(source.casefold().__contains__, words.folded), weights, strict=True), itemgetter(0))
    shared = [
        weight
        for is_shared, run in runs
        if is_shared and len(items := list(run)) >= MIN_FULL_COPY_WEIGHT
        for _, weight in items
    ]
    is_full_copy = sum(shared) >= _MIN_FULL_COPY_FRACTION * sum(weights)
    return is_full_copy or sum(weight for weight in shared if weight != NAME_WEIGHT) >= _MIN_PARTIAL_COPY_WEIGHT


def _find_shared_indices(words: Words, other: Words, order: int) -> set[int]:
    """Return the indices of the words that an n-gram of `other` covers."""
    if words.folded == other.folded:
        return set(range(len(words.folded))) if order <= len(words.folded) else set()
    other_ngrams = set(_extract_ngrams(other.folded, order))
    starts = (start for start, ngram in enumerate(_extract_ngrams(words.folded, order)) if ngram in other_ngrams)
    return {start + offset for start in starts for offset in range(order)}


def _extract_ngrams(words: list[str], order: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[offset:] for offset in range(order)), strict=False))
