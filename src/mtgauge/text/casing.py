"""Lower-casing by language, after Unicode's SpecialCasing. `str.lower` already handles the Greek final sigma."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mtgauge.kernels.strings import normalize_unicode
from mtgauge.text.features import TextFeatures
from mtgauge.text.languages import LanguageTag

# The languages whose Latin alphabet has a dotted and a dotless i. Tatar and Kazakh are Cyrillic by default.
_TURKIC_LANGUAGES = ("tr", "az", "crh", "gag")
_TURKIC_LANGUAGES_IF_LATIN = ("tt", "kk")


class CaseRule(NamedTuple):
    """The value of `case` in signatures, and the function that lower-cases a text, or None to keep its case."""

    signature: str
    lower: Callable[[str], str] | None


def _lower_turkic(text: str) -> str:
    return text.replace("I\u0307", "i").replace("I", "\u0131").lower().replace("i\u0307", "i")


def _lower_lithuanian(text: str) -> str:
    """Lower-case `text`, and drop the dot that a lower-case i or j keeps under a stress mark and its capital lacks."""
    return normalize_unicode("NFC", re.sub("(?<=[ij\u012f\u0328])\u0307(?=[\u0300\u0301\u0303])", "", text.lower()))


KEEP_CASE = CaseRule("mixed", None)
_DEFAULT_RULE = CaseRule("lc", str.lower)
_TURKIC_RULE = CaseRule("lc-tr", _lower_turkic)
_LITHUANIAN_RULE = CaseRule("lc-lt", _lower_lithuanian)


def select_lowercase_rule(tag: LanguageTag | None, features: TextFeatures = TextFeatures.NONE) -> CaseRule:
    """Return the rule that lower-cases texts with `features` in the language of `tag`."""
    if tag is None:
        return _DEFAULT_RULE
    if tag.language in _TURKIC_LANGUAGES and tag.script in (None, "Latn"):
        return _TURKIC_RULE
    if tag.language in _TURKIC_LANGUAGES_IF_LATIN and tag.script == "Latn":
        return _TURKIC_RULE
    return _LITHUANIAN_RULE if tag.language == "lt" and TextFeatures.DOT_ABOVE in features else _DEFAULT_RULE
