"""Reader for the cells of an xlsx workbook (ECMA-376).

It holds only the non-empty cells, since one stray cell can be a million rows away. It also keeps each number's format,
since a translation such as "50%" is stored as 0.5.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

from mtgauge.corpus.formats.cells import ErrorCell, FormattedNumber
from mtgauge.errors import InputError, format_suggestion
from mtgauge.io.input_file import InputFile
from mtgauge.io.limits import MAX_DOCUMENT_BYTES

type SparseRows = dict[int, dict[int, Any]]
"""The non-empty cells by row number, from 1, and column index, from 0."""

_DATE_FORMAT_IDS = [*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59)]
_BUILTIN_FORMATS = {0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 49: "General"}
_BUILTIN_FORMATS |= dict.fromkeys(_DATE_FORMAT_IDS, "yyyy-mm-dd")
_CELL_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_CHARACTER_ESCAPE = re.compile(r"_x([0-9A-Ca-cE-Fe-f][0-9A-Fa-f]{3})_")
_MAX_EXACT_NUMBER = 1e15


class Worksheet(NamedTuple):
    """The name and the cells of one sheet."""

    name: str
    rows: SparseRows


def read_worksheets(file: InputFile, sheet_name: str | None) -> list[Worksheet]:
    """Read the sheet `sheet_name`, or all visible sheets. A cell merged over several rows is copied to each."""
    with file.open() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                return _Workbook(archive, file.name).read_worksheets(sheet_name)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError, RuntimeError, EOFError) as error:
            hint = "Save it again as xlsx, without a password."
            raise InputError(f"{file.name} is not a valid workbook ({error}). {hint}") from error


class _Workbook:
    """An open archive, with its shared strings and number formats."""

    def __init__(self, archive: zipfile.ZipFile, file_name: str) -> None:
        self._archive, self._file_name = archive, file_name
        self._path = dict(self._read_relationships("").values())["officeDocument"]
        self._relationships = self._read_relationships(self._path)
        path_by_type = dict(self._relationships.values())
        self._strings = [_get_text(item) for item in self._iter_elements(path_by_type.get("sharedStrings"), "si")]
        self._number_formats = self._read_number_formats(path_by_type.get("styles"))

    def read_worksheets(self, sheet_name: str | None) -> list[Worksheet]:
        sheets = {element.attrib["name"]: dict(element.attrib) for element in self._iter_elements(self._path, "sheet")}
        if sheet_name is None:
            names = [name for name, attributes in sheets.items() if attributes.get("state", "visible") == "visible"]
        elif not (names := [name for name in sheets if name.strip().casefold() == sheet_name.strip().casefold()]):
            suggestion = format_suggestion(sheet_name, sheets)
            raise InputError(f"{self._file_name} has no sheet={sheet_name!r} (--sheet). {suggestion}")
        ids = {name: value for name in names for key, value in sheets[name].items() if key.endswith("}id")}
        return [Worksheet(name, self._read_rows(self._relationships[ids[name]][1])) for name in names]

    def _iter_elements(self, path: str | None, *tags: str) -> Iterator[Element]:
        """Yield the elements of one part that have a local name in `tags`, and clear each afterwards."""
        if path is None:
            return
        if self._archive.getinfo(path).file_size > MAX_DOCUMENT_BYTES:
            limit = f"more than {MAX_DOCUMENT_BYTES >> 20} MiB, the limit"
            raise InputError(f"{self._file_name}: {path} unpacks to {limit}. Save the table as CSV.")
        with self._archive.open(path) as stream:
            for _, element in iterparse(stream):  # Expat resolves no external entity, and limits entity expansion.
                if _get_local_name(element.tag) in tags:
                    yield element
                    element.clear()

    def _read_relationships(self, path: str) -> dict[str, tuple[str, str]]:
        """Return the type and the path of each part that `path` refers to, by id."""
        directory, name = posixpath.split(path)
        return {
            element.attrib["Id"]: (
                posixpath.basename(element.attrib["Type"]),
                posixpath.normpath(posixpath.join("/", directory, element.attrib["Target"])).lstrip("/"),
            )
            for element in self._iter_elements(posixpath.join(directory, "_rels", f"{name}.rels"), "Relationship")
        }

    def _read_number_formats(self, path: str | None) -> dict[str, str]:
        """Return the format code by style index, for the styles that do not show a number as it is."""
        codes, format_ids = dict(_BUILTIN_FORMATS), []
        for element in self._iter_elements(path, "numFmts", "cellXfs"):
            if element.tag.endswith("numFmts"):
                codes |= {int(child.attrib["numFmtId"]): child.attrib["formatCode"] for child in element}
            else:
                format_ids = [int(child.get("numFmtId", 0)) for child in element]
        formats = {str(index): codes.get(number, f"no. {number}") for index, number in enumerate(format_ids)}
        return {index: code for index, code in formats.items() if code.lower() not in ("general", "@")}

    def _read_rows(self, path: str) -> SparseRows:
        rows: SparseRows = {}
        number = 0
        for element in self._iter_elements(path, "row", "mergeCell"):
            if reference := element.get("ref"):
                _copy_merged_cell(rows, reference)
                continue
            number, column, cells = int(element.get("r", number + 1)), -1, {}
            for cell in element:
                column = _get_column_index(cell.get("r", "").rstrip("0123456789")) if "r" in cell.attrib else column + 1
                if len(cell) and (value := self._parse_cell(cell)) != "":
                    cells[column] = value
            if cells:
                rows[number] = cells
        return rows

    def _parse_cell(self, cell: Element) -> Any:
        children = {_get_local_name(child.tag): child for child in cell}
        cell_type, text = cell.get("t", "n"), children["v"].text if "v" in children else None
        if "is" in children:
            return _get_text(children["is"])
        if not text:
            return ErrorCell("#FORMULA (no stored value)") if "f" in children and cell_type != "str" else ""
        match cell_type:
            case "s":
                return self._strings[int(text)]
            case "b":
                return text == "1"
            case "e":
                return ErrorCell(text)
            case "d":
                return FormattedNumber(0, "yyyy-mm-dd")
            case "str":
                return _unescape_text(text)
        value, number_format = float(text), self._number_formats.get(cell.get("s", "0"))
        is_plain = number_format is None and abs(value) < _MAX_EXACT_NUMBER
        return value if is_plain else FormattedNumber(value, number_format or "General")


def _copy_merged_cell(rows: SparseRows, reference: str) -> None:
    """Copy the value of a range such as `B2:B5` down its first column, to the rows that have other cells."""
    corners = _CELL_REFERENCE.findall(reference)
    column, top, bottom = _get_column_index(corners[0][0]), int(corners[0][1]), int(corners[-1][1])
    if column in rows.get(top, ()):
        for number in filter(rows.__contains__, range(top + 1, bottom + 1)):
            rows[number][column] = rows[top][column]


def _get_text(item: Element) -> str:
    """Return the text of a string item: its own and that of its formatted runs, without phonetic guides."""
    parents = [item, *(child for child in item if _get_local_name(child.tag) == "r")]
    texts = [child.text or "" for parent in parents for child in parent if _get_local_name(child.tag) == "t"]
    return _unescape_text("".join(texts))


def _unescape_text(text: str) -> str:
    if "_x" in text:
        text = _CHARACTER_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return text.replace("\r\n", "\n")


@cache
def _get_local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


@cache
def _get_column_index(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"invalid column {letters!r:.20}")
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
