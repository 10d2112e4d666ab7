"""Tables as aligned text, TSV, Markdown or LaTeX. Cell contents are escaped in each format.

The layout does not use tabulate, whose import would add a large fraction to the start-up time of `mtgauge score`.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mtgauge.io.delimited import format_delimited


class Number(NamedTuple):
    """A numeric cell. TSV gets `value` alone, at full precision. None or NaN is undefined, and shows `placeholder`."""

    value: float | None
    decimals: int = 2
    bold: bool = False
    suffix: str = ""
    placeholder: str = "n/a"
    is_upper_bound: bool = False

    def __str__(self) -> str:
        if self.value is None or math.isnan(self.value):
            return self.placeholder
        if self.is_upper_bound:
            bound = max(math.ceil(round(self.value * 10**self.decimals, 9)), 1) / 10**self.decimals
            return f"<{bound:.{self.decimals}f}{self.suffix}"
        return f"{self.value:.{self.decimals}f}{self.suffix}"


type Cell = str | int | Number


@dataclass(frozen=True)
class Table:
    """Rows under a header. TSV omits the title and the notes."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()
    block_starts: Sequence[int] = ()
    """The indices of the rows above which LaTeX draws a rule."""

    @property
    def numeric_columns(self) -> list[bool]:
        """Whether each column contains numbers, and so is right-aligned."""
        return [any(not isinstance(row[column], str) for row in self.rows) for column in range(len(self.header))]


def stack_tables(blocks: Mapping[str, Table], heading: str, title: str = "", notes: Sequence[str] = ()) -> Table:
    """Join the rows of `blocks` under the widest header. A first column named `heading` holds each row's label."""
    header = max((table.header for table in blocks.values()), key=len)
    rows: list[list[Cell]] = []
    block_starts = []
    for label, table in blocks.items():
        block_starts.append(len(rows))
        positions = _align_headers(table.header, header)
        rows += ([label, *("" if index is None else row[index] for index in positions)] for row in table.rows)
    return Table([heading, *header], rows, title, notes, block_starts[1:])


def _align_headers(header: Sequence[str], full_header: Sequence[str]) -> list[int | None]:
    """Return the index in `header`, a subsequence of `full_header`, of each of the latter's columns, or None."""
    positions: list[int | None] = []
    index = 0
    for name in full_header:
        is_present = index < len(header) and header[index] == name
        positions.append(index if is_present else None)
        index += is_present
    return positions


def render_tables(tables: Sequence[Table], output_format: str) -> str:
    """Render `tables` as `table`, `tsv`, `markdown` or `latex`, separated by an empty line."""
    renderers = {"table": _render_text, "tsv": _render_tsv, "markdown": _render_markdown, "latex": _render_latex}
    return "\n\n".join(map(renderers[output_format], tables))


def _replace_controls(text: str) -> str:
    """Replace control characters, which would break the layout or act as terminal escape sequences, with spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def _get_display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _align_cells(table: Table, escape: Callable[[str], str], bold_template: str = "{}") -> list[list[str]]:
    """Return the header and the rows, with each cell escaped and padded to the width of its column."""

    def format_cell(cell: Cell) -> str:
        text = escape(str(cell))
        return (
            bold_template.format(text.rstrip()) + " " * text.endswith(" ")
            if isinstance(cell, Number) and cell.bold
            else text
        )

    def pad_cell(text: str, width: int, is_numeric: bool) -> str:
        padding = " " * (width - _get_display_width(text))
        return padding + text if is_numeric else text + padding

    rows = [list(map(format_cell, row)) for row in (table.header, *table.rows)]
    widths = [max(map(_get_display_width, column)) for column in zip(*rows, strict=True)]
    numeric_columns = table.numeric_columns
    return [list(map(pad_cell, row, widths, numeric_columns, strict=True)) for row in rows]


def _render_text(table: Table) -> str:
    escape = _replace_controls
    header, *rows = _align_cells(table, escape)
    separator = ["-" * _get_display_width(text) for text in header]
    body = "\n".join("  ".join(row).rstrip() for row in (header, separator, *rows))
    return "\n\n".join(filter(None, [escape(table.title), body, "\n".join(map(escape, table.notes))]))


def _render_tsv(table: Table) -> str:
    rows = [[cell.value if isinstance(cell, Number) else cell for cell in row] for row in table.rows]
    return format_delimited([table.header, *rows], "\t").removesuffix("\n")


def _escape_markdown(text: str) -> str:
    text = _replace_controls(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|~$#]|:(?=//)", r"\\\g<0>", text)


def _render_markdown(table: Table) -> str:
    header, *rows = _align_cells(table, _escape_markdown, "**{}**")
    separator = [
        "-" * max(_get_display_width(text) - 1, 2) + (":" if is_numeric else "-")
        for text, is_numeric in zip(header, table.numeric_columns, strict=True)
    ]
    body = "\n".join(f"| {' | '.join(row)} |" for row in (header, separator, *rows))
    title = table.title and f"**{_escape_markdown(table.title)}**"
    notes = "\n".join(f"- {_escape_markdown(note)}" for note in table.notes)
    return "\n\n".join(filter(None, [title, body, notes]))


_LATEX_SYMBOLS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_LATEX_ESCAPES = str.maketrans(
    {char: rf"\text{name}{{}}" for char, name in _LATEX_SYMBOLS.items()}
    | {char: f"\\{char}" for char in "&%$#_{}"}
    # After the \\ that ends a row, an unescaped [ or * would be parsed as its argument.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {"±": r"$\pm$", "†": r"$^\dagger$"}
)


def _render_latex(table: Table) -> str:
    cells = _align_cells(table, lambda text: _replace_controls(text).translate(_LATEX_ESCAPES), r"\textbf{{{}}}")
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    for index in reversed(table.block_starts):
        rows.insert(index, r"\midrule")
    alignment = "".join("r" if is_numeric else "l" for is_numeric in table.numeric_columns)
    title = [f"% {_replace_controls(table.title)}"] if table.title else []
    notes = [f"% {_replace_controls(note)}" for note in table.notes]
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*title, rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", *notes])
