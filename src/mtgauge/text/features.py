"""Rare properties of a text for which the standard tokenizers and lower-casing give wrong results."""

import re
from enum import IntFlag, auto
from functools import cache
from typing import Any

from mtgauge.kernels import strings

WORD_DIVIDERS = "\u1361\u16eb\u16ec\u16ed\u2e30\u2e31\U00010100\U00010101\U0001039f\U000103d0\U0001091f\U00012470"
"""The characters that take the place of a space: in Ethiopic, Runic, Avestan, Samaritan and ancient scripts."""

UNSEGMENTED_RANGES = "\u1980-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua000-\ua48f\ua980-\ua9df"
"""New Tai Lue, Tai Tham, Balinese, Yi and Javanese: scripts without spaces for which ICU has no dictionary."""


class TextFeatures(IntFlag):
    """The properties that occur in at least one of many texts."""

    NONE = 0
    UNSEPARATED_WORDS = auto()
    """One of `WORD_DIVIDERS`, or a character of `UNSEGMENTED_RANGES`."""
    DOT_ABOVE = auto()
    """U+0307 as a separate character."""


def find_text_features(texts: list[str]) -> TextFeatures:
    """Return the features of `texts`."""
    return TextFeatures(strings.find_text_features(texts))


def separate_words(text: str) -> str:
    """Replace word dividers by spaces, and insert a space before each letter of `UNSEGMENTED_RANGES`."""
    if "\u1361" in text:
        # Two wordspaces are a common spelling of the full stop, and no wordspace follows a punctuation mark.
        text = re.sub("([\u1362-\u1368])(?=\\w)", r"\1 ", text.replace("\u1361\u1361", "\u1362"))
    separated: str = _compile_boundary_pattern().sub(" ", text)
    return separated


@cache
def _compile_boundary_pattern() -> Any:
    import regex

    return regex.compile(rf"[{WORD_DIVIDERS}]|(?=[{UNSEGMENTED_RANGES}])(?=[\p{{L}}\p{{P}}])")
