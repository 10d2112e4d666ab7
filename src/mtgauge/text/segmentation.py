"""Word segmentation by ICU's rules, which use dictionaries for scripts without spaces."""

from icu4py import icu_version
from icu4py.breakers import WordBreaker
from icu4py.locale import Locale

VERSION = icu_version
_ROOT_LOCALE = Locale("")


def join_words_with_spaces(text: str) -> str:
    """Insert a space at each word boundary of `text`.

    Zero-width spaces are removed first. Writers of Khmer and Burmese use these invisible hints inconsistently, and
    two texts that look the same must have the same words.
    """
    return " ".join(WordBreaker(text.replace("\u200b", ""), _ROOT_LOCALE))


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each word and punctuation mark, in code points (ICU's offsets are UTF-16)."""
    spans, start = [], 0
    for token in WordBreaker(text, _ROOT_LOCALE):
        if token.replace("\u200b", "").strip():
            spans.append((start, start + len(token)))
        start += len(token)
    return spans
