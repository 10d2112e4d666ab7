"""The language tags that structured files declare."""

from functools import lru_cache

from mtgauge.errors import InputError
from mtgauge.text.languages import (
    LanguageTag,
    TagPair,
    matches_language_pair,
    normalize_language_pair,
    parse_language_tag,
    parse_tag_pair,
)

_UNSPECIFIED_CODES = ("und", "any", "mul", "zxx")


@lru_cache(maxsize=1024)
def parse_declared_tag(text: str | None) -> LanguageTag | None:
    """Parse the value of a language attribute, or return None if it names no language, as `*all*` does."""
    try:
        return parse_language_tag(text) if text and text.strip().lower() not in _UNSPECIFIED_CODES else None
    except InputError:
        return None


@lru_cache(maxsize=1024)
def format_pair(source: LanguageTag | str | None, target: LanguageTag | str | None) -> str | None:
    """Return the pair as `en_US-de_DE`, the target alone if the source is unknown, or None if the target is."""
    pair = TagPair(*(tag if isinstance(tag, LanguageTag) else parse_declared_tag(tag) for tag in (source, target)))
    return normalize_language_pair(str(pair)) if pair.target else None


@lru_cache(maxsize=1024)
def matches_tag(requested: LanguageTag | None, actual: LanguageTag | None) -> bool:
    """Return whether `actual` is known and does not contradict `requested`: `de` matches `de-AT`, unlike `de-CH`."""
    return actual is not None and matches_language_pair(format_pair(None, requested), format_pair(None, actual))


@lru_cache(maxsize=1024)
def complete_pair(pair: str | None, fallback: str | None) -> str | None:
    """Return `pair`, with an unknown side taken from `fallback`."""
    (source, target), (fallback_source, fallback_target) = parse_tag_pair(pair), parse_tag_pair(fallback)
    return pair if source else format_pair(fallback_source, target or fallback_target)
