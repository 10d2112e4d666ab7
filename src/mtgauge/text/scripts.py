"""The script class of a target text, which determines how it is split into words."""

from collections.abc import Sequence
from typing import Literal

from mtgauge.kernels import strings
from mtgauge.text.languages import LanguageTag, parse_language_tag

Script = Literal["spaced", "chinese", "japanese", "korean", "unspaced"]
"""`unspaced` is any of `UNSPACED_SCRIPTS`, and any mixture of them with Chinese or Japanese."""

UNSPACED_SCRIPTS = {"Thai": ("th",), "Lao": ("lo",), "Khmer": ("km",), "Myanmar": ("my",), "Tibetan": ("bo", "dz")}
"""The alphabetic Unicode scripts that are written without spaces between words, with their language codes.

`kernels.strings.count_scripts` has their code point ranges compiled in; a test checks that the two agree.
"""

SYLLABIC_SCRIPTS = ("Han", "Hiragana", "Katakana")
"""The other Unicode scripts without spaces, in which one character is a syllable."""

UNSPACED_CHARACTERS = "".join(rf"\p{{{name}}}" for name in (*SYLLABIC_SCRIPTS, *UNSPACED_SCRIPTS))
"""The body of a `regex` character class that matches every script without spaces."""

_SCRIPT_BY_LANGUAGE: dict[str, Script] = {code: "unspaced" for codes in UNSPACED_SCRIPTS.values() for code in codes}
_SCRIPT_BY_LANGUAGE |= {"zh": "chinese", "yue": "chinese", "ja": "japanese", "ko": "korean", "fil": "spaced"}
_SCRIPT_BY_SUBTAG: dict[str, Script] = {
    **dict.fromkeys(("Thai", "Laoo", "Khmr", "Mymr", "Tibt"), "unspaced"),
    **dict.fromkeys(("Hans", "Hant", "Hani", "Hanb", "Bopo"), "chinese"),
    **dict.fromkeys(("Jpan", "Hira", "Kana", "Hrkt"), "japanese"),
    **dict.fromkeys(("Kore", "Hang"), "korean"),
}


def get_language_script(language: LanguageTag | str | None) -> Script | None:
    """Return the script class of a tag, or None if there is no tag or only an unlisted three-letter code.

    The script subtag decides, so `ja-Latn` is `spaced`.
    """
    if language is None:
        return None
    tag = parse_language_tag(language) if isinstance(language, str) else language
    if tag.script:
        return _SCRIPT_BY_SUBTAG.get(tag.script, "spaced")
    return _SCRIPT_BY_LANGUAGE.get(tag.language, "spaced" if len(tag.language) == 2 else None)


def infer_script(script_counts: Sequence[int]) -> Script:
    """Return the script of a corpus from the segment counts of `kernels.strings.count_scripts`.

    A fifth of the segments is enough to override `spaced`: the other tokenizers still split spaced text well, while
    the tokenizer for spaced text makes one token of a whole clause.
    """
    spaced, chinese, japanese, korean, unspaced = script_counts
    if 4 * (chinese + japanese + unspaced) > spaced + korean:
        if 4 * unspaced > chinese + japanese:
            return "unspaced"
        return "japanese" if japanese > chinese else "chinese"
    return "korean" if korean > spaced else "spaced"


def detect_script(texts: list[str], language: LanguageTag | str | None = None) -> Script:
    """Return the script of the tag `language` or, if that determines none, the script of `texts`."""
    return get_language_script(language) or infer_script(strings.count_scripts(texts))
