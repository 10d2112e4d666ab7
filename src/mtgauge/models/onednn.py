"""Linear layers on oneDNN, which on x86 can be twice as fast as PyTorch's default.

Every private PyTorch call is in this module. Any PyTorch release may remove or change one, so callers check
`supports_dtype` first and otherwise use `torch.nn.functional.linear`. Integer products, behind `supports_int8`, have no
fallback.
"""

import platform
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class IntegerWeight(NamedTuple):
    """An int8 weight in oneDNN's layout, with the scale and the zero point of each output channel."""

    levels: Tensor
    scales: Tensor
    zero_points: Tensor


def pack_weight(weight: Tensor, row_count: int) -> Tensor:
    """Reorder `weight` into oneDNN's blocked layout, tuned for inputs of about `row_count` rows."""
    packed_weight: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, row_count)
    return packed_weight


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, gelu: bool) -> Tensor:
    """Compute `inputs @ weight.T + bias`, followed by exact GELU if `gelu`. `bias` is float32."""
    # With the 16 registers of AVX2, the fused GELU takes several times as long as a separate one.
    is_fused = gelu and torch.backends.cpu.get_cpu_capability() == "AVX512"
    post_op, approximation = ("gelu", "none") if is_fused else ("none", "")
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, post_op, [], approximation)
    if gelu and not is_fused:
        torch.ops.aten.gelu_(outputs)
    return outputs


def pack_integer_weight(levels: Tensor, scales: Tensor) -> IntegerWeight:
    """Reorder the int8 `levels`, [outputs, inputs], for `multiply_integers`. `scales` is float32, [outputs]."""
    zero_points = torch.zeros(len(scales), dtype=torch.int64)
    return IntegerWeight(torch.ops.onednn.qlinear_prepack(levels, None), scales, zero_points)


def multiply_integers(inputs: Tensor, weight: IntegerWeight) -> Tensor:
    """Compute `(inputs @ levels.T) * scales` in float32, for uint8 `inputs`."""
    outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
        inputs, 1.0, 0, *weight, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return outputs


@cache
def supports_int8() -> bool:
    """Probe the integer operators: return whether they run on this CPU and are exact at the extreme levels."""
    if not _is_x86():
        return False
    inputs = torch.tensor([[255] * 8, [0, 1, 2, 3, 128, 200, 254, 255]], dtype=torch.uint8)
    levels, scales = torch.tensor([[64] * 8, [-64] * 8, [1, -2] * 4], dtype=torch.int8), torch.tensor([1, 0.5, 2])
    try:
        actual = multiply_integers(inputs, pack_integer_weight(levels, scales))
        return torch.equal(actual, inputs.float() @ levels.float().T * scales)
    except AttributeError, RuntimeError, TypeError:
        return False


def _is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


@cache
def supports_dtype(dtype: torch.dtype) -> bool:
    """Probe the operators: return whether they run natively in `dtype` on this CPU and give the expected result."""
    if not _is_x86():
        return False
    matrix, bias = torch.linspace(-1, 1, 16).view(4, 4).to(dtype), torch.arange(4, dtype=torch.float32)
    expected = functional.gelu(functional.linear(matrix.double(), matrix.double(), bias.double()))
    try:
        # oneDNN would also emulate bfloat16, which is slower than float32.
        if dtype == torch.bfloat16 and not torch.cpu._is_avx512_bf16_supported():
            return False
        results = (apply_linear(matrix, weight, bias, gelu=True) for weight in (pack_weight(matrix, 4), matrix))
        return all(torch.allclose(actual.double(), expected, rtol=0.01, atol=0.01) for actual in results)
    except AttributeError, RuntimeError, TypeError:
        return False
