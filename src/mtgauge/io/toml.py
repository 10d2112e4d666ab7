"""Reading hand-written TOML files, with hints for common syntax errors."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile

_BACKSLASH_HINT = "Write a path with forward slashes, or between single quotes."
_HINT_BY_PATTERN = {
    r'"[^"]*\\': _BACKSLASH_HINT,
    "[“”„‘’]": "Use straight quotes.",
    r"[^\S \t]": "The line contains a special space character. Replace it with an ASCII space.",
    r"=\s*\[?\s*[^\W\d]": "Put strings between quotes, and write true and false in lower case.",
}


def read_toml(file: InputFile) -> dict[str, Any]:
    """Parse `file`. A syntax error raises `InputError` with the line and, for a common mistake, a hint."""
    lines = list(file.iter_segments())
    try:
        document = tomllib.loads("\n".join(lines) + "\n")
        strings = list(_iter_strings(document))
    except tomllib.TOMLDecodeError as error:
        line = lines[error.lineno - 1].strip() if error.lineno <= len(lines) else ""
        hint = next((hint for pattern, hint in _HINT_BY_PATTERN.items() if re.search(pattern, line)), "")
        raise InputError(
            f"{file.name} is not valid TOML: {error}{line and f': {line:.100}'}. {hint}".strip()
        ) from error
    except (RecursionError, ValueError) as error:
        cause = "is nested too deeply" if isinstance(error, RecursionError) else "has too many digits"
        raise InputError(f"{file.name}: a TOML value {cause}.") from error
    for text in strings:
        # "data\new.txt" is valid TOML, but contains a line break.
        if re.search(r"[\b\t\n\f\r]", text):
            raise InputError(f"{file.name}: {text!r:.100} holds a control character. {_BACKSLASH_HINT}")
    return document


def _iter_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(member)
