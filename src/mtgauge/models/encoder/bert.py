"""One forward pass for BERT, RoBERTa, XLM-R, XLM-R XL and MPNet, which differ in position encoding and norm order."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.errors import InputError
from mtgauge.models.device import Backend, build_stacked_linear, create_linear
from mtgauge.models.encoder.attention import compute_attention, compute_relative_bias
from mtgauge.models.encoder.packing import PackedBatch, build_synthetic_batch
from mtgauge.models.fingerprint import get_cached_digest
from mtgauge.models.quantization import CalibratedLinear

# Older checkpoints, MPNet and XLM-R XL name the same weights differently.
_TENSOR_RENAMES = {
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "attention.attn.q.": "attention.self.query.",
    "attention.attn.k.": "attention.self.key.",
    "attention.attn.v.": "attention.self.value.",
    "attention.attn.o.": "attention.output.dense.",
    "attention.LayerNorm.": "attention.output.LayerNorm.",
    "attention.self_attn_layer_norm.": "attention.output.LayerNorm.",
}
_PRE_NORM_TYPE = "xlm-roberta-xl"
_HASHED_BLOCK_SIZE = 1 << 22
_WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"
# A layer's linear modules by role; `up` is followed by GELU. The keys are stored in the names of LoRA tensors.
LINEAR_MODULES = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
}

type LinearFactory = Callable[[str, Tensor, Tensor], Callable[[Tensor], Tensor]]


def is_supported(config: Mapping[str, Any]) -> bool:
    """Return whether `BertNetwork` computes what transformers would for `config`."""
    return (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta", "camembert", "mpnet", _PRE_NORM_TYPE)
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


class _Weights:
    """A checkpoint's tensors under BERT's names, without the prefix of any wrapping module."""

    def __init__(self, tensors: Mapping[str, Tensor], backend: Backend, is_pre_norm: bool) -> None:
        prefix = next((name.removesuffix(_WORD_EMBEDDINGS) for name in tensors if name.endswith(_WORD_EMBEDDINGS)), "")
        self.backend, self.is_pre_norm = backend, is_pre_norm
        self.tensors = {}
        for name, tensor in tensors.items():
            for old, new in _TENSOR_RENAMES.items():
                name = name.replace(old, new)
            self.tensors[name.removeprefix(prefix)] = tensor

    def __getitem__(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise InputError(f"The model's weights lack {name}, which its config.json requires.")
        return self.tensors[name]

    def load_tensor(self, name: str) -> Tensor:
        return self[name].to(self.backend.device, torch.float32)

    def load_layer_norm(self, name: str) -> tuple[Tensor, Tensor]:
        return self.load_tensor(f"{name}.LayerNorm.weight"), self.load_tensor(f"{name}.LayerNorm.bias")

    def get_linear_parts(self, index: int, role: str) -> tuple[list[Tensor], list[Tensor]]:
        names = [f"encoder.layer.{index}.{name}" for name in LINEAR_MODULES[role]]
        return [self[f"{name}.weight"] for name in names], [self[f"{name}.bias"] for name in names]

    def get_linear(self, index: int, role: str) -> tuple[Tensor, Tensor]:
        weights, biases = self.get_linear_parts(index, role)
        return torch.cat(weights) if len(weights) > 1 else weights[0], torch.cat(biases)

    def compute_digest(self) -> str:
        """Hash the names and float32 values of the embeddings and layers, so that the file format does not matter."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.tensors.items()):
            if name.startswith(("embeddings.", "encoder.")) and tensor.is_floating_point():
                digest.update(name.encode())
                for block in torch.split(tensor.detach().reshape(-1), _HASHED_BLOCK_SIZE):
                    digest.update(block.float().numpy().data)
        return digest.hexdigest()


class BertLayer:
    """The modules of one layer. `build_linear` receives the role, weight and bias of each of `LINEAR_MODULES`.

    Without `build_linear` they are inference modules, which leave the weights of a large model memory-mapped.
    """

    def __init__(self, weights: _Weights, index: int, build_linear: LinearFactory | None = None) -> None:
        def build_module(role: str) -> Callable[[Tensor], Tensor]:
            if build_linear:
                return build_linear(role, *weights.get_linear(index, role))
            if role == "qkv":
                return build_stacked_linear(*weights.get_linear_parts(index, role), weights.backend)
            return create_linear(*weights.get_linear(index, role), weights.backend, gelu=role == "up")

        self.qkv, self.attention_output, self.intermediate, self.output = map(build_module, LINEAR_MODULES)
        self.attention_norm = weights.load_layer_norm(f"encoder.layer.{index}.attention.output")
        self.output_norm = weights.load_layer_norm(f"encoder.layer.{index}{'' if weights.is_pre_norm else '.output'}")


class BertNetwork:
    """A Transformer encoder over packed tokens. `paths` are the files of `tensors`, for caching the fingerprint."""

    is_thread_safe = True

    def __init__(
        self, config: Mapping[str, Any], tensors: Mapping[str, Tensor], backend: Backend, paths: Sequence[Path] = ()
    ) -> None:
        self._weights = weights = _Weights(tensors, backend, config["model_type"] == _PRE_NORM_TYPE)
        self._paths, self._fingerprint = paths, ""
        self.num_layers: int = config["num_hidden_layers"]
        self._num_heads: int = config["num_attention_heads"]
        self._epsilon: float = config.get("layer_norm_eps", 1e-12)
        # On a CPU this table stays memory-mapped, so only the rows in use are read.
        self._word_embeddings = weights[_WORD_EMBEDDINGS].to(backend.device)
        self.hidden_size = self._word_embeddings.shape[1]
        self._position_embeddings = weights.load_tensor("embeddings.position_embeddings.weight")
        # A post-norm model normalizes its embeddings, and a pre-norm model its last hidden states.
        self._outer_norm = weights.load_layer_norm("encoder" if weights.is_pre_norm else "embeddings")
        # All but BERT number their positions from the padding id + 1.
        self.padding_id: int | None = None if config["model_type"] == "bert" else config.get("pad_token_id", 1)
        self.max_length = len(self._position_embeddings) - (0 if self.padding_id is None else self.padding_id + 1)
        self._type_embedding: Tensor | None = None
        self._attention_bias: Tensor | None = None
        if config["model_type"] == "mpnet":
            table = weights["encoder.relative_attention_bias.weight"]
            self._attention_bias = compute_relative_bias(table, self.max_length).to(backend.device, backend.dtype)
        else:
            self._type_embedding = weights.load_tensor("embeddings.token_type_embeddings.weight")[0]
        self._layers: dict[int, BertLayer] = {}
        self._layer_lock = threading.Lock()
        self._calibration_states = torch.empty(0)

    def iter_hidden_states(self, batch: PackedBatch) -> Iterator[Tensor]:
        """Yield [tokens + padding, hidden_size] for layer 0 (the embeddings), 1, 2..., loading each layer lazily.

        The last layer has only `batch.output_rows`, if those are set.
        """
        states = self._compute_embeddings(batch)
        yield states
        for index in range(self.num_layers):
            with self._layer_lock:
                if index not in self._layers:
                    self._layers[index] = self._load_layer(index)
            is_last = index == self.num_layers - 1
            states = self.apply_layer(self._layers[index], states, batch, batch.output_rows if is_last else None)
            yield self._apply_layer_norm(states, self._outer_norm) if is_last and self._weights.is_pre_norm else states

    def apply_layer(self, layer: BertLayer, states: Tensor, batch: PackedBatch, rows: Tensor | None = None) -> Tensor:
        """Return the hidden states after `layer`, of `rows` or of all. It is differentiable if its modules are."""
        qkv = layer.qkv(self._apply_layer_norm(states, layer.attention_norm) if self._weights.is_pre_norm else states)
        attention = compute_attention(qkv, batch, self._num_heads, self._attention_bias)
        if rows is not None:
            attention, states = attention[rows], states[rows]
        attention = layer.attention_output(attention)
        if self._weights.is_pre_norm:
            states = attention.float().add_(states)
            intermediate = layer.intermediate(self._apply_layer_norm(states, layer.output_norm))
            return layer.output(intermediate).float().add_(states)
        states = self._apply_layer_norm(attention.float().add_(states), layer.attention_norm)
        return self._apply_layer_norm(layer.output(layer.intermediate(states)).float().add_(states), layer.output_norm)

    def build_layer(self, index: int, build_linear: LinearFactory) -> BertLayer:
        """Build the layer that maps hidden states `index` to hidden states `index + 1`."""
        return BertLayer(self._weights, index, build_linear)

    def get_linear_shapes(self, index: int) -> dict[str, torch.Size]:
        """Return (out_features, in_features) for each of `LINEAR_MODULES` in layer `index`."""
        return {role: self._weights.get_linear(index, role)[0].shape for role in LINEAR_MODULES}

    def build_packed_linear(self, role: str, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        """Build a linear module for inference; this method is a `LinearFactory`."""
        return create_linear(weight, bias, self._weights.backend, gelu=role == "up")

    def compute_weights_fingerprint(self) -> str:
        """Hash every weight in use, whatever the model's name and file format."""
        self._fingerprint = self._fingerprint or get_cached_digest(self._paths, "bert", self._weights.compute_digest)
        return self._fingerprint[:32]

    def matches_fingerprint(self, stored: str) -> bool:
        """Return whether `stored` is this network's fingerprint, in the current form or in that of version 1."""
        return stored == self.compute_v1_fingerprint() or stored == self.compute_weights_fingerprint()

    def compute_v1_fingerprint(self) -> str:
        """Hash one weight of the last layer, as version 1 of the stored formats did."""
        weight, _ = self._weights.get_linear(self.num_layers - 1, "mix")
        return hashlib.sha256(weight.float().numpy().tobytes()).hexdigest()[:16]

    def _load_layer(self, index: int) -> BertLayer:
        """Build the inference layer `index`. A quantized one is calibrated on the outputs of layer `index - 1`."""
        if not self._weights.backend.is_quantized:
            return BertLayer(self._weights, index)
        batch = build_synthetic_batch(len(self._word_embeddings), self.max_length)
        layer = BertLayer(self._weights, index, lambda role, weight, bias: CalibratedLinear(weight, bias, role == "up"))
        states = self._calibration_states if index else self._compute_embeddings(batch)
        self._calibration_states = self.apply_layer(layer, states, batch)
        return layer

    def _compute_embeddings(self, batch: PackedBatch) -> Tensor:
        position_ids = torch.zeros_like(batch.ids)
        for ids, positions in zip(batch.iter_blocks(batch.ids), batch.iter_blocks(position_ids), strict=True):
            if self.padding_id is None:
                positions.copy_(torch.arange(ids.shape[1], device=ids.device))
            else:
                is_token = ids != self.padding_id
                positions.copy_(torch.where(is_token, is_token.cumsum(1), 0) + self.padding_id)
        states = functional.embedding(batch.ids, self._word_embeddings).float()
        if self._type_embedding is not None:
            states += self._type_embedding
        states += functional.embedding(position_ids, self._position_embeddings)
        return states if self._weights.is_pre_norm else self._apply_layer_norm(states, self._outer_norm)

    def _apply_layer_norm(self, states: Tensor, parameters: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(states, (self.hidden_size,), *parameters, self._epsilon)
