"""CSV and TSV output with spreadsheet formulas escaped."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA_PREFIX = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?!\d+(?:\.\d+)?\Z))")


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def format_delimited(rows: Iterable[Sequence[object]], delimiter: str) -> str:
    """Format `rows` as CSV or TSV, with numbers at full precision and None or NaN as an empty cell."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in row]
        for row in rows
    )
    return buffer.getvalue()
