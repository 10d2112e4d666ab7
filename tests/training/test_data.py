import numpy as np
import pytest
from scipy.stats import pearsonr

from mtgauge.training.data import build_validation_result, convert_to_penalties, get_validation_mask


def test_convert_to_penalties_unifies_scales():
    np.testing.assert_allclose(convert_to_penalties(np.array([0, -1, -5.0])), [0, 1.5, 7.5])
    np.testing.assert_allclose(convert_to_penalties(np.array([100, 90, 50.0])), [0, 1.5, 7.5])


def test_get_validation_mask_depends_only_on_text_and_seed():
    texts = [f"source {number}" for number in range(2000)]
    mask = get_validation_mask(texts, 0.2, 0).tolist()
    assert get_validation_mask([f" {text}" for text in texts[::-1]], 0.2, 0)[::-1].tolist() == mask
    assert get_validation_mask(texts, 0.2, 1).tolist() != mask
    assert np.mean(mask) == pytest.approx(0.2, abs=0.03)


def test_build_validation_result_uses_pearson_for_one_translation_per_source():
    human_scores, before, after = np.random.default_rng(0).normal(size=(3, 1, 20))
    result = build_validation_result("rated", human_scores, before, after)
    assert (result.table, result.source_count, result.measure) == ("rated", 20, "Pearson")
    assert [result.before, result.after] == pytest.approx([pearsonr(human_scores[0], x[0])[0] for x in (before, after)])
