import numpy as np
import pytest
from tiny_models import save_tiny_model

import mtgauge
from mtgauge.errors import InputError
from mtgauge.metrics.semantic import matching
from mtgauge.metrics.semantic.bertscore import get_default_layer
from mtgauge.models.encoder.encoder import load_encoder

HYPOTHESES = ["the cat sat", "a dog is not a cat", "the"]
REFERENCES = ["the cat sat on the mat", "the dog", "the mat"]


def compute_bertscore(model, hypotheses=HYPOTHESES, references=REFERENCES, **options):
    return mtgauge.score(hypotheses, references, "bertscore", options={"model": model, **options})["bertscore"]


@pytest.mark.parametrize("index", range(6))
def test_bertscore_equals_bert_score_package(golden, index):
    case = golden["bertscore"][index]
    texts = [row[1] for row in golden["segments"]], [row[2 : 2 + case["references"]] for row in golden["segments"]]
    for measure, expected in zip(("precision", "recall", "f"), case["scores"], strict=True):
        result = compute_bertscore(case["model"], *texts, layer=case["layer"], idf=case["idf"], measure=measure)
        np.testing.assert_allclose(result.segments, expected, atol=1e-5)
        assert result.details[measure] == pytest.approx(result.score)


@pytest.mark.parametrize("block_size", [1, 1024])
def test_compute_greedy_match_scores_equals_worked_example(block_size, monkeypatch):
    monkeypatch.setattr(matching, "_MAX_BLOCK_TOKENS", block_size)
    states, text_starts = np.array([[2, 0], [0, 1], [3, 4]], np.float32), np.array([0, 2, 3])
    weights = np.array([0.25, 0.75, 1])
    scores = matching.compute_greedy_match_scores(states, text_starts, weights, np.array([0]), np.array([[1, -1]]))
    np.testing.assert_allclose(scores, [[0.75, 0.8, 2 * 0.75 * 0.8 / 1.55]], atol=1e-6)


@pytest.mark.parametrize(("name", "expected"), [("LaBSE", 6), ("unlisted", 2)])
def test_get_default_layer_uses_table_then_depth(tmp_path, name, expected):
    encoder = load_encoder(save_tiny_model(tmp_path / name, num_layers=2))
    assert get_default_layer(encoder.files.label, encoder.network.num_layers) == expected


@pytest.mark.parametrize("count", [1, 3])
def test_bertscore_idf_rejects_single_distinct_reference(tiny_model, count):
    with pytest.raises(InputError, match="at least two different references"):
        compute_bertscore(tiny_model, HYPOTHESES[:count], ["the cat"] * count, idf=True)


def test_bertscore_idf_scores_text_whose_tokens_are_in_every_reference(tiny_model):
    assert 0 < compute_bertscore(tiny_model, idf=True).segments[2] < 1


def test_bertscore_idf_is_independent_of_other_systems(tiny_model):
    systems = {"a": HYPOTHESES, "b": REFERENCES, "c": HYPOTHESES[::-1]}
    results = mtgauge.score(systems, REFERENCES, "bertscore", options={"model": tiny_model, "idf": True})
    assert results["a"]["bertscore"].score == pytest.approx(compute_bertscore(tiny_model, idf=True).score)


def test_bertscore_baseline_rescales_each_measure(tiny_model, tmp_path):
    (tmp_path / "baseline.tsv").write_text("LAYER,P,R,F\n2,0.1,0.1,0.1\n3,0.2,0.4,0.5\n")
    raw, rescaled = compute_bertscore(tiny_model), compute_bertscore(tiny_model, baseline=tmp_path / "baseline.tsv")
    for measure, baseline in [("precision", 0.2), ("recall", 0.4), ("f", 0.5)]:
        assert rescaled.details[measure] == pytest.approx((raw.details[measure] - baseline) / (1 - baseline))
    assert "layer:3|measure:f|idf:no|baseline:0.200000,0.400000,0.500000" in rescaled.signature


def test_bertscore_baseline_text_maps_its_pairs_to_zero(tiny_model, tmp_path):
    (tmp_path / "text").write_text("the cat sat\n\nder Hund\n")
    result = compute_bertscore(tiny_model, ["the cat sat", "a"], ["der Hund", "a"], baseline_text=tmp_path / "text")
    np.testing.assert_allclose(result.segments, [0, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("baseline", "0.1,0.2,0.3\n1,2,3", "header LAYER,P,R,F"),
        ("baseline", "LAYER,P,R,F\n3,0.1,x,0.1", "line 2: 'x' is not a number"),
        ("baseline", "LAYER,P,R,F\n1,0.1,0.1,0.1", "for layer 3"),
        ("baseline", "LAYER,P,R,F\n3,1,nan,1", "for layer 3"),
        ("baseline_text", "a cat\na cat", "two different sentences"),
        ("baseline_text", "中\n文", "cannot distinguish these sentences"),
    ],
)
def test_bertscore_rejects_invalid_baseline(tiny_model, tmp_path, option, content, message):
    (tmp_path / "file").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        compute_bertscore(tiny_model, **{option: tmp_path / "file"})
