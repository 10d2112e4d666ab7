"""Reader for gettext PO catalogues.

polib and Babel parse line by line in Python and hold the whole catalogue in memory. This reader compiles its
parser, `kernels.po`, and runs it on blocks of the file.
"""

import codecs
import re
from collections.abc import Iterator
from copy import copy
from itertools import chain
from typing import Any

from mtgauge.corpus.formats.detect import read_head
from mtgauge.corpus.formats.inline import parse_html_tags
from mtgauge.corpus.formats.unit_languages import format_pair
from mtgauge.corpus.formats.units import Unit
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile
from mtgauge.kernels.po import parse_entries

_FUZZY_FLAG = re.compile(r"^[ \t]*#[,=].*\bfuzzy\b(?![\s\S]*^#~ )", re.MULTILINE)  # Not that of an obsolete entry.
_BLOCK_SIZE = 1 << 18
_MAX_ENTRY_LENGTH = 1 << 22


def iter_po_units(file: InputFile) -> Iterator[Unit]:
    """Yield one unit per entry, or per plural form. Obsolete entries are comments."""
    lang = None
    entries = chain.from_iterable(_iter_entry_blocks(_apply_charset(file)))
    for unit_id, comments, context, source, plural_source, target in entries:
        if not source and context is None:
            lang = _parse_header_lang(target if plural_source is None else "")
            continue
        is_fuzzy = "fuzzy" in comments and bool(_FUZZY_FLAG.search(comments))
        if plural_source is None:
            yield Unit(unit_id, lang, parse_html_tags(source), parse_html_tags(target), "", context or "", is_fuzzy)
            continue
        for index, form_source, form in _list_plural_forms(source, plural_source, target):
            source_text, target_text = parse_html_tags(form_source), parse_html_tags(form)
            yield Unit(f"{unit_id}[{index}]", lang, source_text, target_text, "", context or "", is_fuzzy)


def _list_plural_forms(singular: str, plural: str, translations: list[tuple[int, str]]) -> list[tuple[int, str, str]]:
    """Return the index, the source and the translation of each form.

    Form 0 translates the singular, unless it is the only form or, as in Russian, where it also covers 21, it has a
    placeholder that only the plural has.
    """
    singular_count, plural_count, first_count = (
        text.count("%") + text.count("{") for text in (singular, plural, translations[0][1])
    )
    has_singular = len(translations) > 1 and not singular_count < first_count == plural_count
    return [(index, singular if has_singular and index == 0 else plural, text) for index, text in translations]


def _iter_entry_blocks(file: InputFile) -> Iterator[list[Any]]:
    """Yield the entries of `parse_entries`, one list per block."""
    text, offset = "", 0
    for block in file.iter_normalized_blocks(_BLOCK_SIZE):
        text += block
        entries, end, position = parse_entries(text, False)
        yield entries
        is_too_long = len(text) - position > _MAX_ENTRY_LENGTH
        text, offset = text[end:], offset + end
        if is_too_long:
            break
    entries, _, position = parse_entries(text, True)
    yield entries
    if position < len(text):
        line_number, line = _find_line_number(file, offset + position), text[position:].partition("\n")[0]
        raise InputError(
            f"{file.name}, line {line_number}: the entry that starts with {line[:60]!r} is not valid gettext PO. "
            "Check its quotes and keywords with msgfmt, or, if the file is plain text, rename it to end in .txt."
        )


def _find_line_number(file: InputFile, offset: int) -> int:
    line_number = 1
    for block in file.iter_normalized_blocks(_BLOCK_SIZE):
        line_number += block.count("\n", 0, offset)
        if (offset := offset - len(block)) <= 0:
            break
    return line_number


def _parse_header_lang(header: str) -> str | None:
    fields = {name.strip().lower(): value for name, _, value in (line.partition(":") for line in header.splitlines())}
    return format_pair(fields.get("x-source-language"), fields.get("language"))


def _apply_charset(file: InputFile) -> InputFile:
    """Return `file` with the encoding that its header declares, unless it has an explicit one."""
    match = re.search(r'"Content-Type:[^"]*charset=([\w.:-]+)', read_head(file), re.IGNORECASE)
    if file.encoding or not match or match[1].upper() in ("UTF-8", "UTF8", "ASCII", "US-ASCII", "CHARSET"):
        return file
    try:
        encoding = codecs.lookup(match[1]).name
    except LookupError as error:
        raise InputError(
            f"{file.name} declares the unknown charset {match[1]!r}. Give encoding (--encoding)."
        ) from error
    recoded = copy(file)
    recoded.encoding = encoding
    return recoded
