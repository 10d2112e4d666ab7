"""Which languages resemble each other enough to mislead the identifier or the copy check."""

from functools import cache

from mtgauge.text.languages import LanguageTag

# The identifier gives some text of the common language (the value) the label of a variety (the key).
COMMON_LANGUAGE_BY_VARIETY = {"pcm": "en", "ext": "es", "wuu": "zh", "hbo": "he", "grc": "el"}

# The relatives, creoles and contact languages that share much of their vocabulary with each major language.
_RELATIVES = {
    "en": "sco pcm tpi bi pis jam kri srn bzj gul hwc ang enm",
    "fr": "ht mfe crs rcf acf gcf gcr lou pcd frp wa nrf frc oc fro frm",
    "es": "ast an ext gl lad cbk pap mwl pln ca",
    "pt": "gl mwl kea pov pap tet cri",
    "it": "scn nap co sc sdc sdn lmo lij vec fur pms eml egl rgn lld rm ia",
    "de": "gsw bar swg nds ksh pfl pdc pdt lb sxu vmf frr stq hrx wae gmh",
    "nl": "af li vls zea nds gos fy",
    "ru": "uk be rue cu orv",
    "id": "ms min bjn bew jv su ban mad ace bug iba abs pmy mkn",
    "cs": "sk",
    "da": "no nb nn sv",
    "bg": "mk",
    "hi": "awa bho mag mai hne bgc mwr",
    "fa": "glk mzn lrc",
    "zu": "xh ss nd nr",
    "rw": "rn",
}
NEAR_IDENTICAL_LANGUAGES = ("id", "ms", "hr", "bs", "sr", "no", "nn", "da", "cs", "sk")
"""Languages that are often translated into one that shares whole clauses with them."""

FALLBACK_LANGUAGES = ("en", "fr", "es", "pt", "it", "de", "nl", "ru", "id")
"""Languages that the identifier tells from unrelated ones in the same script, even from those that it lacks."""


@cache
def get_language_group(language: str) -> str:
    """Return one code for languages that a sentence does not tell apart: `ms` for `id` and `ms`, `sh` for `hr`."""
    language = COMMON_LANGUAGE_BY_VARIETY.get(language, language)
    return LanguageTag(language).macrolanguage or language


@cache
def are_close_languages(first: str, second: str) -> bool:
    """Return whether a correct translation between two language codes may keep most of its words."""
    return get_language_group(first) == get_language_group(second) or any(
        major in (first, second) and {first, second} <= {major, *relatives.split()}
        for major, relatives in _RELATIVES.items()
    )
