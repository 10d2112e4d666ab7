"""Word-by-word comparison of two texts, shared by all three modes."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mtgauge.arrays import Float32Array
from mtgauge.errors import InputError
from mtgauge.metrics.bivert.alignment import align_words, pool_words
from mtgauge.metrics.bivert.categories import ClassifiedPair
from mtgauge.metrics.bivert.language import Language
from mtgauge.metrics.bivert.lexicon_registry import open_lexicon
from mtgauge.metrics.bivert.pairs import PairClassifier, ParsedText, parse_text
from mtgauge.metrics.bivert.senses import SenseGraph
from mtgauge.models.encoder.tokenization import TokenizedTexts
from mtgauge.models.model_cache import cache_model

MAX_WORD_PAIRS = 2000 * 2000
"""Assignment takes cubic time. Only the product is bounded, so that a sentence's overlong translation is scored."""

_MAX_CACHED_ROWS = 100_000

type Encode = Callable[[list[str]], tuple[TokenizedTexts, Float32Array]]
"""Returns the tokens of the given texts, with their offsets, and the hidden states."""


class Comparison(NamedTuple):
    """A source or reference (`left`), a hypothesis or its back-translation (`right`), and their word pairs."""

    left: ParsedText
    right: ParsedText
    pairs: list[ClassifiedPair]


class Comparer:
    """A comparer of texts in two languages, which caches its lexicon lookups."""

    def __init__(self, lexicon_spec: str, left_lang: str, right_lang: str, scale_by_depth: bool) -> None:
        self.lexicon = open_lexicon(lexicon_spec, {left_lang, right_lang})
        self._left_lang, self._right_lang, self._scale_by_depth = left_lang, right_lang, scale_by_depth
        self._reset_caches()

    def _reset_caches(self) -> None:
        self.graph = SenseGraph(self.lexicon, self._scale_by_depth)
        languages = {code: Language(code, self.graph) for code in {self._left_lang, self._right_lang}}
        self._classifier = PairClassifier(languages[self._left_lang], languages[self._right_lang], self.graph)
        self._cached_row_count = 0

    def compare_texts(self, texts: list[tuple[str, str]], encode: Encode, by_subwords: bool) -> list[Comparison]:
        """Compare each (left, right) pair. Each distinct text is parsed and encoded once."""
        if not texts:
            return []
        if self._cached_row_count > _MAX_CACHED_ROWS:  # keeps memory independent of the corpus size
            self._reset_caches()
        self._cached_row_count += len(texts)
        classifier, parse_once = self._classifier, cache(parse_text)  # another thread may replace `_classifier`
        parsed_pairs = [
            (parse_once(left, classifier.left_language), parse_once(right, classifier.right_language))
            for left, right in texts
        ]
        for left, right in parsed_pairs:
            _check_word_counts(left, right)
        spans = {parsed.text: parsed.spans for pair in parsed_pairs for parsed in pair}
        embeddings = dict(zip(spans, pool_words(list(spans.values()), *encode(list(spans))), strict=True))
        comparisons = []
        for left, right in parsed_pairs:
            alignment = align_words(embeddings[left.text], embeddings[right.text], by_subwords)
            comparisons.append(Comparison(left, right, classifier.classify_pairs(left, right, alignment)))
        return comparisons


def _check_word_counts(left: ParsedText, right: ParsedText) -> None:
    if len(left.words) * len(right.words) > MAX_WORD_PAIRS:
        raise InputError(
            f"bivert compares at most {MAX_WORD_PAIRS:,} word pairs per segment, and {left.text[:40]!r}... has "
            f"{len(left.words):,} words against {len(right.words):,}. Split it into paragraphs or sentences."
        )


load_comparer = cache_model(max_size=4, fork_safe=False)(Comparer)
"""Builds a comparer once per process, since its SQLite connections cannot be used across a fork."""
