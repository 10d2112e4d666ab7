"""Limits on the size of input."""

from collections.abc import Callable

from mtgauge.errors import InputError

MAX_SEGMENT_CHARACTERS = 250_000
"""The maximum length of a segment: about a hundred pages."""

MAX_LINE_BYTES = 1 << 24
"""The maximum length of a line of any text file. A table's line holds several segments."""

MAX_DOCUMENT_BYTES = 1 << 29
"""The maximum size of a file that is parsed in one piece, such as a JSON array."""


def make_segment_length_error(location: str, length: int) -> InputError:
    """Build the error for a segment that is longer than `MAX_SEGMENT_CHARACTERS`."""
    cause = f"the segment has {length:,} characters, and the limit is {MAX_SEGMENT_CHARACTERS:,}"
    return InputError(f"{location}: {cause}. Split it into paragraphs or sentences.")


def check_segment_lengths(texts: list[str], format_location: Callable[[int], str]) -> None:
    """Raise `InputError` if the longest of `texts` exceeds the limit. `format_location` receives its index."""
    if (length := max(map(len, texts))) > MAX_SEGMENT_CHARACTERS:
        raise make_segment_length_error(format_location(list(map(len, texts)).index(length)), length)
