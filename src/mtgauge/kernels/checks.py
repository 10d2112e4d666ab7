"""Single passes over texts for the checks: hashes of markup, shared words, length across scripts, and repetitions."""

import cython
import numpy as np
from cython.cimports.cpython.unicode import (
    Py_UNICODE_ISALPHA,
    Py_UNICODE_ISDECIMAL,
    Py_UNICODE_TOLOWER,
    PyUnicode_DATA,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from numpy.typing import NDArray

_MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mix_hash(value: cython.ulonglong, code_point: cython.uint) -> cython.ulonglong:
    return ((value << 29 | value >> 35) ^ code_point) * _MULTIPLIER


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_digit(code_point: cython.uint) -> cython.bint:
    return cython.cast(cython.uint, code_point - 48) < 10 or (code_point >= 0x660 and Py_UNICODE_ISDECIMAL(code_point))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_token(code_point: cython.uint, follows_letter: cython.bint) -> cython.bint:
    is_word: cython.bint = 97 <= (code_point | 32) <= 122 or 48 <= code_point <= 57 or code_point in (40, 95)
    return code_point <= 32 or 0x2000 <= code_point <= 0x303F or (follows_letter and not is_word)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _skip_unlisted(text: str, index: cython.Py_ssize_t, table: cython.p_uchar) -> cython.Py_ssize_t:
    """Return the first index from `index` on whose character has a non-zero entry in `table`, of 256 entries."""
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_uchar = cython.cast(cython.p_uchar, PyUnicode_DATA(text))
    length: cython.Py_ssize_t = len(text)
    while (
        kind == 1
        and index + 4 <= length
        and not (table[data[index]] | table[data[index + 1]] | table[data[index + 2]] | table[data[index + 3]])
    ):
        index += 4
    while index < length and not table[min(cython.cast(cython.uint, PyUnicode_READ(kind, data, index)), 255)]:
        index += 1
    return index


def find_substrings(texts: list[str], substrings: list[str]) -> NDArray[np.bool_]:
    """Return per text whether it has one of the ASCII `substrings`."""
    result = np.zeros(len(texts), dtype=np.uint8)
    out: cython.uchar[::1] = result
    table: cython.uchar[::1] = np.zeros(256, dtype=np.uint8)
    for substring in substrings:
        table[substring.encode("ascii")[0]] = True
    patterns = [substring.encode("ascii") for substring in substrings]
    pattern: bytes
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for row in range(len(texts)):
        text: str = texts[row]
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        index = 0
        while (index := _skip_unlisted(text, index, cython.address(table[0]))) < len(text):
            code_point: cython.uint = PyUnicode_READ(kind, data, index)
            if code_point < 128 and table[code_point]:
                for pattern in patterns:
                    count: cython.Py_ssize_t = 0
                    while count < min(len(pattern), len(text) - index) and (
                        cython.cast(cython.uint, PyUnicode_READ(kind, data, index + count))
                        == cython.cast(cython.p_uchar, pattern)[count]
                    ):
                        count += 1
                    out[row] |= count == len(pattern)
            index += 1
    return result.view(np.bool_)


def hash_passages(texts: list[str], openers: str, closers: str) -> NDArray[np.uint64]:
    """Return per text a hash of its passages from an ASCII character of `openers` to the one of `closers` at its index.

    The closer " " stands for the end of a token such as `%(name)s`. A closer outside a passage is hashed too.
    A text without any passage has the hash 0.
    """
    result = np.zeros(len(texts), dtype=np.uint64)
    out: cython.ulonglong[::1] = result
    table: cython.uchar[::1] = np.zeros(256, dtype=np.uint8)
    for opener, closing in zip(openers, closers, strict=True):
        table[ord(opener) % 128], table[ord(closing) % 128] = ord(closing), closing != " "
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for row in range(len(texts)):
        text: str = texts[row]
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        value: cython.ulonglong = 0
        closer: cython.uint = 0
        follows_letter: cython.bint = False
        index = 0
        length: cython.Py_ssize_t = len(text)
        while (index := index if closer else _skip_unlisted(text, index, cython.address(table[0]))) < length:
            code_point: cython.uint = PyUnicode_READ(kind, data, index)
            index += 1
            entry: cython.uint = table[code_point] if code_point < 128 else 0
            if not closer and not entry:
                continue
            if closer == 32 and not entry and _ends_token(code_point, follows_letter):
                closer = 0
                continue
            # The state is hashed too, since `${a}` differs from `$ {a}`.
            value, follows_letter = _mix_hash(value, code_point + (closer << 24)), 97 <= (code_point | 32) <= 122
            if closer > 32:
                closer = closer if code_point != closer else 32 * (closer == 41)
            elif entry:
                closer = entry * (entry > 1)
            elif code_point == 40:  # A name in parentheses may have any character.
                closer = 41
        out[row] = value
    return result


def hash_numbers(texts: list[str]) -> NDArray[np.uint64]:
    """Return per text a hash of its digits and of each single character between two digits; 0 if it has no digit."""
    result = np.zeros(len(texts), dtype=np.uint64)
    out: cython.ulonglong[::1] = result
    table: cython.uchar[::1] = np.zeros(256, dtype=np.uint8)
    table[48:58] = 1
    table[255] = 1  # The last entry stands for all higher code points, among which are digits.
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for row in range(len(texts)):
        text: str = texts[row]
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        value: cython.ulonglong = 0
        last: cython.Py_ssize_t = -3
        for index in range(_skip_unlisted(text, 0, cython.address(table[0])), len(text)):
            code_point: cython.uint = PyUnicode_READ(kind, data, index)
            if _is_digit(code_point):
                if index - last > 1:
                    value = _mix_hash(value, PyUnicode_READ(kind, data, index - 1) if index - last == 2 else 1)
                value, last = _mix_hash(value, code_point), index
        out[row] = value
    return result


@cython.cfunc
@cython.exceptval(check=False)
def _skip_placeholder(text: str, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the end of the `%s`, `%d`, `%(name)s` or `%(name)d` at `start`, or else `start + 1`."""
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    index: cython.Py_ssize_t = start + 1
    if index < len(text) and PyUnicode_READ(kind, data, index) == ord("("):
        while index < min(len(text), start + 64) and PyUnicode_READ(kind, data, index) not in ") ":
            index += 1
        index += 1
    return index + 1 if index < len(text) and PyUnicode_READ(kind, data, index) in "sd" else start + 1


@cython.cfunc
@cython.exceptval(check=False)
def _hash_words(text: str, hashes: cython.p_ushort) -> cython.Py_ssize_t:
    """Write one entry per word to `hashes`, which has room for `len(text) + 1`, and return their number.

    An entry is a 14-bit hash, followed by a bit that is set unless the word is part of a placeholder.
    """
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    count: cython.Py_ssize_t = 0
    value: cython.ulonglong = 0
    placeholder_end: cython.Py_ssize_t = -1
    index: cython.Py_ssize_t
    for index in range(len(text)):
        code_point: cython.uint = PyUnicode_READ(kind, data, index)
        folded: cython.uint = code_point | 32
        continues_word: cython.ulonglong = cython.cast(cython.uint, folded - 97) < 26
        if code_point > 127 and Py_UNICODE_ISALPHA(code_point):
            folded, continues_word = Py_UNICODE_TOLOWER(code_point), code_point < 0xE00
            value = value if continues_word else value * 33 + folded
        # Word boundaries are unpredictable, so they are handled without a branch.
        hashes[count] = value * _MULTIPLIER >> 50 << 1 | (index > placeholder_end)
        count += (value != 0) & (continues_word == 0)
        value = (value * 33 + folded) & -continues_word
        if code_point == ord("%"):
            placeholder_end = _skip_placeholder(text, index)
    hashes[count] = value * _MULTIPLIER >> 50 << 1 | (len(text) > placeholder_end)
    return count + (value != 0)


def count_shared_words(texts: list[str], others: list[str]) -> NDArray[np.intp]:
    """Compare the words of each text with those of its other text.

    A word is a run of letters in any case or, from the Thai block on, one letter. Hash collisions can add shared words.

    Returns:
        Per text: its word count, the number of shared words, the longest run of those, and the number of shared words
        outside the most frequent placeholders.
    """
    result = np.zeros((len(texts), 4), dtype=np.intp)
    out: cython.Py_ssize_t[:, ::1] = result
    last_rows: cython.int[::1] = np.full(1 << 14, -1, dtype=np.intc)
    hashes: cython.ushort[::1] = np.empty(1, dtype=np.ushort)
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for row in range(min(len(texts), len(others))):
        text: str = texts[row]
        other: str = others[row]
        if max(len(text), len(other)) >= len(hashes):
            hashes = np.empty(len(text) + len(other) + 1, dtype=np.ushort)
        for index in range(_hash_words(other, cython.address(hashes[0]))):
            last_rows[hashes[index] >> 1] = row
        out[row, 0] = _hash_words(text, cython.address(hashes[0]))
        run: cython.Py_ssize_t = 0
        longest_run: cython.Py_ssize_t = 0
        shared_count: cython.Py_ssize_t = 0
        plain_count: cython.Py_ssize_t = 0
        for index in range(out[row, 0]):
            run = (run + 1) & -cython.cast(cython.Py_ssize_t, last_rows[hashes[index] >> 1] == row)
            shared_count, longest_run = shared_count + (run > 0), max(longest_run, run)
            plain_count += (run > 0) & hashes[index]
        out[row, 1], out[row, 2], out[row, 3] = shared_count, longest_run, plain_count
    return result


def measure_lengths(texts: list[str]) -> NDArray[np.float64]:
    """Return the length of each text in the Latin letters that it is worth. A run of whitespace counts once."""
    result = np.zeros(len(texts), dtype=np.float64)
    out: cython.double[::1] = result
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for row in range(len(texts)):
        text: str = texts[row]
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        previous: cython.uint = 0
        tenths: cython.Py_ssize_t = 0
        for index in range(len(text)):
            code_point: cython.uint = PyUnicode_READ(kind, data, index)
            if code_point < 0x590:
                tenths += 10 * (max(code_point, previous) > 32)
            elif 0x3400 <= code_point <= 0x9FFF:  # Han
                tenths += 32
            elif 0xAC00 <= code_point <= 0xD7A3:  # Hangul
                tenths += 24
            elif 0x3040 <= code_point <= 0x30FF or 0x1200 <= code_point <= 0x139F:  # kana, Ethiopic
                tenths += 16
            elif code_point <= 0x6FF:  # Hebrew, Arabic
                tenths += 12
            else:
                tenths += 10
            previous = code_point
        out[row] = tenths / 10.0
    return result


@cython.cfunc
@cython.exceptval(check=False)
def _measure_repeated_length(
    text: str, order: cython.int, row: cython.int, last_rows: cython.p_int
) -> cython.Py_ssize_t:
    """Return an upper bound on the length of a substring that occurs twice, from the n-grams of `order` 1 to 8."""
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    window: cython.ulonglong = 0
    run: cython.Py_ssize_t = 0
    longest_run: cython.Py_ssize_t = 0
    index: cython.Py_ssize_t
    for index in range(len(text)):
        code_point: cython.uint = PyUnicode_READ(kind, data, index)
        window = window << 8 | code_point & 0xFF
        slot: cython.ulonglong = (window << 64 - 8 * order) * _MULTIPLIER >> 50
        run = (run + 1) & -cython.cast(cython.Py_ssize_t, last_rows[slot] == row)
        longest_run, last_rows[slot] = max(longest_run, run), row
    return longest_run + order - 1


def find_repetitions(texts: list[str], min_length: cython.Py_ssize_t) -> NDArray[np.intp]:
    """Return per text the start, end and period of the repetition with the most repeated characters, or zeros.

    A repetition repeats at least `min_length` characters, and has two periods but for up to two characters, such as the
    space between two sentences. Each such run includes a multiple of its minimum length, so only those are probed.
    """
    result = np.zeros((len(texts), 3), dtype=np.intp)
    out: cython.Py_ssize_t[:, ::1] = result
    last_rows: cython.int[::1] = np.full(1 << 14, -1, dtype=np.intc)
    order: cython.int = max(1, min(min_length, 8))
    row: cython.Py_ssize_t
    period: cython.Py_ssize_t
    for row in range(len(texts)):
        text: str = texts[row]
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        length: cython.Py_ssize_t = len(text)
        best: cython.Py_ssize_t = 0
        max_length: cython.Py_ssize_t = _measure_repeated_length(text, order, row, cython.address(last_rows[0]))
        for period in range(1, length // 2 + 2):
            step: cython.Py_ssize_t = max(period - 2, min_length, 1)
            if length - period <= best or step > max_length:
                break
            probe: cython.Py_ssize_t = step - 1
            while probe + period < length:
                start: cython.Py_ssize_t = probe
                end: cython.Py_ssize_t = probe
                while end + period < length and PyUnicode_READ(kind, data, end) == PyUnicode_READ(
                    kind, data, end + period
                ):
                    end += 1
                while (
                    end > probe
                    and start > 0
                    and PyUnicode_READ(kind, data, start - 1) == PyUnicode_READ(kind, data, start - 1 + period)
                ):
                    start -= 1
                if end - start >= step and end - start > best:
                    best = end - start
                    out[row, 0], out[row, 1], out[row, 2] = start, end + period, period
                probe = end + step
    return result
