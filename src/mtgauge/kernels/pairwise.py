"""Shared n-gram counts for all pairs of texts, using an inverted index: each text is read once per order."""

from typing import Any

import cython
import numpy as np

MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _assign_ngram_ids(
    keys: cython.ulonglong[::1],
    offsets: cython.longlong[::1],
    n: cython.int,
    table: cython.int[::1],
    ngram_ids: cython.int[::1],
) -> cython.void:
    """Set each n-gram's id to the first position of its key. `table` is a zeroed hash table of such positions + 1."""
    text_index: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for text_index in range(offsets.shape[0] - 1):
        for index in range(offsets[text_index], offsets[text_index + 1] - n):
            slot: cython.Py_ssize_t = (keys[index] >> 32) & (table.shape[0] - 1)
            while table[slot] and keys[table[slot] - 1] != keys[index]:
                slot = (slot + 1) & (table.shape[0] - 1)
            table[slot] = table[slot] or index + 1
            ngram_ids[index] = table[slot] - 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_pair_counts(
    ngram_ids: cython.int[::1],
    offsets: cython.longlong[::1],
    n: cython.int,
    scratch: cython.int[:, ::1],
    shared: cython.int[:, ::1],
) -> cython.void:
    """Build each n-gram's posting list of (text, count), and add the smaller count to `shared` for each pair in it."""
    starts: cython.p_int = cython.address(scratch[0, 0])
    ends: cython.p_int = cython.address(scratch[1, 0])
    text_indices: cython.p_int = cython.address(scratch[2, 0])
    counts: cython.p_int = cython.address(scratch[3, 0])
    text_index: cython.int
    index: cython.Py_ssize_t
    for text_index in range(offsets.shape[0] - 1):
        for index in range(offsets[text_index], offsets[text_index + 1] - n):
            ends[ngram_ids[index]] += 1
    entry_count: cython.int = 0
    for index in range(scratch.shape[1]):
        starts[index] = entry_count
        entry_count += ends[index]
        ends[index] = starts[index]
    for text_index in range(offsets.shape[0] - 1):
        for index in range(offsets[text_index], offsets[text_index + 1] - n):
            ngram_id: cython.int = ngram_ids[index]
            ends[ngram_id] += ends[ngram_id] == starts[ngram_id] or text_indices[ends[ngram_id] - 1] != text_index
            text_indices[ends[ngram_id] - 1] = text_index
            counts[ends[ngram_id] - 1] += 1
    entry: cython.int
    other_entry: cython.int
    for index in range(scratch.shape[1]):
        first: cython.int = starts[index]
        for entry in range(first, ends[index]):
            row: cython.p_int = cython.address(shared[text_indices[entry], 0])
            count: cython.int = counts[entry]
            for other_entry in range(first, entry + 1):
                row[text_indices[other_entry]] += min(count, counts[other_entry])


def count_shared_ngrams(tokens: tuple[Any, Any], order: cython.int) -> tuple[Any, Any]:
    """Return the n-gram counts [order, texts] and the clipped shared n-gram counts [order, texts, texts].

    Only the lower triangle and the diagonal of the second array are filled.
    """
    offsets: cython.longlong[::1] = tokens[1]
    text_count: cython.Py_ssize_t = len(offsets) - 1
    size: cython.Py_ssize_t = offsets[text_count] + 1
    keys: cython.ulonglong[::1] = tokens[0][:size].copy()
    ids: cython.int[::1] = np.zeros(size, dtype=np.int32)
    result = np.zeros((order, text_count, text_count), dtype=np.int32)
    n: cython.int
    index: cython.Py_ssize_t
    for n in range(order):
        table: cython.int[::1] = np.zeros(2 << int(size).bit_length(), dtype=np.int32)
        scratch: cython.int[:, ::1] = np.zeros((4, size), dtype=np.int32)
        shared: cython.int[:, ::1] = result[n]
        with cython.nogil:
            _assign_ngram_ids(keys, offsets, n, table, ids)
            _add_pair_counts(ids, offsets, n, scratch, shared)
            for index in range(size - 1):
                keys[index] = (cython.cast(cython.ulonglong, ids[index]) << 32 | ids[index + 1]) * MULTIPLIER
    return result.diagonal(axis1=1, axis2=2).copy(), result
