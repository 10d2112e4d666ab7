"""The values that a number in a text can denote, under any locale's separators, digits, scale words and clock."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from mtgauge.checks.base import Offsets
from mtgauge.checks.masking import NUMBER_PATTERN
from mtgauge.checks.number_words import build_scale_words, get_decimal_separator

_MAX_DIGITS = 15
_DIGITS = re.compile(r"\d+")
_SEPARATORS = str.maketrans("٫٬．’\u00a0\u202f\u2009", ".,.'   ")
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:([.,' ])\d{2,3}(?=\2))*([.,' ])\d{3})(?:(?!\3)[.,](\d+))?")
_MINUTES = r"(?:[:.h]\s?[0-5]\d)?"
_AFTERNOON = re.compile(rf"{_MINUTES}(?:\s?(?:[-–]|to|and)\s?\d\d?{_MINUTES})?\s?p\.?\s?m\b", re.IGNORECASE)
_MORNING = re.compile(rf"{_MINUTES}\s?a\.?\s?m\b", re.IGNORECASE)
_CLOCK = re.compile(r"[:.][0-5]\d(?!\d)|\s?(?:h\b|h\d|Uhr|uur|hod|godz|heure|hora|giờ|час|ч\b|год\.|[時时点點시])")
_DECADE = re.compile(r"['’]?s\b|er|-?[хеі]\b|\s?年代|\s?년대|-an\b")
_YEAR_BEFORE = re.compile(r"(\d\d)\d\d\s?[-–/]\s?$")
_DATE_BEFORE = re.compile(r"\d\d?[./-]\d\d?[./-]$")
_BUDDHIST_ERA_OFFSET = 543
# The factors from US customary units to the metric units that replace them.
_UNIT_FACTORS = {
    r"sq(?:uare|\.)? ?mi": (2.59,),
    r"sq(?:uare|\.)? ?f": (0.0929,),
    r"miles?\b|mph\b|mi\b": (1.609,),
    r"f(?:ee|oo)?t\b": (0.3048, 30.48),
    r"inch|in\.|(?<=\d)[\"″]": (2.54, 25.4),
    r"yards?\b|yd": (0.9144,),
    r"pounds?\b|lbs?\b": (0.4536, 453.6),
    r"ounces?\b|(?:fl\.? ?)?oz\b": (28.35, 29.57),
    r"gal(?:lon)?s?\b": (3.785, 4.546),
    r"acres?\b": (0.4047, 4047),
}
_UNIT = re.compile(
    r"(?:\s?(?:[-–]|to)\s?[\d.,]{1,9})?[\s-]?(?:" + "|".join(f"({unit})" for unit in _UNIT_FACTORS) + ")"
)
_FAHRENHEIT = re.compile(r"[\s-]?(?:[°º]\s?F|F\b|degree(?!s? C))")
_MILITARY_TIME = re.compile(r"0\d[0-5]\d|[12]\d[0-5]\d(?= ?(?:UTC|GMT|hours|hrs))")


@dataclass(eq=False)
class Number:
    """A number in a text.

    Attributes:
        digits: The number with ASCII digits and separators.
        values: The readings of the digits alone. `1,234` has two.
        alternatives: Other values that mean the same here, such as 17 for the hour of `5 PM`.
        scaled: The values with the scale word that follows, such as `million`; empty if there is none.
        conversions: The approximate values in metric units.
    """

    offsets: Offsets
    digits: str
    values: set[float]
    alternatives: set[float] = field(default_factory=set)
    scaled: set[float] = field(default_factory=set)
    conversions: list[float] = field(default_factory=list)

    @property
    def readings(self) -> set[float]:
        """Every exact value."""
        return self.values | self.alternatives | self.scaled


def _parse_values(digits: str, decimal_separator: str) -> set[float]:
    if len(digits) > 2 * _MAX_DIGITS or (digits.isdigit() and len(digits) > _MAX_DIGITS):
        return set()
    values = set()
    if grouped := _GROUPED.fullmatch(digits):
        values.add(float(re.sub(r"\D", "", grouped[1]) + "." + (grouped[4] or "0")))
    # Translations often keep the source's separators, so 1,234 is ambiguous. 1,500 is not: no one writes 1.5 so.
    is_grouped = grouped and digits.endswith("0") and digits[-4:-3] != decimal_separator
    if re.fullmatch(r"\d+(?:[.,]\d+)?", digits) and not is_grouped:
        values.add(float(digits.replace(",", ".")))
    return values


def _find_alternatives(number: Number, text: str, lang: str | None) -> set[float]:
    start, end = number.offsets
    if not number.digits.isdigit() or len(number.digits) > 4:
        return set()
    value, before = int(number.digits), text[max(0, start - 8) : start]
    alternatives: set[float] = set()
    if value < 12 and _AFTERNOON.match(text, end):
        alternatives.add(value + 12)
    if value == 12 and _MORNING.match(text, end):
        alternatives |= {0, 24}
    if 12 < value <= 24 and _CLOCK.match(text, end) and not before.endswith(":"):
        alternatives.add(value - 12)
    if value % 10 == 0 and value >= 1000 and _DECADE.match(text, end):
        alternatives |= {value % 100, value // 100 + 1}  # The 1960s are the 60s of the 20th century.
    if len(number.digits) == 2 and (year := _YEAR_BEFORE.search(before)):
        alternatives.add(int(year[1] + number.digits))
    if len(number.digits) == 2 and (_DATE_BEFORE.search(before) or before.endswith(("'", "’"))):
        alternatives |= {1900 + value, 2000 + value}
    if lang in ("th", "lo", "km") and 1500 < value < 2700:
        alternatives.add(value - _BUDDHIST_ERA_OFFSET)
    return alternatives


def _build_number(text: str, offsets: Offsets, lang: str | None) -> Number:
    digits = text[slice(*offsets)].translate(_SEPARATORS)
    if not digits.isascii():
        digits = "".join(str(int(character)) if character.isdecimal() else character for character in digits)
    number = Number(offsets, digits, _parse_values(digits, get_decimal_separator(lang)))
    number.alternatives = _find_alternatives(number, text, lang)
    scale_pattern, exponents = build_scale_words(lang)
    end = offsets[1]
    if (scale := scale_pattern.match(text[end : end + 30].replace("\u200b", ""))) and scale[1].lower() in exponents:
        number.scaled = {round(value * 10 ** exponents[scale[1].lower()], 3) for value in number.values}
    if unit := _UNIT.match(text, end):
        factors = list(_UNIT_FACTORS.values())[(unit.lastindex or 1) - 1]
        number.conversions = [value * factor for value in number.values for factor in factors]
    elif _FAHRENHEIT.match(text, end):
        number.conversions = [abs(value - 32) / 1.8 for value in number.values]
    elif text.startswith("折", end):  # 8折 and 85折 are discounts of 20% and 15%.
        number.alternatives |= {100 - (value * 10 if value < 10 else value) for value in number.values}
    return number


def parse_numbers(text: str, lang: str | None) -> list[Number]:
    """Return the numbers of `text`, whose markup is masked."""
    numbers = [_build_number(text, match.span(), lang) for match in NUMBER_PATTERN.finditer(text)]
    scale_pattern, _ = build_scale_words(lang)
    group: list[Number] = []
    for number, following in pairwise(numbers):
        gap = text[number.offsets[1] : following.offsets[0]]
        if number.scaled and scale_pattern.fullmatch(gap.rstrip()) and following.values:  # 1万5000 is one value.
            group = [*group[-3:], number]
            total = sum(max(member.scaled or member.values) for member in (*group, following))
            for member in (*group, following):
                member.alternatives.add(total)
            continue
        group = []
        if following.scaled and not number.scaled and len(gap) <= 7 and max(following.values):  # 5 to 10 million
            factor = max(following.scaled) / max(following.values)
            number.alternatives |= {round(value * factor, 3) for value in number.values}
    return numbers


def split_number(number: Number, text: str, lang: str | None) -> list[Number]:
    """Return the runs of digits in `number`, which may be a date, a time or a list."""
    start, end = number.offsets
    if end - start == 4 and _MILITARY_TIME.match(text, start):
        return [_build_number(text, offsets, lang) for offsets in ((start, start + 2), (start + 2, end))]
    return [_build_number(text, match.span(), lang) for match in _DIGITS.finditer(text, *number.offsets)]
