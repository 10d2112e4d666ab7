"""Analysis of a single word: its class, lemma, stem and senses."""

import re
import tomllib
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, Literal

import simplemma
import Stemmer

from mtgauge.metrics.bivert.lexicon import normalize_word
from mtgauge.metrics.bivert.numbers import NumericValues, build_number_words, parse_digits
from mtgauge.metrics.bivert.senses import SenseGraph, Senses

_SIMPLEMMA_CODES = {"fil": "tl", "no": "nb", "hr": "hbs", "bs": "hbs", "sr": "hbs"}
_NEVER_MATCHES = "(?!)"


@dataclass(eq=False, slots=True)
class Term:
    """A written form in one language.

    Attributes:
        key: The normalized form.
        values: Its possible numeric values.
        is_name: Whether its spelling and senses mark it as a proper name.
        implies_negation: Whether it can replace a negation, as `impossible` and `without` can.
    """

    key: str
    word_class: Literal["content", "stop", "punctuation", "negation"]
    lemma: str = ""
    stem: str = ""
    senses: Senses = ()
    values: NumericValues = frozenset()
    is_name: bool = False
    implies_negation: bool = False


@cache
def _load_word_lists() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("languages.toml").read_text(encoding="utf-8"))


class Language:
    """An analyzer of written forms. It skips any resource (word lists, lemmas, stems) that the language lacks."""

    def __init__(self, code: str, graph: SenseGraph) -> None:
        self.code, self._graph = code, graph
        self.get_term = cache(self._build_term)
        word_lists = _load_word_lists().get(code, {})
        self.supports_negation = "negation" in word_lists
        self.capitalizes_nouns = word_lists.get("capital_nouns", False)
        self.antonym_prefixes: list[str] = word_lists.get("opposite", [])
        self._stop_words = frozenset(map(normalize_word, word_lists.get("stop", "").split()))
        self._match_negation = re.compile(word_lists.get("negation", _NEVER_MATCHES)).fullmatch
        self._match_implied_negation = re.compile(word_lists.get("implied", _NEVER_MATCHES)).fullmatch
        number_words = build_number_words(code) | word_lists.get("numbers", {})
        self._number_words = {normalize_word(word): value for word, value in number_words.items()}
        self._stem_word = _load_stemmer(code)
        self._simplemma_code = _get_simplemma_code(code)

    def _build_term(self, form: str) -> Term:
        key = normalize_word(form)
        if not any(unicodedata.category(char)[0] in "LNS" for char in key):
            return Term(key, "punctuation")
        if values := parse_digits(key):
            return Term(key, "content", key, key, values=values)
        cased_lemma = simplemma.lemmatize(form, self._simplemma_code) if self._simplemma_code else form
        lemma = normalize_word(cased_lemma)
        if self._match_negation(key) or self._match_negation(lemma):
            return Term(key, "negation", lemma, lemma)
        # Chinese joins a numeral to its classifier.
        numerals = (key, lemma, key.rstrip("个名位次年天岁种条件"))
        values = frozenset(float(self._number_words[word]) for word in numerals if word in self._number_words)
        if key in self._stop_words or lemma in self._stop_words:
            return Term(key, "stop", lemma, lemma, values=values)
        lexicon, queries = self._graph.lexicon, {lemma: cased_lemma, key: form}.values()
        senses = tuple(dict.fromkeys(sense for word in queries for sense in lexicon.get_senses(word, self.code)))
        implies_negation = bool(self._match_implied_negation(key) or self._match_implied_negation(lemma))
        is_name = self._is_name(form, senses)
        return Term(key, "content", lemma, self._stem_word(lemma), senses, values, is_name, implies_negation)

    def _is_name(self, form: str, senses: Senses) -> bool:
        if form[0].islower() or (len(form) > 1 and form.isupper()):  # an acronym may abbreviate the other text's words
            return False
        if senses:
            return 2 * sum(self._graph.get_synset(sense).is_proper for sense in senses) > len(senses)
        if self._simplemma_code is None or (self.capitalizes_nouns and len(form) > 10):  # probably a compound noun
            return False
        # A capital may also start a sentence or a German noun, so the dictionary must not list it as a common word.
        common_form = form if self.capitalizes_nouns else form.lower()
        return form[0].isupper() and not simplemma.is_known(common_form, self._simplemma_code)


def _load_stemmer(code: str) -> Callable[[str], str]:
    try:
        stem_word: Callable[[str], str] = Stemmer.Stemmer(code, 0).stemWord
    except KeyError:
        return str
    return stem_word


def _get_simplemma_code(code: str) -> str | None:
    """Return simplemma's code for the language, or None if it has no dictionary."""
    simplemma_code = _SIMPLEMMA_CODES.get(code, code)
    try:
        simplemma.is_known("a", simplemma_code)
    except ValueError:
        return None
    return simplemma_code
