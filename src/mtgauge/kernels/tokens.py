"""The single-pass tokenization loop of every rule-based tokenizer.

A tokenizer is a table that maps each code point to the flags below. A token id is a 64-bit hash of its characters, so
threads share no vocabulary; two different tokens collide with a probability of about 1e-19.

The standard tokenizers split punctuation with two consecutive substitutions, "non-digit, mark" and then
"mark, non-digit", in which a match consumes the adjacent character. In one pass, a mark is isolated if the preceding
character is a non-digit that no match has consumed, or else if a non-digit follows.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND

_SPACE = cython.declare(cython.int, 1)  # separates tokens
_ISOLATED = cython.declare(cython.int, 2)  # is always a separate token
_DIGIT = cython.declare(cython.int, 4)
_MARK = cython.declare(cython.int, 8)  # is isolated, except in a number
_DASH = cython.declare(cython.int, 16)  # is isolated after a digit
_DROP = cython.declare(cython.int, 32)  # is deleted after the token boundaries are determined
_APOSTROPHE = cython.declare(cython.int, 64)  # starts a token before "s" and an ENDS_CLITIC or the end
_ENDS_CLITIC = cython.declare(cython.int, 128)
_EDGE = cython.declare(cython.int, 256)  # is isolated at the end of a word, or else at its start

# Python cannot read C globals.
SPACE, ISOLATED, DIGIT, MARK, DASH = _SPACE, _ISOLATED, _DIGIT, _MARK, _DASH
DROP, APOSTROPHE, ENDS_CLITIC, EDGE = _DROP, _APOSTROPHE, _ENDS_CLITIC, _EDGE

SEED = cython.declare(cython.ulonglong, 0x243F6A8885A308D3)
MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)

Text = cython.struct(data=cython.p_void, kind=cython.int, length=cython.Py_ssize_t)
Rules = cython.struct(table=cython.p_ushort, last=cython.uint, padded=cython.bint)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_code_point(text: Text, i: cython.Py_ssize_t) -> cython.uint:
    if text.kind == 1:
        return cython.cast(cython.p_uchar, text.data)[i]
    return cython.cast(cython.p_ushort, text.data)[i] if text.kind == 2 else cython.cast(cython.p_uint, text.data)[i]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_flags(text: Text, rules: Rules, index: cython.Py_ssize_t) -> cython.int:
    """Return the flags at `index`. Out of bounds they are a space's, plus DIGIT if unpadded so that no mark matches."""
    if index < 0 or index >= text.length:
        return _SPACE | _ENDS_CLITIC | (0 if rules.padded else _DIGIT)
    code: cython.uint = _get_code_point(text, index)
    return rules.table[min(code, rules.last)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _update_hash(state: cython.ulonglong, code: cython.uint) -> cython.ulonglong:
    return ((state << 29 | state >> 35) ^ code) * MULTIPLIER


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_isolated(text: Text, rules: Rules, index: cython.Py_ssize_t, flags: cython.int) -> cython.bint:
    """Return whether a dash, an edge character or a mark that did not match backwards is a separate token."""
    if flags & _MARK:
        return not _get_flags(text, rules, index + 1) & _DIGIT
    if flags & _DASH:
        return index > 0 and _get_flags(text, rules, index - 1) & _DIGIT
    if not flags & _EDGE:
        return False
    if _get_flags(text, rules, index + 1) & _SPACE:
        return True
    if not _get_flags(text, rules, index - 1) & _SPACE:
        return False
    while not _get_flags(text, rules, index + 1) & _SPACE:
        index += 1
    return not _get_flags(text, rules, index) & _EDGE


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tokenize_text(text: Text, rules: Rules, ids: cython.p_ulonglong, spans: cython.p_int) -> cython.Py_ssize_t:
    """Write the token ids to `ids` and, unless `spans` is null, their starts and ends. Return the token count."""
    count: cython.Py_ssize_t = 0
    matched_mark: cython.Py_ssize_t = -2  # the last mark that matched with the character before it
    state: cython.ulonglong = SEED
    in_token: cython.bint = False
    end: cython.Py_ssize_t = 0
    while end < text.length:
        index: cython.Py_ssize_t = end
        end += 1
        code: cython.uint = _get_code_point(text, index)
        flags: cython.int = rules.table[min(code, rules.last)]
        if flags & ~(_SPACE | _ISOLATED | _DIGIT | _ENDS_CLITIC):
            may_match: cython.bint = flags & _MARK and matched_mark != index - 1
            matched_mark = index if may_match and not _get_flags(text, rules, index - 1) & _DIGIT else matched_mark
            flags |= _ISOLATED if matched_mark == index or _is_isolated(text, rules, index, flags) else 0
            if flags & _APOSTROPHE and end < text.length and _get_code_point(text, end) == 115:  # "s"
                in_token &= not _get_flags(text, rules, index + 2) & _ENDS_CLITIC
            if flags & _DROP:
                in_token &= not flags & _ISOLATED
                continue
        count -= in_token & (not flags & (_SPACE | _ISOLATED))  # a continued token is overwritten
        if not in_token or flags & (_SPACE | _ISOLATED):
            state = SEED
            if spans:
                spans[2 * count] = index
        state = _update_hash(state, code)
        in_token = not flags & (_SPACE | _ISOLATED)
        while in_token and end < text.length:
            code = _get_code_point(text, end)
            if rules.table[min(code, rules.last)] & ~_DIGIT:
                break
            state = _update_hash(state, code)
            end += 1
        # A space is written too, and then overwritten: that is faster than an unpredictable branch.
        ids[count] = state | 1
        if spans:
            spans[2 * count + 1] = end
        count += not flags & _SPACE
    return count


def compute_token_ids(texts: list[str], table: cython.ushort[::1], padded: cython.bint) -> tuple[Any, Any]:
    """Return `(ids, offsets)`, where text i has the nonzero token ids `ids[offsets[i]:offsets[i + 1]]`.

    The last entry of `table` applies to all higher code points.
    """
    retained_texts: list[str] = list(texts)  # keeps the strings alive while the GIL is released
    text_count: cython.Py_ssize_t = len(retained_texts)
    storage = bytearray(text_count * cython.sizeof(Text))
    views: cython.pointer[Text] = cython.cast(cython.pointer[Text], cython.cast(cython.p_char, storage))
    character_count: cython.Py_ssize_t = 0
    index: cython.Py_ssize_t
    for index in range(text_count):
        text: str = retained_texts[index]
        views[index] = Text(length=len(text), data=PyUnicode_DATA(text), kind=PyUnicode_KIND(text))
        character_count += views[index].length
    id_array, offset_array = np.empty(character_count + 1, dtype=np.uint64), np.empty(text_count + 1, dtype=np.int64)
    ids: cython.ulonglong[::1] = id_array
    offsets: cython.longlong[::1] = offset_array
    rules: Rules = Rules(table=cython.address(table[0]), last=len(table) - 1, padded=padded)
    with cython.nogil:
        offsets[0] = 0
        for index in range(text_count):
            start: cython.longlong = offsets[index]
            offsets[index + 1] = start + _tokenize_text(views[index], rules, cython.address(ids[start]), cython.NULL)
    return id_array, offset_array


def split_tokens(text: str, table: cython.ushort[::1], padded: cython.bint) -> list[str]:
    """Return the tokens of `text` as substrings, which still contain any DROP characters inside a token."""
    length: cython.Py_ssize_t = len(text)
    storage = bytearray(16 * (length + 1))
    ids: cython.p_ulonglong = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, storage))
    spans: cython.p_int = cython.cast(cython.p_int, ids + length + 1)
    view: Text = Text(length=length, data=PyUnicode_DATA(text), kind=PyUnicode_KIND(text))
    rules: Rules = Rules(table=cython.address(table[0]), last=len(table) - 1, padded=padded)
    return [text[spans[2 * index] : spans[2 * index + 1]] for index in range(_tokenize_text(view, rules, ids, spans))]
