import fractions
import json
import shutil

import numpy as np
import pytest
import torch
from tiny_hub import run_mock_hub
from tiny_models import save_tiny_comet

import mtgauge
from mtgauge.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.errors.Notice")


def compute_comet(model, hypotheses, references, sources, **options):
    return mtgauge.score(hypotheses, references, "comet", sources, options={"model": model, **options})["comet"]


@pytest.fixture(scope="module", params=["regression_metric", "unified_metric"])
def model(request, tmp_path_factory):
    return save_tiny_comet(tmp_path_factory.mktemp("comet"), request.param)


@pytest.mark.parametrize("index", range(5))
def test_comet_equals_unbabel_comet_by_default(golden, tmp_path, index):
    case = golden["comet"][index]
    sources, hypotheses, references = zip(*golden["edge_segments"], strict=True)
    directory = save_tiny_comet(tmp_path, **case["checkpoint"])
    result = compute_comet(directory, hypotheses, references, sources)
    np.testing.assert_allclose(result.segments, case["scores"], atol=1e-5)
    assert "|truncate:62|copies:ignore|empty:score|" in result.signature
    # The first four segments fit in the model's maximum length.
    windowed = compute_comet(f"{directory}/checkpoints/model.ckpt", hypotheses, references, sources, truncate=False)
    np.testing.assert_allclose(windowed.segments[:4], case["scores"][:4], atol=1e-5)
    assert "|window:62|" in windowed.signature


def test_comet_without_truncation_depends_on_text_beyond_max_length(model):
    texts = ["the cat " * 90 + suffix for suffix in ("sat", "Is Not Here")], ["a dog"] * 2, ["der Hund " * 50] * 2
    windowed, truncated = compute_comet(model, *texts, truncate=False), compute_comet(model, *texts)
    assert np.ptp(windowed.segments) > 1e-5 > np.ptp(truncated.segments)
    assert (windowed.details["truncated"], truncated.details["truncated"]) == (0, 2)


def test_comet_options_score_empty_and_copied_hypotheses_zero(model):
    source = "der Hund ist nicht die Katze und das ist nicht der Hund"
    texts = ["", source, "a dog"], ["the dog"] * 3, [source] * 3
    assert np.flatnonzero(compute_comet(model, *texts, empty="zero").segments).tolist() == [1, 2]
    result = compute_comet(model, *texts, copies="penalise")
    assert np.flatnonzero(result.segments).tolist() == [0, 2]
    assert result.metric.get_segment_penalties(result.statistics) == ["", "untranslated", ""]


def test_comet_averages_over_references(tmp_path):
    model, references = save_tiny_comet(tmp_path), ["the dog", "a cat sat"]
    expected = compute_comet(model, ["a dog"] * 2, references, ["der Hund"] * 2).score
    assert compute_comet(model, ["a dog"], [references], ["der Hund"]).score == pytest.approx(expected)
    with pytest.raises(InputError, match=r"needs references.*cometkiwi"):
        compute_comet(model, ["a dog"], None, ["der Hund"])


def test_cometkiwi_ignores_references(tmp_path):
    model = save_tiny_comet(tmp_path, "unified_metric")
    result = compute_comet(model, ["a dog"], None, ["der Hund"])
    assert result.score == compute_comet(model, ["a dog"], ["the mat"], ["der Hund"]).score
    assert "against:source" in result.signature


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_class": "xcomet_metric"}, "class_identifier=xcomet_metric"),
        (
            {"model_class": "unified_metric", "input_segments": ["mt", "src", "ref"]},
            "unified_metric and input_segments=",
        ),
        ({"encoder_model": "RemBERT"}, "encoder_model=RemBERT"),
        ({"hidden_sizes": [16, 8, 4]}, "estimator.ff.9.weight"),
    ],
)
def test_load_estimator_rejects_unsupported_checkpoint(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        compute_comet(save_tiny_comet(tmp_path, **changes), ["a"], ["the"], ["der"])


@pytest.mark.parametrize(
    ("changes", "references"),
    [
        ({"model_class": "ranking_metric"}, ["the"]),
        ({"encoder_model": "RemBERT"}, ["the"]),
        ({"activations": "Mish"}, ["the"]),
        ({"pool": "cls+avg"}, ["the"]),
        ({}, None),
    ],
)
def test_load_estimator_rejects_checkpoint_before_downloading_it(tmp_path, changes, references):
    name = f"owner/{tmp_path.name}"
    save_tiny_comet(tmp_path / name, **changes)
    with run_mock_hub(tmp_path, tmp_path / "cache") as hub, pytest.raises(InputError):
        compute_comet(name, ["a"], references, ["der"])
    assert "hparams.yaml" in hub.requested_files
    assert "checkpoints/model.ckpt" not in hub.requested_files


@pytest.mark.parametrize(
    ("name", "lightning_version"), [("Unbabel/wmt22-cometkiwi-da", "2.6.0"), ("owner/renamed-copy", "1.6.0")]
)
@pytest.mark.parametrize("is_on_hub", [False, True])
def test_cometkiwi_uses_softmax_with_hparams_from_before_the_patch(
    golden, tmp_path, name, lightning_version, is_on_hub
):
    [case] = (case for case in golden["comet"] if case["checkpoint"].get("layer_transformation") == "sparsemax_patch")
    directory = save_tiny_comet(tmp_path / name, "unified_metric")
    assert json.loads((tmp_path / name / "hparams.yaml").read_text())["layer_transformation"] == "sparsemax"
    path = tmp_path / name / "checkpoints" / "model.ckpt"
    torch.save(torch.load(path) | {"pytorch-lightning_version": lightning_version}, path)
    sources, hypotheses, _ = zip(*golden["edge_segments"], strict=True)
    with run_mock_hub(tmp_path, tmp_path / "cache"):
        result = compute_comet(name if is_on_hub else directory, hypotheses, None, sources)
    np.testing.assert_allclose(result.segments, case["scores"], atol=1e-5)
    assert "layer_mix:softmax" in result.signature


def test_comet_signs_the_checkpoint_file_in_use(tmp_path):
    save_tiny_comet(tmp_path)
    first, same, other = (tmp_path / "checkpoints" / f"{name}.ckpt" for name in ("model", "same", "other"))
    shutil.copy(first, same)
    checkpoint = torch.load(first)
    checkpoint["state_dict"]["encoder.model.encoder.layer.1.output.LayerNorm.bias"][3] += 0.01
    torch.save(checkpoint, other)
    signatures = [compute_comet(str(path), ["a"], ["the"], ["der"]).signature for path in (first, same, other)]
    assert signatures[0] == signatures[1] != signatures[2]


def test_load_estimator_rejects_pickled_objects(tmp_path):
    model = save_tiny_comet(tmp_path)
    torch.save({"state_dict": fractions.Fraction(1, 2)}, tmp_path / "checkpoints" / "model.ckpt")
    with pytest.raises(InputError, match="contains more than tensors"):
        compute_comet(model, ["a"], ["the"], ["der"])
