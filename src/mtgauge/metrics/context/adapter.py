"""Low-rank updates (LoRA) to the encoder's layers above the frozen ones."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.metrics.context.config import ContextModelConfig
from mtgauge.models.device import Backend
from mtgauge.models.encoder.bert import BertLayer, BertNetwork


class LoraAdapter(nn.Module):
    """The update matrices alone, keyed by role and layer index. The encoder's weights are neither owned nor changed."""

    def __init__(self, config: ContextModelConfig, network: BertNetwork) -> None:
        super().__init__()
        self._layer_indices = range(config.frozen_layer_count, config.frozen_layer_count + config.lora_layer_count)
        self._network = network
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        for index in self._layer_indices:
            for role, (output_size, input_size) in network.get_linear_shapes(index).items():
                self.down[f"{role}{index}"] = torch.randn(config.lora_rank, input_size) / input_size**0.5
                self.up[f"{role}{index}"] = torch.zeros(output_size, config.lora_rank)

    def build_merged_layers(self) -> list[BertLayer]:
        """Build layers for inference, with the updates added to the weights so that they cost nothing."""

        def build_linear(index: int, role: str, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
            update = (self.up[f"{role}{index}"] @ self.down[f"{role}{index}"]).detach()
            return self._network.build_packed_linear(role, weight + update.cpu(), bias)

        return [self._network.build_layer(index, partial(build_linear, index)) for index in self._layer_indices]

    def build_trainable_layers(self, backend: Backend) -> list[BertLayer]:
        """Build layers through which gradients reach the updates."""

        def build_linear(index: int, role: str, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
            weight, bias = weight.to(backend.device, backend.dtype), bias.to(backend.device, backend.dtype)

            def apply_linear(x: Tensor) -> Tensor:
                down, up = (matrices[f"{role}{index}"].to(backend.dtype) for matrices in (self.down, self.up))
                x = x.to(backend.dtype)
                y = functional.linear(x, weight, bias).addmm_(x @ down.T, up.T)
                return functional.gelu(y) if role == "up" else y

            return apply_linear

        return [self._network.build_layer(index, partial(build_linear, index)) for index in self._layer_indices]
