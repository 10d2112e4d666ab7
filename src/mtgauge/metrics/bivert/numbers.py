"""Parsing of numbers written in digits or in words."""

import re
from collections.abc import Sequence

from icu4py.messageformat import MessageFormat

type NumericValues = frozenset[float]

_DIGITS_AND_SUFFIX = re.compile(r"(\d[\d.,']*)(?<!\D)(\D{0,3})")
_GROUPED_DIGITS = re.compile(r"(\d{1,3}(?:([.,'])\d{2,3})*?(?:[.,']\d{3}))(?:[.,](\d{1,2}|\d{4,}))?")
_SUFFIX_MULTIPLIERS = {"k": 1e3, "m": 1e6, "bn": 1e9, "万": 1e4, "亿": 1e8}


def build_number_words(lang: str) -> dict[str, float]:
    """Map the cardinals and ordinals of `lang` up to 100, as ICU spells them, to their values."""
    words: dict[str, float] = {}
    for rule_set in (",%spellout-ordinal", ",%spellout-ordinal-masculine", ""):
        try:
            formatter = MessageFormat(f"{{n,spellout{rule_set}}}", lang)
            words |= {formatter.format({"n": value}): float(value) for value in range(101)}
        except ValueError, RuntimeError:
            continue
    return words


def parse_digits(word: str) -> NumericValues:
    """Return the possible values of `word`. `1,500` has two, since translations often keep the source's separators."""
    if len(word) > 40 or not (match := _DIGITS_AND_SUFFIX.fullmatch(word)):
        return frozenset()
    digits, suffix = match.groups()
    values = set()
    if re.fullmatch(r"\d+(?:[.,]\d+)?", digits):
        values.add(float(digits.replace(",", ".")))
    if grouped := _GROUPED_DIGITS.fullmatch(digits):
        values.add(float(re.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "0")))
    if not values:  # a date or a version
        values.update(map(float, re.findall(r"\d+", digits)))
    return frozenset(values | {_round_value(value * _SUFFIX_MULTIPLIERS.get(suffix, 1)) for value in values})


def resolve_number_phrases(words: Sequence[str], values: Sequence[NumericValues]) -> dict[int, NumericValues]:
    """Map the index of each number to its `values` and the value of the phrase that contains it.

    `10 million`, `1000 万` and `10 000 000` all gain 1e7, `twenty-five` gains 25, and the hour of `15:30` gains 3.
    """
    numbers = {index: word_values for index, word_values in enumerate(values) if word_values}
    phrase_indices: list[int] = []
    totals: set[float] = set()
    for index in numbers:
        if phrase_indices and words[phrase_indices[-1] + 1 : index] not in ([], ["-"]):
            totals = set()
        candidates = {_combine_values(total, words[index], value) for total in totals for value in values[index]}
        totals = {total for total in candidates if total is not None}
        if totals:
            phrase_indices.append(index)
        else:
            phrase_indices, totals = [index], set(values[index])
        for member_index in phrase_indices[-8:]:
            numbers[member_index] = values[member_index] | totals
        if words[index + 1 : index + 2] in ([":"], ["uhr"], ["点"], ["时"], ["h"]):
            numbers[index] |= {value - 12 for value in values[index] if 12 < value <= 24}
    return numbers


def _combine_values(total: float, word: str, value: float) -> float | None:
    """Extend a phrase of value `total` by `word`, or return None if `word` starts a new number."""
    if word.isdecimal():
        return total * 1000 + value if len(word) == 3 else None
    if value >= 100:
        return _round_value(total * value)
    return total + value if total % 10 == 0 and value < total else None


def _round_value(value: float) -> float:
    return float(f"{value:.15g}")
