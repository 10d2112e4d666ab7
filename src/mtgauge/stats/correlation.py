"""Pearson's r, Spearman's rho on average ranks, and Kendall's tau-b.

NaN marks a missing value, and two samples are compared where both are present. A correlation with a constant sample
is undefined, and is returned as NaN.
"""

import itertools
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mtgauge.arrays import Float64Array
from mtgauge.kernels.ranks import assign_ranks, compute_concordance
from mtgauge.threads import map_in_order

type Method = Literal["pearson", "kendall", "spearman"]
METHODS: tuple[Method, ...] = ("pearson", "kendall", "spearman")

GRADES = {
    5: ((0.2, 0.4, 0.6, 0.8), ("extremely weak", "weak", "moderate", "strong", "extremely strong")),
    3: ((0.1, 0.3, 0.5), ("none", "weak", "moderate", "strong")),
}
"""For each scale, the thresholds in |r| and the names of the intervals that they separate."""


def get_grade(r: float, scale: int = 5) -> str:
    """Return the strength of the correlation `r` in words, on the scale of 5 grades or of 3."""
    thresholds, names = GRADES[scale]
    return "undefined" if np.isnan(r) else names[bisect_right(thresholds, abs(r))]


def compute_correlation(x: ArrayLike, y: ArrayLike, method: Method = "pearson") -> float:
    """Correlate two samples of equal length."""
    return float(compute_row_correlations(np.reshape(x, (1, -1)), np.reshape(y, (1, -1)), method)[0])


def compute_row_correlations(x: ArrayLike, y: ArrayLike, method: Method = "pearson") -> Float64Array:
    """Correlate each row of `x` [rows, n] with the same row of `y`."""
    x, y = np.ascontiguousarray(x, np.float64), np.ascontiguousarray(y, np.float64)
    if x.shape != y.shape:
        raise ValueError(f"x and y must have the same shape, got {x.shape} and {y.shape}.")
    is_missing = np.isnan(x) | np.isnan(y)
    if is_missing.any():
        x, y = np.where(is_missing, np.nan, x), np.where(is_missing, np.nan, y)
    if method == "kendall":
        return _compute_tau(_RowRanks(x), _RowRanks(y))
    if method == "spearman":
        x, y = _RowRanks(x).average, _RowRanks(y).average
    return np.asarray(np.einsum("rn,rn->r", _normalize_rows(x), _normalize_rows(y)).clip(-1, 1))


def correlation_matrices(columns: ArrayLike, methods: Sequence[Method] = METHODS) -> dict[Method, Float64Array]:
    """Correlate every pair of samples. Each sample is ranked once.

    Args:
        columns: m samples of length n, as [m, n], with NaN for a missing value.
        methods: Any of `pearson`, `kendall` and `spearman`.

    Returns:
        The [m, m] correlation matrix of each method, with NaN where a correlation is undefined.
    """
    samples = np.ascontiguousarray(columns, np.float64)
    pairs = list(itertools.combinations_with_replacement(range(len(samples)), 2))
    has_missing = np.isnan(samples).any(axis=1)
    use_threads = samples.shape[1] > 10_000
    ranks = [] if set(methods) == {"pearson"} else list(map_in_order(_RowRanks, list(samples[:, None]), use_threads))

    def correlate_pair(method: Method, unit_vectors: Float64Array, pair: tuple[int, int]) -> float:
        first, second = pair
        if has_missing[first] or has_missing[second]:
            return compute_correlation(samples[first], samples[second], method)
        if method == "kendall":
            return float(_compute_tau(ranks[first], ranks[second])[0])
        return float(np.einsum("n,n", unit_vectors[first], unit_vectors[second]).clip(-1, 1))

    matrices = {}
    for method in methods:
        values = np.concatenate([rank.average for rank in ranks]) if method == "spearman" else samples
        correlate = partial(correlate_pair, method, values if method == "kendall" else _normalize_rows(values))
        matrix = matrices[method] = np.empty((len(samples), len(samples)))
        for (first, second), r in zip(pairs, map_in_order(correlate, pairs, use_threads), strict=True):
            matrix[first, second] = matrix[second, first] = r if first != second or np.isnan(r) else 1.0
    return matrices


def compute_nanmean(values: ArrayLike, axis: int | None = None) -> Float64Array:
    """Average the values that are not NaN. Unlike `np.nanmean`, return NaN without a warning if there is none."""
    array = np.asarray(values, np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(array, axis) / (~np.isnan(array)).sum(axis))


class _RowRanks:
    """The ranks within each row of [rows, n]."""

    def __init__(self, values: Float64Array) -> None:
        self.order = np.argsort(values, axis=1)
        self.dense = np.zeros(values.shape, np.int32)
        self.average = np.full(values.shape, np.nan)
        self.untied_pair_counts = np.empty(len(values))
        assign_ranks(values, self.order, self.dense, self.average, self.untied_pair_counts)


def _compute_tau(x: _RowRanks, y: _RowRanks) -> Float64Array:
    net_concordant = x.untied_pair_counts.copy()
    if x is not y:
        compute_concordance(x.order, x.dense, y.dense, np.empty((2, x.order.shape[1] + 1), np.int32), net_concordant)
    with np.errstate(invalid="ignore"):
        return np.asarray((net_concordant / np.sqrt(x.untied_pair_counts * y.untied_pair_counts)).clip(-1, 1))


def _normalize_rows(values: Float64Array) -> Float64Array:
    """Center each row and scale it to length 1, with 0 for missing values. A constant row becomes NaN."""
    if values.shape[1] == 0:
        return np.full((len(values), 1), np.nan)
    # Subtracting the row's maximum first makes a constant row exactly 0, which subtracting its mean would not.
    centered: Float64Array = values - np.fmax.reduce(values, axis=1, keepdims=True)
    is_missing = np.isnan(centered)
    if is_missing.any():
        centered -= compute_nanmean(centered, axis=1)[:, None]
        centered[is_missing] = 0
    else:
        centered -= centered.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        centered /= np.sqrt(np.einsum("rn,rn->r", centered, centered))[:, None]
    return centered
