"""TER's search for block shifts, with the same beam, limits and tie-breaks as sacreBLEU's port of Tercom.

The beam is a band of the edit matrix that depends only on the two lengths. Each iteration therefore fills the band once
from either end, and a candidate shift costs only the rows that it changes: they are computed from the forward matrix
and joined to the backward one. Memory is linear in the length. `hyp_` and `ref_` stand for hypothesis and reference.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import ceil
from cython.cimports.libc.stdlib import free, malloc

from mtgauge.arrays import Float64Array

BEAM = cython.declare(cython.int, 25)
MAX_BLOCK = cython.declare(cython.int, 10)
MAX_DISTANCE = cython.declare(cython.int, 50)
MAX_CANDIDATES = cython.declare(cython.int, 1000)
INFINITE_COST = cython.declare(cython.int, 1 << 28)

TokenPointer = cython.typedef(cython.p_ulonglong)
# Columns [low, high) of one row. `cells` is indexed by column, and holds INFINITE_COST just outside the band.
Row = cython.struct(cells=cython.p_int, low=cython.int, high=cython.int)
Shift = cython.struct(start=cython.int, length=cython.int, target=cython.int)
SearchState = cython.struct(
    n=cython.int,  # words in the hypothesis
    m=cython.int,  # words in the reference
    hypothesis=TokenPointer,
    shifted=TokenPointer,
    reference=TokenPointer,  # word j - 1 at index j, to match the columns
    reversed_ref=TokenPointer,  # the same for the reversed reference
    forward=cython.pointer[Row],
    backward=cython.pointer[Row],  # row i holds the cost from row i to the end, with its columns mirrored
    scratch=cython.p_int,
    stride=cython.int,
    aligned=cython.p_int,  # per reference word, the number of hypothesis words up to and including the aligned one
    hyp_errors=cython.p_int,
    ref_errors=cython.p_int,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_row(above: Row, row: Row, word: cython.ulonglong, reference: TokenPointer) -> cython.void:
    """Fill one row of the band from the row above."""
    cost: cython.int = INFINITE_COST
    overlap_end: cython.int = min(row.high, above.high + 1)
    j: cython.int
    for j in range(row.low, overlap_end):
        cost = min(cost + 1, min(above.cells[j - 1] + (reference[j] != word), above.cells[j] + 1))
        row.cells[j] = cost
    for j in range(overlap_end, row.high):
        cost += 1
        row.cells[j] = cost
    row.cells[row.low - 1], row.cells[row.high] = INFINITE_COST, INFINITE_COST


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _initialize_matrices(s: cython.pointer[SearchState], beam: cython.int, cells: cython.p_int) -> cython.void:
    """Assign the rows of both matrices their ranges of `cells`, and fill each matrix's initial row."""
    ratio: cython.double = cython.cast(cython.double, s.m) / s.n
    i: cython.int
    for i in range(s.n + 1):
        diagonal: cython.int = cython.cast(cython.int, max(i, 1) * ratio)
        low: cython.int = max(0, diagonal - beam - (i == 0))
        high: cython.int = s.m + 1 if max(i, 1) == s.n else min(s.m + 1, diagonal + beam)
        s.forward[i] = Row(cells + 2 * i * s.stride + 1 - low, low, high)
        s.backward[i] = Row(cells + (2 * i + 1) * s.stride + high - s.m, s.m + 1 - high, s.m + 1 - low)
    for i in range(2):
        row: Row = s.backward[s.n] if i else s.forward[0]
        j: cython.int
        for j in range(row.low, row.high):
            row.cells[j] = j
        row.cells[row.low - 1], row.cells[row.high] = INFINITE_COST, INFINITE_COST


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_alignment(s: cython.pointer[SearchState]) -> cython.void:
    """Backtrace the forward matrix, preferring a match or substitution, then the deletion of a hypothesis word."""
    i: cython.int = s.n
    j: cython.int = s.m
    while i > 0 or j > 0:
        if i > 0 and j <= s.forward[i - 1].high:
            cost: cython.int = s.forward[i].cells[j]
            error: cython.int = s.hypothesis[i - 1] != s.reference[j]
            if s.forward[i - 1].cells[j - 1] + error == cost:
                s.aligned[j - 1], s.hyp_errors[i - 1], s.ref_errors[j - 1] = i, error, error
                i, j = i - 1, j - 1
                continue
            if s.forward[i - 1].cells[j] + 1 == cost:
                s.hyp_errors[i - 1] = 1
                i -= 1
                continue
        s.aligned[j - 1], s.ref_errors[j - 1] = i, 1
        j -= 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_candidates(
    s: cython.pointer[SearchState], shifts: cython.pointer[Shift], max_count: cython.int
) -> cython.int:
    """Write up to `max_count` of Tercom's candidate shifts to `shifts`, and return their count.

    A block must match a reference span within `MAX_DISTANCE`, and both must contain an error.
    """
    count: cython.int = 0
    start: cython.int
    ref_start: cython.int
    length: cython.int
    offset: cython.int
    for start in range(s.n):
        word: cython.ulonglong = s.hypothesis[start]
        for ref_start in range(max(0, start - MAX_DISTANCE), min(s.m, start + MAX_DISTANCE + 1)):
            if s.reference[ref_start + 1] != word:
                continue
            hyp_error: cython.int = 0
            ref_error: cython.int = 0
            for length in range(1, min(MAX_BLOCK, s.n - start, s.m - ref_start) + 1):
                is_mismatch: cython.bint = s.hypothesis[start + length - 1] != s.reference[ref_start + length]
                if is_mismatch or start < s.aligned[ref_start] <= start + length:
                    break
                hyp_error |= s.hyp_errors[start + length - 1]
                ref_error |= s.ref_errors[ref_start + length - 1]
                if not (hyp_error and ref_error):
                    continue
                previous: cython.int = -1
                for offset in range(ref_start - 1, ref_start + length):
                    target: cython.int = s.aligned[offset] if offset >= 0 else 0
                    if target != previous:
                        previous = target
                        shifts[count] = Shift(start, length, target)
                        count += 1
                        if count == max_count:
                            return count
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_shift(s: cython.pointer[SearchState], shift: Shift) -> Row:
    """Write the words that `shift` changes to `s.shifted`, and return their range [low, high)."""
    is_rightward: cython.bint = shift.target > shift.start + shift.length
    new_start: cython.int = min(shift.target - shift.length * is_rightward, s.n - shift.length)
    index: cython.int
    for index in range(shift.start, new_start):
        s.shifted[index] = s.hypothesis[index + shift.length]
    for index in range(new_start, shift.start):
        s.shifted[index + shift.length] = s.hypothesis[index]
    for index in range(shift.length):
        s.shifted[new_start + index] = s.hypothesis[shift.start + index]
    return Row(cython.NULL, min(new_start, shift.start), max(new_start, shift.start) + shift.length)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_shifted_distance(s: cython.pointer[SearchState], shift: Shift) -> cython.int:
    changed: Row = _apply_shift(s, shift)
    above: Row = s.forward[changed.low]
    i: cython.int
    for i in range(changed.low + 1, changed.high + 1):
        row: Row = s.forward[i]
        row.cells = s.scratch + (i & 1) * s.stride + 1 - row.low
        _fill_row(above, row, s.shifted[i - 1], s.reference)
        above = row
    suffix_costs: cython.p_int = s.backward[changed.high].cells
    min_distance: cython.int = INFINITE_COST
    for i in range(above.low, above.high):
        min_distance = min(min_distance, above.cells[i] + suffix_costs[s.m - i])
    return min_distance


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_priority(shift: Shift, other: Shift) -> cython.bint:
    """Return whether `shift` precedes `other` at equal cost: longest block, earliest start, then earliest target."""
    if shift.length != other.length:
        return shift.length > other.length
    return shift.start < other.start if shift.start != other.start else shift.target < other.target


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _search_shifts(s: cython.pointer[SearchState]) -> cython.int:
    """Apply the best shift while it lowers the edit distance. Return the shift count plus the remaining distance."""
    shifts = cython.declare(Shift[1000])
    remaining: cython.int = MAX_CANDIDATES
    shift_count: cython.int = 0
    changed: Row = Row(cython.NULL, 0, s.n)
    i: cython.int
    while True:
        for i in range(changed.low, s.n):
            _fill_row(s.forward[i], s.forward[i + 1], s.hypothesis[i], s.reference)
        distance: cython.int = s.forward[s.n].cells[s.m]
        _compute_alignment(s)
        count: cython.int = _find_candidates(s, shifts, remaining)
        remaining -= count
        if count == 0 or remaining == 0:  # the iteration that reaches the limit is discarded
            return shift_count + distance
        for i in range(min(changed.high, s.n) - 1, 0, -1):
            _fill_row(s.backward[i + 1], s.backward[i], s.hypothesis[i], s.reversed_ref)
        best: cython.int = -1
        min_distance: cython.int = distance
        for i in range(count):
            cost: cython.int = _compute_shifted_distance(s, shifts[i])
            if cost < min_distance or (cost == min_distance and best >= 0 and _has_priority(shifts[i], shifts[best])):
                best, min_distance = i, cost
        if best < 0:
            return shift_count + distance
        changed = _apply_shift(s, shifts[best])
        for i in range(changed.low, changed.high):
            s.hypothesis[i] = s.shifted[i]
        shift_count += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_edits(hypothesis: TokenPointer, n: cython.int, reference: TokenPointer, m: cython.int) -> cython.int:
    """Return the edit count, or -1 if memory allocation fails."""
    if n == 0 or m == 0:
        return n + m
    # The beam widens when the lengths differ so much that the bands of adjacent rows would not overlap.
    half_ratio: cython.double = cython.cast(cython.double, m) / n / 2
    beam: cython.int = cython.cast(cython.int, ceil(half_ratio + BEAM)) if half_ratio > BEAM else BEAM
    s = cython.declare(SearchState)
    s.n, s.m, s.stride = n, m, min(2 * beam + 1, m + 1) + 2
    word_count: cython.size_t = 2 * n + 2 * (m + 1)
    row_count: cython.size_t = 2 * (n + 1)
    int_count: cython.size_t = n + 2 * m + (row_count + 2) * s.stride
    s.hypothesis = cython.cast(TokenPointer, malloc(8 * word_count + cython.sizeof(Row) * row_count + 4 * int_count))
    if not s.hypothesis:
        return -1
    s.shifted = s.hypothesis + n
    s.reference = s.shifted + n
    s.reversed_ref = s.reference + m + 1
    s.forward = cython.cast(cython.pointer[Row], s.hypothesis + word_count)
    s.backward = s.forward + n + 1
    s.aligned = cython.cast(cython.p_int, s.forward + row_count)
    s.ref_errors = s.aligned + m
    s.hyp_errors = s.ref_errors + m
    s.scratch = s.hyp_errors + n
    index: cython.int
    for index in range(n):
        s.hypothesis[index] = hypothesis[index]
    s.reference[0], s.reversed_ref[0] = 0, 0
    for index in range(m):
        s.reference[index + 1], s.reversed_ref[m - index] = reference[index], reference[index]
    _initialize_matrices(cython.address(s), beam, s.scratch + 2 * s.stride)
    edits: cython.int = _search_shifts(cython.address(s))
    free(s.hypothesis)
    return edits


def compute_ter_statistics(
    tokens: tuple[Any, Any], hypotheses: cython.int[:], references: cython.int[:, :]
) -> Float64Array:
    """Return per row the minimum edit count over the references, and the mean reference length."""
    ids: cython.ulonglong[::1] = tokens[0]
    offsets: cython.longlong[::1] = tokens[1]
    result = np.empty((len(hypotheses), 2))
    out: cython.double[:, ::1] = result
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    with cython.nogil:
        for row in range(hypotheses.shape[0]):
            hyp_index: cython.int = hypotheses[row]
            hypothesis: TokenPointer = cython.address(ids[offsets[hyp_index]])
            min_edits: cython.int = INFINITE_COST
            ref_length: cython.double = 0
            ref_count: cython.int = 0
            for column in range(references.shape[1]):
                ref_index: cython.int = references[row, column]
                if ref_index >= 0:
                    n: cython.int = offsets[hyp_index + 1] - offsets[hyp_index]
                    m: cython.int = offsets[ref_index + 1] - offsets[ref_index]
                    edits: cython.int = _count_edits(hypothesis, n, cython.address(ids[offsets[ref_index]]), m)
                    min_edits, ref_length, ref_count = min(min_edits, edits), ref_length + m, ref_count + 1
            if min_edits < 0:
                raise MemoryError
            out[row, 0], out[row, 1] = min_edits, ref_length / ref_count
    return result
