"""The checks by name. Each is imported on first use, since compiling its patterns adds to the start-up time."""

from collections.abc import Iterable, Sequence
from importlib import import_module

from mtgauge.checks.base import Check
from mtgauge.errors import InputError, format_suggestion

type CheckNames = str | Iterable[str]

_CLASS_PATHS = {
    "placeholder": "placeholder.PlaceholderCheck",
    "tag": "tag.TagCheck",
    "url": "url.UrlCheck",
    "number": "number.NumberCheck",
    "term": "term.TermCheck",
    "untranslated": "language.UntranslatedCheck",
    "wrong_language": "language.WrongLanguageCheck",
    "empty": "empty.EmptyCheck",
    "encoding": "encoding.EncodingCheck",
    "refusal": "refusal.RefusalCheck",
    "commentary": "commentary.CommentaryCheck",
    "repetition": "repetition.RepetitionCheck",
    "truncation": "truncation.TruncationCheck",
}
CHECK_NAMES = tuple(_CLASS_PATHS)


def get_check_class(name: str) -> type[Check]:
    """Return the class of the check `name`, which is one of `CHECK_NAMES`."""
    module, _, class_name = _CLASS_PATHS[name].partition(".")
    check_class: type[Check] = getattr(import_module(f"mtgauge.checks.{module}"), class_name)
    return check_class


def parse_check_names(names: CheckNames, parameter: str, known_names: Sequence[str] = CHECK_NAMES) -> list[str]:
    """Split `names` at commas, and return them in the order of `known_names`. `parameter` is for messages."""
    parts = ",".join([names] if isinstance(names, str) else names).lower().replace("-", "_").replace(",", " ").split()
    for name in parts:
        if name not in known_names:
            suggestion = format_suggestion(name, known_names)
            raise InputError(f"{parameter} (--{parameter}) has the unknown check {name!r}. {suggestion}")
    return [name for name in known_names if name in parts]


def select_check_names(requested: Sequence[str], skipped: Sequence[str]) -> list[str]:
    """Return the `requested` names, or all if there are none, without the `skipped` ones."""
    return [name for name in requested or CHECK_NAMES if name not in skipped]
