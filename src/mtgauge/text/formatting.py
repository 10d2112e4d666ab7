"""English phrases for verdicts and reports."""

from collections.abc import Iterable


def format_list(words: Iterable[str], conjunction: str = "and") -> str:
    """Join `words` as `a, b and c`."""
    *leading, last = words
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def format_count(number: int, noun: str) -> str:
    """Format a count with a regular plural: `1 segment`, `1,200 segments`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
