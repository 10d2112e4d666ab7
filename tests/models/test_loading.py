"""Loading models in their common on-disk layouts, and the errors for unusable ones."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import embed_texts, save_tiny_model

import mtgauge
from mtgauge.errors import InputError
from mtgauge.models import device
from mtgauge.models.encoder.encoder import load_encoder

TEXTS = ["the cat sat on the mat", "Der Hund", "a"]


def update_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("modes", [["cls"], ["max", "mean"], ["mean_sqrt_len_tokens", "weightedmean", "lasttoken"]])
def test_load_sentence_head_equals_sentence_transformers(tmp_path, modes):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(0)
    stack = [modules.Transformer(save_tiny_model(tmp_path / "plain")), modules.Pooling(32, modes)]
    stack += [modules.Dense(32 * len(modes), 24), modules.Normalize(), modules.Dense(24, 8, False, torch.nn.Identity())]
    peer = SentenceTransformer(modules=stack, prompts={"query": "is "}, default_prompt_name="query", device="cpu")
    peer.save(str(tmp_path / "saved"), create_model_card=False)
    expected = peer.encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(embed_texts(load_encoder(str(tmp_path / "saved")), TEXTS), expected, atol=1e-6)


def test_load_encoder_reads_legacy_checkpoint(tmp_path):
    expected = embed_texts(load_encoder(save_tiny_model(tmp_path / "current")), TEXTS)
    directory = Path(save_tiny_model(tmp_path / "legacy"))
    tensors = load_file(directory / "model.safetensors")
    renamed = {"bert." + name.replace("Norm.weight", "Norm.gamma"): tensor for name, tensor in tensors.items()}
    torch.save(renamed, directory / "pytorch_model.bin")
    (directory / "model.safetensors").rename(directory / "unused")
    assert (embed_texts(load_encoder(str(directory)), TEXTS) == expected).all()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("config_sentence_transformers.json", {"truncate_dim": 8}),
        ("sentence_bert_config.json", {"max_seq_length": 20}),
        ("sentence_bert_config.json", {"max_seq_length": 20, "tokenizer_args": {"model_max_length": 12}}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 24, "truncation": True}}}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 9}, "common": {"max_length": 5}}}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"add_special_tokens": False}}}),
    ],
)
def test_load_encoder_applies_sentence_transformers_settings(tmp_path, name, changes):
    from sentence_transformers import SentenceTransformer

    directory, texts = tmp_path / "saved", [*TEXTS, "the cat is not a dog " * 6]
    SentenceTransformer(save_tiny_model(tmp_path / "plain"), device="cpu").save(str(directory), create_model_card=False)
    update_json(directory / "tokenizer_config.json", model_max_length=16)
    update_json(directory / name, **changes)
    encoder = load_encoder(str(directory))
    actual = encoder.encode_tokens(encoder.tokenizer(texts, truncate=True), sentences=True).embeddings
    expected = SentenceTransformer(str(directory), device="cpu").encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_load_encoder_rejects_unknown_processing_kwargs(tmp_path):
    (tmp_path / "sentence_bert_config.json").write_text('{"processing_kwargs": {"text": {"padding_side": "left"}}}')
    with pytest.raises(InputError, match="padding_side='left' in processing_kwargs"):
        load_encoder(save_tiny_model(tmp_path))


def test_load_encoder_reads_sharded_checkpoint(tmp_path):
    from transformers import AutoModel

    expected = embed_texts(load_encoder(save_tiny_model(tmp_path / "single")), TEXTS)
    directory = save_tiny_model(tmp_path / "sharded")
    Path(directory, "model.safetensors").unlink()
    AutoModel.from_pretrained(tmp_path / "single").save_pretrained(directory, max_shard_size="40KB")
    assert len(list(Path(directory).glob("*.safetensors"))) > 1
    assert (embed_texts(load_encoder(directory), TEXTS) == expected).all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/maps")
@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
def test_load_encoder_computes_large_model_from_mapped_file(tmp_path, monkeypatch, name, capability):
    expected = embed_texts(load_encoder(save_tiny_model(tmp_path / "packed", "xlm-roberta-xl"), device="cpu"), TEXTS)
    path = Path(save_tiny_model(tmp_path / "mapped", "xlm-roberta-xl"), name)
    if not path.exists():
        torch.save(load_file(path.with_name("model.safetensors")), path)
        path.with_name("model.safetensors").unlink()
    monkeypatch.setattr(device, "MAX_PACKED_PARAMETERS", 0)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    addresses, call_linear = [], device.Linear.__call__

    def record_address(linear, inputs):
        addresses.append(linear._weight.data_ptr())
        return call_linear(linear, inputs)

    monkeypatch.setattr(device.Linear, "__call__", record_address)
    np.testing.assert_allclose(embed_texts(load_encoder(str(path.parent), device="cpu"), TEXTS), expected, atol=1e-6)
    mappings = [line.split()[0] for line in Path("/proc/self/maps").read_text().splitlines() if str(path) in line]
    ranges = [range(*(int(bound, 16) for bound in mapping.split("-"))) for mapping in mappings]
    assert [any(address in mapped for mapped in ranges) for address in addresses] == [True] * 12


@pytest.mark.parametrize(
    ("name", "corrupt_file", "message"),
    [
        ("config.json", Path.unlink, "has no config.json"),
        ("config.json", lambda path: path.write_text("{"), "not valid JSON"),
        ("tokenizer.json", Path.unlink, "has no vocab.txt"),
        ("model.safetensors", lambda path: path.write_text("version https://git-lfs"), "is corrupt"),
        ("model.safetensors", Path.unlink, "Cannot load model"),
        ("config.json", lambda path: update_json(path, num_hidden_layers=3), "weights lack encoder.layer.2"),
        ("config.json", lambda path: update_json(path, auto_map={"AutoModel": "custom.Model"}), "never runs"),
        ("modules.json", lambda path: path.write_text('[{"type": "custom.Pooling"}]'), "Pooling, which is not supp"),
    ],
)
def test_load_encoder_names_cause_of_unusable_directory(tmp_path, name, corrupt_file, message):
    directory = save_tiny_model(tmp_path)
    corrupt_file(tmp_path / name)
    with pytest.raises(InputError, match=message):
        embed_texts(load_encoder(directory), TEXTS)


def test_load_encoder_never_initializes_missing_weights(tmp_path):
    directory = save_tiny_model(tmp_path, "distilbert")
    tensors = {name: tensor.clone() for name, tensor in load_file(tmp_path / "model.safetensors").items()}
    del tensors["transformer.layer.1.ffn.lin1.bias"]
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=r"lack transformer\.layer\.1"):
        load_encoder(directory)


def test_load_encoder_rejects_nonexistent_directory(tmp_path):
    with pytest.raises(InputError, match="neither a directory nor a name"):
        load_encoder(str(tmp_path / "absent"))


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
@pytest.mark.parametrize(("metric", "extra_options"), [("semantic", {}), ("bivert", {"lexicon": "none"})])
def test_score_reloads_overwritten_model(tmp_path, metric, extra_options):
    def score_with_model(name, seed):
        options = {"model": save_tiny_model(tmp_path / name, seed=seed), **extra_options}
        return mtgauge.score("the cat sat", "a dog sat", metric, lang="en", options=options)[metric]

    original, overwritten, expected = score_with_model("a", 0), score_with_model("a", 1), score_with_model("b", 1)
    assert original.score != overwritten.score == expected.score
    assert original.signature != overwritten.signature
