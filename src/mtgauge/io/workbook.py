"""Writing xlsx workbooks in which text stays text."""

import math
from collections.abc import Sequence
from functools import cache
from typing import IO, Any

import xlsxwriter

from mtgauge.errors import InputError

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767


def write_workbook(output: IO[bytes], header: Sequence[str], columns: Sequence[list[Any]]) -> None:
    """Write one sheet with a frozen, filterable header. No string becomes a formula, a number or a link.

    None and NaN are empty cells. A number that was read from a workbook keeps its `number_format`, as a date does.

    Raises:
        InputError: The table exceeds a limit of the format, at which Excel would truncate it.
    """
    row_count = len(columns[0])
    lengths = [max((len(cell) for cell in column if isinstance(cell, str)), default=0) for column in columns]
    if row_count > MAX_ROWS or max(lengths) > MAX_CELL_CHARACTERS:
        raise InputError(
            f"A workbook holds {MAX_ROWS:,} rows and {MAX_CELL_CHARACTERS:,} characters per cell, but this table has "
            f"{row_count:,} and {max(lengths):,}. Write .csv, .tsv, .jsonl or .parquet instead."
        )
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Segments")
        # The text format also keeps an edited cell that starts with - or = from turning into a formula.
        text_format = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        number_format, header_format = workbook.add_format({"valign": "top"}), workbook.add_format({"bold": True})

        @cache
        def get_number_format(code: str) -> Any:
            return workbook.add_format({"valign": "top", "num_format": int(code[4:]) if code[:4] == "no. " else code})

        for index, (name, length) in enumerate(zip(header, lengths, strict=True)):
            sheet.set_column(index, index, min(max(length, len(name), 8) + 3, 60))
            sheet.write_string(0, index, name, header_format)
        for row_index, row in enumerate(zip(*columns, strict=True), 1):
            for index, cell in enumerate(row):
                if isinstance(cell, str):
                    _write_text(sheet, row_index, index, cell, text_format)
                elif isinstance(cell, bool):
                    sheet.write_boolean(row_index, index, cell, number_format)
                elif cell in (math.inf, -math.inf):
                    sheet.write_string(row_index, index, str(cell), text_format)
                elif cell is not None and cell == cell:
                    sheet.write_number(
                        row_index, index, cell, get_number_format(getattr(cell, "number_format", "no. 0"))
                    )
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row_count, len(header) - 1)


def _write_text(sheet: Any, row_index: int, column_index: int, text: str, cell_format: Any) -> None:
    # XlsxWriter takes a string in <r>...</r> for the XML of rich text, and would not escape it.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:], cell_format)
    else:
        sheet.write_string(row_index, column_index, text, cell_format)
