"""A context model on disk: one safetensors file, with the format version and the model's config in its header."""

import hashlib
import json
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath, write_atomically
from mtgauge.io.versioned import decode_versioned_json
from mtgauge.metrics.context.config import ContextModelConfig
from mtgauge.metrics.context.network import ContextModel
from mtgauge.models.encoder.bert import BertLayer, BertNetwork
from mtgauge.models.encoder.encoder import Encoder, load_encoder
from mtgauge.models.hub import get_file_state
from mtgauge.models.model_cache import cache_model

SHIPPED_WEIGHTS_PATH = Path(__file__).with_name("context.safetensors")
_FORMAT, _VERSION, _METADATA_KEY = "mtgauge-context", 1, "mtgauge"
_DESCRIPTION = "a model from 'mtgauge train context'"
# The header of the shipped file fingerprints one tensor of LaBSE. It stays, since signatures show the file's digest.
_FINGERPRINT_BY_DIGEST = {"b927a314": "9826eeb126e7ec9a62868049a330d98f"}
# Prefix of a `state_dict` key -> prefix of the stored tensor's name, which never changes.
_STORED_PREFIXES = {
    "idf": "idf",
    "token_projection.": "project.",
    "pair_projection.": "compare.",
    "feature_projection.": "cues.",
    "penalty_head.": "blame.",
    "ensemble.": "ensemble.",
    "segment_lstm.embeddings.": "fields.marks.",
    "segment_lstm.norm.": "fields.norm.",
    "segment_lstm.lstms.": "fields.directions.",
    "capsules.projection.": "capsules.narrow.",
    "capsules.convolution.": "capsules.convolution.",
    "capsules.vote_weights": "capsules.votes",
}
for _role, _stored_role in {"qkv": "qkv", "mix": "mix", "up": "up", "down": "down"}.items():
    _STORED_PREFIXES |= {f"adapter.{side}.{_role}": f"adapter.{side}.{_stored_role}" for side in ("down", "up")}
for _name, _stored_name in {"encode_words.": "hidden.", "weight": "form", "distance_bias": "distance"}.items():
    _STORED_PREFIXES |= {f"parser.{head}.{_name}": f"parser.{head}.{_stored_name}" for head in ("arcs", "relations")}
    _STORED_PREFIXES[f"role_labeler.{_name}"] = f"labeller.{_stored_name}"


@dataclass(frozen=True)
class LoadedContextModel:
    """A context model, its encoder, and a hash of its file."""

    model: ContextModel
    encoder: Encoder
    digest: str

    @cached_property
    def lora_layers(self) -> list[BertLayer]:
        """The encoder layers above the frozen ones, with the LoRA updates merged in."""
        return self.model.adapter.build_merged_layers() if self.model.adapter else []


def save_context_model(model: ContextModel, path: FilePath) -> None:
    """Write `model` to `path` atomically, in float16."""
    header = {"format": _FORMAT, "version": _VERSION, **msgspec.to_builtins(model.config)}
    tensors = {_get_stored_name(key): tensor.half().cpu().contiguous() for key, tensor in model.state_dict().items()}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save(tensors, {_METADATA_KEY: json.dumps(header)}))


def load_context_model(
    path: FilePath | None, encoder_name: str, precision: str, device: str, file_state: Hashable = None
) -> LoadedContextModel:
    """Load the model at `path`, once per process.

    Args:
        path: The file, or None for the shipped weights.
        encoder_name: The encoder, or the empty string for the one that the file names.
        precision, device, file_state: As for `load_encoder`.
    """
    file = SHIPPED_WEIGHTS_PATH if path is None else Path(path).expanduser()
    file_state = get_file_state(encoder_name, str(file)) if file_state is None else file_state
    return _load_model(file_state, file, encoder_name, precision, device)


def get_bert_network(encoder: Encoder) -> BertNetwork:
    """Return the network of `encoder`, or raise `InputError` if it is not of the BERT family."""
    if not isinstance(encoder.network, BertNetwork):
        raise InputError(f"context needs a BERT, RoBERTa, XLM-R or MPNet encoder, got model={encoder.files.name!r}.")
    return encoder.network


def _get_stored_name(key: str) -> str:
    """Map `key` to its stored name. An unlisted key raises, so renaming a submodule cannot change the format."""
    [prefix] = filter(key.startswith, _STORED_PREFIXES)
    return _STORED_PREFIXES[prefix] + key.removeprefix(prefix)


@cache_model(max_size=4)
def _load_model(file: Path, encoder_name: str, precision: str, device: str) -> LoadedContextModel:
    config = _read_config(file)
    encoder = load_encoder(encoder_name or config.encoder_name, precision, device)
    network, digest = get_bert_network(encoder), hashlib.sha256(file.read_bytes()).hexdigest()[:8]
    if not network.matches_fingerprint(_FINGERPRINT_BY_DIGEST.get(digest, config.encoder_fingerprint)):
        raise InputError(
            f"{file.name} was trained on {config.encoder_name}, and {encoder.files.name} has different weights. "
            "Set context.model to a copy of that encoder, or train on this one with 'mtgauge train context'."
        )
    with torch.random.fork_rng(devices=[]):
        model = ContextModel(config, network)
    keys = {_get_stored_name(key): key for key in model.state_dict()}
    try:
        model.load_state_dict({keys[name]: tensor for name, tensor in load_file(file).items()})
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{file} is damaged: its tensors do not match its header.") from error
    return LoadedContextModel(model.to(encoder.backend.device).eval(), encoder, digest)


def _read_config(file: Path) -> ContextModelConfig:
    if not file.is_file():
        raise InputError(f"The weights file {file} does not exist. Create one with 'mtgauge train context'.")
    try:
        with safe_open(file, "pt") as reader:
            header = reader.metadata()[_METADATA_KEY]
        if (stored_format := json.loads(header)["format"]) != _FORMAT:
            raise InputError(f"{file} has the format {stored_format!r}, expected {_FORMAT!r}.")
    except (SafetensorError, json.JSONDecodeError, LookupError, TypeError) as error:
        raise InputError(f"{file} is truncated or is not {_DESCRIPTION}.") from error
    return decode_versioned_json(header, file, ContextModelConfig, description=_DESCRIPTION, version=_VERSION)
