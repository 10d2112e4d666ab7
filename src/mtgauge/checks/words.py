"""The words of a masked text, weighted by how much each says about the language of the text."""

import re
from typing import NamedTuple

import regex

from mtgauge.checks.masking import mask_text
from mtgauge.text.scripts import SYLLABIC_SCRIPTS, UNSPACED_CHARACTERS

NAME_WEIGHT = 0.375
"""The weight of a word that may be part of a name: eight of them equal three lower-case words."""

# In a script without letter case, a name looks like any other word.
_CASELESS_WEIGHT = 0.75
_SYLLABLE_WEIGHT = 0.4
_LETTER_WEIGHT = 0.25
_MAX_CONNECTIVE_LENGTH = 3

# In unspaced scripts, each character counts as a word.
_WORD_PATTERN = regex.compile(
    rf"[\p{{L}}--[{UNSPACED_CHARACTERS}]][\p{{L}}\p{{M}}--[{UNSPACED_CHARACTERS}]]*+|\p{{L}}\p{{M}}*+", regex.V1
)
_SYLLABLE_PATTERN = regex.compile("[ー" + "".join(rf"\p{{{name}}}" for name in SYLLABIC_SCRIPTS) + "]")
_UNSPACED_PATTERN = regex.compile(f"[{UNSPACED_CHARACTERS}]")
# Command-line flags, handles, hashtags, and identifiers, paths or host names with a separator inside.
_CODE_PATTERN = regex.compile(
    r"(?<![!-~\w])(?:--|[@#/]|-(?=[a-z]{1,2}\b))[A-Za-z][!-~]*+"
    r"|(?<![A-Za-z])[A-Za-z]++(?:[_\\=]|\.(?=[a-z]{2})|/(?=[A-Za-z]*+[/.][A-Za-z]))[A-Za-z_./\\=-]++"
)
# On ASCII text, `re` finds the same matches several times as fast as `regex`.
_ASCII_WORD_PATTERN = re.compile("[A-Za-z]+")
_ASCII_CODE_PATTERN = re.compile(_CODE_PATTERN.pattern, re.ASCII)
_CODE_TRIGGER = re.compile(r"[@#/_\\=]| -|^-|\.[a-z]")
_SENTENCE_END_PATTERN = regex.compile(r"(?r)\p{Sentence_Terminal}\W*\Z")


class Words(NamedTuple):
    """The words of a text.

    Attributes:
        masked_text: The text with markup, numbers and code replaced by spaces.
        forms: The words as written.
        folded: The case-folded words.
    """

    masked_text: str
    forms: list[str]
    folded: list[str]

    def compute_offsets(self) -> list[tuple[int, int]]:
        """Return the start and end offsets of each word."""
        return [match.span() for match in _select_word_pattern(self.masked_text).finditer(self.masked_text)]

    def compute_weights(self) -> list[float]:
        """Return the weight of each word: 1 if it is in lower case, and less for a possible name or a character."""
        weights = list(map(_compute_weight, self.forms))
        if len(weights) < 2 or weights[0] != NAME_WEIGHT:
            return weights
        if weights[1] == 1 and (NAME_WEIGHT not in weights[1:] or _SENTENCE_END_PATTERN.search(self.masked_text)):
            weights[0] = 1  # The first word of a sentence is capitalized whether or not it is a name.
        elif _is_title(self.forms, weights) and not _SENTENCE_END_PATTERN.search(self.masked_text):
            return [NAME_WEIGHT] * len(weights)
        return weights

    def remove_names(self, weights: list[float]) -> str:
        """Return `masked_text` without the words whose entry in `weights` is `NAME_WEIGHT`."""
        is_name = (weight == NAME_WEIGHT for weight in weights)
        return _WORD_PATTERN.sub(lambda match: "" if next(is_name) else match[0], self.masked_text)


def mask_code(text: str) -> str:
    """Apply `mask_text`, and also replace flags, handles, identifiers and paths with spaces."""
    text = mask_text(text)
    if not _CODE_TRIGGER.search(text):
        return text
    return (_ASCII_CODE_PATTERN if text.isascii() else _CODE_PATTERN).sub(lambda match: " " * len(match[0]), text)


def split_words(text: str) -> Words:
    """Mask `text` and split it into words."""
    masked_text = mask_code(text)
    forms = _select_word_pattern(masked_text).findall(masked_text)
    return Words(masked_text, forms, list(map(str.casefold, forms)))


def _select_word_pattern(text: str) -> re.Pattern[str] | regex.Pattern[str]:
    return _ASCII_WORD_PATTERN if text.isascii() else _WORD_PATTERN


def _compute_weight(word: str) -> float:
    if word.islower():
        return 1
    if word != word.lower():
        return NAME_WEIGHT
    if _SYLLABLE_PATTERN.match(word):
        return _SYLLABLE_WEIGHT
    return _LETTER_WEIGHT if _UNSPACED_PATTERN.match(word) else _CASELESS_WEIGHT


def _is_title(forms: list[str], weights: list[float]) -> bool:
    """Return whether only short inner words are in lower case, as in `The Lord of the Rings`."""
    return weights[-1] == NAME_WEIGHT and all(
        weight == NAME_WEIGHT or (weight == 1 and len(form) <= _MAX_CONNECTIVE_LENGTH)
        for form, weight in zip(forms, weights, strict=True)
    )
