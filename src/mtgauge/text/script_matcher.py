"""Script checks and text fingerprints for corpus filtering.

This module is separate from `scripts` because it imports `regex`, which lexical scoring must not load.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from fontTools import unicodedata as script_data
from numpy.typing import NDArray

from mtgauge.arrays import BoolArray
from mtgauge.kernels import screen, strings
from mtgauge.text.languages import LanguageTag, parse_language_tag
from mtgauge.text.scripts import UNSPACED_SCRIPTS, get_language_script

# The ISO 15924 codes that stand for a variant of a Unicode script, or for several.
_UNICODE_SCRIPTS = {
    **dict.fromkeys(("Hans", "Hant"), ("Hani",)),
    **dict.fromkeys(("Latf", "Latg"), ("Latn",)),
    **dict.fromkeys(("Syre", "Syrj", "Syrn"), ("Syrc",)),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hani", "Hang"),
    "Hanb": ("Hani", "Bopo"),
    "Hrkt": ("Hira", "Kana"),
    "Jamo": ("Hang",),
    "Aran": ("Arab",),
    "Cyrs": ("Cyrl",),
    "Geok": ("Geor",),
}
_NEUTRAL_SCRIPTS = ("Zyyy", "Zinh", "Zzzz")
_EAST_ASIAN_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul")
_UNSPACED_CHARACTER = regex.compile("|".join(rf"\p{{{name}}}" for name in UNSPACED_SCRIPTS))
# Script extensions (scx) add the marks that both kana share, such as the long vowel mark.
_SYLLABIC_CHARACTER = regex.compile(r"[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}]")
_SAMPLE_SIZE = 300


class TextScan(NamedTuple):
    """One entry per text. A fingerprint ignores case, character width and whitespace, and is 0 if nothing remains.

    Attributes:
        strict_fingerprints: The hash of all other characters.
        loose_fingerprints: The hash of the letters and digits only.
        is_wrong_script: Whether less than a third of the words are in the expected scripts.
    """

    strict_fingerprints: NDArray[np.uint64]
    loose_fingerprints: NDArray[np.uint64]
    is_wrong_script: BoolArray


class ScriptMatcher:
    """The Unicode scripts that are expected on one side of a corpus. If `scripts` is empty, every text matches."""

    def __init__(self, scripts: tuple[str, ...] = ()) -> None:
        self.scripts = scripts
        self._expected_character = regex.compile("|".join(rf"\p{{scx={name}}}" for name in (*scripts, "Inherited")))
        self._table = np.zeros(0x110000, dtype=np.uint32)

    def scan_texts(self, texts: list[str]) -> TextScan:
        """Compute the fingerprints of `texts`, and check their script."""
        rows = screen.scan_texts(strings.normalize_nfc(texts), self._table, self._build_table_entry)
        strict, loose, expected_weight, other_weight = rows.T
        return TextScan(strict, loose, 2 * expected_weight < other_weight)

    def _build_table_entry(self, char: str) -> int:
        """Pack the entry of `screen.scan_texts`. A spaced word weighs as much as 1 Han character or 4 Thai ones."""
        category = unicodedata.category(char)
        folded = unicodedata.normalize("NFKC", char).casefold()
        is_letter = category[0] in "LM"
        is_unspaced = bool(_UNSPACED_CHARACTER.match(char))
        flags = [
            not char.isspace() and category not in ("Cc", "Cf"),
            is_letter or category[0] == "N",
            not is_unspaced and not _SYLLABIC_CHARACTER.match(char),
            not self.scripts or bool(self._expected_character.match(char)),
        ]
        weight = (1 if is_unspaced else 4) if is_letter else 0
        code_point = ord(folded if len(folded) == 1 else char.lower()[0])
        return 1 << 28 | weight << 25 | sum(1 << bit for bit, flag in enumerate(flags, 21) if flag) | code_point


get_script_matcher = cache(ScriptMatcher)
"""Return a cached `ScriptMatcher`, so that each character is looked up once."""


def list_unicode_scripts(language: LanguageTag | str) -> tuple[str, ...]:
    """Return the names of the Unicode scripts that a tag expects: `Han`, `Hiragana` and `Katakana` for `ja`."""
    tag = parse_language_tag(language) if isinstance(language, str) else language
    codes = [code for script in tag.scripts for code in _UNICODE_SCRIPTS.get(script, (script,))]
    names = (script_data.script_name(code, "") for code in codes if code not in _NEUTRAL_SCRIPTS)
    return tuple(dict.fromkeys(filter(None, names)))


def select_script_matcher(language: LanguageTag | str | None, texts: Sequence[str] = ()) -> ScriptMatcher:
    """Return the matcher for the scripts of a tag or, if it determines none, for the most frequent script of `texts`.

    If a language without a two-letter code has several scripts, such as Tamazight, `texts` selects one of them.
    """
    tag = parse_language_tag(language) if isinstance(language, str) else language
    scripts = list_unicode_scripts(tag) if tag else ()
    if tag and scripts and (tag.script or get_language_script(tag)):
        return get_script_matcher(scripts)
    text_counts = Counter(_find_main_scripts(text[:200]) for text in texts[:: len(texts) // _SAMPLE_SIZE + 1])
    del text_counts[None]
    main_scripts = max(text_counts, key=text_counts.__getitem__, default=None)
    is_expected = main_scripts and (not scripts or not set(scripts).isdisjoint(main_scripts))
    return get_script_matcher(main_scripts if is_expected else scripts)


def _find_main_scripts(text: str) -> tuple[str, ...] | None:
    weights: Counter[tuple[str, ...]] = Counter()
    for char in filter(str.isalpha, text):
        weights[_get_script_group(char)] += 4 if _SYLLABIC_CHARACTER.match(char) else 1
    return max(weights, key=weights.__getitem__, default=None)


@cache
def _get_script_group(char: str) -> tuple[str, ...]:
    """Return the script of `char` and those that are written together with it, or `()` if it has none."""
    code = script_data.script(char)
    name = script_data.script_name(code)
    return _EAST_ASIAN_SCRIPTS if name in _EAST_ASIAN_SCRIPTS else () if code in _NEUTRAL_SCRIPTS else (name,)
