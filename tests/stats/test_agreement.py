import itertools

import numpy as np
import pytest
from scipy import stats

from mtgauge.stats.agreement import (
    acc_eq,
    agreement,
    compute_default_agreement,
    get_batch_measure,
    get_default_measure,
    segment_accuracies,
    spa,
    spa_of_each,
    system_accuracy,
    system_pearson,
)
from mtgauge.stats.metric_tests import build_swap_term, run_permutation_test, run_williams_test


def compute_naive_acc_eq(human, metric):
    """Evaluate the definition of acc_eq at every threshold."""
    segments = []
    for ratings, scores in zip(human.T, metric.T, strict=True):
        pairs = itertools.combinations(np.flatnonzero(~np.isnan(ratings)), 2)
        if differences := [(ratings[a] - ratings[b], scores[a] - scores[b]) for a, b in pairs]:
            segments.append(np.array(differences).T)
    thresholds = np.unique([0, *np.concatenate([abs(m) for _, m in segments])])
    matches = [np.sign(h) == np.where(abs(m) > thresholds[:, None], np.sign(m), 0) for h, m in segments]
    accuracy = np.mean([is_correct.mean(axis=1) for is_correct in matches], axis=0)
    best = np.argmax(accuracy > accuracy.max() - 1e-12)
    return accuracy[best], thresholds[best]


def test_acc_eq_equals_worked_examples():
    # The human scores tie the first two. A threshold of 1 ties them and keeps the other two pairs in order.
    assert acc_eq([[0], [0], [-5]], [[10], [9], [4]]) == (1, 1)
    assert acc_eq([[0], [-1], [-5]], [[10], [9], [4]]) == (1, 0)
    assert acc_eq([[0], [0], [-5]], [[7], [7], [7]]) == pytest.approx((1 / 3, 0))


@pytest.mark.parametrize("seed", range(40))
def test_acc_eq_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 8), rng.integers(4, 40)
    human = rng.integers(rng.integers(2, 6), size=shape).astype(float)
    metric = (human * rng.normal() + rng.normal(size=shape)).round(rng.choice([0, 1, 8]))
    metric[0, 0] *= rng.choice([1, 1e3, 1e9])
    human[rng.random(shape) < rng.choice([0, 0.3])] = np.nan
    accuracy, threshold = compute_naive_acc_eq(human, metric)
    assert acc_eq(human, metric) == pytest.approx((accuracy, threshold), abs=1e-12)
    assert segment_accuracies(human, metric, threshold).mean() == pytest.approx(accuracy)


def test_system_measures_use_only_rated_segments():
    human = np.array([[3, np.nan], [2, 2], [1, 1], [np.nan, np.nan]])
    metric = np.array([[30, -999], [10, 10], [20, 20], [5, 5]])
    assert system_pearson(human, metric) == pytest.approx(0.5)
    assert system_accuracy(human, metric) == pytest.approx(2 / 3)


def test_system_pearson_is_undefined_for_a_constant_despite_rounding():
    human = np.where(np.tri(6, 20, 8), np.arange(6.0)[:, None], np.nan)
    assert np.isnan(system_pearson(human, np.full(human.shape, 0.1)))


def test_spa_with_missing_scores_equals_exact_permutation_tests():
    rng = np.random.default_rng(0)
    human, metric = rng.normal(size=(2, 3, 10))
    human[0, :2] = human[1, 5] = np.nan

    def compute_p_value(grid, a, b):
        differences = (grid[a] - grid[b])[~np.isnan(human[a] + human[b])]
        return stats.permutation_test([differences], np.sum, permutation_type="samples", alternative="greater").pvalue

    pairs = itertools.combinations(range(3), 2)
    distances = [abs(compute_p_value(human, *pair) - compute_p_value(metric, *pair)) for pair in pairs]
    assert spa(human, metric, trials=20_000) == pytest.approx(1 - np.mean(distances), abs=0.01)


def test_spa_of_a_constant_does_not_depend_on_the_order_of_systems():
    human = np.arange(4.0)[:, None] + np.zeros(30)
    assert spa(human, np.ones((4, 30))) == spa(human[::-1], np.ones((4, 30))) == 0.5


def test_agreement_of_one_system_defines_only_pooled_measures():
    values = agreement([[1, 2, 3, 4]], [[1, 3, 2, 4]])
    assert values["seg_pearson"] == values["seg_pearson_by_system"] == pytest.approx(0.8)
    assert all(np.isnan(values[name]) for name in ("seg_acc_eq", "seg_kendall_by_item", "sys_spa", "sys_accuracy"))


def test_compute_default_agreement_falls_back_to_pearson():
    human, metric = np.array([[1, 2, 3, 9], [0, np.nan, np.nan, np.nan]]), np.array([[5, 3, 2, 4], [1, 7, 7, 7]])
    expected = stats.pearsonr([1, 2, 3, 9, 0], [5, 3, 2, 4, 1])[0]
    assert get_default_measure(human) == "seg_pearson"
    assert compute_default_agreement(human, metric) == ("Pearson", pytest.approx(expected))
    human[1, 1] = 0
    assert get_default_measure(human) == "seg_acc_eq"
    assert compute_default_agreement(human, metric) == ("acc_eq", 0.5)


def test_run_williams_test_equals_a_published_example():
    # The worked case of psych::r.test in R: n = 103, r12 = .4, r13 = .5 and r23 = .1 give t = -0.89.
    basis = np.linalg.qr(np.column_stack([np.ones(103), np.random.default_rng(0).normal(size=(103, 3))]))[0][:, 1:]
    human, first, second = np.linalg.cholesky([[1, 0.4, 0.5], [0.4, 1, 0.1], [0.5, 0.1, 1]]) @ basis.T
    assert run_williams_test(human, first, second) == pytest.approx(2 * stats.t.sf(0.8913, 100), abs=1e-4)
    assert run_williams_test(human, first, first * 2) == 1


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_spa_of_each_equals_spa(missing_fraction, monkeypatch):
    monkeypatch.setattr("mtgauge.stats.agreement._SPA_BATCH_CELLS", 30_000)
    rng = np.random.default_rng(0)
    human = np.where(rng.random((4, 30)) < missing_fraction, np.nan, rng.normal(size=(4, 30)))
    metrics = human + rng.normal(size=(12, 4, 30))
    assert spa_of_each(human, metrics).tolist() == [spa(human, metric) for metric in metrics]

    def compute_spa_singly(human, metrics):
        return np.array([spa(human, metric) for metric in metrics])

    expected = run_permutation_test([build_swap_term(human, *metrics[:2], compute_spa_singly)], trials=30)
    assert (
        run_permutation_test([build_swap_term(human, *metrics[:2], get_batch_measure("sys_spa"))], trials=30)
        == expected
    )


def test_run_permutation_test_equals_scipy():
    rng = np.random.default_rng(1)
    human = rng.normal(size=(2, 5))
    first, second = (stats.zscore(human + rng.normal(size=(2, 5)) * noise, axis=None) for noise in (0.5, 1.5))

    def compute_difference(a, b, axis):
        return stats.pearsonr(human.ravel(), a, axis=axis).statistic - stats.pearsonr(human.ravel(), b, axis=axis)[0]

    expected = stats.permutation_test(
        (first.ravel(), second.ravel()), compute_difference, permutation_type="samples"
    ).pvalue
    actual = run_permutation_test(
        [build_swap_term(human, first * 100 + 7, second, get_batch_measure("seg_pearson"))], trials=2000
    )
    assert actual == pytest.approx(expected, abs=0.03)


def test_run_permutation_test_stops_early_only_with_alpha():
    rng = np.random.default_rng(2)
    human = rng.integers(3, size=(5, 60)).astype(float)
    good, bad = human + rng.normal(size=human.shape) * 0.3, rng.normal(size=human.shape)
    measure = get_batch_measure("seg_acc_eq")
    assert run_permutation_test([build_swap_term(human, good, bad, measure)], alpha=0.05) == 1 / 101
    assert run_permutation_test([build_swap_term(human, good, bad, measure)], trials=210) == 1 / 211
    assert run_permutation_test([build_swap_term(human, good, good, measure)], alpha=0.05) == 1
