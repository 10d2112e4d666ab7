"""Tokenization and banded edit distance for splitting a text at the boundaries of reference segments."""

from collections.abc import Callable

import cython
import numpy as np
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from numpy.typing import NDArray

_MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
_INFINITE_COST = cython.declare(cython.int, 1 << 29)
_STEM_LENGTH = cython.declare(cython.int, 4)


def scan_tokens(text: str, table: cython.uint[::1], classify: Callable[[str], int]) -> NDArray[np.int64]:
    """Return five rows with one column per token: start, end, hash, hash of its first characters, and first entry.

    `table` caches `classify` by code point. From the least significant bit, an entry holds: the code point to hash
    (21 bits), one bit each for `whitespace`, `part of a word` and `continues any token`, and the caller's flags.
    A token is a run of word characters or any other single character, with its continuations.
    """
    if len(table) < 0x110000:
        raise ValueError(f"table must have an entry for each of the 0x110000 code points, got {len(table)}.")
    result = np.empty((5, len(text)), dtype=np.int64)
    out: cython.longlong[:, ::1] = result
    kind: cython.int = PyUnicode_KIND(text)
    data: cython.p_void = PyUnicode_DATA(text)
    token: cython.Py_ssize_t = -1
    digest: cython.ulonglong = 0
    is_open: cython.bint = False
    is_word: cython.bint = False
    index: cython.Py_ssize_t
    for index in range(len(text)):
        code_point: cython.uint = PyUnicode_READ(kind, data, index)
        if not table[code_point]:
            table[code_point] = classify(chr(code_point))
        entry: cython.uint = table[code_point]
        if entry >> 21 & 1:
            is_open = False
            continue
        if not (is_open and (entry >> 23 & 1 or (is_word and entry >> 22 & 1))):
            token += 1
            out[0, token], out[4, token] = index, entry
            digest, is_open, is_word = 0, True, entry >> 22 & 1
        digest = ((digest << 29 | digest >> 35) ^ (entry & 0x1FFFFF)) * _MULTIPLIER
        out[1, token], out[2, token] = index + 1, digest >> 1
        if index - out[0, token] < _STEM_LENGTH:
            out[3, token] = digest >> 1
    return result[:, : token + 1].copy()


def find_cuts(
    hypothesis: cython.longlong[:, ::1],
    reference: cython.longlong[:, ::1],
    segment_ends: cython.longlong[::1],
    band: cython.longlong[:, ::1],
    cut_kinds: cython.uchar[::1],
    cut_costs: cython.int[:, ::1],
    edit_costs: tuple[int, int, int, int, int],
) -> NDArray[np.int64]:
    """Return the index of the hypothesis token at which each segment ends, on the cheapest path within `band`.

    Memory is the band's width for each segment: a cell holds the column at which its path entered the segment.

    Args:
        hypothesis: [2, n], the hash of each token and of its stem.
        reference: [2, m], the same.
        segment_ends: The reference token count up to the end of each segment; ascending, and the last one is m.
        band: [2, m + 1], the first and the last column of each row. Both ascend, consecutive rows overlap, and the
            band has the cells (0, 0) and (m, n).
        cut_kinds: [n + 1], the column of `cut_costs` for a cut before each hypothesis token.
        cut_costs: [segments, 256], the cost of ending each segment at a cut of each kind.
        edit_costs: The cost of an insertion or deletion, of a substitution, of one that keeps the stem, of leaving a
            segment empty, and of each reference token of such a segment.
    """
    n: cython.Py_ssize_t = hypothesis.shape[1]
    segment_count: cython.Py_ssize_t = len(segment_ends)
    _validate_shapes(hypothesis, reference, np.asarray(segment_ends), np.asarray(band), cut_kinds, cut_costs)
    gap: cython.int = edit_costs[0]
    substitution: cython.int = edit_costs[1]
    stem_substitution: cython.int = edit_costs[2]
    omission: cython.int = edit_costs[3]
    token_omission: cython.int = edit_costs[4]
    first_columns, last_columns = np.asarray(band)[:, np.asarray(segment_ends)]
    offsets: cython.longlong[::1] = np.cumsum(np.append(0, last_columns - first_columns + 1), dtype=np.int64)
    starts: cython.int[::1] = np.empty(offsets[segment_count], dtype=np.intc)
    costs: cython.int[::1] = np.full(n + 1, _INFINITE_COST, dtype=np.intc)
    entry_costs: cython.int[::1] = np.full(n + 1, _INFINITE_COST, dtype=np.intc)
    origins: cython.int[::1] = np.zeros(n + 1, dtype=np.intc)
    row: cython.Py_ssize_t = 0
    segment: cython.Py_ssize_t
    column: cython.Py_ssize_t
    cost: cython.int
    origin: cython.int
    for column in range(band[1, 0] + 1):
        costs[column] = column * gap
    entry_costs[0] = 0
    for segment in range(segment_count):
        omission_cost: cython.int = omission + token_omission * (segment_ends[segment] - row)
        omission_cost = omission_cost if segment_ends[segment] > row else 0
        while row < segment_ends[segment]:
            token: cython.longlong = reference[0, row]
            stem: cython.longlong = reference[1, row]
            row += 1
            low: cython.Py_ssize_t = band[0, row]
            diagonal: cython.int = costs[low - 1] if low > band[0, row - 1] else _INFINITE_COST
            diagonal_origin: cython.int = origins[max(low - 1, 0)]
            cost, origin = _INFINITE_COST, 0
            for column in range(low, band[1, row] + 1):
                previous: cython.Py_ssize_t = max(column - 1, 0)
                mismatch: cython.int = stem_substitution if hypothesis[1, previous] == stem else substitution
                diagonal += 0 if hypothesis[0, previous] == token else mismatch
                above: cython.int = costs[column]
                above_origin: cython.int = origins[column]
                best_origin: cython.int = above_origin if above + gap < diagonal else diagonal_origin
                best: cython.int = min(above + gap, diagonal)
                origin = origin if cost + gap < best else best_origin
                cost = min(cost + gap, best)
                costs[column], origins[column] = cost, origin
                diagonal, diagonal_origin = above, above_origin
        for column in range(band[0, row], band[1, row] + 1):
            cost, origin = costs[column], origins[column]
            if entry_costs[column] + omission_cost < cost:
                cost, origin = entry_costs[column] + omission_cost, column
            cost += cut_costs[segment, cut_kinds[column]]
            starts[offsets[segment] + column - band[0, row]] = origin
            costs[column], entry_costs[column], origins[column] = cost, cost, column
    cuts = np.empty(segment_count, dtype=np.int64)
    column = n
    for segment in range(segment_count - 1, -1, -1):
        cuts[segment] = column
        column = starts[offsets[segment] + column - band[0, segment_ends[segment]]]
    return cuts


def _validate_shapes(
    hypothesis: cython.longlong[:, ::1],
    reference: cython.longlong[:, ::1],
    segment_ends: NDArray[np.int64],
    band: NDArray[np.int64],
    cut_kinds: cython.uchar[::1],
    cut_costs: cython.int[:, ::1],
) -> None:
    """Raise `ValueError` for arguments of `find_cuts` that would make it read outside an array."""
    n, m = hypothesis.shape[1], reference.shape[1]
    is_valid = (
        (hypothesis.shape[0], reference.shape[0], len(cut_kinds), band.shape) == (2, 2, n + 1, (2, m + 1))
        and (cut_costs.shape[0], cut_costs.shape[1]) == (len(segment_ends), 256)
        and n > 0
        and len(segment_ends) > 0
        and (np.diff(segment_ends, prepend=0) >= 0).all()
        and (segment_ends.max(), band[0, 0], band[1, m]) == (m, 0, n)
        and (np.diff(band) >= 0).all()
        and (band[0, 1:] <= band[1, :m]).all()
    )
    if not is_valid:
        raise ValueError(f"Inconsistent arguments for {n} hypothesis tokens and {m} reference tokens.")
