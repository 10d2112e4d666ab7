"""The error span that checks, metrics and human raters share."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple
from unicodedata import is_normalized

from mtgauge.kernels.strings import normalize_unicode

type Severity = Literal["minor", "major", "critical"]

SEVERITIES: tuple[Severity, ...] = ("minor", "major", "critical")
"""In rising order."""


class ErrorSpan(NamedTuple):
    """An error in `text[start:end]`, in code points. `start == end` marks a position, such as that of an omission.

    Attributes:
        category: The type of error, in the terms of whatever found it.
        probability: The confidence that this is an error; 1 for a rule.
        side: The text that the offsets refer to. A missing passage is marked in the source or the reference.
    """

    start: int
    end: int
    severity: Severity
    category: str = ""
    probability: float = 1.0
    side: Literal["hypothesis", "source", "reference"] = "hypothesis"


def restore_offsets(span: ErrorSpan, text: str) -> ErrorSpan:
    """Convert the offsets of `span` from the NFC form of `text` to `text` itself."""
    if is_normalized("NFC", text):
        return span

    def convert_offset(offset: int) -> int:
        return bisect_right(range(len(text) + 1), offset, key=lambda end: len(normalize_unicode("NFC", text[:end]))) - 1

    return span._replace(start=convert_offset(span.start), end=convert_offset(span.end))


def split_by_spans(text: str, spans: Iterable[tuple[int, int, str]]) -> list[tuple[str, str]]:
    """Split `text` at the bounds of `(start, end, label)`, into pieces with the first label that covers each, or ""."""
    spans = list(spans)
    bounds = sorted({0, len(text), *(offset for span in spans for offset in span[:2])})
    return [
        (text[start:end], next((label for first, last, label in spans if first <= start < last), ""))
        for start, end in pairwise(bounds)
    ]
