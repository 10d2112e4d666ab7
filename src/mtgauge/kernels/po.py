"""The parser of gettext PO entries."""

from typing import Any
from zlib import crc32

import cython
from cython.cimports.cpython.mem import PyMem_Free
from cython.cimports.cpython.unicode import (
    Py_UNICODE_ISPRINTABLE,
    Py_UNICODE_ISSPACE,
    PyUnicode_4BYTE_KIND,
    PyUnicode_AsUCS4Copy,
    PyUnicode_DATA,
    PyUnicode_FromKindAndData,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from cython.cimports.libc.string import memmove

_CHARACTER_BY_ESCAPE = cython.declare(dict, dict(zip(b"ntrabfv", b"\n\t\r\a\b\f\v", strict=True)))
_MAX_ID_LENGTH = cython.declare(cython.Py_ssize_t, 80)
_ID_PREFIX_LENGTH = cython.declare(cython.Py_ssize_t, 48)


@cython.cfunc
def _build_id(context: str | None, source: str) -> str:
    """Return `context|source` or, if that is long or not printable, its prefix on one line and a checksum."""
    text: str = f"{context}|{source}" if context else source
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    length: cython.Py_ssize_t = len(text)
    index: cython.Py_ssize_t
    code_point: cython.uint
    if length <= _MAX_ID_LENGTH:
        for index in range(length):
            code_point = PyUnicode_READ(kind, data, index)
            if not (32 <= code_point < 127 or Py_UNICODE_ISPRINTABLE(code_point)):
                break
        else:
            return text
    buffer = cython.declare(cython.uint[57])  # The prefix, an ellipsis and 8 hexadecimal digits.
    count: cython.Py_ssize_t = 0
    follows_space: cython.bint = True
    for index in range(min(length, _ID_PREFIX_LENGTH)):
        code_point = PyUnicode_READ(kind, data, index)
        is_space: cython.bint = Py_UNICODE_ISSPACE(code_point) != 0
        buffer[count] = 32 if is_space else code_point
        count += 1 - (is_space & follows_space)
        follows_space = is_space
    count -= follows_space and count > 0
    buffer[count] = ord("…")
    checksum: cython.uint = crc32(text.encode())
    digits: cython.p_const_char = b"0123456789abcdef"
    for index in range(8):
        buffer[count + 8 - index] = digits[checksum >> 4 * index & 15]
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, buffer, count + 9)


@cython.final
@cython.cclass
class _Parser:
    """A cursor over a copy of `text`, in which strings are decoded in place. No read goes past its final line feed."""

    text: str
    data: cython.p_uint
    length: cython.Py_ssize_t
    position: cython.Py_ssize_t

    def __cinit__(self, text: str) -> None:
        self.text, self.length = text, len(text)
        self.data = cython.cast(cython.p_uint, PyUnicode_AsUCS4Copy(text))
        self.data[self.length] = 10  # In place of the terminating NUL.

    def __dealloc__(self) -> None:
        PyMem_Free(self.data)

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_whitespace(self) -> cython.void:
        while self.position < self.length and Py_UNICODE_ISSPACE(self.data[self.position]):
            self.position += 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_comments(self) -> cython.bint:
        """Advance past whitespace and comments, and return whether one of them has flags."""
        has_flags: cython.bint = False
        self.skip_whitespace()
        while self.data[self.position] == ord("#"):
            index: cython.Py_ssize_t = self.position + 1
            has_flags |= self.data[index] in (ord(","), ord("="))
            while self.data[index] != 10:
                index += 1
            self.position = index
            self.skip_whitespace()
        return has_flags

    @cython.cfunc
    @cython.exceptval(check=False)
    def accept_keyword(self, keyword: cython.p_const_char) -> cython.bint:
        """Advance past `keyword` if it is at the cursor."""
        index: cython.Py_ssize_t = 0
        while keyword[index]:
            if self.data[self.position + index] != cython.cast(cython.uint, keyword[index]):
                return False
            index += 1
        self.position += index
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def read_integer(self, base: cython.uint, max_digits: cython.int) -> cython.int:
        """Advance past up to `max_digits` digits, and return their value, or -1 if there is none."""
        value: cython.int = -1
        for _ in range(max_digits):
            code_point: cython.uint = self.data[self.position]
            digit: cython.uint = code_point - 48 if code_point <= 57 else max(code_point | 32, 97) - 87
            if digit >= base or (code_point > 57 and code_point | 32 < 97):
                break
            value = max(value, 0) * base + digit
            self.position += 1
        return value

    @cython.cfunc
    def read_byte_escapes(self) -> str:
        """Advance past a run of octal and hexadecimal escapes, and decode it as UTF-8."""
        data = bytearray()
        while True:
            start: cython.Py_ssize_t = self.position
            value: cython.int = -1
            if self.accept_keyword(b"\\"):
                value = self.read_integer(16, 2) if self.accept_keyword(b"x") else self.read_integer(8, 3)
            if value < 0:
                self.position = start
                return data.decode(errors="replace")
            data.append(value & 0xFF)

    @cython.cfunc
    def read_escape(self) -> str:
        """Advance past the escape at the cursor, whose backslash does not end a line, and return its characters."""
        code_point: cython.uint = self.data[self.position + 1]
        if (48 <= code_point <= 55 or code_point == ord("x")) and (decoded := self.read_byte_escapes()):
            return decoded
        self.position += 2
        return chr(_CHARACTER_BY_ESCAPE.get(code_point, code_point))

    @cython.cfunc
    def read_strings(self) -> object:
        """Return adjacent strings, concatenated and unescaped, or None if there is none or one is not terminated."""
        self.skip_whitespace()
        if self.data[self.position] != ord('"'):
            return None
        data: cython.p_uint = self.data
        index: cython.Py_ssize_t = self.position + 1
        buffer: cython.p_uint = data + index  # No escape is shorter than its character.
        count: cython.Py_ssize_t = 0
        character: cython.Py_UCS4
        while True:
            start: cython.Py_ssize_t = index
            while (data[index] != 10) & (data[index] != 34) & (data[index] != 92):  # line feed, quote, backslash
                index += 1
            if buffer + count != data + start:
                memmove(buffer + count, data + start, 4 * (index - start))
            count += index - start
            code_point: cython.uint = data[index]
            index += 1
            if code_point == 10:
                return None
            if code_point == ord('"'):
                self.position = index
                self.skip_whitespace()
                if self.data[self.position] != ord('"'):
                    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, buffer, count)
                index = self.position + 1
                continue
            if data[index] == 10:
                return None
            self.position = index - 1
            for character in self.read_escape():
                buffer[count] = character
                count += 1
            index = self.position

    @cython.cfunc
    def read_plural_forms(self) -> list[Any]:
        """Return the index and the translation of each form, or an empty list if one is invalid."""
        forms = []
        while self.accept_keyword(b"msgstr["):
            index: cython.int = self.read_integer(10, 9)
            if index < 0 or not self.accept_keyword(b"]") or (form := self.read_strings()) is None:
                return []
            forms.append((index, form))
        return forms

    @cython.cfunc
    def read_entry(self) -> object:
        """Return the entry at the cursor, or None if it is incomplete or invalid."""
        start: cython.Py_ssize_t = self.position
        has_flags: cython.bint = self.skip_comments()
        comments, context = self.text[start : self.position] if has_flags else "", None
        if self.accept_keyword(b"msgctxt") and (context := self.read_strings()) is None:
            return None
        if not self.accept_keyword(b"msgid") or (source := self.read_strings()) is None:
            return None
        if self.accept_keyword(b"msgid_plural"):
            plural_source = self.read_strings()
            forms = [] if plural_source is None else self.read_plural_forms()
            return (_build_id(context, source), comments, context, source, plural_source, forms) if forms else None
        if not self.accept_keyword(b"msgstr") or (target := self.read_strings()) is None:
            return None
        return _build_id(context, source), comments, context, source, None, target


def parse_entries(text: str, is_final: cython.bint) -> tuple[list[Any], int, int]:
    """Parse `text`, which ends at the end of a line, up to its first incomplete or invalid entry.

    Unless `is_final`, an entry that ends with `text` counts as incomplete, since the next block may continue it.

    Returns:
        The entries, the offset of the remainder, and that of its first character that is neither whitespace nor in a
        comment. An entry is its id, its comments if they have flags, `msgctxt` or None, `msgid`, `msgid_plural`
        or None, and either `msgstr` or the index and the text of each plural form.
    """
    parser: _Parser = _Parser(text)
    entries = []
    end: cython.Py_ssize_t = 0
    while (entry := parser.read_entry()) is not None and (is_final or parser.position < parser.length):
        entries.append(entry)
        end = parser.position
    parser.position = end
    parser.skip_comments()
    return entries, end, parser.position
