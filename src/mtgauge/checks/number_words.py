"""The words for numbers, months and powers of ten in a language, from ICU's locale data."""

import datetime
import re
import unicodedata
from functools import cache, lru_cache

from icu4py.messageformat import MessageFormat

from mtgauge.text.scripts import get_language_script

_RULE_SETS = ["numbering", "numbering-year", "ordinal", "ordinal-masculine", "ordinal-feminine", "cardinal"]
_RULE_SETS += [f"cardinal-{form}" for form in ("feminine", "neuter", "masculine-genitive", "alternate2", "native")]
_RULE_SETS += ["ordinal-native", "cardinal-native-attributive", "cardinal-masculine-ablative"]
# Abbreviations and loans that ICU lacks, or has only for some languages.
_COMMON_SCALES = {
    3: "k thousand 千 천 тыс ngàn",
    4: "万 萬 만",
    5: "lakh lac लाख",
    6: "m mn mln mio mil. million 百万 百萬 백만 млн",
    7: "crore करोड़ 千万 千萬 천만",
    8: "亿 億 억",
    9: "b bn mld mrd 十亿 十億 млрд tỉ ពាន់លាន ພັນລ້ານ",
    12: "tn 兆 조 трлн",
}
_ENGLISH_WORDS = {
    0: "zero no none midnight",
    1: "a an single once",
    2: "both twice double pair couple",
    3: "triple thrice",
    10: "decade",
    12: "dozen noon midday",
    14: "fortnight",
    24: "midnight",
    30: "half",
    50: "half",
    100: "hundred century",
    1000: "thousand millennium",
}
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_IGNORED_CHARACTERS = re.compile("[\u00ad\u200b\u0300-\u036f\u064b-\u0652’']")


def _fold_text(text: str) -> str:
    return _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFD", text.lower())).replace("-", " ")


@cache
def _load_formats(lang: str, style: str) -> MessageFormat | None:
    try:
        return MessageFormat(f"{{n,{style}}}", lang)
    except ValueError, RuntimeError:
        return None


def _format_value(lang: str, style: str, value: float | datetime.date) -> str:
    formatter = _load_formats(lang, style)
    return formatter.format({"n": value}) if formatter else ""


@cache
def has_number_words(lang: str | None) -> bool:
    """Return whether ICU can spell numbers in `lang`. It falls back to English for a language that it cannot."""
    return lang == "en" or (lang is not None and _format_value(lang, "spellout", 21) not in ("twenty-one", "21", ""))


@cache
def get_decimal_separator(lang: str | None) -> str:
    """Return the decimal separator of `lang`, or an empty string if `lang` is None."""
    return _format_value(lang, "number", 1.5)[1:2] if lang else ""


@cache
def build_scale_words(lang: str | None) -> tuple[re.Pattern[str], dict[str, int]]:
    """Return a pattern for a word such as `million` after a number, and the exponent of each group 1 in lower case."""
    exponents = {word: exponent for exponent, words in _COMMON_SCALES.items() for word in words.split()}
    for code in dict.fromkeys(["en", lang or "en"]):
        for style in ("short", "long"):
            for exponent in range(3, 13):
                for mantissa in (1, 2, 5):
                    text = _format_value(code, f"number,::compact-{style}", mantissa * 10**exponent)
                    match = re.fullmatch(r"(\d)\s*(\D+?)\.?", text)
                    if match and int(match[1]) == mantissa:
                        exponents[" ".join(match[2].lower().replace("\u200b", "").split())] = exponent
    # A long word may be inflected; a short one must end there, unless its script has no spaces.
    alternatives = (
        re.escape(word) + ("" if len(word) > 4 or word[-1] >= "\u0e00" else r"(?![^\W\d])")
        for word in sorted(exponents, key=len, reverse=True)
    )
    return re.compile(rf"[\s-]?({'|'.join(alternatives)})", re.IGNORECASE), exponents


@lru_cache(maxsize=4096)
def _compile_spellings(value: int, lang: str) -> re.Pattern[str]:
    spellings = {_format_value(lang, f"spellout,%spellout-{rule_set}", value) for rule_set in _RULE_SETS}
    if 1 <= value <= 12:
        spellings |= {_format_value(lang, f"date,{style}", datetime.date(2000, value, 15)) for style in ("MMMM", "MMM")}
    if lang == "en":
        spellings.update(_ENGLISH_WORDS.get(value, "").split())
    elif lang in ("zh", "yue"):
        spellings |= {spelling.replace("二", two) for spelling in spellings for two in "两兩双雙"}
    if value >= 100 and str(value).rstrip("0") == "1":  # `one hundred` is also `a hundred`, and 一百 is also 百.
        one = re.escape(_format_value(lang, "spellout", 1))
        spellings |= {re.sub(rf"^{one}|^\S+ (?=\S+$)", "", spelling) for spelling in spellings}
    is_spaced = get_language_script(lang) in ("spaced", None) and lang not in ("ar", "he", "fa")
    patterns = []
    for spelling in spellings:
        if words := _fold_text(spelling).strip(". ").split():
            is_inflected = lang != "en" and get_language_script(lang) in ("spaced", None)
            stems = [word[: max(3, len(word) - 2)] if is_inflected else word for word in words]
            end = r"s?\b" if lang == "en" or (is_spaced and len(stems[-1]) < 2) else ""
            patterns.append((r"\b" if is_spaced else "") + r"\w*\s*(?:\w+ )?".join(map(re.escape, stems)) + end)
    return re.compile("|".join(patterns) or "(?!)")


def is_spelled_out(value: float, text: str, lang: str | None) -> bool:
    """Return whether `text` has `value` as a cardinal, an ordinal, a month or a Roman numeral, in any inflection."""
    if value != int(value) or value >= 1e13:
        return False
    number = int(value)
    if 0 < number < 40 and re.search(
        rf"(?<![A-Za-z]){'[XХ]' * (number // 10)}{_ROMAN_UNITS[number % 10].replace('I', '[IІ]')}(?![A-Z]|[a-z]{{4}})",
        text,
    ):
        return True
    folded = _fold_text(text)
    return bool(_compile_spellings(number, lang or "en").search(folded))
