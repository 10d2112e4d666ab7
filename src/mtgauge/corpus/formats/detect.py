"""Detection of structured files by suffix and by content. This module imports no parser."""

import codecs
import os
import re
from enum import StrEnum
from itertools import islice
from pathlib import PurePath

from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import UTF8_ONLY, InputFile


class UnitFormat(StrEnum):
    """A format whose segments have ids. The value is its name in messages."""

    XLIFF = "XLIFF"
    TMX = "TMX"
    PO = "gettext PO"
    WMT_XML = "WMT XML"
    WMT_SGML = "WMT SGML"
    WMT_JSONL = "WMT JSON Lines"


WMT_FORMATS = frozenset({UnitFormat.WMT_XML, UnitFormat.WMT_SGML, UnitFormat.WMT_JSONL})

_HEAD_SIZE = 1 << 16
_PACKAGE_FORMAT = "zipped XLIFF"
_TABLE_FORMATS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls"], "Excel"),
    ".ods": "OpenDocument spreadsheet",
    ".csv": "CSV",
    ".tsv": "TSV",
    ".parquet": "Parquet",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
}
# Suffixes that are also common language codes or labels of plain files (.ts, .md, .doc) are judged by content only.
_FORMAT_BY_SUFFIX: dict[str, str] = {
    **dict.fromkeys([".xlf", ".xliff", ".sdlxliff", ".mxliff", ".mqxliff"], UnitFormat.XLIFF),
    ".tmx": UnitFormat.TMX,
    **dict.fromkeys([".po", ".pot"], UnitFormat.PO),
    **dict.fromkeys([".sgm", ".sgml"], UnitFormat.WMT_SGML),
    **_TABLE_FORMATS,
    **dict.fromkeys([".html", ".htm", ".xhtml"], "HTML"),
    **dict.fromkeys([".yaml", ".yml"], "YAML"),
    **dict.fromkeys([".json", ".arb", ".xcstrings"], "JSON"),
    **dict.fromkeys([".xml", ".resx"], "XML"),
    ".srt": "SubRip (SRT)",
    ".vtt": "WebVTT",
    ".ttml": "TTML",
    ".tbx": "TBX",
    ".docx": "Word (docx)",
    ".pptx": "PowerPoint (pptx)",
    ".odt": "OpenDocument text",
    ".pdf": "PDF",
    ".rtf": "RTF",
    ".properties": "Java properties",
    ".strings": "Apple strings",
    **dict.fromkeys([".sdlppx", ".sdlrpx", ".wsxz", ".mqxlz", ".xlz"], _PACKAGE_FORMAT),
}
_XML_PROLOG = r"(?:<\?[^>]*+>\s*|<!--(?s:.*?)-->\s*|<!DOCTYPE[^>\[]*+(?:\[[^\]]*+\]\s*)?>\s*)*+"
# Each pattern requires a second structural element, so that a sentence that starts with a tag does not match.
_MARKUP_PATTERNS = (
    (_XML_PROLOG + r"<(?:\w+:)?xliff\s[^>]*+>\s*<", UnitFormat.XLIFF),
    (_XML_PROLOG + r"<tmx\b[^>]*+>\s*<", UnitFormat.TMX),
    (_XML_PROLOG + r"<dataset\b[^>]*+>\s*<(?:doc\b|collection\b|!--)", UnitFormat.WMT_XML),
    (_XML_PROLOG + r"(?i:(?:<mteval>\s*)?<(?:src|ref|tst)set\b[^>]*+>\s*<doc\b)", UnitFormat.WMT_SGML),
    (r"(?i:<doc\s[^>]*docid=[^>]*+>\s*(?:<\w+>\s*)*<seg\b)", UnitFormat.WMT_SGML),
    (r"(?i:<!DOCTYPE html[^>]*+>\s*<\w|" + _XML_PROLOG + r"<html\b[^>]*+>\s*<(?:head|body)\b)", "HTML"),
    (r"<\?xml\s[^>]*+>\s*<", "XML"),
)
_PO_PATTERN = r'(?:#.*+\s*+)*+(?:msgctxt\s*(?:".*"\s*)++)?msgid\s*(?:".*"\s*)++(?:msgstr|msgid_plural)\b'
_PATTERNS_BY_FIRST_CHARACTER: dict[str, tuple[tuple[str, str], ...]] = {
    "<": _MARKUP_PATTERNS,
    **dict.fromkeys("#m", ((_PO_PATTERN, UnitFormat.PO),)),
    **dict.fromkeys("0123456789", ((r"\d+\s+\d+:\d\d:\d\d[,.]\d+ *--> *\d+:\d\d:", "SubRip (SRT)"),)),
    "W": ((r"WEBVTT\b(?s:.*?)\d\d:\d\d\.\d+ +--> ", "WebVTT"),),
    "[": ((r"\[Script Info\]\s*\n", "SubStation Alpha"),),
    "{": ((r"\{\\rtf1\\", "RTF"),),
    "%": ((r"%PDF-\d\.\d\s*[\r\n]", "PDF"),),
    "P": (("PK\x03\x04", "ZIP (such as docx or xlsx)"), ("PAR1\x15", "Parquet")),
}


def detect_unit_format(file: InputFile) -> UnitFormat | None:
    """Return the format of a file of hypotheses, references or sources, or None for plain text.

    Raises:
        InputError: The file has a structured format that has no reader in this role.
    """
    name = _detect_format_name(file)
    if name is None or isinstance(name, UnitFormat):
        return name
    if name in _TABLE_FORMATS.values():
        raise InputError(
            f"{file.name} is a table in {name} format, not text with one segment per line. Give it as a table "
            "(TableFile, --table), or, if it does hold one segment per line, rename it to end in .txt."
        )
    raise _make_format_error(file, name)


def check_plain_text(file: InputFile) -> None:
    """Raise `InputError` if `file`, whose lines are about to be used as segments, has a structured format."""
    if unit_format := detect_unit_format(file):
        raise InputError(f"{file.name} is in {unit_format} format, but this input takes one segment per line.")


def check_plain_text_name(path: FilePath, parameter: str) -> None:
    """Raise `InputError` if an output with one segment per line has the suffix of a structured format."""
    if name := _FORMAT_BY_SUFFIX.get(PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix):
        raise InputError(f"Cannot write {parameter} to {path}: the output is plain text, and not {name}. Use .txt.")


def open_plain_text(path: FilePath, encoding: str | None = UTF8_ONLY) -> InputFile:
    """Return the file of an input that takes one segment per line, after `check_plain_text`."""
    check_plain_text(file := InputFile(path, encoding))
    return file


def is_unit_file(file: InputFile) -> bool:
    """Return whether a file that is given as a table is XLIFF, TMX, PO, or WMT's XML or SGML.

    Raises:
        InputError: The file has a structured format that is neither one of those nor a table.
    """
    if _get_suffix(file) in _TABLE_FORMATS:
        return False
    name = _detect_format_name(file)
    if name in (None, UnitFormat.WMT_JSONL, "JSON", "ZIP (such as docx or xlsx)", *_TABLE_FORMATS.values()):
        return False
    if not isinstance(name, UnitFormat):
        raise _make_format_error(file, str(name))
    return True


def read_head(file: InputFile) -> str:
    """Return the start of the file as text that is exact in its ASCII characters, without leading whitespace."""
    with file.open() as stream:
        data = stream.read(_HEAD_SIZE)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").lstrip()


def is_canary(text: str) -> bool:
    """Return whether `text` is the marker line with which WMT's test sets start since 2024."""
    return text[:11].upper() == "CANARY GUID"


def _make_format_error(file: InputFile, name: str) -> InputError:
    if name == _PACKAGE_FORMAT:
        return InputError(f"{file.name} is a package of XLIFF files. Unzip it, and give the file inside.")
    return InputError(
        f"{file.name} is in {name} format, which mtgauge does not read. Export its text with one segment per line, "
        "or as XLIFF, TMX or gettext PO."
    )


def _get_suffix(file: InputFile) -> str:
    return PurePath(file.raw_path.lower().removesuffix(".gz")).suffix


def _detect_format_name(file: InputFile) -> str | None:
    """Return the format that the content shows, or else the format of the suffix."""
    head, suffix_format = read_head(file), _FORMAT_BY_SUFFIX.get(_get_suffix(file))
    if suffix_format and not head:
        raise InputError(f"{file.name} is empty.")
    if suffix_format == "JSON Lines" and '"doc_id"' in head:
        return UnitFormat.WMT_JSONL
    for pattern, name in _PATTERNS_BY_FIRST_CHARACTER.get(head[:1], ()):
        if re.match(pattern, head):
            return name if isinstance(name, UnitFormat) else suffix_format or name
    if head.startswith(("{", "[")) and re.match(r'\{\s*"|\[\s*["{]', head):
        return _detect_json_format(file, head) or suffix_format
    return suffix_format


def _detect_json_format(file: InputFile, head: str) -> str | None:
    """Return the format if the first lines are all JSON objects, or if `head` is one JSON value or its start."""
    import json

    def parse_json(text: str) -> object:
        """Return the value, or the offset of the syntax error."""
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            return getattr(error, "pos", 0)

    lines = (line for block in file.iter_line_blocks(_HEAD_SIZE) for line in block if line.strip())
    first, *others = map(parse_json, islice(lines, 20))
    if isinstance(first, dict):
        if "doc_id" in first or "document_id" in first:
            return UnitFormat.WMT_JSONL
        return ("JSON Lines" if others else "JSON") if all(isinstance(value, dict) for value in others) else None
    value = parse_json(head)
    return "JSON" if not isinstance(value, int) or value > _HEAD_SIZE // 8 else None
