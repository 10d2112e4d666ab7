"""Sentence embeddings from hidden states, as configured by a sentence-transformers model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.errors import InputError
from mtgauge.models.hub import ModelFiles
from mtgauge.models.weights import WEIGHT_FILES, load_tensors

type TensorTransform = Callable[[Tensor], Tensor]


def _compute_weighted_mean(block: Tensor) -> Tensor:
    weights = torch.arange(1, block.shape[1] + 1, dtype=block.dtype, device=block.device)
    return weights @ block / weights.sum()


# Each mode's flag in older configuration files, and its function of [windows, length, hidden_size].
_POOLING_MODES: dict[str, tuple[str, TensorTransform]] = {
    "cls": ("cls_token", lambda block: block[:, 0]),
    "max": ("max_tokens", lambda block: block.amax(1)),
    "mean": ("mean_tokens", lambda block: block.mean(1)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda block: block.sum(1) / block.shape[1] ** 0.5),
    "weightedmean": ("weightedmean_tokens", _compute_weighted_mean),
    "lasttoken": ("lasttoken", lambda block: block[:, -1]),
}
_ACTIVATIONS: dict[str, TensorTransform] = {
    "identity": lambda inputs: inputs,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "silu": functional.silu,
}


@dataclass(frozen=True)
class SentenceHead:
    """The pooling modes, and the layers after pooling."""

    modes: tuple[str, ...] = ("mean",)
    transforms: tuple[TensorTransform, ...] = ()
    prompt: str = ""  # prepended to every text
    is_configured: bool = True  # False for a plain encoder, which was not trained for sentence embeddings
    truncate_dim: int | None = None  # the number of leading dimensions to keep

    def pool_tokens(self, block: Tensor) -> Tensor:
        """Reduce [windows, length, hidden_size] to [windows, hidden_size * len(modes)]."""
        return torch.cat([_POOLING_MODES[mode][1](block) for mode in self.modes], dim=1)

    def compute_embeddings(self, pooled: Tensor) -> Tensor:
        """Apply `transforms` to the pooled vectors and normalize them to unit length."""
        # In float64, the result does not depend on the number of rows.
        pooled = pooled.double()
        for transform in self.transforms:
            pooled = transform(pooled)
        return functional.normalize(pooled[:, : self.truncate_dim]).float()


def load_sentence_head(files: ModelFiles) -> SentenceHead:
    """Load the modules of modules.json. A plain encoder has none and is mean-pooled, as in sentence-transformers."""
    modules = files.read_json("modules.json", optional=True)
    if not modules:
        return SentenceHead(is_configured=False)
    settings = files.read_json("config_sentence_transformers.json", optional=True)
    prompt = (settings.get("prompts") or {}).get(settings.get("default_prompt_name"), "")
    modes: tuple[str, ...] = ("mean",)
    transforms: list[TensorTransform] = []
    for module in modules:
        package, class_name = module["type"].partition(".")[0], module["type"].rpartition(".")[2]
        if package != "sentence_transformers" or class_name not in ("Transformer", "Pooling", "Dense", "Normalize"):
            raise InputError(f"Model {files.name!r} uses the module {module['type']}, which is not supported.")
        if class_name == "Pooling":
            config = files.read_json(f"{module['path']}/config.json")
            if prompt and not config.get("include_prompt", True):
                raise InputError(f"Model {files.name!r} pools with include_prompt=false, which is not supported.")
            modes = _parse_pooling_modes(config)
        elif class_name == "Dense":
            transforms += _load_dense_layer(files, module["path"])
        elif class_name == "Normalize":
            transforms.append(functional.normalize)
    return SentenceHead(modes, tuple(transforms), prompt, truncate_dim=settings.get("truncate_dim"))


def _parse_pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    flagged_modes = [mode for mode, (flag, _) in _POOLING_MODES.items() if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged_modes or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def _load_dense_layer(files: ModelFiles, directory: str) -> list[TensorTransform]:
    config = files.read_json(f"{directory}/config.json")
    if config.get("use_residual"):
        raise InputError(f"Model {files.name!r} has a dense layer with use_residual=true, which is not supported.")
    tensors = load_tensors(files.get_file(*(f"{directory}/{name}" for name in WEIGHT_FILES)))
    parameters = {name.removeprefix("linear."): tensor.double() for name, tensor in tensors.items()}
    return [partial(functional.linear, **parameters), get_activation(config.get("activation_function", "Tanh"))]


def get_activation(name: str) -> TensorTransform:
    """Look up the activation function `name` in a fixed table, so that a configuration cannot trigger an import."""
    if activation := _ACTIVATIONS.get(name.rpartition(".")[2].lower()):
        return activation
    raise InputError(f"The model uses the activation {name}, which is not supported.")
