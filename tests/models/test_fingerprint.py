"""Fingerprints cover every weight, and those of version 1 still match."""

import os
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import save_tiny_model

from mtgauge.models import fingerprint
from mtgauge.models.encoder.encoder import load_encoder
from mtgauge.models.hub import ModelFiles


def compute_revision(directory):
    return ModelFiles(str(directory), directory, None).compute_revision()


def test_compute_revision_of_directory_depends_on_weights(tmp_path):
    first, same, other = (save_tiny_model(tmp_path / str(index), seed=seed) for index, seed in enumerate([0, 0, 1]))
    assert load_encoder(first).revision == load_encoder(same).revision != load_encoder(other).revision


def test_compute_revision_reads_large_file_once_and_sees_one_changed_byte(tmp_path, monkeypatch):
    path = tmp_path / "model.safetensors"
    path.write_bytes(bytes(1 << 23))
    monkeypatch.setattr(fingerprint, "_MIN_CACHED_AGE_NS", 0)
    files, stat = ModelFiles("model", tmp_path, None), path.stat()
    revision, v1_revision = files.compute_revision(), files.compute_v1_revision()
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_hash_file", lambda _: pytest.fail("read twice"))
        assert files.compute_revision() == revision
    path.write_bytes(bytes(5000) + b"\1" + bytes((1 << 23) - 5001))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert files.compute_v1_revision() == v1_revision
    assert files.compute_revision() != revision


@pytest.mark.parametrize(
    ("name", "is_used"),
    [("vocab.txt", True), ("source.spm", True), ("2_Dense/model.safetensors", True), ("step-5/model.bin", False)],
)
def test_compute_revision_covers_only_files_in_use(tmp_path, name, is_used):
    (tmp_path / "modules.json").write_text('[{"path": ""}, {"path": "2_Dense"}]')
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("before")
    revision = compute_revision(tmp_path)
    (tmp_path / name).write_text("after")
    assert (compute_revision(tmp_path) != revision) == is_used


def test_migrate_settings_replaces_only_v1_revision_of_same_files(tmp_path):
    encoder, other = (load_encoder(save_tiny_model(tmp_path / str(seed), seed=seed)) for seed in (0, 1))
    stored = {"revision": encoder.files.compute_v1_revision(), "window": "64"}
    assert encoder.migrate_settings(stored) == {"revision": encoder.revision, "window": "64"} != stored
    assert other.migrate_settings(stored) == stored


@pytest.mark.parametrize(
    "name",
    ["encoder.layer.0.attention.self.key.weight", "encoder.layer.1.output.LayerNorm.bias", "embeddings.LayerNorm.bias"],
)
def test_matches_fingerprint_rejects_any_changed_weight_and_accepts_other_file_format(tmp_path, name):
    original = load_encoder(save_tiny_model(tmp_path / "original")).network
    tensors = {key: tensor.clone() for key, tensor in load_file(tmp_path / "original/model.safetensors").items()}
    converted, changed = (Path(save_tiny_model(tmp_path / directory)) for directory in ("converted", "changed"))
    (converted / "model.safetensors").unlink()
    torch.save({f"bert.{key}": tensor for key, tensor in tensors.items()}, converted / "pytorch_model.bin")
    tensors[name].view(-1)[-1] += 0.001
    save_file(tensors, changed / "model.safetensors")
    assert load_encoder(str(converted)).network.matches_fingerprint(original.compute_weights_fingerprint())
    assert not load_encoder(str(changed)).network.matches_fingerprint(original.compute_weights_fingerprint())
    assert original.matches_fingerprint(original.compute_v1_fingerprint())
