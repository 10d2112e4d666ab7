import pickle

import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.precomputed import build_precomputed_metric


def test_score_skips_missing_values():
    values = np.array([1, np.nan, 4, np.inf])
    metric = build_precomputed_metric("mine", values)
    statistics = metric.build_statistics(values)
    assert metric.score(statistics.sum(axis=0)) == 2.5
    np.testing.assert_array_equal(metric.compute_segment_scores(statistics), [1, np.nan, 4, np.nan])


@pytest.mark.parametrize(
    ("name", "lower_is_better", "expected"),
    [
        ("mine", False, ("mine", "other", 1)),
        ("mine", True, ("mine", "other", -1)),
        ("chrf", False, ("chrF", "lexical", 1)),
        ("chrf", True, ("chrF", "lexical", -1)),
        ("Ter", False, ("Ter", "lexical", -1)),
        ("ter", True, ("TER", "lexical", -1)),
    ],
)
def test_build_precomputed_metric_sets_title_family_and_direction(name, lower_is_better, expected):
    metric = pickle.loads(pickle.dumps(build_precomputed_metric(name, np.ones(2), lower_is_better=lower_is_better)))
    assert (metric.title, metric.family, metric.sign) == expected
    assert metric.signature == ""


@pytest.mark.parametrize(("values", "expected"), [([0.5, np.inf], 4), ([-25, np.nan], 2)])
def test_build_precomputed_metric_sets_digits_by_magnitude(values, expected):
    assert build_precomputed_metric("mine", np.array(values)).digits == expected


def test_build_statistics_rejects_huge_values():
    values = np.array([1, -1e200])
    with pytest.raises(mtgauge.InputError, match="'mine' has a score above 1e100"):
        build_precomputed_metric("mine", values).build_statistics(values)
