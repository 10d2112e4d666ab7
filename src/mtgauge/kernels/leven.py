"""Token-level Levenshtein distance by Myers's bit-parallel algorithm: 64 cells per step, in linear memory."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.string import memset

from mtgauge.arrays import Float64Array


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_slot(keys: cython.p_ulonglong, key: cython.ulonglong) -> cython.int:
    slot: cython.int = key >> 55
    while min(keys[slot], keys[slot] ^ key):
        slot = (slot + 1) & 511
    return slot


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _process_block(
    block: cython.p_ulonglong,
    size: cython.int,
    text: cython.p_ulonglong,
    length: cython.Py_ssize_t,
    deltas: cython.p_schar,
    keys: cython.p_ulonglong,
) -> cython.void:
    """Advance `deltas`, the horizontal differences of an edit matrix row, by the `size` (at most 64) rows of `block`.

    `keys` is a zeroed hash table of 512 token ids followed by their 512 bit masks, and is zeroed again on return.
    """
    masks: cython.p_ulonglong = keys + 512
    slots = cython.declare(cython.int[64])
    one: cython.ulonglong = 1
    index: cython.Py_ssize_t
    for index in range(size):
        slots[index] = _find_slot(keys, block[index])
        keys[slots[index]] = block[index]
        masks[slots[index]] |= one << index
    positive: cython.ulonglong = ~cython.cast(cython.ulonglong, 0)
    negative: cython.ulonglong = 0
    for index in range(length):
        equal: cython.ulonglong = masks[_find_slot(keys, text[index])]
        carry_negative: cython.ulonglong = deltas[index] < 0
        carry_positive: cython.ulonglong = deltas[index] > 0
        vertical: cython.ulonglong = equal | negative
        equal |= carry_negative
        horizontal: cython.ulonglong = (((equal & positive) + positive) ^ positive) | equal
        increments: cython.ulonglong = negative | ~(horizontal | positive)
        decrements: cython.ulonglong = positive & horizontal
        deltas[index] = (increments >> (size - 1) & 1) - (decrements >> (size - 1) & 1)
        increments, decrements = increments << 1 | carry_positive, decrements << 1 | carry_negative
        positive, negative = decrements | ~(vertical | increments), increments & vertical
    for index in range(size):
        keys[slots[index]], masks[slots[index]] = 0, 0


def compute_similarities(
    tokens: tuple[Any, Any], hypotheses: cython.int[:], references: cython.int[:, :]
) -> Float64Array:
    """Return `1 - edit distance / max length` per row, against the best reference; 1 for two empty texts."""
    ids: cython.ulonglong[::1] = tokens[0]
    offsets: cython.longlong[::1] = tokens[1]
    result = np.zeros(len(hypotheses))
    out: cython.double[::1] = result
    storage = bytearray(8192 + offsets[len(offsets) - 1] + 1)
    keys: cython.p_ulonglong = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, storage))
    deltas: cython.p_schar = cython.cast(cython.p_schar, keys + 1024)
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    index: cython.Py_ssize_t
    with cython.nogil:
        for row in range(hypotheses.shape[0]):
            text: cython.p_ulonglong = cython.address(ids[offsets[hypotheses[row]]])
            length: cython.Py_ssize_t = offsets[hypotheses[row] + 1] - offsets[hypotheses[row]]
            for column in range(references.shape[1]):
                if references[row, column] < 0:
                    continue
                start: cython.Py_ssize_t = offsets[references[row, column]]
                end: cython.Py_ssize_t = offsets[references[row, column] + 1]
                memset(deltas, 1, length)
                for index in range(start, end, 64):
                    _process_block(cython.address(ids[index]), min(end - index, 64), text, length, deltas, keys)
                distance: cython.double = end - start
                for index in range(length):
                    distance += deltas[index]
                out[row] = max(out[row], 1 - distance / max(length, end - start, 1))
    return result
