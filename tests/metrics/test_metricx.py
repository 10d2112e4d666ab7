import json
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_hub import run_mock_hub
from tiny_metricx import save_tiny_metricx
from tiny_models import save_tiny_model

import mtgauge
from mtgauge.errors import InputError
from mtgauge.metrics.metricx import checkpoint
from mtgauge.models import device

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.errors.Notice")

TEXTS = ["a dog sat"], ["the dog sat"], ["der Hund"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_metricx(tmp_path_factory.mktemp("metricx"))


def compute_metricx(model, hypotheses, references, sources, **options):
    return mtgauge.score(hypotheses, references, "metricx", sources, options={"model": model, **options})["metricx"]


@pytest.mark.parametrize("index", range(4))
def test_metricx_equals_lightyear(golden, model, index):
    case = golden["metricx"][index]
    sources, hypotheses, references = zip(*golden["edge_segments"], strict=True)
    options = {key: case[key] for key in ("variant", "max_input_length")}
    result = compute_metricx(model, hypotheses, references if case["references"] else None, sources, **options)
    np.testing.assert_allclose(result.segments, case["scores"], atol=1e-5)


def test_metricx_equals_lightyear_when_mapped_and_in_small_batches(golden, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "MAX_PACKED_PARAMETERS", 0)
    monkeypatch.setattr(checkpoint, "_DECODER_BATCH_TOKENS", 200)
    sources, hypotheses, references = zip(*golden["edge_segments"], strict=True)
    result = compute_metricx(save_tiny_metricx(tmp_path), hypotheses, references, sources, device="cpu")
    assert result.metric.checkpoint.encoder.backend.is_mapped
    np.testing.assert_allclose(result.segments, golden["metricx"][0]["scores"], atol=1e-5)


@pytest.mark.parametrize(("score_scale", "expected"), [(100, 25), (-1, 0)])
def test_metricx_clips_scores(tmp_path, score_scale, expected):
    assert compute_metricx(save_tiny_metricx(tmp_path, score_scale=score_scale), *TEXTS).score == expected


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("metricx-24-hybrid-xl-v2p6-bfloat16", ["against:reference", "truncate:1536", "variant:24", "source:yes"]),
        ("metricx-23-large-v2p0", ["against:reference", "truncate:1024", "variant:23"]),
        ("MetricX-23-QE-Large", ["against:source", "truncate:1024", "variant:23-qe"]),
    ],
)
def test_metricx_takes_variant_from_name(tmp_path, name, fields):
    assert set(fields) <= set(compute_metricx(save_tiny_metricx(tmp_path, name), *TEXTS).signature.split("|"))


def test_metricx_never_guesses_variant(tmp_path):
    with pytest.raises(InputError, match=r"Set metricx\.variant to 24, 23 or 23-qe"):
        compute_metricx(save_tiny_metricx(tmp_path / "metricx-24-runs", "best"), *TEXTS)


def test_metricx_24_scores_without_sources_or_references(model):
    hypotheses, references, sources = TEXTS
    without_sources = compute_metricx(model, hypotheses, references, None)
    assert without_sources.score == compute_metricx(model, hypotheses, references, [""]).score
    assert "source:no" in without_sources.signature
    reference_free = compute_metricx(model, *TEXTS, reference_free=True).score
    assert reference_free == compute_metricx(model, hypotheses, None, sources).score != without_sources.score


@pytest.mark.parametrize(
    ("references", "sources", "options", "message"),
    [
        (None, ["der"], {"variant": "23"}, "needs references"),
        (["the"], None, {"variant": "23-qe"}, "needs sources"),
        (["the"], None, {"reference_free": True}, "needs sources"),
        (["the"], None, {"max_input_length": 1}, "at least 2, got 1"),
    ],
)
def test_metricx_rejects_missing_input(model, references, sources, options, message):
    with pytest.raises(InputError, match=message):
        compute_metricx(model, ["a"], references, sources, **options)


def test_metricx_loads_published_layout_by_name(model, tmp_path):
    """The published checkpoints have shards, and their tokenizer is in another repository."""
    name = "google/metricx-24-hybrid-sharded"
    directory, tokenizer_directory = Path(save_tiny_metricx(tmp_path, name)), tmp_path / "google" / "mt5-xl"
    tokenizer_directory.mkdir()
    for path in directory.glob("tokenizer*"):
        path.move_into(tokenizer_directory)
    tensors = torch.load(directory / "pytorch_model.bin")
    (directory / "pytorch_model.bin").unlink()
    weight_map = {key: f"shard-{'decoder' in key}.bin" for key in tensors}
    for shard in set(weight_map.values()):
        torch.save({key: tensor for key, tensor in tensors.items() if weight_map[key] == shard}, directory / shard)
    (directory / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": weight_map}))
    with run_mock_hub(tmp_path, tmp_path / "cache"):
        result = compute_metricx(name, *TEXTS)
    assert result.score == compute_metricx(model, *TEXTS).score
    assert "tok:google/mt5-xl@aaaaaaaa" in result.signature


def test_metricx_rejects_other_architecture_before_downloading_it(tmp_path):
    save_tiny_model(tmp_path / "owner" / "metricx-24-bert")
    with run_mock_hub(tmp_path, tmp_path / "cache") as hub, pytest.raises(InputError, match="model_type=bert"):
        compute_metricx("owner/metricx-24-bert", *TEXTS)
    assert "model.safetensors" not in hub.requested_files
