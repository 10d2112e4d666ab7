"""The interface of all translators."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

from mtgauge.errors import InputError
from mtgauge.progress import track_progress
from mtgauge.text.languages import LanguageTag, TagPair, normalize_language_pair, parse_tag_pair


class TranslationError(InputError):
    """A failure that concerns one text.

    Attributes:
        text: The text.
        is_skippable: Whether `Translator.skip_failures` would continue past it.
    """

    def __init__(self, message: str, text: str = "", is_skippable: bool = False) -> None:
        super().__init__(message)
        self.text, self.is_skippable = text, is_skippable


class Translator(ABC):
    """A translator for one direction. It holds only settings, so that it can be pickled for a worker."""

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The user's files that the translator reads, which no output may overwrite."""
        return ()

    @abstractmethod
    def get_signature(self) -> str:
        """Return a string of every setting that affects the translations. It must contain no secret."""

    def matches_signature(self, signature: str) -> bool:
        """Return whether a stored `signature`, which may be an earlier release's, stands for the same translations."""
        return signature == self.get_signature()

    def skip_failures(self) -> Self:
        """Return a translator that gives "" for a text on which this one raises a skippable `TranslationError`."""
        return self

    @abstractmethod
    def iter_translations(self, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield (text, translation) for distinct, non-blank `texts`, in order of completion."""

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Translate each text. Equal texts are translated once, and the translation of a blank text is ""."""
        translations = {}
        if distinct_texts := [text for text in dict.fromkeys(texts) if text.strip()]:
            with track_progress("Translating", len(distinct_texts)) as advance:
                for text, translation in self.iter_translations(distinct_texts):
                    translations[text] = translation
                    advance(1)
        return [translations.get(text, "") for text in texts]


def format_pair(source: LanguageTag, target: LanguageTag) -> str:
    """Return the language pair as a signature spells it."""
    return normalize_language_pair(str(TagPair(source, target)))


def parse_stored_pair(text: str) -> tuple[LanguageTag, LanguageTag] | None:
    """Return the tags of the language pair in a stored signature, or None if `text` is not a pair."""
    try:
        source, target = parse_tag_pair(text)
    except InputError:
        return None
    return (source, target) if source and target else None
