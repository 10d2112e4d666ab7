"""N-gram matching between hypotheses and references, and the BLEU and chrF formulas over the counts.

`tokens` is `(ids, offsets)` from `tokens.compute_token_ids`. `hypotheses` and `references` hold text indices, with -1
for a missing reference. The prefixes `hyp_` and `ref_` stand for hypothesis and reference.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, isfinite, log
from cython.cimports.libc.stdlib import calloc, free, llabs
from cython.cimports.libc.string import memcpy, memset

from mtgauge.arrays import Float64Array

MAX_ORDER = 16
"""The maximum n-gram order. A chrF row has at most twice as many orders: characters and words."""

MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
EPSILON = cython.declare(cython.double, 1e-16)

Slot = cython.struct(key=cython.ulonglong, count=cython.int, seen=cython.int)
Ngram = cython.struct(key=cython.ulonglong, end=cython.int, slot=cython.int)
Span = cython.struct(ids=cython.p_ulonglong, length=cython.int)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_table_bits(length: cython.Py_ssize_t) -> cython.int:
    """Return log2 of a table size with load factor at most 1/4, so that the CPU predicts the probe loop's exit."""
    bits: cython.int = 6
    while (cython.cast(cython.Py_ssize_t, 1) << bits) < 4 * length:
        bits += 1
    return bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_slot(table: cython.pointer[Slot], bits: cython.int, key: cython.ulonglong) -> cython.int:
    """Return the slot that holds `key`, or else the empty slot in which to insert it."""
    slot: cython.int = key >> (64 - bits)
    while min(table[slot].key, table[slot].key ^ key):
        slot = (slot + 1) & ((1 << bits) - 1)
    return slot


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend_ngrams(
    table: cython.pointer[Slot], ngrams: cython.pointer[Ngram], count: cython.int, output: cython.pointer[Ngram]
) -> cython.int:
    """Merge each pair of adjacent shared n-grams into an (n+1)-gram in `output`, and return their count."""
    output_count: cython.int = 0
    last_end: cython.int = -2
    last_slot: cython.ulonglong = 0
    index: cython.int
    for index in range(count):
        slot: cython.int = ngrams[index].slot
        end: cython.int = ngrams[index].end
        is_shared: cython.int = table[slot].seen
        output[output_count].key = ((last_slot + 1) << 32 | slot) * MULTIPLIER
        output[output_count].end = end
        output_count += is_shared & (last_end == end - 1)
        last_end = end if is_shared else -2
        last_slot = slot
    return output_count


@cython.final
@cython.cclass
class _NgramMatcher:
    """Tokenized texts, with scratch memory for matching any two of them."""

    ids: cython.ulonglong[::1]
    offsets: cython.longlong[::1]
    max_length: cython.Py_ssize_t
    table: cython.pointer[Slot]
    ngrams: cython.pointer[Ngram]

    def __cinit__(self, tokens: tuple[Any, Any]) -> None:
        self.ids, self.offsets = tokens
        index: cython.Py_ssize_t
        for index in range(len(self.offsets) - 1):
            self.max_length = max(self.max_length, self.offsets[index + 1] - self.offsets[index])
        bits: cython.int = _compute_table_bits(2 * self.max_length)
        self.table = cython.cast(cython.pointer[Slot], calloc(1 << bits, cython.sizeof(Slot)))
        self.ngrams = cython.cast(cython.pointer[Ngram], calloc(2 * self.max_length + 1, cython.sizeof(Ngram)))
        if not self.table or not self.ngrams:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.table)
        free(self.ngrams)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def get_span(self, index: cython.int) -> Span:
        start: cython.longlong = self.offsets[index]
        return Span(cython.address(self.ids[start]), self.offsets[index + 1] - start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def count_matches(
        self, hypothesis: Span, reference: Span, order: cython.int, matches: cython.p_int, match_flags: cython.p_uchar
    ) -> cython.void:
        """Write the clipped match count of each order to `matches`, and set `match_flags[n, end]` for each match.

        An n-gram can match only if both of its (n-1)-grams do, so each order scans fewer positions. Its key is built
        from their slots, which keeps the comparison exact.
        """
        table: cython.pointer[Slot] = self.table
        bits: cython.int = _compute_table_bits(reference.length)
        hyp_ngrams: cython.pointer[Ngram] = self.ngrams
        ref_ngrams: cython.pointer[Ngram] = self.ngrams + self.max_length
        hyp_count: cython.int = hypothesis.length
        ref_count: cython.int = reference.length
        index: cython.int
        n: cython.int
        slot: cython.int
        for index in range(hyp_count):
            hyp_ngrams[index].key, hyp_ngrams[index].end = hypothesis.ids[index], index
        for index in range(ref_count):
            ref_ngrams[index].key, ref_ngrams[index].end = reference.ids[index], index
        for n in range(order):
            for index in range(ref_count):
                slot = _find_slot(table, bits, ref_ngrams[index].key)
                table[slot].key = ref_ngrams[index].key
                table[slot].count += 1
                ref_ngrams[index].slot = slot
            match_count: cython.int = 0
            for index in range(hyp_count):
                slot = _find_slot(table, bits, hyp_ngrams[index].key)
                is_match: cython.int = table[slot].count > 0
                table[slot].count -= is_match
                table[slot].seen |= is_match
                hyp_ngrams[index].slot = slot
                match_count += is_match
                if match_flags:
                    match_flags[n * hypothesis.length + hyp_ngrams[index].end] |= is_match
            matches[n] = match_count
            inserted_count: cython.int = ref_count
            if n + 1 < order:
                hyp_count = _extend_ngrams(table, hyp_ngrams, hyp_count, hyp_ngrams)
                ref_count = _extend_ngrams(table, ref_ngrams, ref_count, ref_ngrams)
            for index in range(inserted_count):
                table[ref_ngrams[index].slot] = Slot(0, 0, 0)


def compute_bleu_statistics(
    tokens: tuple[Any, Any], hypotheses: cython.int[:], references: cython.int[:, :], order: cython.int
) -> Float64Array:
    """Return per row: hypothesis length, closest reference length, matches by order, n-gram counts by order."""
    matcher: _NgramMatcher = _NgramMatcher(tokens)
    result = np.empty((len(hypotheses), 2 + 2 * order))
    out: cython.double[:, ::1] = result
    # With several references, an n-gram matches if it matches in any of them.
    storage = bytearray(order * matcher.max_length + 1)
    match_flags: cython.p_uchar = cython.NULL
    if references.shape[1] > 1:
        match_flags = cython.cast(cython.p_uchar, storage)
    matches = cython.declare(cython.int[16])
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    n: cython.int
    index: cython.int
    with cython.nogil:
        for row in range(hypotheses.shape[0]):
            hypothesis: Span = matcher.get_span(hypotheses[row])
            closest: cython.int = -1
            if match_flags:
                memset(match_flags, 0, order * hypothesis.length)
            for column in range(references.shape[1]):
                if references[row, column] >= 0:
                    reference: Span = matcher.get_span(references[row, column])
                    matcher.count_matches(hypothesis, reference, order, matches, match_flags)
                    distance: cython.longlong = llabs(reference.length - hypothesis.length)
                    improvement: cython.longlong = llabs(closest - hypothesis.length) - distance
                    if closest < 0 or improvement > 0 or (improvement == 0 and reference.length < closest):
                        closest = reference.length
            out[row, 0], out[row, 1] = hypothesis.length, closest
            for n in range(order):
                if match_flags:
                    matches[n] = 0
                    for index in range(hypothesis.length):
                        matches[n] += match_flags[n * hypothesis.length + index]
                out[row, 2 + n], out[row, 2 + order + n] = matches[n], max(hypothesis.length - n, 0)
    return result


def compute_bleu_components(
    totals: cython.const[cython.double][:, :], smoothing: str, smooth_value: cython.double, effective_order: cython.bint
) -> Float64Array:
    """Return per row of `totals`: the BLEU score, the brevity penalty, and each order's precision in percent."""
    order: cython.int = totals.shape[1] // 2 - 1
    result = np.zeros((totals.shape[0], 2 + order))
    out: cython.double[:, ::1] = result
    add_k: cython.double = smooth_value if smoothing == "add-k" else 0
    floor: cython.double = smooth_value if smoothing == "floor" else 0
    is_exponential: cython.bint = smoothing == "exp"
    row: cython.Py_ssize_t
    n: cython.int
    with cython.nogil:
        for row in range(totals.shape[0]):
            length: cython.double = totals[row, 0]
            out[row, 1] = 1 if length >= totals[row, 1] else exp(1 - totals[row, 1] / length) if length > 0 else 0
            if totals[row, 2] == 0:
                continue
            log_sum: cython.double = 0
            compensation: cython.double = 0
            pseudo_count: cython.double = 1
            is_perfect: cython.bint = True
            order_count: cython.int = 0
            for n in range(order):
                matches: cython.double = totals[row, 2 + n] + (add_k if n else 0)
                ngram_count: cython.double = totals[row, 2 + order + n] + (add_k if n else 0)
                if ngram_count == 0:
                    break
                if matches == 0:
                    pseudo_count /= 2
                    matches = pseudo_count if is_exponential else floor
                out[row, 2 + n] = 100 * matches / ngram_count
                # Track the rounding error (Knuth's TwoSum), because sacreBLEU uses Python's compensated `sum`.
                term: cython.double = log(out[row, 2 + n])
                rounded_term: cython.double = (log_sum + term) - log_sum
                compensation += (log_sum - ((log_sum + term) - rounded_term)) + (term - rounded_term)
                log_sum += term
                is_perfect &= matches == ngram_count
                order_count += 1
            if order_count and isfinite(log_sum) and (effective_order or order_count == order):
                # Summing logarithms of percentages gives sacreBLEU's digits, but 100.00000000000004 for a perfect text.
                out[row, 0] = out[row, 1] * (100 if is_perfect else exp((log_sum + compensation) / order_count))
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_chrf(
    counts: cython.p_double, order_count: cython.int, beta: cython.double, smooth: cython.bint
) -> cython.double:
    weight: cython.double = beta * beta
    precision: cython.double = 0
    recall: cython.double = 0
    f_score_sum: cython.double = 0
    effective_order: cython.int = 0
    n: cython.int
    for n in range(order_count):
        hyp_count: cython.double = counts[3 * n]
        ref_count: cython.double = counts[3 * n + 1]
        p: cython.double = counts[3 * n + 2] / hyp_count if hyp_count > 0 else EPSILON
        r: cython.double = counts[3 * n + 2] / ref_count if ref_count > 0 else EPSILON
        if smooth:
            f_score_sum += (1 + weight) * p * r / (weight * p + r) if weight * p + r > 0 else EPSILON
        elif hyp_count > 0 and ref_count > 0:
            precision, recall, effective_order = precision + p, recall + r, effective_order + 1
    if smooth:
        return 100 * f_score_sum / order_count
    if precision + recall == 0:
        return 0
    precision, recall = precision / effective_order, recall / effective_order
    return 100 * ((1 + weight) * precision * recall / (weight * precision + recall))


def compute_chrf_scores(totals: cython.double[:, ::1], beta: cython.double, smooth: cython.bint) -> Float64Array:
    """Return the chrF score of each row of `totals`."""
    result = np.empty(totals.shape[0])
    out: cython.double[::1] = result
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(totals.shape[0]):
            out[row] = _compute_chrf(cython.address(totals[row, 0]), totals.shape[1] // 3, beta, smooth)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_counts(
    counts: cython.p_double, hyp_count: cython.int, ref_count: cython.int, matches: cython.int
) -> cython.void:
    """Write one order's statistics. The hypothesis count is 0 if the reference has no n-gram of that order."""
    counts[0], counts[1], counts[2] = max(hyp_count, 0) if ref_count > 0 else 0, max(ref_count, 0), matches


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_chrf_ngrams(
    matcher: _NgramMatcher, hyp_index: cython.int, ref_index: cython.int, order: cython.int, counts: cython.p_double
) -> cython.void:
    matches = cython.declare(cython.int[16])
    hypothesis: Span = matcher.get_span(hyp_index)
    reference: Span = matcher.get_span(ref_index)
    matcher.count_matches(hypothesis, reference, order, matches, cython.NULL)
    n: cython.int
    for n in range(order):
        _set_counts(counts + 3 * n, hypothesis.length - n, reference.length - n, matches[n])


def compute_chrf_matrix(
    totals: cython.int[:, ::1], shared: cython.int[:, :, ::1], beta: cython.double, smooth: cython.bint
) -> Float64Array:
    """Return chrF for each hypothesis (row) and reference (column), from `pairwise.count_shared_ngrams`'s output."""
    result = np.empty((totals.shape[1], totals.shape[1]))
    out: cython.double[:, ::1] = result
    counts = cython.declare(cython.double[96])
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    n: cython.int
    with cython.nogil:
        for row in range(totals.shape[1]):
            for column in range(totals.shape[1]):
                for n in range(totals.shape[0]):
                    match_count: cython.int = shared[n, max(row, column), min(row, column)]
                    _set_counts(counts + 3 * n, totals[n, row], totals[n, column], match_count)
                out[row, column] = _compute_chrf(counts, totals.shape[0], beta, smooth)
    return result


def compute_chrf_statistics(
    characters: tuple[Any, Any],
    words: tuple[Any, Any] | None,
    hypotheses: cython.int[:],
    references: cython.int[:, :],
    char_order: cython.int,
    word_order: cython.int,
    beta: cython.double,
    smooth: cython.bint,
) -> Float64Array:
    """Return per row and order the hypothesis, reference and match counts, against the first best reference."""
    char_matcher: _NgramMatcher = _NgramMatcher(characters)
    word_matcher: _NgramMatcher = char_matcher if words is None else _NgramMatcher(words)
    orders: cython.int = char_order + word_order
    result = np.empty((len(hypotheses), 3 * orders))
    out: cython.double[:, ::1] = result
    counts = cython.declare(cython.double[96])
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    with cython.nogil:
        for row in range(hypotheses.shape[0]):
            hyp_index: cython.int = hypotheses[row]
            best_score: cython.double = -1
            for column in range(references.shape[1]):
                if references[row, column] >= 0:
                    ref_index: cython.int = references[row, column]
                    _count_chrf_ngrams(char_matcher, hyp_index, ref_index, char_order, counts)
                    if word_order:
                        _count_chrf_ngrams(word_matcher, hyp_index, ref_index, word_order, counts + 3 * char_order)
                    score: cython.double = _compute_chrf(counts, orders, beta, smooth) if references.shape[1] > 1 else 0
                    if score > best_score:
                        best_score = score
                        memcpy(cython.address(out[row, 0]), counts, 3 * orders * cython.sizeof(cython.double))
    return result


def compute_bag_statistics(
    tokens: tuple[Any, Any], hypotheses: cython.int[:], references: cython.int[:, :]
) -> Float64Array:
    """Return sums over the token count vectors h and r: [6, rows, references], NaN for a missing reference.

    The sums are the distinct token counts of the hypothesis, the reference and their intersection, then h.h, r.r, h.r.
    """
    matcher: _NgramMatcher = _NgramMatcher(tokens)
    table: cython.pointer[Slot] = matcher.table
    result = np.full((6, len(hypotheses), references.shape[1]), np.nan)
    out: cython.double[:, :, ::1] = result
    sums = cython.declare(cython.longlong[6])
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    index: cython.int
    with cython.nogil:
        for row in range(hypotheses.shape[0]):
            for column in range(references.shape[1]):
                if references[row, column] < 0:
                    continue
                hyp: Span = matcher.get_span(hypotheses[row])
                ref: Span = matcher.get_span(references[row, column])
                token_count: cython.int = hyp.length + ref.length
                bits: cython.int = _compute_table_bits(token_count)
                for index in range(token_count):
                    is_hyp: cython.bint = index < hyp.length
                    key: cython.ulonglong = hyp.ids[index] if is_hyp else ref.ids[index - hyp.length]
                    slot: cython.int = _find_slot(table, bits, key)
                    table[slot].key = key
                    table[slot].count += is_hyp
                    table[slot].seen += not is_hyp
                    matcher.ngrams[index].slot = slot
                memset(sums, 0, cython.sizeof(sums))
                for index in range(token_count):
                    h: cython.longlong = table[matcher.ngrams[index].slot].count
                    r: cython.longlong = table[matcher.ngrams[index].slot].seen
                    table[matcher.ngrams[index].slot] = Slot(0, 0, 0)
                    sums[0] += h > 0
                    sums[1] += r > 0
                    sums[2] += h * r > 0
                    sums[3] += h * h
                    sums[4] += r * r
                    sums[5] += h * r
                for index in range(6):
                    out[index, row, column] = sums[index]
    return result
