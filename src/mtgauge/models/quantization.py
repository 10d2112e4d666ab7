"""Linear layers with integer products, for `precision="int8"`.

Activations are quantized per token and weights per output channel, so a token's result depends on no other token.
A Transformer has a few channels with very large values, which would leave few levels for the others. Both operands are
therefore multiplied by the same Hadamard matrix with random signs, which preserves their product up to a constant
and spreads each channel over many.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mtgauge.arrays import Float32Array
from mtgauge.kernels.quantization import dequantize_rows, quantize_rows
from mtgauge.models import onednn

_ZERO_POINT = 128
_MAX_ACTIVATION_LEVEL = 127
# Without VNNI, x86 adds two products in 16 bits with saturation: 2 * 255 * 64 is the most that fits.
_MAX_WEIGHT_LEVEL = 64
_HADAMARD_ORDERS = (64, 16, 4, 1)
_VARIANCE_FLOOR = 0.1


class QuantizedLinear:
    """An inference-only linear layer on the CPU, optionally followed by GELU. Inputs and outputs are float32.

    `samples` are typical inputs. The product of their mean is computed in float32, since its rounding error would be
    the same for every token and would shift all scores.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False, samples: Tensor | None = None) -> None:
        weight = weight.detach().float()
        input_size = weight.shape[1]
        self._gelu = gelu
        self._order = next(order for order in _HADAMARD_ORDERS if input_size % order == 0)
        # Scaling a channel moves range between the operands. The error is least if it is equally large in both.
        factors = _compute_relative_norms(weight.numpy()) ** 0.5
        self._means = np.zeros(input_size, np.float32)
        if samples is not None:
            self._means = samples.numpy().mean(0)
            factors /= _compute_relative_norms(samples.numpy() - self._means) ** 0.5
        signs = np.where(np.random.PCG64(0).random_raw(input_size) & 1, 1, -1)
        self._multipliers = (signs * factors).astype(np.float32)
        inverses = 1 / (self._multipliers * self._order)
        levels, scales = self._quantize_rows(weight, np.zeros_like(inverses), inverses, _MAX_WEIGHT_LEVEL)
        signed_levels = levels.bitwise_xor_(_ZERO_POINT).view(torch.int8)
        self._weight = onednn.pack_integer_weight(signed_levels, torch.from_numpy(scales))
        # The product of the zero point, which every output includes.
        self._offsets = (_ZERO_POINT * signed_levels.numpy().sum(1)).astype(np.float32) * scales
        # Unlike a BLAS product, einsum rounds in the same way for every thread count.
        self._bias = np.einsum("oi,i->o", weight.numpy(), self._means)
        if bias is not None:
            self._bias += bias.detach().float().numpy()

    def __call__(self, inputs: Tensor) -> Tensor:
        levels, scales = self._quantize_rows(inputs.reshape(-1, inputs.shape[-1]), self._means, self._multipliers)
        outputs = onednn.multiply_integers(levels, self._weight)
        dequantize_rows(outputs.numpy(), scales, self._offsets, self._bias)
        if self._gelu:
            torch.ops.aten.gelu_(outputs)
        return outputs.view(*inputs.shape[:-1], -1)

    def _quantize_rows(
        self, matrix: Tensor, means: Float32Array, multipliers: Float32Array, max_level: int = _MAX_ACTIVATION_LEVEL
    ) -> tuple[Tensor, Float32Array]:
        """Return the uint8 levels of the rotated `matrix`, and the scale of each row."""
        levels, scales = torch.empty(matrix.shape, dtype=torch.uint8), np.empty(len(matrix), np.float32)
        values, scratch = matrix.detach().float().contiguous().numpy(), np.empty_like(multipliers)
        quantize_rows(values, means, multipliers, self._order, max_level, scratch, levels.numpy(), scales)
        return levels, scales


class CalibratedLinear:
    """A `QuantizedLinear` whose `samples` are the inputs of the first call, which must be the same in every run."""

    _apply: Callable[[Tensor], Tensor]

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        def calibrate_linear(samples: Tensor) -> Tensor:
            self._apply = QuantizedLinear(weight, bias, gelu, samples)
            return self._apply(samples)

        self._apply = calibrate_linear

    def __call__(self, inputs: Tensor) -> Tensor:
        return self._apply(inputs)


def _compute_relative_norms(matrix: Float32Array) -> Float32Array:
    """Return the norm of each column relative to the mean, with a floor so that no channel is scaled to nothing."""
    variances = np.einsum("ij,ij->j", matrix, matrix)
    return np.asarray(np.sqrt(variances / max(float(variances.mean()), 1e-30) + _VARIANCE_FLOOR), np.float32)
