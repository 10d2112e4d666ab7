"""mT5 as MetricX uses it: the encoder over packed tokens, then one decoder step and one output logit."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.models.device import Backend, build_stacked_linear, create_linear
from mtgauge.models.encoder.attention import compute_attention, compute_relative_bias
from mtgauge.models.encoder.packing import PackedBatch

SCORE_TOKEN_ID = 250089  # <extra_id_10>
_DECODER_START_ID = 0


class _Weights:
    """The tensors of a checkpoint, and the modules that are built from them."""

    def __init__(self, config: Mapping[str, Any], tensors: Mapping[str, Tensor], backend: Backend) -> None:
        self.tensors, self.backend = tensors, backend
        self.num_heads: int = config["num_heads"]
        self._epsilon: float = config.get("layer_norm_epsilon", 1e-6)

    def build_linear(self, name: str) -> Callable[[Tensor], Tensor]:
        return create_linear(self.tensors[f"{name}.weight"], None, self.backend)

    def build_norm(self, name: str) -> _RmsNorm:
        return _RmsNorm(self.tensors[f"{name}.weight"].to(self.backend.device, torch.float32), self._epsilon)

    def get_embeddings(self) -> Tensor:
        """Return the table that encoder and decoder share. A safetensors file has it under only one of its names."""
        names = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
        return self.tensors[next(filter(self.tensors.__contains__, names), "shared.weight")]


class _RmsNorm:
    def __init__(self, weight: Tensor, epsilon: float) -> None:
        self._weight, self._epsilon = weight, epsilon

    def __call__(self, states: Tensor) -> Tensor:
        return functional.rms_norm(states, self._weight.shape, self._weight, self._epsilon)


class _FeedForward:
    """A residual feed-forward block with a GELU gate."""

    def __init__(self, weights: _Weights, name: str) -> None:
        self._norm = weights.build_norm(f"{name}.layer_norm")
        linears = (weights.build_linear(f"{name}.DenseReluDense.{role}") for role in ("wi_0", "wi_1", "wo"))
        self._gate, self._input, self._output = linears

    def __call__(self, states: Tensor) -> Tensor:
        inputs = self._norm(states)
        hidden = functional.gelu(self._gate(inputs), approximate="tanh").mul_(self._input(inputs))
        return self._output(hidden).float().add_(states)


class _EncoderLayer:
    def __init__(self, weights: _Weights, index: int) -> None:
        name = f"encoder.block.{index}.layer"
        self._num_heads, self._norm = weights.num_heads, weights.build_norm(f"{name}.0.layer_norm")
        projections = [weights.tensors[f"{name}.0.SelfAttention.{role}.weight"] for role in "qkv"]
        self._qkv = build_stacked_linear(projections, None, weights.backend)
        self._output = weights.build_linear(f"{name}.0.SelfAttention.o")
        self._feed_forward = _FeedForward(weights, f"{name}.1")

    def __call__(self, states: Tensor, batch: PackedBatch, bias: Tensor) -> Tensor:
        attention = compute_attention(self._qkv(self._norm(states)), batch, self._num_heads, bias, scale=1.0)
        return self._feed_forward(self._output(attention).float().add_(states))


class _DecoderLayer:
    """A decoder layer for the first step only."""

    def __init__(self, weights: _Weights, index: int) -> None:
        name = f"decoder.block.{index}.layer"
        self._self_norm, self._cross_norm = (weights.build_norm(f"{name}.{part}.layer_norm") for part in (0, 1))
        self._self_value, self._self_output = (weights.build_linear(f"{name}.0.SelfAttention.{role}") for role in "vo")
        self._query, self._output = (weights.build_linear(f"{name}.1.EncDecAttention.{role}") for role in "qo")
        hidden_size = weights.get_embeddings().shape[1]
        self._key_weight, self._value_weight = (  # each [heads, head_size, hidden_size]
            weights.tensors[f"{name}.1.EncDecAttention.{role}.weight"]
            .to(weights.backend.device)
            .reshape(weights.num_heads, -1, hidden_size)
            for role in "kv"
        )
        self._feed_forward = _FeedForward(weights, f"{name}.2")

    def __call__(self, states: Tensor, encoder_states: Tensor, padding_mask: Tensor) -> Tensor:
        # The only token attends to itself with weight 1, so self-attention needs no query or key.
        states = self._self_output(self._self_value(self._self_norm(states))).float().add_(states)
        # With one query, applying the key weights to it and the value weights to the attention's result is far
        # cheaper than projecting every encoder state.
        query = self._query(self._cross_norm(states)).float().view(-1, *self._key_weight.shape[:2])
        logits = torch.einsum("nhk,hkd->nhd", query, self._key_weight.float()) @ encoder_states.mT
        context = logits.masked_fill_(padding_mask[:, None], -torch.inf).softmax(2) @ encoder_states
        attention = torch.einsum("nhd,hkd->nhk", context, self._value_weight.float()).flatten(1)
        return self._feed_forward(self._output(attention).float().add_(states))


class Mt5Network:
    """The encoder, as a `Network`, and the decoder that turns its last hidden states into a logit."""

    is_thread_safe = True

    def __init__(
        self, config: Mapping[str, Any], tensors: Mapping[str, Tensor], backend: Backend, max_length: int
    ) -> None:
        weights, self._device = _Weights(config, tensors, backend), backend.device
        self.num_layers: int = config["num_layers"]
        self.hidden_size: int = config["d_model"]
        self.max_length = max_length
        # The table stays memory-mapped on every device, and only the rows in use are read.
        self._embeddings = weights.get_embeddings()
        bias_table = tensors["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        self._bias_table = bias_table.to(backend.device, torch.float32)
        self._max_distance: int = config.get("relative_attention_max_distance", 128)
        self._encoder_layers = [_EncoderLayer(weights, index) for index in range(self.num_layers)]
        decoder_layer_count = config.get("num_decoder_layers") or self.num_layers
        # The decoder's rounding depends on the padding of its batch, which quantization would amplify.
        decoder_weights = _Weights(config, tensors, replace(backend, is_quantized=False))
        self._decoder_layers = [_DecoderLayer(decoder_weights, index) for index in range(decoder_layer_count)]
        self._encoder_norm = weights.build_norm("encoder.final_layer_norm")
        self._decoder_norm = weights.build_norm("decoder.final_layer_norm")
        self._score_weight = tensors["lm_head.weight"][SCORE_TOKEN_ID].to(backend.device, torch.float32)
        if config.get("tie_word_embeddings"):
            self._score_weight = self._score_weight * self.hidden_size**-0.5

    def iter_hidden_states(self, batch: PackedBatch) -> Iterator[Tensor]:
        """Yield [tokens + padding, hidden_size] for layer 0 (the embeddings), 1, 2..."""
        states = self._embeddings[batch.ids.cpu()].to(self._device, torch.float32)
        bias = compute_relative_bias(self._bias_table, batch.block_shapes[0][1], self._max_distance)
        for layer in self._encoder_layers:
            yield states
            states = layer(states, batch, bias)
        yield self._encoder_norm(states)

    @torch.no_grad()
    def compute_logits(self, encoder_states: list[Tensor]) -> Tensor:
        """Return the logit of `SCORE_TOKEN_ID` for each input's last hidden states, [length, hidden_size]."""
        padded_states = torch.nn.utils.rnn.pad_sequence(encoder_states, batch_first=True).to(self._device)
        lengths = torch.tensor(list(map(len, encoder_states)), device=self._device)
        padding_mask = torch.arange(padded_states.shape[1], device=self._device) >= lengths[:, None]
        states = self._embeddings[_DECODER_START_ID].to(self._device, torch.float32).repeat(len(lengths), 1)
        for layer in self._decoder_layers:
            states = layer(states, padded_states, padding_mask)
        return self._decoder_norm(states) @ self._score_weight
