import numpy as np
import pytest
import torch
from tiny_models import save_tiny_comet

import mtgauge
from mtgauge.errors import InputError
from mtgauge.metrics.batch import Batch

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.errors.Notice")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_comet(tmp_path_factory.mktemp("xcomet"), "xcomet_metric")


def compute_xcomet(model, hypotheses, references, sources, **options):
    return mtgauge.score(hypotheses, references, "xcomet", sources, options={"model": model, **options})["xcomet"]


def find_spans(metric, hypotheses, references, sources):
    indices = np.arange(3 * len(hypotheses), dtype=np.int32).reshape(3, -1)
    batch = Batch([*hypotheses, *references, *sources], indices[0], indices[1, :, None], indices[2])
    return [analysis.spans for analysis in metric.analyze_batch(batch)[1]]


@pytest.mark.parametrize("index", range(6))
def test_xcomet_equals_unbabel_comet_in_scores_and_spans(golden, tmp_path, index):
    case = golden["xcomet"][index]
    sources, hypotheses, references = zip(*golden["edge_segments"], strict=True)
    directory = save_tiny_comet(tmp_path, **case["checkpoint"])
    result = compute_xcomet(directory, hypotheses, references if case["references"] else None, sources)
    np.testing.assert_allclose(result.segments, case["scores"], atol=1e-5)
    for actual, expected in zip(find_spans(result.metric, hypotheses, references, sources), case["spans"], strict=True):
        assert [list(span[:3]) for span in actual] == [span[:3] for span in expected]
        assert [span.probability for span in actual] == pytest.approx([span[3] for span in expected], abs=1e-5)


def test_xcomet_offsets_count_leading_whitespace(model):
    texts = ["The cat is sleeping.", "  The cat is sleeping. "], ["The cat sleeps."] * 2, ["Die Katze schläft."] * 2
    plain, indented = find_spans(compute_xcomet(model, *texts).metric, *texts)
    assert [texts[0][1][span.start : span.end] for span in indented] == ["h", "cat is", "ee", "."]
    assert [texts[0][0][span.start : span.end] for span in plain] == ["h", "cat is", "ee", "."]


def test_xcomet_limits_each_input_score_to_one(tmp_path):
    model, path = save_tiny_comet(tmp_path, "xcomet_metric"), tmp_path / "checkpoints" / "model.ckpt"
    checkpoint = torch.load(path)
    checkpoint["state_dict"]["estimator.ff.6.bias"] += 10
    checkpoint["state_dict"]["hidden2tag.bias"][0] += 100
    torch.save(checkpoint, path)
    assert compute_xcomet(model, ["a dog"], ["the dog"], ["der Hund"]).score == pytest.approx(1)


def test_xcomet_reference_free_ignores_references(model):
    result = compute_xcomet(model, ["a dog"], ["the dog"], ["der Hund"], reference_free=True)
    assert result.score == compute_xcomet(model, ["a dog"], None, ["der Hund"]).score
    assert result.score != compute_xcomet(model, ["a dog"], ["the dog"], ["der Hund"]).score
    assert "against:source" in result.signature


@pytest.mark.parametrize("references", [None, ["the dog"]])
def test_xcomet_names_the_metric_for_a_regression_checkpoint(tmp_path, references):
    with pytest.raises(InputError, match="The metric comet runs regression models"):
        compute_xcomet(save_tiny_comet(tmp_path), ["a dog"], references, ["der Hund"])
