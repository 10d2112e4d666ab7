import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from mtgauge.stats.significance import (
    approximate_randomisation,
    bootstrap,
    confidence_intervals,
    holm,
    paired_bootstrap,
    rank_clusters,
)


def compute_mean(totals):
    return totals[..., 0] / totals[..., 1]


def build_statistics(*system_scores):
    return [np.column_stack([scores, np.ones(len(scores))]) for scores in system_scores]


def run_bootstrap_test(a, b, seed=0):
    return paired_bootstrap(build_statistics(a, b), compute_mean, [(0, 1)], resamples=199, seed=seed)[0]


def run_randomization_test(a, b, seed=0):
    return approximate_randomisation(build_statistics(a, b), compute_mean, [(0, 1)], trials=199, seed=seed)[0]


parametrize_tests = pytest.mark.parametrize("run_test", [run_bootstrap_test, run_randomization_test])


@pytest.mark.parametrize("unit_count", [40, 5000])
def test_confidence_intervals_match_scipy(unit_count):
    scores = np.random.default_rng(1).exponential(size=unit_count)
    actual = confidence_intervals(bootstrap(build_statistics(scores), compute_mean, resamples=2000))[0]
    expected = stats.bootstrap([scores], np.mean, n_resamples=2000, method="percentile", rng=0).confidence_interval
    assert actual == pytest.approx(expected, abs=0.06 * (expected.high - expected.low))


def test_approximate_randomisation_matches_scipy_exact_test():
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=12) + 0.6, rng.normal(size=12)
    expected = stats.permutation_test((a, b), lambda x, y, axis: (x - y).mean(axis), permutation_type="samples").pvalue
    actual = approximate_randomisation(build_statistics(a, b), compute_mean, [(0, 1)], trials=50_000)[0]
    assert actual == pytest.approx(expected, abs=0.007)


def test_paired_bootstrap_matches_t_test_on_large_sample():
    rng = np.random.default_rng(3)
    a = rng.normal(size=800)
    b = a + rng.normal(size=800) + 0.05
    p_values = paired_bootstrap(build_statistics(a, b), compute_mean, [(0, 1), (1, 0)], resamples=5000)
    assert p_values == pytest.approx(stats.ttest_rel(a, b).pvalue, abs=0.02)


@parametrize_tests
def test_paired_tests_give_p_value_1_for_identical_systems(run_test):
    scores = np.random.default_rng(4).random(300)
    assert run_test(scores, scores.copy()) == 1


@parametrize_tests
@pytest.mark.parametrize(("unit_count", "differing_count"), [(30, 1), (30, 4), (30, 5), (30, 8), (30, 30), (120, 120)])
def test_paired_tests_control_type_1_error_rate(run_test, unit_count, differing_count):
    rng = np.random.default_rng(unit_count + differing_count)
    rejection_count = 0
    for seed in range(400):
        a = rng.random(unit_count)
        b = a.copy()
        # Differences of equal magnitude are the worst case for the bootstrap.
        if differing_count < 10:
            b[:differing_count] += rng.choice([-0.25, 0.25], differing_count)
        else:
            b[:differing_count] += rng.normal(size=differing_count)
        rejection_count += run_test(a, b, seed) <= 0.05
    assert rejection_count <= stats.binom.ppf(0.99, 400, 0.05)


@parametrize_tests
def test_paired_tests_give_minimum_p_value_for_large_difference(run_test):
    rng = np.random.default_rng(5)
    assert run_test(rng.normal(size=50) + 1.5, rng.normal(size=50)) == 1 / 200


def test_bootstrap_is_bit_identical_across_thread_counts():
    code = """
import hashlib, numpy as np
from mtgauge.stats.significance import bootstrap
statistics = np.random.default_rng(0).random((9, 2500, 7))
print(hashlib.sha1(bootstrap(statistics, lambda totals: totals[..., 0] / totals[..., 1], resamples=301)).hexdigest())
"""
    digests = {
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "OPENBLAS_NUM_THREADS": thread_count})
        for thread_count in "12"
    }
    assert len(digests) == 1


def test_bootstrap_memory_does_not_grow_with_corpus():
    statistics = np.ones((2, 200_000, 2))
    tracemalloc.start()
    bootstrap(statistics, compute_mean, resamples=100)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10e6  # Drawing all indices at once would take 160 MB.


def test_bootstrap_sums_large_counts_exactly():
    statistics = np.full((1, 100, 1), 2.0**24 + 1)
    assert set(bootstrap(statistics, lambda totals: totals[..., 0], resamples=5).ravel()) == {100 * (2**24 + 1)}


def test_holm_matches_worked_example():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_rank_clusters_starts_cluster_when_any_member_is_better():
    significant_pairs = {(3, 0), (3, 2)}
    assert rank_clusters([3, 1, 0, 2], lambda a, b: (a, b) in significant_pairs) == {3: 1, 1: 1, 0: 2, 2: 2}
