import json
import lzma
import shutil

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tiny_models import save_tiny_model

import mtgauge
from mtgauge.arrays import batch_by_length
from mtgauge.metrics.context.alignment import align_pairs
from mtgauge.metrics.context.capsules import apply_squash
from mtgauge.metrics.context.encoded_texts import EncodedTexts
from mtgauge.metrics.context.serialization import SHIPPED_WEIGHTS_PATH, load_context_model, save_context_model
from mtgauge.metrics.context.token_types import NAME, NEGATION, NUMBER, OTHER, classify_tokens
from mtgauge.metrics.semantic import matching
from mtgauge.models.device import select_backend
from mtgauge.models.encoder.encoder import load_encoder
from mtgauge.models.encoder.packing import pack_windows

HYPOTHESES = ["der Hund ist xx", "die Katze und der Hund " * 30, "das", "yy Katze ist nicht das"]
REFERENCES = ["der Hund ist das", "die Katze und das Hund " * 28, "die", "die Katze ist nicht das"]
SOURCES = ["the dog is a mat", "the cat sat on a dog " * 25, "the", "a cat is not the mat"]


def score_context(trained, hypotheses=HYPOTHESES, references=REFERENCES, sources=SOURCES, **options):
    options = {"weights": trained.path} | options
    return mtgauge.score(hypotheses, references, "context", sources, options=options)["context"]


def read_header(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["mtgauge"])


def test_score_is_independent_of_other_rows(trained):
    rows = zip(HYPOTHESES, REFERENCES, SOURCES, strict=True)
    expected = [score_context(trained, *([text] for text in row)).score for row in rows]
    np.testing.assert_allclose(score_context(trained).segments, expected, atol=1e-6)


def test_signature_names_the_inputs(trained):
    results = [score_context(trained), score_context(trained, sources=None), score_context(trained, references=None)]
    expected = ["against:reference+source", "against:reference", "against:source"]
    assert [result.signature.split("|")[1] for result in results] == expected
    assert len({result.score for result in results}) == 3


def test_score_ignores_references_if_the_option_is_false(trained):
    options = {"weights": trained.path, "references": False}
    actual = mtgauge.score(HYPOTHESES, REFERENCES, "context", SOURCES, options=options)["context"]
    np.testing.assert_allclose(actual.segments, score_context(trained, references=None).segments, atol=1e-6)


def test_score_uses_the_best_reference_and_ignores_a_blank_source(trained):
    expected = max(score_context(trained, ["der Hund"], [reference], None).score for reference in REFERENCES)
    assert score_context(trained, ["der Hund"], [REFERENCES], [" "]).score == pytest.approx(expected, abs=1e-6)


def test_score_is_zero_for_empty_copied_and_wrong_language_hypotheses(trained, monkeypatch):
    monkeypatch.setattr("mtgauge.metrics.model_metric.MAX_UNKNOWN_TOKEN_FRACTION", 1)
    source = "The weather will be fine tomorrow, but it stays cold in the mountains."
    french = "Il fera beau demain, mais il fera toujours froid dans les montagnes."
    german = "Morgen wird das Wetter schön, aber in den Bergen bleibt es kalt."
    hypotheses = ["", source, french, german]
    result = mtgauge.score(hypotheses, None, "context", [source] * 4, "en-de", {"weights": trained.path})
    assert (result["context"].segments > 0).tolist() == [False, False, False, True]


def test_score_accepts_only_trained_domains(trained):
    assert score_context(trained, domain="NEWS").score != score_context(trained).score
    with pytest.raises(mtgauge.InputError, match=r"domain='law'.*Choose from: news"):
        score_context(trained, domain="law")


@pytest.mark.parametrize("block_size", [2, 1024])
def test_align_pairs_matches_worked_example(encoder, block_size, monkeypatch):
    monkeypatch.setattr(matching, "_MAX_BLOCK_TOKENS", block_size)
    strings = ["cat dog dog", "dog mat cat"]
    tokenizer = load_encoder(encoder).tokenizer
    tokens = tokenizer(strings)
    states = np.eye(tokens.ids.max() + 1, dtype=np.float32)[tokens.ids]
    texts = EncodedTexts(strings, tokens, states, tokenizer)
    alignments = align_pairs(texts, np.array([[0, 1]]), np.ones(len(states.T), np.float32))
    # Position 0 is the first special token. "mat" has no match, and the tie goes to the first position.
    assert alignments.aligned_indices.tolist() == [0, 3, 1, 1, 4, 0, 2, 0, 1, 4]
    assert alignments.token_features[:, 1].tolist() == [1, 1, 1, 1, 1, 1, 1, 0, 1, 1]
    np.testing.assert_allclose(alignments.pair_features[0, :3] / 8 + 0.8, [1, 2 / 3, 0.8], atol=1e-6)


def test_build_merged_layers_equals_trainable_layers(trained):
    loaded = load_context_model(trained.path, "", "exact", "cpu")
    model, tokenizer = loaded.model, loaded.encoder.tokenizer
    assert min(update.abs().max() for update in model.adapter.up.values()) > 0
    tokens = tokenizer(HYPOTHESES)
    texts = EncodedTexts(HYPOTHESES, tokens, loaded.encoder.encode_tokens(tokens, [1]).hidden_states[1], tokenizer)
    batch = pack_windows(tokens, texts.get_windows(np.arange(4)), torch.device("cpu"))
    trainable_layers = model.adapter.build_trainable_layers(select_backend("exact", "cpu"))
    with torch.no_grad():
        actual, expected = (model.project_tokens(texts, batch, x) for x in (loaded.lora_layers, trainable_layers))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_batch_by_length_holds_every_row_once():
    assert [batch.tolist() for batch in batch_by_length(np.array([2, 9, 3, 3, 30]), 10)] == [[4], [1], [2, 3, 0]]


def test_apply_squash_matches_worked_example():
    torch.testing.assert_close(apply_squash(torch.tensor([3.0, 4.0])), torch.tensor([0.6, 0.8]) * 25 / 26)


def test_load_context_model_rejects_another_encoder(trained, tmp_path):
    with pytest.raises(mtgauge.InputError, match="has different weights"):
        score_context(trained, model=save_tiny_model(tmp_path, num_layers=3, seed=1))


def test_load_context_model_names_the_cause_of_an_unusable_file(trained, tmp_path):
    header, tensors = read_header(trained.path), load_file(trained.path)
    (tmp_path / "a").write_bytes(trained.path.read_bytes()[:-100])
    save_file(tensors, tmp_path / "b")
    save_file(tensors, tmp_path / "c", {"mtgauge": json.dumps(header | {"version": 2})})
    save_file(tensors, tmp_path / "d", {"mtgauge": json.dumps(header | {"format": "other"})})
    save_file(tensors, tmp_path / "e", {"mtgauge": json.dumps(header | {"width": "wide"})})
    save_file({"idf": tensors["idf"]}, tmp_path / "f", {"mtgauge": json.dumps(header)})
    save_file(tensors | {"extra": torch.ones(1)}, tmp_path / "g", {"mtgauge": json.dumps(header)})
    messages = ["truncated", "not a model", "version 2", "format 'other'", r"\$\.width", "damaged", "damaged", "exist"]
    for name, message in zip("abcdefgh", messages, strict=True):
        with pytest.raises(mtgauge.InputError, match=message):
            score_context(trained, weights=tmp_path / name)


def test_save_context_model_reproduces_a_version_1_file(request, tmp_path):
    """The sample has every part, so this covers each stored tensor name and each header key."""
    samples = request.config.rootpath / "tests" / "compatibility" / "stored_v1"
    path = tmp_path / "original"
    path.write_bytes(lzma.decompress((samples / "context" / "all-parts.safetensors.xz").read_bytes()))
    save_context_model(load_context_model(path, str(samples / "encoder"), "exact", "cpu").model, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()


def test_shipped_weights_are_small_and_versioned():
    header = read_header(SHIPPED_WEIGHTS_PATH)
    assert (header["version"], header["model"]) == (1, "sentence-transformers/LaBSE")
    assert SHIPPED_WEIGHTS_PATH.stat().st_size < 30e6


requires_labse = pytest.mark.skipif(
    not isinstance(try_to_load_from_cache("sentence-transformers/LaBSE", "model.safetensors"), str),
    reason="needs LaBSE, 1.9 GB, in the Hugging Face cache",
)


@requires_labse
def test_shipped_weights_prefer_kept_names_to_literal_translations():
    names, literals = ["OK", "Server", "Apple Watch"], ["In Ordnung sein", "Kellner", "Apfel Uhr"]
    results = mtgauge.score({"kept": names, "literal": literals}, None, "context", names, "en-de")
    assert results["kept"]["context"].score >= results["literal"]["context"].score
    for reference_free in (False, True):
        groups = list(zip(literals, names, strict=True))
        assert mtgauge.rerank(groups, names, "context", "en-de", reference_free=reference_free).best == names


@requires_labse
@pytest.mark.parametrize("has_reference", [True, False])
@pytest.mark.parametrize(
    "replacement",
    [("has been", "has not been"), ("1912", "1975"), ("Leipzig", "Dresden"), (", and it lends out movies too", "")],
)
def test_shipped_weights_prefer_a_paraphrase_to_critical_errors(replacement, has_reference):
    source = "Die Bibliothek in Leipzig ist seit 1912 geöffnet und verleiht auch Filme."
    reference = "The library in Leipzig has been open since 1912 and also lends films."
    paraphrase = "The Leipzig library has been open since 1912, and it lends out movies too."
    references = [reference] * 2 if has_reference else None
    result = mtgauge.score([paraphrase, paraphrase.replace(*replacement)], references, "context", [source] * 2, "de-en")
    assert result["context"].segments[0] > result["context"].segments[1]


def test_classify_tokens_matches_worked_example():
    tokenizer = load_encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2").tokenizer
    types = classify_tokens(tokenizer(["In Paris it is not 12 ."]), tokenizer)
    assert types[1:8].tolist() == [OTHER, NAME, OTHER, OTHER, NEGATION, NUMBER, OTHER]


def test_score_rejects_encoder_with_one_changed_attention_weight(trained, encoder, tmp_path):
    directory = shutil.copytree(encoder, tmp_path / "changed")
    tensors = {name: tensor.clone() for name, tensor in load_file(directory / "model.safetensors").items()}
    tensors[min(name for name in tensors if name.endswith("query.weight"))][0, 0] += 1
    save_file(tensors, directory / "model.safetensors")
    with pytest.raises(mtgauge.InputError, match="has different weights"):
        score_context(trained, model=str(directory))
