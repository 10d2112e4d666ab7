import numpy as np
import pytest
from scipy import stats

from mtgauge.stats.paired_tests import Design, compute_bootstrap_p_values, run_bootstrap, run_randomisation


def compute_mean(totals):
    return totals[..., 0] / totals[..., 1]


def build_design(strata):
    statistics = [[np.column_stack([values, np.ones(len(values))]) for values in stratum] for stratum in strata]
    return Design(statistics, [compute_mean] * len(strata), [(1, 0)])


def test_randomisation_of_macro_average_matches_scipy():
    rng = np.random.default_rng(0)
    strata = [rng.normal(size=(2, size)) + np.array([[0], [0.25]]) for size in (20, 60, 200)]
    weighted = np.concatenate([(second - first) / len(first) for first, second in strata])
    expected = stats.permutation_test([weighted], np.sum, permutation_type="samples", rng=0).pvalue
    (null,) = run_randomisation([build_design(strata)], 10_000, 0)
    assert 0.005 < expected < 0.9
    assert null.compute_p_values().values[0] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("sizes", [(4, 4, 4, 4, 120), (110, 130)])
def test_bootstrap_of_macro_average_keeps_its_level(sizes):
    rng = np.random.default_rng(1)
    designs = [build_design([rng.exponential(size=(2, size)) for size in sizes]) for _ in range(600)]
    p_values = compute_bootstrap_p_values(run_bootstrap(designs, 400, 0)[1], 0)
    assert 0.01 < np.mean([result.values[0] <= 0.05 for result in p_values]) < 0.07


def test_shared_resamples_equal_separate_ones():
    rng = np.random.default_rng(2)
    designs = [build_design([rng.normal(size=(2, 3000))]) for _ in range(2)]
    assert np.array_equal(run_bootstrap(designs, 50, 3)[0][1], run_bootstrap(designs[1:], 50, 3)[0][0])


@pytest.mark.parametrize(("wins", "losses"), [(130, 70), (22, 0)])
def test_tail_bound_lies_between_exact_p_value_and_resampling_floor(wins, losses):
    differences = np.repeat([1.0, -1, 0], [wins, losses, 100])
    _, nulls = run_bootstrap([build_design([[0 * differences, differences]])], 2000, 0)
    ((p_value,), (is_bound,)), exact = (
        compute_bootstrap_p_values(nulls, 0, True)[0],
        stats.binomtest(wins, wins + losses),
    )
    assert is_bound
    assert exact.pvalue < p_value < 1 / 2001
