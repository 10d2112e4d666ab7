"""The interface of a lexicon, and the normalized word form that is its lookup key."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, Protocol

_TYPOGRAPHIC_VARIANTS = str.maketrans(
    {"’": "'", "ё": "е", "\u0301": None, "\u00ad": None, "\u200b": None, "。": ".", "、": ","}
)
# The vowel and cantillation marks of Hebrew and Arabic, and the tatweel: wordnets write them, running text does not.
_OPTIONAL_MARKS = [*range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C4, 0x5C5, 0x5C7, 0x640, *range(0x64B, 0x653), 0x670]
_TYPOGRAPHIC_VARIANTS |= dict.fromkeys(_OPTIONAL_MARKS)


def normalize_word(word: str) -> str:
    """Normalize `word` for comparison and lookup, so that forms which differ only in case or typography are equal."""
    return unicodedata.normalize("NFKC", word).casefold().translate(_TYPOGRAPHIC_VARIANTS)


class Synset(NamedTuple):
    """A concept, shared by all languages. The lexicon caches store the fields in this order.

    Attributes:
        is_proper: Whether it is a named entity, such as Monday or Moscow.
    """

    hypernyms: Sequence[str] = ()
    hyponym_count: int = 0
    antonyms: Sequence[str] = ()
    derivations: Sequence[str] = ()
    is_proper: bool = False


class Lexicon(Protocol):
    """A source of word senses and of the relations between them."""

    def get_signature(self) -> str:
        """Return the name and version of each language's data, with `none` for a language without data."""

    def get_senses(self, word: str, lang: str) -> Sequence[str]:
        """Return the IDs of the synsets of `word`."""

    def get_synset(self, synset_id: str) -> Synset:
        """Return the relations of a synset."""

    def get_label(self, synset_id: str) -> str:
        """Return the display name of a synset in a sense path."""
