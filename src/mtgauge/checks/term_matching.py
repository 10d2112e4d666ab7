"""Finding the inflected forms of a term by its stem, without a dictionary."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import regex

from mtgauge.checks.base import Offsets
from mtgauge.text.scripts import UNSPACED_CHARACTERS

# In these scripts a term is a substring: words have no spaces between them, or take particles and prefixes.
_JOINED_SCRIPT = regex.compile(rf"[{UNSPACED_CHARACTERS}\p{{Hangul}}\p{{Arabic}}\p{{Hebrew}}ー]")
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_CHARACTERS}\p{{Hangul}}ー]]"
_WORD = regex.compile(rf"{_LETTER}+", regex.V1)
_COMPOUNDING_LANGUAGES = {"de", "nl", "af", "sv", "da", "no", "nb", "nn", "is", "fi", "et", "hu", "lb"}
_PREFIXING_LANGUAGES = {"id", "ms", "fil", "sw", "zu", "xh"}
_AGGLUTINATIVE_LANGUAGES = {"fi", "et", "hu", "tr", "az", "kk", "ky", "uz", "mn", "eu", "ka", "ta", "te", "kn", "ml"}
_VOWELS = "aeiouyаеиоуыэюяіїєйьαεηιουω"
_KEY_LENGTH = 2


class _FoldingTable(dict[int, str]):
    """Maps each character to one character without case or diacritics, so that offsets are kept."""

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        base = unicodedata.normalize("NFD", character)[0] if code_point < 0x2000 else character
        folded = self[code_point] = {"’": "'", "ı": "i", "ς": "σ", "\xa0": " "}.get(base, base.lower()[0])
        return folded


_FOLDING_TABLE = _FoldingTable()


def fold_text(text: str) -> str:
    """Return `text` without case and diacritics, with the same offsets."""
    return text.lower() if text.isascii() else text.translate(_FOLDING_TABLE)


def _build_strict_word(word: str, lang: str | None) -> str:
    """Return a pattern for the regular inflections of `word`, which excludes derivations such as `leader`."""
    if lang in ("en", None):
        return (
            regex.escape(word[:-1]) + "(?:y|ies|ys)"
            if len(word) > 3 and word[-1] == "y"
            else regex.escape(word) + "(?:e?s)?"
        )
    if len(word) <= 3:
        return regex.escape(word) + "s?"
    stem = word[:-1] if word[-1] in _VOWELS and len(word) > 4 else word
    if lang in _AGGLUTINATIVE_LANGUAGES:
        return regex.escape(stem) + r"\p{L}{0,6}"
    return regex.escape(stem) + rf"(?:[{_VOWELS}]{{0,2}}(?:[nsmмвх]|ch|m[iи]|ми|w)?)"


def _build_lenient_word(word: str, lang: str | None) -> str:
    """Return a pattern for any inflection of `word`, at the cost of accepting some other words with its stem."""
    if len(word) <= 2 or unicodedata.category(word[-1])[0] not in "LM":
        return regex.escape(word)
    if lang == "en":
        return regex.escape(word.removesuffix("e").removesuffix("y")) + r"(?:[ey]|i?e?s|\w?ed|\w?ing)?"
    stem = word[: max(3, len(word) - (1 if len(word) <= 4 else 2 if len(word) <= 9 else 3))]
    if lang in _COMPOUNDING_LANGUAGES and lang not in _AGGLUTINATIVE_LANGUAGES:
        stem = regex.sub(r"(?<=...)(?:e[lnr]|um|us|[aeo])$", "", word)
    if len(word) == 3 and word[-1] in _VOWELS:
        stem = word[:2]
    is_open = lang in _AGGLUTINATIVE_LANGUAGES or (lang in _COMPOUNDING_LANGUAGES and len(word) > 3)
    return regex.escape(stem) + (f"{_LETTER}*" if is_open else f"{_LETTER}{{0,{len(word) - len(stem) + 3}}}")


@lru_cache(maxsize=1 << 16)
def compile_term(term: str, lang: str | None, *, is_lenient: bool = False) -> regex.Pattern[str]:
    """Compile the pattern of `term` for folded text.

    A false match of a source term or a forbidden term is a false alarm, and so is a missed form of a required term.
    The former are therefore matched strictly, and the latter with `is_lenient`.
    """
    folded = fold_text(term)
    words = [word for word in regex.split(r"[\s-]+", folded) if word] or [folded]
    if _JOINED_SCRIPT.search(folded):
        if is_lenient:  # Verbs, adjectives and Arabic feminines change their ending.
            words = [regex.sub(r"(?<=..)(?:する|하다|[ةうくぐすつぬぶむるい다ー])$", "", word) for word in words]
        return regex.compile(r"[\s\u200b・-]?(?:ال|ה)?".join(map(regex.escape, words)))
    build_word = _build_lenient_word if is_lenient else _build_strict_word
    separator = r"[\s-]+" if not is_lenient else r"[\s-]*(?:\w+[\s'-]+){0,2}?"
    body = separator.join(build_word(word, lang) for word in words)
    if is_lenient and len(words) == 2:
        body += "|" + separator.join(build_word(word, lang) for word in reversed(words))
    has_prefixes = is_lenient and lang in _COMPOUNDING_LANGUAGES | _PREFIXING_LANGUAGES and len(folded) > 3
    return regex.compile(rf"{'' if has_prefixes else f'(?<!{_LETTER})'}(?:{body})(?!{_LETTER})", regex.V1)


@cache
def compile_verbatim(term: str) -> regex.Pattern[str]:
    """Compile the pattern of a do-not-translate term for folded text. A case ending may replace its final vowel."""
    body = regex.escape(term[:-1] if len(term) > 4 and term[-1] in "aeo" else term)
    return regex.compile(rf"(?<!{_LETTER})" + body.replace("\\ ", r"[\s-]"), regex.V1)


class TermIndex:
    """Finds the occurrences of many terms in time that does not grow with their number."""

    def __init__(self, terms: Sequence[str], lang: str | None) -> None:
        self._terms, self._lang = terms, lang
        self._indices_by_word: defaultdict[str, list[int]] = defaultdict(list)
        self._indices_by_substring: defaultdict[str, list[int]] = defaultdict(list)
        for index, folded in enumerate(map(fold_text, terms)):
            if (word := _WORD.search(folded)) and not _JOINED_SCRIPT.search(folded):
                self._indices_by_word[word[0][:4] if len(word[0]) > 4 else word[0][:3]].append(index)
            elif folded:
                self._indices_by_substring[regex.split(r"[\s-]", folded)[0][:_KEY_LENGTH]].append(index)

    def find_terms(self, folded: str) -> Iterator[tuple[int, Offsets]]:
        """Yield the index and the offsets of each term in `folded`, except those inside a longer term."""
        keys = {word[:length] for word in _WORD.findall(folded) for length in range(1, 5)}
        indices = {index for key in keys & self._indices_by_word.keys() for index in self._indices_by_word[key]}
        if self._indices_by_substring:
            keys = {folded[start : start + _KEY_LENGTH] for start in range(len(folded))} | set(folded)
            for key in keys & self._indices_by_substring.keys():
                indices.update(self._indices_by_substring[key])
        matches = [
            (match.start(), -match.end(), index)
            for index in indices
            for match in compile_term(self._terms[index], self._lang).finditer(folded)
        ]
        last: Offsets = (0, 0)
        for start, negative_end, index in sorted(matches):
            if -negative_end > last[1] or (start, -negative_end) == last:
                last = (start, -negative_end)
                yield index, last
