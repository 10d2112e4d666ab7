import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mtgauge.stats.correlation import (
    METHODS,
    compute_correlation,
    compute_row_correlations,
    correlation_matrices,
    get_grade,
)

SCIPY_FUNCTIONS = {"pearson": stats.pearsonr, "kendall": stats.kendalltau, "spearman": stats.spearmanr}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [3, 17, 1000, 70_000])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_compute_correlation_equals_scipy(method, size, digits):
    rng = np.random.default_rng(size)
    x = (rng.normal(size=size) * 3).round(digits)
    y = (x + rng.normal(size=size) * 3).round(digits)
    assert compute_correlation(x, y, method) == pytest.approx(SCIPY_FUNCTIONS[method](x, y).statistic, abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_compute_row_correlations_with_missing_values_equals_scipy(method):
    rng = np.random.default_rng(0)
    x, y = rng.integers(5, size=(2, 30, 20)).astype(float)
    x[rng.random(x.shape) < 0.2] = y[rng.random(y.shape) < 0.2] = np.nan
    expected = [
        SCIPY_FUNCTIONS[method](a[mask], b[mask]).statistic for a, b, mask in zip(x, y, ~np.isnan(x + y), strict=True)
    ]
    assert compute_row_correlations(x, y, method) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("size", [200, 12_000])
def test_correlation_matrices_equals_pandas(size):
    rng = np.random.default_rng(1)
    columns = (rng.normal(size=(5, size)) + rng.normal(size=size)).round(1)
    columns[3, ::7] = np.nan
    for method, matrix in correlation_matrices(columns).items():
        np.testing.assert_allclose(matrix, pd.DataFrame(columns.T).corr(method), atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_correlation_matrices_is_undefined_for_a_constant(method):
    matrix = correlation_matrices([[0.1] * 7, range(7)], [method])[method]
    assert np.isnan(matrix).tolist() == [[True, True], [True, False]]
    for x, y in [([], []), ([1], [2]), ([np.nan, 1, 2], [1, np.nan, 3])]:
        assert np.isnan(compute_correlation(x, y, method))


def test_compute_correlation_keeps_precision_with_a_large_offset():
    assert compute_correlation(np.array([1, 2, 4]) + 1e15, [1, 2, 4]) == pytest.approx(1, abs=1e-12)


def test_get_grade_applies_the_thresholds():
    assert [get_grade(r) for r in (0.19, 0.2, -0.6, 1)] == ["extremely weak", "weak", "strong", "extremely strong"]
    assert [get_grade(r, 3) for r in (0.05, 0.1, 0.4, -0.5, np.nan)] == [
        "none",
        "weak",
        "moderate",
        "strong",
        "undefined",
    ]
