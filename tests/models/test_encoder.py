"""The forward pass compared with transformers, and batching."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch
import transformers
from tiny_models import embed_texts, save_tiny_model

from mtgauge.errors import InputError
from mtgauge.models import onednn
from mtgauge.models.encoder.bert import BertNetwork
from mtgauge.models.encoder.encoder import load_encoder
from mtgauge.models.encoder.pooling import SentenceHead
from mtgauge.progress import show_progress

TEXTS = [
    "the cat sat on the mat",
    "",
    "a [PAD] dog",
    "der Hund ist nicht die Katze",
    "Größe: 中",
    "abc def " * 25,
    "a dog",
]
MANY_TEXTS = [f"the cat {'is not ' * (index % 17)}{index}" for index in range(120)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("bert"), num_layers=3)


@pytest.mark.parametrize(
    "architecture", ["bert", "roberta", "xlm-roberta", "xlm-roberta-xl", "mpnet", "distilbert", "t5"]
)
def test_encode_tokens_equals_transformers_in_every_layer(tmp_path, architecture):
    directory = save_tiny_model(tmp_path, architecture, max_length=200)
    encoder = load_encoder(directory, device="cpu")
    assert isinstance(encoder.network, BertNetwork) == (architecture not in ("distilbert", "t5"))
    tokens = encoder.tokenizer(TEXTS)
    actual = encoder.encode_tokens(tokens, layers=[0, 1, 2]).hidden_states
    peer = transformers.AutoModel.from_pretrained(directory)
    peer = peer.encoder if architecture == "t5" else peer
    for text_slice in map(tokens.get_text_slice, range(len(TEXTS))):
        with torch.no_grad():
            expected = peer(torch.tensor(tokens.ids[None, text_slice]), output_hidden_states=True).hidden_states
        for layer in range(3):
            np.testing.assert_allclose(actual[layer][text_slice], expected[layer][0], atol=1e-5)


@pytest.mark.parametrize("precision", ["exact", "fast", "int8"])
def test_encode_tokens_is_independent_of_order_and_batch_size(model, precision, monkeypatch):
    encoder = load_encoder(model, precision, "cpu")
    expected = embed_texts(encoder, MANY_TEXTS)
    np.testing.assert_allclose(embed_texts(encoder, MANY_TEXTS[::-1])[::-1], expected, atol=1e-6)
    monkeypatch.setattr(encoder, "max_batch_tokens", 1)
    np.testing.assert_allclose(embed_texts(encoder, MANY_TEXTS), expected, atol=1e-6)


def test_encode_tokens_is_unchanged_without_onednn(model, tmp_path, monkeypatch):
    """test_onednn.py asserts that the default on x86 is oneDNN."""
    expected = embed_texts(load_encoder(model), TEXTS)
    monkeypatch.setattr(onednn, "supports_dtype", lambda _: False)
    monkeypatch.delattr(onednn, "apply_linear")
    actual = embed_texts(load_encoder(save_tiny_model(tmp_path, num_layers=3)), TEXTS)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_load_encoder_shares_model_between_precisions_without_bfloat16(model, monkeypatch):
    monkeypatch.setattr(onednn, "supports_dtype", lambda dtype: dtype != torch.bfloat16)
    assert load_encoder(model, "fast", "cpu") is load_encoder(model, "exact", "cpu")


def test_encode_tokens_loads_no_layer_above_requested(tmp_path):
    encoder = load_encoder(save_tiny_model(tmp_path, num_layers=3))
    encoder.encode_tokens(encoder.tokenizer(TEXTS), layers=[2])
    assert sorted(encoder.network._layers) == [0, 1]
    with pytest.raises(InputError, match=r"layer must be in \[0, 3\].*got 4"):
        encoder.encode_tokens(encoder.tokenizer(TEXTS), layers=[4])


def test_tokenizer_windows_cover_long_text_once(model):
    text = "the cat sat " * 50
    tokens = load_encoder(model).tokenizer([text, "a"], offsets=True)
    assert tokens.window_lengths.tolist() == [52, 52, 52, 3]
    text_slice = tokens.get_text_slice(0)
    assert [
        text[start:end] for start, end in tokens.offsets[text_slice][~tokens.special_mask[text_slice]]
    ] == text.split()


def test_merge_windows_gives_mean_of_all_tokens(model):
    encoder = load_encoder(model)
    tokens = encoder.tokenizer(["a", "the cat sat " * 50 + "a dog"])
    encoding = encoder.encode_tokens(tokens, layers=[3], sentences=True)
    mean = encoding.hidden_states[3][tokens.get_text_slice(1)].mean(0)
    np.testing.assert_allclose(encoding.embeddings[1], mean / np.linalg.norm(mean), atol=1e-6)


def test_tokenizer_keeps_long_unspaced_clause(model):
    tokenizer = load_encoder(model).tokenizer
    assert not tokenizer.get_unknown_mask(tokenizer(["xy" * 130]).ids).any()
    assert tokenizer.get_unknown_mask(tokenizer(["xy" * 130], truncate=True).ids).tolist() == [False, True, False]


def test_run_batches_halves_batch_size_when_out_of_memory(model, monkeypatch):
    encoder = load_encoder(model)
    expected, iter_hidden_states, max_tokens = embed_texts(encoder, MANY_TEXTS), encoder.network.iter_hidden_states, 100

    def iter_with_memory_limit(batch):
        if len(batch.token_indices) > max_tokens:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return iter_hidden_states(batch)

    monkeypatch.setattr(encoder.network, "iter_hidden_states", iter_with_memory_limit)
    monkeypatch.setattr(encoder, "max_batch_tokens", 512)
    np.testing.assert_allclose(embed_texts(encoder, MANY_TEXTS), expected, atol=1e-6)
    assert 25 < encoder.max_batch_tokens <= 128
    max_tokens = 3
    with pytest.raises(InputError, match="does not fit"):
        embed_texts(encoder, MANY_TEXTS)


def test_run_batches_preserves_thread_counts(model):
    def get_thread_counts():
        with ThreadPoolExecutor(1) as pool:
            return torch.get_num_threads(), pool.submit(torch.get_num_threads).result()

    expected = get_thread_counts()
    embed_texts(load_encoder(model), MANY_TEXTS)
    assert get_thread_counts() == expected


def test_run_batches_reports_progress_for_every_token(model):
    totals, increments = [], []
    with show_progress(lambda _, total: totals.append(total) or nullcontext(increments.append)):
        embed_texts(load_encoder(model), MANY_TEXTS)
    assert totals == [sum(increments)]


def test_load_encoder_rejects_unavailable_device(model):
    with pytest.raises(InputError, match=r"'cuda:99' is not available.*cpu"):
        load_encoder(model, device="cuda:99")


@pytest.mark.parametrize("precision", ["exact", "int8"])
@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta-xl", "mpnet", "distilbert"])
def test_first_token_pooling_equals_first_row_of_whole_last_layer(tmp_path, architecture, precision):
    encoder = load_encoder(save_tiny_model(tmp_path, architecture, max_length=200), precision, "cpu")
    encoder.sentence_head = SentenceHead(("cls",))
    tokens = encoder.tokenizer(TEXTS + MANY_TEXTS)
    first_rows = encoder.encode_tokens(tokens, layers=[2]).hidden_states[2][tokens.text_starts[:-1]]
    expected = first_rows / np.linalg.norm(first_rows, axis=1, keepdims=True)
    np.testing.assert_allclose(encoder.encode_tokens(tokens, sentences=True).embeddings, expected, atol=1e-6)
