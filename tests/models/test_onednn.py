import platform

import pytest
import torch
from torch.nn import functional

from mtgauge.models import onednn
from mtgauge.models.device import Backend, Linear, select_backend

requires_x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 CPU")
BACKEND = Backend(torch.device("cpu"), torch.float32)
INPUTS, WEIGHT, [BIAS] = torch.randn(25, 8, generator=torch.Generator().manual_seed(0)).split([16, 8, 1])


@pytest.fixture(autouse=True)
def _clear_probe_cache():
    onednn.supports_dtype.cache_clear()
    yield
    onednn.supports_dtype.cache_clear()


@requires_x86
@pytest.mark.parametrize("gelu", [False, True])
def test_linear_uses_onednn_on_x86_and_equals_pytorch(gelu, monkeypatch):
    """This fails, rather than testing the fallback, if a PyTorch release removes the private operators."""
    expected = functional.linear(INPUTS, WEIGHT, BIAS)
    assert onednn.supports_dtype(torch.float32)
    monkeypatch.delattr(functional, "linear")
    actual = Linear(WEIGHT, BIAS, BACKEND, gelu)(INPUTS)
    torch.testing.assert_close(actual, functional.gelu(expected) if gelu else expected)


@requires_x86
def test_select_backend_uses_bfloat16_if_cpu_supports_it():
    expected = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    assert select_backend("fast", "cpu").dtype == expected


def test_select_backend_uses_float32_without_native_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert select_backend("fast", "cpu") == BACKEND


@pytest.mark.parametrize(
    ("operator", "replacement"),
    [
        pytest.param("_reorder_linear_weight", lambda *_: torch.ops.mkldnn.removed_operator(), id="packing removed"),
        pytest.param("_linear_pointwise", lambda *_: torch.ops.mkldnn.removed_operator(), id="product removed"),
        pytest.param("_linear_pointwise", lambda *args: torch.ops.aten.linear(*args), id="schema changed"),
        pytest.param("_linear_pointwise", lambda inputs, *_: torch.zeros_like(inputs), id="result changed"),
    ],
)
def test_linear_falls_back_if_private_operator_is_broken(operator, replacement, monkeypatch):
    monkeypatch.setattr(torch.ops.mkldnn, operator, replacement, raising=False)
    assert not onednn.supports_dtype(torch.float32)
    assert select_backend("fast", "cpu") == BACKEND
    expected = functional.gelu(INPUTS @ WEIGHT.T + BIAS)
    torch.testing.assert_close(Linear(WEIGHT, BIAS, BACKEND, gelu=True)(INPUTS), expected)
