"""Metrics on one model share one encoder pass per batch."""

import gc
import weakref
from collections import Counter

import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.model_metric import ModelMetric
from mtgauge.models.encoder.encoder import Encoder, load_encoder

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

SYSTEMS = {"a": ["a cat sat", "a dog is"], "b": ["a cat sat", "the dog " * 50 + "sat"]}
REFERENCES = ["the cat sat", "the dog"]
SOURCES = ["die Katze", "der Hund"]
TARGET_TEXTS = {*SYSTEMS["a"], *SYSTEMS["b"], *REFERENCES}


@pytest.fixture
def score_systems(encoder, trained):
    def score_systems(metrics, references=REFERENCES, **extra_options):
        options = {"model": encoder, **extra_options}
        options |= {"context.weights": trained.path} if "context" in metrics else {}
        options |= {"bivert.lexicon": "none"} if "bivert" in metrics else {}
        options |= {"bivert.mode": "direct"} if "bivert" in metrics and references is None else {}
        return mtgauge.score(SYSTEMS, references, metrics, SOURCES, "de-en", options)

    return score_systems


@pytest.fixture
def encoder_calls(monkeypatch, trained):
    """For each text that is encoded after training: its token ids, and whether its sentence embedding is computed."""
    calls, encode_tokens = [], Encoder.encode_tokens

    def record_call(self, tokens, layers=(), sentences=False):
        calls.extend((tuple(ids), sentences) for ids in np.split(tokens.ids, tokens.text_starts[1:-1]))
        return encode_tokens(self, tokens, layers, sentences)

    monkeypatch.setattr(Encoder, "encode_tokens", record_call)
    return calls


def get_token_ids(model, text):
    return tuple(load_encoder(model).tokenizer([text]).ids)


@pytest.mark.parametrize(
    ("metrics", "references", "expected_texts"),
    [
        ("semantic,bertscore", REFERENCES, TARGET_TEXTS),
        ("bertscore,semantic", REFERENCES, TARGET_TEXTS),
        ("semantic,bertscore,context,bivert", REFERENCES, {*TARGET_TEXTS, *SOURCES}),
        ("bivert,context,bertscore,semantic", REFERENCES, {*TARGET_TEXTS, *SOURCES}),
        ("context,bivert,semantic,bertscore", None, {*SYSTEMS["a"], *SYSTEMS["b"], *SOURCES}),
    ],
)
def test_encode_texts_encodes_each_distinct_text_once(
    metrics, references, expected_texts, encoder, score_systems, encoder_calls
):
    results = score_systems(metrics, references)
    assert Counter(ids for ids, _ in encoder_calls) == {get_token_ids(encoder, text): 1 for text in expected_texts}
    for metric in metrics.split(","):
        expected = score_systems(metric, references)
        for system in SYSTEMS:
            np.testing.assert_allclose(results[system][metric].segments, expected[system][metric].segments, atol=1e-6)


def test_encode_texts_computes_only_outputs_requested_for_each_text(encoder, score_systems, encoder_calls):
    score_systems("context,semantic")
    expected = {get_token_ids(encoder, text): text in TARGET_TEXTS for text in [*TARGET_TEXTS, *SOURCES]}
    assert dict(encoder_calls) == expected


def test_encode_texts_does_not_share_truncated_texts(score_systems):
    actual = score_systems("semantic,bertscore", **{"semantic.truncate": True})["b"]["bertscore"]
    assert actual.score == pytest.approx(score_systems("bertscore")["b"]["bertscore"].score, abs=1e-6)


def test_encode_texts_releases_outputs_after_each_batch(score_systems, trained, monkeypatch):
    array_references, live_counts, encode_tokens = [], [], Encoder.encode_tokens

    def record_call(*args):
        gc.collect(0)
        live_counts.append(sum(reference() is not None for reference in array_references))
        encoding = encode_tokens(*args)
        array_references.extend(map(weakref.ref, encoding.hidden_states.values()))
        return encoding

    monkeypatch.setattr(Encoder, "encode_tokens", record_call)
    monkeypatch.setattr(ModelMetric, "batch_characters", 1)
    score_systems("semantic,bertscore")
    assert len(array_references) > 1
    assert set(live_counts) == {0}
