"""Loops over Python strings: interning, NFC normalization, script detection and trigram similarity.

They read string objects, so they hold the GIL.
"""

import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from cython.cimports.libc.string import memcmp, memcpy, memset

from mtgauge.arrays import Float64Array

MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.exceptval(check=False)
def _hash_bytes(data: cython.p_char, size: cython.Py_ssize_t) -> cython.ulonglong:
    state: cython.ulonglong = size
    word: cython.ulonglong = 0
    offset: cython.Py_ssize_t = 0
    while offset + 8 <= size:
        memcpy(cython.address(word), data + offset, 8)
        state = ((state << 29 | state >> 35) ^ word) * MULTIPLIER
        offset += 8
    while offset < size:
        state = ((state << 29 | state >> 35) ^ data[offset]) * MULTIPLIER
        offset += 1
    return state


def intern_texts(columns: Sequence[list[str]]) -> tuple[list[str], Any, Any]:
    """Return the distinct texts in order of appearance, their lengths, and each cell's text index: [rows, columns].

    A dict takes three times as long on strings that Python has not hashed yet.
    """
    row_count: cython.Py_ssize_t = len(columns[0])
    cell_count: cython.Py_ssize_t = row_count * len(columns)
    bits: cython.int = 2
    while (cython.cast(cython.Py_ssize_t, 1) << bits) < 2 * cell_count:
        bits += 1
    # One allocation: the slots (an index + 1), then each distinct text's hash and length, then the cell indices.
    slot_count: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, 1) << bits
    buffer = np.zeros(slot_count + 3 * cell_count, dtype=np.int32)
    memory: cython.int[::1] = buffer
    table: cython.p_int = cython.address(memory[0])
    hashes: cython.p_int = table + slot_count
    lengths: cython.p_int = hashes + cell_count
    indices: cython.p_int = lengths + cell_count
    texts: list[str] = []
    column_count: cython.Py_ssize_t = len(columns)
    column_index: cython.Py_ssize_t
    row: cython.Py_ssize_t
    for column_index in range(column_count):
        column: list[str] = columns[column_index]
        if len(column) != row_count:
            raise ValueError(f"columns must have equal lengths, got {row_count} and {len(column)}.")
        for row in range(row_count):
            text: str = column[row]
            length: cython.Py_ssize_t = len(text)
            size: cython.Py_ssize_t = length * PyUnicode_KIND(text)
            data: cython.p_char = cython.cast(cython.p_char, PyUnicode_DATA(text))
            full_hash: cython.ulonglong = _hash_bytes(data, size)
            short_hash: cython.int = cython.cast(cython.int, full_hash >> 8)
            slot: cython.Py_ssize_t = full_hash >> (64 - bits)
            while table[slot]:
                index: cython.int = table[slot] - 1
                if hashes[index] == short_hash and lengths[index] == length:
                    other: str = texts[index]
                    if PyUnicode_KIND(other) == PyUnicode_KIND(text) and not memcmp(PyUnicode_DATA(other), data, size):
                        break
                slot = (slot + 1) & (slot_count - 1)
            if not table[slot]:
                hashes[len(texts)] = short_hash
                lengths[len(texts)] = min(length, 0x7FFFFFFF)
                texts.append(text)
                table[slot] = len(texts)
            indices[row * column_count + column_index] = table[slot] - 1
    outputs = buffer[slot_count + cell_count :]
    return texts, outputs[: len(texts)], outputs[cell_count:].reshape(row_count, column_count)


@cython.cfunc
@cython.exceptval(check=False)
def _is_trivially_nfc(text: str) -> cython.bint:
    """Return whether `text` has only common characters that are in NFC in any context."""
    if PyUnicode_KIND(text) == 1:
        return True
    if PyUnicode_KIND(text) == 4:
        return False
    data: cython.p_ushort = cython.cast(cython.p_ushort, PyUnicode_DATA(text))
    is_nfc: cython.ushort = 1
    index: cython.Py_ssize_t
    for index in range(len(text)):
        c: cython.ushort = data[index]
        is_nfc &= (
            (c < 0x300)
            | (c >= 0x400) & (c <= 0x482)  # Cyrillic
            | (c >= 0x2010) & (c <= 0x20BF)  # punctuation and currencies
            | (c >= 0x3000) & (c <= 0x3029)  # CJK punctuation
            | (c >= 0x3400) & (c <= 0x9FFF)  # Han
            | (c >= 0xFF00)  # full-width forms
        )
    return is_nfc


def _is_mark(char: str) -> bool:
    return bool(unicodedata.combining(unicodedata.normalize("NFKD", char)[0]))


def normalize_unicode(form: Any, text: str) -> str:
    """Return `unicodedata.normalize(form, text)`, which alone takes quadratic time to sort a long run of marks."""
    # A run of 512 marks contains eight consecutive samples.
    if len(text) >= 512 and bytes(8 * [True]) in bytes(map(_is_mark, text[::64])):
        decomposition: Any = form.replace("C", "D")
        decomposed = "".join([unicodedata.normalize(decomposition, char) for char in text])
        runs = groupby(decomposed, _is_combining)
        text = "".join(["".join(sorted(run, key=unicodedata.combining)) for _, run in runs])
    return unicodedata.normalize(form, text)


def _is_combining(char: str) -> bool:
    return unicodedata.combining(char) > 0


def normalize_nfc(texts: list[str]) -> list[str]:
    """Return `texts` in NFC and without a leading byte-order mark; the same list object if no text changes."""
    result: list[str] = texts
    index: cython.Py_ssize_t
    for index in range(len(texts)):
        text: str = texts[index]
        if not _is_trivially_nfc(text):
            normalized: str = normalize_unicode("NFC", text.lstrip("\ufeff"))
            if normalized != text:
                result = list(texts) if result is texts else result
                result[index] = normalized
    return result


def find_blank_indices(texts: list[str]) -> list[int]:
    """Return the indices of the texts that are empty or contain only whitespace."""
    index: cython.Py_ssize_t
    indices: list[int] = []
    for index in range(len(texts)):
        text: str = texts[index]
        position: cython.Py_ssize_t = 0
        while position < len(text):
            char: cython.Py_UCS4 = text[position]
            if not (char.isspace() or char == "\ufeff"):
                break
            position += 1
        if position == len(text):
            indices.append(index)
    return indices


def count_scripts(texts: list[str]) -> tuple[int, int, int, int, int]:
    """Count the texts whose main script is spaced, Chinese, Japanese, Korean, or another unspaced one.

    A space-delimited word has the weight of one Han character or four Thai ones, so that names in Latin letters do not
    outweigh the surrounding sentence. A text without letters is not counted. The ranges are literals for speed; a test
    compares them with `text.scripts.UNSPACED_SCRIPTS`.
    """
    spaced: cython.Py_ssize_t = 0
    chinese: cython.Py_ssize_t = 0
    japanese: cython.Py_ssize_t = 0
    korean: cython.Py_ssize_t = 0
    unspaced: cython.Py_ssize_t = 0
    index: cython.Py_ssize_t
    text: str
    for text in texts:
        length: cython.Py_ssize_t = min(len(text), 300)
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        words: cython.int = 0
        han: cython.int = 0
        kana: cython.int = 0
        hangul: cython.int = 0
        brahmic: cython.int = 0
        in_word: cython.int = 0
        for index in range(length):
            c: cython.uint = PyUnicode_READ(kind, data, index)
            is_letter: cython.int = ((c | 32) - 97 < 26) | (c - 0xC0 < 0xE00 - 0xC0) | (c - 0x10A0 < 0x1780 - 0x10A0)
            words += is_letter > in_word
            in_word = is_letter
            if c >= 0xE00:
                han += (c - 0x3400 < 0xA000 - 0x3400) | (c - 0xF900 < 0x200) | (c - 0x20000 < 0x20000)
                kana += (c - 0x3041 < 0x30FB - 0x3041) | (c - 0xFF66 < 0xFFA0 - 0xFF66)
                hangul += c - 0xAC00 < 0xD7A4 - 0xAC00
                brahmic += (c < 0x10A0) | (c - 0x1780 < 0x80)  # Thai, Lao, Tibetan, Myanmar; Khmer
            elif kind == 1 and words:
                break
        if brahmic and brahmic >= 4 * max(words, han + kana):
            unspaced += 1
        elif hangul and hangul >= max(2 * words, han + kana):
            korean += 1
        elif han + kana and han + kana >= words:
            japanese += 4 * kana > han
            chinese += 4 * kana <= han
        else:
            spaced += words + brahmic + hangul > 0
    return spaced, chinese, japanese, korean, unspaced


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _get_feature_flags(c: cython.ushort) -> cython.ushort:
    """Return the flags of `find_text_features` for a character of the Basic Multilingual Plane."""
    is_divider: cython.ushort = (c == 0x1361) | (c >= 0x16EB) & (c <= 0x16ED) | (c >= 0x2E30) & (c <= 0x2E31)
    is_unspaced: cython.ushort = (
        (c >= 0x1980) & (c <= 0x19DF)
        | (c >= 0x1A20) & (c <= 0x1AAF)
        | (c >= 0x1B00) & (c <= 0x1B7F)
        | (c >= 0xA000) & (c <= 0xA48F)
        | (c >= 0xA980) & (c <= 0xA9DF)
    )
    return is_divider | is_unspaced | (c == 0x307) << 1


def find_text_features(texts: list[str]) -> int:
    """Return the `text.features.TextFeatures` of `texts`. The ranges are literals for speed; a test compares them."""
    flags: cython.ushort = 0
    index: cython.Py_ssize_t
    text: str
    for text in texts:
        length: cython.Py_ssize_t = len(text)
        if PyUnicode_KIND(text) == 2:
            data: cython.p_ushort = cython.cast(cython.p_ushort, PyUnicode_DATA(text))
            for index in range(length):
                flags |= _get_feature_flags(data[index])
        elif PyUnicode_KIND(text) == 4:
            wide_data: cython.p_uint = cython.cast(cython.p_uint, PyUnicode_DATA(text))
            for index in range(length):
                c: cython.uint = wide_data[index]
                is_divider: cython.ushort = c in (0x10100, 0x10101, 0x1039F, 0x103D0, 0x1091F, 0x12470)
                flags |= is_divider if c > 0xFFFF else _get_feature_flags(c)
    return flags


def compute_trigram_similarity(texts: list[str], first: cython.int[::1], second: cython.int[::1]) -> Float64Array:
    """Approximate the Dice coefficient of the character trigrams in the first 80 characters of each pair of texts."""
    result = np.zeros(len(first))
    values: cython.double[::1] = result
    seen = cython.declare(cython.uchar[2048])
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    side: cython.int
    for row in range(min(len(first), len(second))):
        memset(seen, 0, 2048)
        shared: cython.int = 0
        total: cython.int = 0
        for side in range(2):
            text: str = texts[second[row] if side else first[row]]
            length: cython.Py_ssize_t = min(len(text), 80)
            kind: cython.int = PyUnicode_KIND(text)
            data: cython.p_void = PyUnicode_DATA(text)
            trigram: cython.ulonglong = 0
            for index in range(length):
                trigram = trigram << 22 | cython.cast(cython.uint, PyUnicode_READ(kind, data, index))
                slot: cython.int = (trigram * MULTIPLIER) >> 53
                shared += seen[slot] & side
                seen[slot] = 1 - side
            total += length
        values[row] = 2.0 * shared / max(total, 1)
    return result


@cython.cfunc
@cython.exceptval(check=False)
def _visit_words(text: str, seen: cython.p_uchar, is_known: cython.bint) -> cython.double:
    """Mark the words of `text` in the table `seen` if `is_known`; return the unmarked fraction of at least 4 words."""
    length: cython.Py_ssize_t = min(len(text), 160)
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    state: cython.ulonglong = 0
    word_count: cython.int = 0
    unseen_count: cython.int = 0
    index: cython.Py_ssize_t
    for index in range(length + 1):
        c: cython.uint = cython.cast(cython.uint, PyUnicode_READ(kind, data, index)) if index < length else 32
        is_letter: cython.bint = c >= 0xC0 or 97 <= (c | 32) <= 122
        if is_letter:
            state = (state + (c | 32 if c < 128 else c)) * MULTIPLIER
        # In Thai, Lao, Myanmar, Khmer and the CJK scripts, each character counts as a word.
        if state and (not is_letter or c >= 0x2E80 or 0xE00 <= c < 0x10A0 or 0x1780 <= c < 0x1800):
            word_count += 1
            unseen_count += not seen[state >> 46]
            seen[state >> 46] |= is_known
            state = 0
    return 1.0 * unseen_count / word_count if word_count >= 4 else 0.0


def compute_word_novelty(texts: list[str], known: cython.int[::1], queries: cython.int[::1]) -> Float64Array:
    """Approximate the fraction of words in each of the texts `queries` that none of the texts `known` has."""
    result = np.zeros(len(queries))
    values: cython.double[::1] = result
    seen: cython.uchar[::1] = np.zeros(1 << 18, np.uint8)
    row: cython.Py_ssize_t
    for row in range(len(known)):
        _visit_words(texts[known[row]], cython.address(seen[0]), True)
    for row in range(len(queries)):
        values[row] = _visit_words(texts[queries[row]], cython.address(seen[0]), False)
    return result
