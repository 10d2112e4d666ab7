"""Finding, checking and loading a checkpoint in COMET's layout."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from torch import Tensor

from mtgauge.errors import InputError
from mtgauge.metrics.published_metric import read_license
from mtgauge.models.device import Backend
from mtgauge.models.encoder import bert
from mtgauge.models.encoder.encoder import Encoder
from mtgauge.models.encoder.pooling import get_activation
from mtgauge.models.encoder.tokenization import load_tokenizer
from mtgauge.models.hub import ModelFiles, list_model_files, resolve_model_files
from mtgauge.models.weights import load_tensors

JOINT_CLASSES = ("unified_metric", "xcomet_metric")
"""The classes that encode the hypothesis and the other texts as one input."""
POOLING_MODES = {"avg": "mean", "max": "max", "cls": "cls", "default": "cls"}

_ENCODER_MODELS = ("XLM-RoBERTa", "XLM-RoBERTa-XL")
# Unbabel's CometKiwi and XCOMET models. All were trained with softmax, and have this licence.
_PUBLISHED_JOINT_NAME = re.compile(r"wmt2[23]-cometkiwi-da(-xx?l)?|xcomet-xx?l", re.IGNORECASE)
_PUBLISHED_JOINT_LICENSE = "CC-BY-NC-SA-4.0"

type StateDict = dict[str, Tensor]


@dataclass(frozen=True)
class CometCheckpoint:
    """A checkpoint's hyperparameters, its memory-mapped tensors, and the encoder that runs them."""

    config: dict[str, Any]
    tensors: StateDict
    encoder: Encoder
    padding_id: int | None
    revision: str
    license: str | None
    has_outdated_hparams: bool  # whether hparams.yaml lacks the `sparsemax_patch` that the checkpoint needs


def load_checkpoint(model: str, backend: Backend, model_classes: Collection[str]) -> CometCheckpoint:
    """Load `model`, a Hugging Face name, a directory or a `.ckpt` path, if it is of one of `model_classes`.

    Raises:
        InputError: If it is unsupported. Whatever hparams.yaml reveals is checked before the weights are downloaded.
        KeyError: If a hyperparameter is missing.
    """
    files, checkpoint_name = _resolve_checkpoint(model)
    hparams = _read_hparams(files.get_file("hparams.yaml"))
    _check_class(model, hparams, model_classes)
    if "pretrained_model" in hparams:
        _resolve_base_model(model, hparams)
    if not (files.directory / checkpoint_name).is_file():
        files.find_file("README.md")  # It states the licence.
    path = files.get_file(checkpoint_name)
    checkpoint: dict[str, Any] = load_tensors(path)
    # As in COMET, the checkpoint's hyperparameters take precedence over hparams.yaml.
    config = {**(checkpoint.get("hyper_parameters") or hparams), "class_identifier": hparams["class_identifier"]}
    is_joint = config["class_identifier"] in JOINT_CLASSES
    is_published = is_joint and bool(_PUBLISHED_JOINT_NAME.fullmatch(files.base_name))
    # Before 2.2.5, which requires Lightning 2, COMET ran the joint classes with softmax although they record
    # sparsemax. The published hparams.yaml files have since marked that, but an earlier download lacks the mark.
    is_old = is_published or (is_joint and str(checkpoint.get("pytorch-lightning_version")).startswith("1."))
    is_marked = hparams.get("layer_transformation") == "sparsemax_patch"
    has_outdated_hparams = is_old and not is_marked and config.get("layer_transformation") == "sparsemax"
    if is_marked or is_old:
        config["layer_transformation"] = "softmax"

    base_files, tensors = _resolve_base_model(model, config), checkpoint["state_dict"]
    backend = backend.adapt_to_weights(tensors)
    network = bert.BertNetwork(base_files.read_json("config.json"), tensors, backend)
    # COMET limits each text to two tokens below the encoder's maximum length.
    encoder = Encoder(files, load_tokenizer(base_files, network.max_length - 2), network, backend)
    base_paths = [] if base_files.commit else list_model_files(base_files.directory)
    revision = files.compute_revision([path, *base_paths])
    license_name = read_license(files) or (_PUBLISHED_JOINT_LICENSE if is_published else None)
    return CometCheckpoint(config, tensors, encoder, network.padding_id, revision, license_name, has_outdated_hparams)


def _resolve_checkpoint(model: str) -> tuple[ModelFiles, str]:
    path = Path(model).expanduser().absolute()
    if path.is_file():
        return resolve_model_files(str(path.parent.parent), "hparams.yaml"), f"{path.parent.name}/{path.name}"
    return resolve_model_files(model, "hparams.yaml"), "checkpoints/model.ckpt"


def _read_hparams(path: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(path.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a YAML mapping of plain values.") from error


def _check_class(model: str, hparams: dict[str, Any], model_classes: Collection[str]) -> None:
    model_class, segments = hparams.get("class_identifier"), hparams.get("input_segments")
    if model_class == "regression_metric" and model_class not in model_classes and "xcomet_metric" not in model_classes:
        raise InputError(f"{model} needs references; comet.model=Unbabel/wmt22-cometkiwi-da does not.")
    if model_class not in model_classes or (model_class == "unified_metric" and segments != ["mt", "src"]):
        raise InputError(
            f"{model} has class_identifier={model_class}{f' and input_segments={segments}' if segments else ''}. "
            "The metric comet runs regression models such as Unbabel/wmt22-comet-da, xcomet runs XCOMET models such "
            "as Unbabel/XCOMET-XL, and both run CometKiwi models."
        )


def _resolve_base_model(model: str, config: dict[str, Any]) -> ModelFiles:
    """Check `config`, and return the model that has the encoder's configuration and tokenizer."""
    for name, choices in [("encoder_model", _ENCODER_MODELS), ("pool", POOLING_MODES)]:
        if name in config and config[name] not in choices:
            raise InputError(f"{model} has {name}={config[name]}; supported are {', '.join(choices)}.")
    for name in ("activations", "final_activation"):
        get_activation(config.get(name) or "Identity")
    base_files = resolve_model_files(config["pretrained_model"])
    if not bert.is_supported(base_files.read_json("config.json")):
        raise InputError(f"{model} has pretrained_model={base_files.name}, whose architecture is not supported.")
    return base_files
