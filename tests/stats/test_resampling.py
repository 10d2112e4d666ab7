import numpy as np

from mtgauge.stats.resampling import Resampler, sum_by_group


def test_iter_bootstrap_totals_draws_as_many_units_as_the_corpus_has():
    totals = np.concatenate(list(Resampler([np.ones((4500, 1))]).iter_bootstrap_totals(1100, 0)))
    assert totals.ravel().tolist() == [4500] * 1100


def test_sum_by_group_pads_to_group_count():
    statistics = np.array([[1.0, 2], [3, 4], [5, 6]])
    assert sum_by_group(statistics, np.array([1, 0, 1]), 3).tolist() == [[3, 4], [6, 8], [0, 0]]
