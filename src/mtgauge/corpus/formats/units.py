"""The record that every reader of a structured file yields."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class MarkedText(NamedTuple):
    """A text with inline codes: `plain` is without them, and `marked` has them as tags."""

    plain: str
    marked: str


type Text = str | MarkedText


class UnresolvedEntityError(ValueError):
    """A text contains a reference to an entity other than XML's predefined ones."""


class Exclusion(StrEnum):
    """The reason for which a segment yields no row. The value completes "segments that ..." in a notice."""

    NOT_TRANSLATABLE = 'are marked translate="no"'
    TEST_SUITE = "belong to test suites"
    CANARY = "are WMT's canary line"
    NO_TARGET = "have no translation"
    FUZZY_REFERENCE = "have a reference that is marked fuzzy or untranslated"
    NO_REFERENCE = "have no reference"
    NO_PAIR = "lack the source or the target language"


FUZZY_HYPOTHESIS = ("are marked fuzzy or untranslated", "evaluated as they are")


@dataclass(slots=True)
class Unit:
    """One segment of a structured file in one language pair.

    Attributes:
        id: The id in the file. It is the `seg_id`, after repeated ids have been made distinct.
        lang: The language pair, the target language alone, or None.
        source: The source text, or None if the file has no sources.
        target: The translation in a bilingual file; empty if it is missing.
        document: The id of the document, or the name of the original file.
        context: What distinguishes units with the same source text, such as `resname`.
        is_fuzzy: Whether `target` is marked as a draft, which is no reference.
        exclusion: The reason for which the unit is not evaluated, or None.
        outputs: Machine translations by system: WMT's hypotheses, or XLIFF's proposals.
        references: WMT's references by translator.
        domain: The domain label.
    """

    id: str
    lang: str | None
    source: Text | None
    target: Text = ""
    document: str = ""
    context: str = ""
    is_fuzzy: bool = False
    exclusion: Exclusion | None = None
    outputs: Mapping[str, Text] | None = None
    references: Mapping[str, Text] | None = None
    domain: str = ""


def get_plain_text(text: Text) -> str:
    """Return `text` without inline codes."""
    return text if isinstance(text, str) else text.plain


def is_blank(text: Text) -> bool:
    """Return whether `text` has neither characters other than whitespace nor inline codes."""
    return isinstance(text, str) and (not text or text.isspace())
