"""Language tags and language pairs.

Importing `langcodes` takes a large share of the start-up of lexical scoring, so only the functions that need its data
import it, and a pair of two-letter codes needs none.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from mtgauge.errors import InputError

# Country codes and Windows codes that are often mistaken for language codes, and withdrawn two-letter codes.
_CODE_ALIASES = {"cn": "zh", "chs": "zh", "cht": "zh", "jp": "ja", "kz": "kk", "ua": "uk", "cz": "cs"}
_CODE_ALIASES |= {"tl": "fil", "iw": "he", "in": "id", "ji": "yi", "jw": "jv", "mo": "ro"}
# Spellings of a script in Windows codes and in gettext's modifiers (sr@latin).
_SCRIPT_ALIASES = {"chs": "Hans", "cht": "Hant", "latin": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva"}
# Tags that are one language with a region even in lower case: zh-cn is not a translation into "cn".
_REGIONAL_TAGS = {"zh-cn", "zh-tw", "zh-hk", "zh-sg", "en-us", "en-gb", "pt-br", "es-mx", "ja-jp", "ko-kr"}
_REGIONAL_TAGS |= {"km-kh", "lo-la", "my-mm", "vi-vn", "uk-ua", "cs-cz", "kk-kz", "ky-kg", "fil-ph"}
# Scripts that FLORES-200 or an official orthography uses, and that CLDR's likely subtags omit.
_ADDITIONAL_SCRIPTS = {
    "Arab": ("ace", "azb", "bjn", "kr", "min", "pbt", "acm", "acq", "ajp", "apc"),
    "Latn": ("crh", "kk"),
    "Cyrl": ("bs",),
    "Tfng": ("kab", "rif", "taq", "tzm"),
    "Deva": ("ks", "sd"),
    "Mtei": ("mni",),
}
_SEPARATOR = r"\s*(->|[-_:>,/→ @])\s*"


class LanguageTag(NamedTuple):
    """A language with the script and the region that were given. `str` gives the BCP 47 spelling.

    Attributes:
        language: The shortest ISO 639 code: `zh` for `zho` and `cmn`, `sw` for `swh`.
        script: An ISO 15924 code such as `Latn`, or None.
        region: An ISO 3166 or UN M49 code such as `BR` or `419`, or None.
    """

    language: str
    script: str | None = None
    region: str | None = None

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    @property
    def name(self) -> str:
        """The English name, with script and region: `Chinese (Traditional, Taiwan)`."""
        from langcodes import Language

        language = Language.make(language=self.language, script=self.script, territory=self.region)
        return language.display_name() if language.has_name_data() else f"the language with the code {self}"

    @property
    def scripts(self) -> tuple[str, ...]:
        """The ISO 15924 codes of the expected scripts: `script`, or else those of the language, likeliest first."""
        return (self.script,) if self.script else _list_language_scripts(self.language, self.region)

    @property
    def macrolanguage(self) -> str | None:
        """The code of the macrolanguage that includes the language (`no` for `nb`), or None."""
        from langcodes.data_dicts import MACROLANGUAGES

        return MACROLANGUAGES.get(self.language)

    def is_related(self, other: LanguageTag) -> bool:
        """Return whether the two tags have the same language, or one has the macrolanguage of the other."""
        return self.language in (other.language, other.macrolanguage) or self.macrolanguage == other.language


class TagPair(NamedTuple):
    """The tags of a language pair, or None for a side that was not given. `str` gives a spelling that parses back."""

    source: LanguageTag | None
    target: LanguageTag | None

    def __str__(self) -> str:
        source, target = self
        if source and target and f"{source.language}-{target.language}" in _REGIONAL_TAGS:
            from langcodes import Language

            target = target._replace(language=Language.make(target.language).to_alpha3())
        return "-".join("_".join(filter(None, tag)) for tag in (source, target) if tag)


class LanguagePair(NamedTuple):
    """Shortest ISO 639 codes, or None for a side that was not given."""

    source: str | None
    target: str | None


class _Part(NamedTuple):
    """A language code of a pair's text with its subtags, and the separator before it."""

    separator: str
    code: str
    tag: LanguageTag


@lru_cache(maxsize=1024)
def parse_language_tag(text: str) -> LanguageTag:
    """Parse one tag in any letter case, such as `pt-BR`, `fr_ca`, `srp_Cyrl` or `sr@latin`.

    Variants, extensions and a locale's encoding are dropped.

    Raises:
        InputError: If `text` does not start with a language code.
    """
    code, *subtags = re.split("[-_@]", re.sub(r"\.[^@]*", "", text.strip()))
    if not _is_code(code):
        raise InputError(f"Cannot read the language tag {text!r}. A tag looks like de, pt-BR or sr-Latn.")
    if subtags and _is_code(subtags[0]) and len(subtags[0]) == 3:  # An extended language subtag: zh-yue.
        code = subtags.pop(0)
    tag = _create_tag(code)
    for subtag in subtags:
        if len(subtag) == 1:
            break
        tag = _add_subtag(tag, subtag)
    return tag


@lru_cache(maxsize=1024)
def parse_tag_pair(text: str | None) -> TagPair:
    """Parse `en-de`, `eng_Latn-zho_Hans` or `en-fr_ca` as a pair, and `zh`, `zh_CN` or `zh-Hans` as the target.

    A label before a period, as in `wmt19.en-zh`, is ignored.

    Raises:
        InputError: If `text` is not one or two tags, or has two readings.
    """
    if not text:
        return TagPair(None, None)
    parts = _split_parts(text.rpartition(".")[2])
    if len(parts) in (1, 2):
        return TagPair(parts[0].tag if len(parts) == 2 else None, parts[-1].tag)
    if len(parts) in (3, 4) and (pair := _resolve_regions(parts)):
        return pair
    raise InputError(
        f"Cannot read the language {text!r}. lang (-l) takes a pair (en-zh) or a target (zh), "
        "with a region or a script after an underscore (en-fr_CA, en-sr_Latn)."
    )


@lru_cache(maxsize=1024)
def parse_language_pair(text: str | None) -> LanguagePair:
    """Return the language codes of `parse_tag_pair(text)`."""
    return LanguagePair(*(tag.language if tag else None for tag in parse_tag_pair(text)))


@lru_cache(maxsize=1024)
def normalize_language_pair(text: str) -> str:
    """Return one spelling for all spellings of a pair: `en-pt_BR` for `EN-PT-BR` and for `eng_Latn-por_Latn_BR`."""
    label = text[: text.rfind(".") + 1]
    return label + str(TagPair(*(tag and _drop_default_script(tag) for tag in parse_tag_pair(text))))


def matches_language_pair(requested: str | None, actual: str | None) -> bool:
    """Return whether two pairs agree in each language, script and region that both of them give."""
    return all(
        first_subtag == second_subtag
        for first, second in zip(parse_tag_pair(requested), parse_tag_pair(actual), strict=True)
        if first and second
        for first_subtag, second_subtag in zip(first, second, strict=True)
        if first_subtag and second_subtag
    )


def describe_language_pair(text: str) -> str:
    """Return a sentence that says how `text` was parsed, followed by the spelling of its other reading, if any."""
    source, target = parse_tag_pair(text)
    if target is None:
        return "No language was given in lang (-l)."
    sides = f"source {source.name}, target {target.name}" if source else f"target {target.name}, with no source"
    sentence = f"lang={text!r} (-l) was parsed as {sides}."
    if source and not (source.region or target.region or target.script):
        regional = source._replace(region=target.language.upper())
        if _has_speakers(regional):
            return f"{sentence} For {regional.name}, write {TagPair(None, regional)}."
    if not source and target.region and target.region.isalpha() and not target.script:
        other = _create_tag(target.region)
        if other.language != target.language and _is_valid(other):
            pair = TagPair(LanguageTag(target.language), other)
            return f"{sentence} For a translation into {other.name}, write {pair}."
    return sentence


def get_language_code(tag: str) -> str:
    """Return the shortest ISO 639 code of one tag: `zho_Hans` gives `zh`."""
    code = re.split("[-_@]", tag)[0].lower()
    return _shorten_code(code) if _is_code(code) else code


def select_closest_tag(tag: LanguageTag, candidates: Iterable[str]) -> str | None:
    """Return the candidate, such as a model's language token, that stands for `tag`.

    The same language precedes its macrolanguage, which precedes the members of a macrolanguage, by number of speakers.
    Then the likelier script and the same region decide. A candidate in another script than `tag.script` never matches.
    """
    from langcodes import Language

    def compute_rank(candidate: str) -> tuple[int, int, int, bool, bool]:
        other = related[candidate]
        script = next(iter(other.scripts), None)
        return (
            0 if other.language == tag.language else 1 if other.language == tag.macrolanguage else 2,
            -Language.make(other.language).speaking_population(),
            tag.scripts.index(script) if script in tag.scripts else len(tag.scripts),
            other.region != tag.region,
            other.region is not None,
        )

    tags = {text: parse_language_tag(text) for text in candidates if re.match("[A-Za-z]{2,3}($|[-_@])", text)}
    related = {
        text: other
        for text, other in tags.items()
        if tag.is_related(other) and (not tag.script or other.scripts[:1] in ((), (tag.script,)))
    }
    return min(related, key=compute_rank, default=None)


def _is_code(text: str) -> bool:
    return len(text) in (2, 3) and text.isascii() and text.isalpha()


@cache
def _shorten_code(code: str) -> str:
    if len(code) == 3 and code not in _CODE_ALIASES:
        from icu4py.locale import Locale

        code = Locale(code).language or code
    if len(code) == 3 and code not in _CODE_ALIASES:
        from langcodes.data_dicts import LANGUAGE_REPLACEMENTS, NORMALIZED_MACROLANGUAGES

        # Bibliographic codes (ger), and the standard variety of a macrolanguage (arb, swh).
        replacement = LANGUAGE_REPLACEMENTS.get(code) or NORMALIZED_MACROLANGUAGES.get(code, code)
        code = replacement if len(replacement) == 2 else code
    return _CODE_ALIASES.get(code, code)


def _create_tag(code: str) -> LanguageTag:
    return LanguageTag(_shorten_code(code.lower()), _SCRIPT_ALIASES.get(code.lower()))


def _add_subtag(tag: LanguageTag, subtag: str) -> LanguageTag:
    """Return `tag` with `subtag` as its script or region, unless it has one or `subtag` is neither."""
    if subtag.lower() in _SCRIPT_ALIASES or re.fullmatch("[A-Za-z]{4}", subtag):
        return tag._replace(script=tag.script or _SCRIPT_ALIASES.get(subtag.lower(), subtag.title()))
    if re.fullmatch("[A-Za-z]{2}|[0-9]{3}", subtag):
        return tag._replace(region=tag.region or subtag.upper().replace("UK", "GB"))
    return tag


def _split_parts(text: str) -> list[_Part]:
    """Split `text` at each subtag that may be a language code. Return an empty list if a subtag is invalid."""
    parts: list[_Part] = []
    fields = ["", *re.split(_SEPARATOR, text.strip())]
    for separator, subtag in zip(fields[::2], fields[1::2], strict=True):
        if parts and _continues_tag(parts[-1].tag, separator, subtag, text.isupper()):
            parts[-1] = parts[-1]._replace(tag=_add_subtag(parts[-1].tag, subtag))
        elif _is_code(subtag):
            parts.append(_Part(separator, subtag.lower(), _create_tag(subtag)))
        else:
            return []
    return parts


def _continues_tag(tag: LanguageTag, separator: str, subtag: str, is_upper_case: bool) -> bool:
    is_region = len(subtag) == 2 and subtag.isupper() and not is_upper_case
    if is_region or len(subtag) == 4 or subtag.isdigit() or separator == "@":
        return True
    is_variant = len(subtag) > 4 and _is_valid(f"und-{subtag}")
    return is_variant or f"{tag.language}-{subtag.lower()}" in _REGIONAL_TAGS


def _resolve_regions(parts: list[_Part]) -> TagPair | None:
    """Return the one reading of three or four codes in which the surplus ones are regions, or None."""
    readings = {
        index: (source, target)
        for index in (1, 2)
        if (source := _merge_region(parts[:index])) and (target := _merge_region(parts[index:]))
    }
    if len(readings) == 2:
        first, second = ({"_": 0, "-": 1}.get(part.separator, 2) for part in parts[1:3])
        spoken = [index for index, tags in readings.items() if _has_speakers(tags[2 - index])]
        if first != second:  # An underscore binds more tightly than a hyphen, and a hyphen than other separators.
            del readings[2 if first > second else 1]
        elif len(spoken) == 1:
            readings = {spoken[0]: readings[spoken[0]]}
        elif spoken and (parts[1].code == parts[2].code or not _has_speakers(_repeat_as_region(parts[2]))):
            del readings[2]  # The last code is a region in en-fr-ca and en-pt-pt, but may be a language in en-de-fr.
    return TagPair(*readings.popitem()[1]) if len(readings) == 1 else None


def _repeat_as_region(part: _Part) -> LanguageTag:
    return LanguageTag(part.tag.language, None, part.code.upper())


def _merge_region(parts: list[_Part]) -> LanguageTag | None:
    """Return the tag of one part, or of two if the second is a region; None if that is not a registered tag."""
    tag, *others = (part.tag for part in parts)
    if others:
        if len(others) > 1 or tag.region or len(parts[1].code) != 2 or others[0].script or others[0].region:
            return None
        tag = _add_subtag(tag, parts[1].code)
    return tag if _is_valid(tag) else None


def _is_valid(tag: LanguageTag | str) -> bool:
    from langcodes import tag_is_valid

    return tag_is_valid(str(tag))


def _has_speakers(tag: LanguageTag) -> bool:
    from language_data.population_data import LANGUAGE_SPEAKING_POPULATION

    return bool(LANGUAGE_SPEAKING_POPULATION.get(f"{tag.language}-{tag.region}"))


def _drop_default_script(tag: LanguageTag) -> LanguageTag:
    if not tag.script:
        return tag
    return tag._replace(script=None) if tag._replace(script=None).scripts == (tag.script,) else tag


@cache
def _list_language_scripts(language: str, region: str | None) -> tuple[str, ...]:
    from langcodes.data_dicts import DEFAULT_SCRIPTS, LIKELY_SUBTAGS
    from language_data.population_data import LANGUAGE_SPEAKING_POPULATION

    regional_keys = [key for key in LIKELY_SUBTAGS if re.fullmatch(f"{language}-[A-Z]{{2}}", key)]
    keys = [f"{language}-{region}", language, *regional_keys]
    scripts = [LIKELY_SUBTAGS[key].split("-")[1] for key in keys if key in LIKELY_SUBTAGS]
    if language in DEFAULT_SCRIPTS:
        scripts.append(DEFAULT_SCRIPTS[language])
    else:
        scripts += [key[-4:] for key in LANGUAGE_SPEAKING_POPULATION if key[:-5] == language and key[-3:].islower()]
    scripts += [script for script, languages in _ADDITIONAL_SCRIPTS.items() if language in languages]
    return tuple(dict.fromkeys(scripts))
