"""Parsing of table cells as text, labels, ids or numbers."""

import json
import math
import re
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, Self

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.corpus import SegmentId
from mtgauge.errors import InputError
from mtgauge.io.delimited import escape_formula
from mtgauge.io.limits import check_segment_lengths
from mtgauge.text.normalization import normalize_text
from mtgauge.text.spans import SEVERITIES, ErrorSpan

type LocationFormatter = Callable[[int], str]
"""A function from the index of a cell to its file, line and column, for messages."""

_MISSING_MARKERS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_SPAN_SIDES: dict[str, Any] = {"mt": "hypothesis", "src": "source", "ref": "reference"}
_NON_ERROR_SEVERITIES = {"neutral", "no-error"}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class ErrorCell(str):
    """An error code that a workbook holds instead of a value, such as `#NAME?`."""


class FormattedNumber(float):
    """A number that a workbook shows in a format such as `0%`, `0.00` or a date's."""

    number_format: str

    def __new__(cls, value: float, number_format: str) -> Self:
        number = super().__new__(cls, value)
        number.number_format = number_format
        return number

    @property
    def is_date(self) -> bool:
        """Whether the number is shown as a date or a time."""
        return bool(re.search("(?i)[ymdhs]", re.sub(r'"[^"]*"|\[[^]]*\]|[\\_*].', "", self.number_format)))

    @property
    def text(self) -> str | None:
        """The text that the cell shows, or None if that depends on the locale or hides digits."""
        match = re.fullmatch("(0+)(%?)", self.number_format)
        value = round(self * 100, 9) if match and match[2] else self
        if match and value.is_integer() and 0 <= value < 1e15:
            return f"{int(value):0{len(match[1])}}{match[2]}"
        return None


def parse_texts(cells: Sequence[Any], format_location: LocationFormatter) -> list[str]:
    """Parse cells as text. An empty cell is the empty string, and "NA" is a word."""
    is_text = set(map(type, cells)) <= {str}
    texts = list(cells) if is_text else [_parse_text(cell, index, format_location) for index, cell in enumerate(cells)]
    check_segment_lengths(texts, format_location)
    return texts


def _parse_text(cell: object, index: int, format_location: LocationFormatter) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, ErrorCell):
        raise InputError(
            f"{format_location(index)}: the cell holds the error {cell}, as when a text that starts with - or = is "
            "parsed as a formula. Format the column as text, and enter it again."
        )
    if isinstance(cell, FormattedNumber):
        if cell.text is None:
            kind = "a date or time" if cell.is_date else f"the number {cell:g} in the format {cell.number_format!r}"
            raise InputError(
                f"{format_location(index)}: the cell holds {kind}, and the workbook does not store its text. "
                "Format the column as text, and enter it again; or save the sheet as CSV."
            )
        return cell.text
    if isinstance(cell, float) and cell.is_integer():  # A spreadsheet stores 2020 as 2020.0.
        return str(int(cell))
    if isinstance(cell, str | int | float | Decimal) and not isinstance(cell, bool):
        return str(cell)
    raise InputError(f"{format_location(index)}: the cell holds a {type(cell).__name__}, {cell!s:.40}; expected text.")


def parse_labels(cells: Sequence[Any], format_location: LocationFormatter, *, required: bool = False) -> list[str]:
    """Parse cells as stripped NFC strings, which must be non-empty if `required`."""
    if FormattedNumber in set(map(type, cells)):  # A label need not be the text that the cell shows.
        cells = [(c.text or float(c)) if isinstance(c, FormattedNumber) and not c.is_date else c for c in cells]
    texts = parse_texts(cells, format_location)
    label_by_text = {text: normalize_text(_unescape_formula(text)) for text in set(texts)}
    labels = list(map(label_by_text.__getitem__, texts))
    if required and "" in labels:
        raise InputError(f"{format_location(labels.index(''))}: the cell is empty. Every row needs a value.")
    return labels


def _unescape_formula(text: str) -> str:
    """Remove the apostrophe that `escape_formula` adds, so that a file of segment scores has its input's labels."""
    return text[1:] if text.startswith("'") and escape_formula(text[1:]) == text else text


def parse_ids(cells: Sequence[Any], format_location: LocationFormatter) -> Sequence[SegmentId]:
    """Parse cells as segment ids: integers if all of them are, otherwise strings."""
    if set(map(type, cells)) == {int}:
        return cells
    labels = parse_labels(cells, format_location, required=True)
    if all(map(re.compile(r"(0|[1-9][0-9]{0,17})(\.0)?").fullmatch, labels)):
        return [int(label.removesuffix(".0")) for label in labels]
    return labels


def parse_numbers(cells: Sequence[Any], format_location: LocationFormatter, delimiter: str) -> Float64Array:
    """Parse cells as numbers, with either decimal points or decimal commas throughout. A missing value is NaN."""
    values = [_parse_number(cell) for cell in cells]
    if None in values:
        index = values.index(None)
        raise InputError(f"{format_location(index)}: {cells[index]!r:.40} is not a number. Correct or clear the cell.")
    strings = [(index, cell.strip()) for index, cell in enumerate(cells) if isinstance(cell, str)]
    comma_cells = [(index, cell) for index, cell in strings if "," in cell]
    is_mixed = comma_cells and any("." in cell for _, cell in strings)
    if is_mixed or (comma_cells and delimiter != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in comma_cells)):
        index, cell = comma_cells[0]
        hint = "Write the column with decimal points and no thousands separator."
        raise InputError(f"{format_location(index)}: the comma in {cell!r} may mark decimals or thousands. {hint}")
    return np.array(values, dtype=np.float64)


def parse_spans(cells: Sequence[Any], format_location: LocationFormatter) -> list[list[ErrorSpan] | None]:
    """Parse cells that hold a list of error spans, or its JSON text. An empty cell is None: not annotated."""
    rows: list[list[ErrorSpan] | None] = []
    for index, cell in enumerate(cells):
        if cell is None or cell != cell or cell == "":
            rows.append(None)
            continue
        try:
            records = json.loads(cell) if isinstance(cell, str) else cell
            errors = (record for record in records if record["severity"].lower() not in _NON_ERROR_SEVERITIES)
            rows.append(list(map(_parse_span, errors)))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(
                f'{format_location(index)}: expected a JSON list such as [{{"start": 0, "end": 4, "severity": '
                f'"major"}}], with 0 <= start <= end and a severity of {", ".join(SEVERITIES)}; got {cell!s:.80}.'
            ) from error
    return rows


def _parse_span(record: dict[str, Any]) -> ErrorSpan:
    start, end, severity = record["start"], record["end"], record["severity"].lower()
    if type(start) is not int or type(end) is not int or not 0 <= start <= end or severity not in SEVERITIES:
        raise ValueError(record)
    side = _SPAN_SIDES[record.get("side") or "mt"]
    return ErrorSpan(start, end, severity, str(record.get("category") or ""), side=side)


def is_numeric_column(cells: Sequence[Any]) -> bool:
    """Return whether most of the first 50 non-missing cells are numbers."""
    sample = list(islice((value for value in map(_parse_number, cells) if value is None or value == value), 50))
    return 2 * sample.count(None) < len(sample)


def _parse_number(cell: object) -> float | None:
    """Return the value of `cell`, NaN if it is missing, or None if it is not a finite number."""
    if isinstance(cell, str):
        text = cell.strip().lower()
        if text in _MISSING_MARKERS or text in _BOOLEANS:
            return _BOOLEANS.get(text, math.nan)
        try:
            # `float` would accept 1_000, so the underscore is replaced with an invalid character.
            cell = float(text.replace(",", ".").replace("−", "-").replace("_", "?"))
        except ValueError:
            return None
    if cell is None:
        return math.nan
    if not isinstance(cell, int | float | Decimal) or (isinstance(cell, FormattedNumber) and cell.is_date):
        return None
    return None if cell > sys.float_info.max or cell < -sys.float_info.max else float(cell)
