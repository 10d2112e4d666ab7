"""Downloads, the cache without a network, and what is sent to Hugging Face."""

import pytest
from huggingface_hub import _tree_cache, constants
from tiny_hub import COMMIT, run_mock_hub
from tiny_models import save_tiny_model

from mtgauge.errors import InputError
from mtgauge.models.encoder.pooling import load_sentence_head
from mtgauge.models.hub import HubUnreachableError, resolve_model_files

KEY = "hf_" + "x1" * 17


@pytest.fixture(params=[True, False], ids=["hub", "mirror"])
def hub(request, tmp_path):
    save_tiny_model(tmp_path / "owner" / "model")
    with run_mock_hub(tmp_path, tmp_path / "cache", marks_absent_files=request.param) as hub:
        yield hub


def test_find_file_never_takes_failed_download_for_absent_file(hub, tmp_path, monkeypatch):
    (tmp_path / "owner/model/modules.json").write_text('[{"type": "sentence_transformers.Normalize", "path": ""}]')
    files = resolve_model_files("owner/model")
    files.get_file("model.safetensors")
    hub.rejected_files.add("modules.json")
    for is_offline in (True, False):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
        with pytest.raises(HubUnreachableError, match=r"Cannot download modules\.json of model 'owner/model'"):
            load_sentence_head(files)
    hub.rejected_files.clear()
    assert load_sentence_head(files).is_configured


@pytest.mark.parametrize("is_offline", [False, True])
def test_find_file_remembers_absent_file_without_hub(hub, monkeypatch, is_offline):
    assert resolve_model_files("owner/model").find_file("modules.json") is None
    hub.rejected_files |= {"config.json", "modules.json"}
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
    assert resolve_model_files("owner/model").find_file("modules.json") is None
    with pytest.raises(HubUnreachableError, match=r"Cannot download config\.json of model 'owner/other'"):
        resolve_model_files("owner/other")


def test_find_file_uses_file_list_of_snapshot_download(hub, monkeypatch):
    files = resolve_model_files("owner/model")
    entries = dict.fromkeys(["config.json", "modules.json"], _tree_cache.TreeCacheEntry(size=1, blob_id="b" * 40))
    _tree_cache.write_tree_cache(str(files.directory.parents[1]), COMMIT, entries)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert files.find_file("sentence_bert_config.json") is None
    with pytest.raises(HubUnreachableError):
        files.find_file("modules.json")


@pytest.mark.parametrize(
    "model",
    [
        "name@127.0.0.1:8000/v1#SECRET",
        "name@localhost",
        "name@api.example.invalid",
        "name@server/v1",
        "owner/model@http://127.0.0.1/v1?key=SECRET",
        "owner/model#SECRET",
        "user:SECRET@owner/model",
        f"{KEY}@model",
        f"owner/model@{KEY}",
    ],
)
def test_resolve_model_files_neither_sends_nor_prints_endpoint_or_key(hub, model):
    with pytest.raises(InputError, match="needs a scheme") as error:
        resolve_model_files(model)
    assert hub.requested_files == []
    assert "SECRET" not in str(error.value)
    assert KEY not in str(error.value)


@pytest.mark.parametrize("revision", ["main", "v1.0", COMMIT, "refs/pr/3"])
def test_resolve_model_files_accepts_revision(hub, revision):
    assert resolve_model_files(f"owner/model@{revision}").compute_revision() == COMMIT[:8]
