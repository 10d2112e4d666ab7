"""Behavior common to `semantic` and `bertscore`."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from tiny_models import save_tiny_model

import mtgauge
from mtgauge.errors import InputError, Notice
from mtgauge.metrics.model_metric import ModelMetric

parametrize_metrics = pytest.mark.parametrize("metric", ["semantic", "bertscore"])
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KHMER = ["ខ្ញុំចូលចិត្តអានសៀវភៅ", "ថ្ងៃនេះមានភ្លៀងខ្លាំង"]


def compute_score(metric, model, hypotheses, references=None, sources=None, lang=None, **options):
    return mtgauge.score(hypotheses, references, metric, sources, lang, {"model": model, **options})[metric]


def test_semantic_equals_sentence_transformers(golden):
    from sentence_transformers import SentenceTransformer

    _, hypotheses, references, _ = map(list, zip(*golden["segments"], strict=True))
    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    expected = (peer.similarity_pairwise(peer.encode(hypotheses), peer.encode(references)).numpy() + 1) / 2
    for precision, tolerance in [("exact", 1e-5), ("fast", 5e-3)]:
        result = mtgauge.score(hypotheses, references, "minilm", options={"precision": precision})["minilm"]
        np.testing.assert_allclose(result.segments, expected, atol=tolerance)
        assert f"precision:{precision}" in result.signature


@parametrize_metrics
@pytest.mark.filterwarnings("ignore:.*blank reference")
def test_score_is_one_for_equal_texts_and_zero_for_empty(metric, tiny_model):
    hypotheses, references = ["a cat", " a cat ", "", " ", "a", ""], ["a cat", "a cat", "a", "a", "", ""]
    result = compute_score(metric, tiny_model, hypotheses, references)
    np.testing.assert_allclose(result.segments, [1, 1, 0, 0, 0, 0], atol=1e-6)
    assert result.segments[0] == 1


@parametrize_metrics
def test_score_is_maximum_over_references(metric, tiny_model):
    scores = [compute_score(metric, tiny_model, ["the cat sat"], [text]).score for text in ("a dog", "the cat is")]
    result = compute_score(metric, tiny_model, ["the cat sat"] * 2, [["a dog", "the cat is"], ["a dog", ""]])
    np.testing.assert_allclose(result.segments, [max(scores), scores[0]], atol=1e-6)


@parametrize_metrics
def test_score_depends_on_text_beyond_max_length(metric, tiny_model):
    prefix = "the cat sat on the mat " * 100
    texts = [prefix + "and so on"], [prefix + "Not At All!"]
    windowed, truncated = (compute_score(metric, tiny_model, *texts, truncate=truncate) for truncate in (False, True))
    assert windowed.score < 0.99999 < truncated.score
    assert "window:64" in windowed.signature
    assert "truncate:64" in truncated.signature


@parametrize_metrics
def test_score_is_independent_of_order_and_batch_size(metric, tiny_model, monkeypatch):
    hypotheses = [f"{index} the cat {'sat ' * (index % 7)}" for index in range(30)]
    references = [f"{index} a dog {'is ' * (index % 5)}" for index in range(30)]
    expected = compute_score(metric, tiny_model, hypotheses, references).segments
    monkeypatch.setattr(ModelMetric, "batch_characters", 200)
    actual = compute_score(metric, tiny_model, hypotheses[::-1], references[::-1]).segments[::-1]
    np.testing.assert_allclose(actual, expected, atol=1e-7)


@parametrize_metrics
@pytest.mark.parametrize("with_references", [True, False])
def test_score_penalizes_copied_source(metric, with_references):
    source = "The committee postponed its decision until the end of next month."
    reference = "Der Ausschuss vertagte seine Entscheidung bis Ende nächsten Monats."
    hypotheses = [
        "Das Gremium hat den Beschluss auf das Ende des kommenden Monats verschoben.",
        "Das Gremium verschob den Beschluss until the end of next month.",
        "the committee has postponed its decision until the end of next month",
        source,
    ]
    references = [reference] * 4 if with_references else None
    result = compute_score(metric, MULTILINGUAL_MODEL, hypotheses, references, [source] * 4)
    assert result.segments[0] > 0.7
    assert 0 < min(result.segments[1:3]) <= max(result.segments[1:3]) < 0.3
    assert result.segments[3] == 0
    assert result.details["copies"] == 3
    assert ("against:reference" if with_references else "against:source") in result.signature


@parametrize_metrics
def test_score_does_not_penalize_legitimate_copies(metric, tiny_model):
    name = "Angela Merkel"
    assert compute_score(metric, tiny_model, [name], [f"{name}."], [name]).details["copies"] == 0
    untranslatable = ["12:30", "https://example.org/a", "@user"]
    assert compute_score(metric, tiny_model, untranslatable, None, untranslatable).score == 1
    assert compute_score(metric, tiny_model, ["the cat"], None, ["the cat"], "en-en").score == 1
    assert compute_score(metric, tiny_model, ["the cat"], None, ["the cat"], copies="ignore").score == 1


@pytest.mark.parametrize("metric", ["minilm", "distil"])
def test_english_model_emits_notice_for_unsupported_language(metric):
    with pytest.warns(Notice, match="cannot read this text.*LaBSE"):
        result = mtgauge.score(KHMER[:1], KHMER[1:], metric)[metric]
    assert result.details["unknown_share"] > 0.9
    with pytest.warns(Notice, match="reads only English, not 'de'"):
        mtgauge.score(["Ein Hund"], ["Der Hund"], metric, lang="en-de")


@pytest.mark.filterwarnings("error::mtgauge.errors.Notice")
def test_multilingual_model_supports_khmer():
    result = compute_score("semantic", MULTILINGUAL_MODEL, KHMER[:1], KHMER[1:])
    assert result.details["unknown_share"] == 0
    assert result.score < 0.9


def test_semantic_mean_pools_plain_encoder_with_notice(tmp_path):
    with pytest.warns(Notice, match="no modules.json"):
        assert "pooling:mean" in compute_score("semantic", save_tiny_model(tmp_path), ["a"], ["the"]).signature


@parametrize_metrics
def test_metric_pickles_without_model(metric, tiny_model):
    instance = compute_score(metric, tiny_model, ["a"], ["the"]).metric
    assert len(pickle.dumps(instance)) < 2000 + 10 * len(tiny_model)
    assert pickle.loads(pickle.dumps(instance)).signature == instance.signature


def test_score_names_missing_extra(tiny_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="semantic needs the 'neural' extra"):
        compute_score("semantic", tiny_model, ["a"], ["the"])


def test_score_does_not_import_transformers(tiny_model):
    call = f"mtgauge.score('a', 'the', 'semantic,bertscore', options={{'model': {tiny_model!r}}})"
    code = f"import sys, mtgauge; {call}; print('transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
