"""`precision="int8"` compared with float32."""

import platform

import numpy as np
import pytest
import torch
from scipy.linalg import hadamard
from tiny_metricx import save_tiny_metricx
from tiny_models import embed_texts, save_tiny_comet, save_tiny_model
from torch.nn import functional

import mtgauge
from mtgauge.errors import InputError
from mtgauge.kernels.quantization import quantize_rows
from mtgauge.models import onednn
from mtgauge.models.device import select_backend
from mtgauge.models.encoder.encoder import load_encoder
from mtgauge.models.quantization import QuantizedLinear

pytestmark = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 CPU")
TEXTS = [f"the cat {'is not ' * (index % 17)}{index}" for index in range(60)]


def sample_normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def compute_relative_error(actual, expected):
    return float((actual - expected).norm() / expected.norm())


@pytest.mark.parametrize(("width", "order"), [(768, 64), (48, 16), (4, 4), (7, 1)])
def test_quantize_rows_rounds_hadamard_product(width, order):
    *rows, means, multipliers = sample_normal(7, width).numpy()
    values = np.array([*rows, means])
    levels, scales = np.empty(values.shape, np.uint8), np.empty(len(values), np.float32)
    quantize_rows(values, means, multipliers, order, 127, np.empty(width, np.float32), levels, scales)
    expected = (hadamard(order) @ ((values - means) * multipliers).reshape(len(values), order, -1)).reshape(-1, width)
    np.testing.assert_allclose(scales, np.abs(expected).max(1) / 127, rtol=1e-5)
    assert (np.abs((levels - 128.0) * scales[:, None] - expected) <= 0.501 * scales[:, None]).all()


@pytest.mark.parametrize("gelu", [False, True])
@pytest.mark.parametrize("width", [7, 40, 768])
def test_quantized_linear_approximates_float32(width, gelu):
    inputs, weight, bias = sample_normal(2, 9, width), sample_normal(33, width), sample_normal(33)
    expected = functional.linear(inputs, weight, bias)
    actual = QuantizedLinear(weight, bias, gelu)(inputs)
    assert compute_relative_error(actual, functional.gelu(expected) if gelu else expected) < 0.025


def test_quantized_linear_does_not_saturate_at_extreme_levels():
    inputs, weight = torch.ones(3, 255), torch.ones(4, 255)
    torch.testing.assert_close(QuantizedLinear(weight, None)(inputs), torch.full((3, 4), 255.0), rtol=1e-4, atol=0)


def test_quantized_linear_returns_bias_for_zero_weight():
    bias = sample_normal(4)
    assert torch.equal(QuantizedLinear(torch.zeros(4, 8), bias)(sample_normal(3, 8)), bias.expand(3, 4))


def test_quantized_linear_has_no_mean_shift_with_samples():
    inputs, weight = sample_normal(600, 256) + 50 * sample_normal(256), sample_normal(32, 256)
    errors = [QuantizedLinear(weight, None, samples=rows)(inputs) - inputs @ weight.T for rows in (None, inputs[:99])]
    assert errors[1].mean(0).norm() < 0.01 * errors[0].mean(0).norm()


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta-xl", "mpnet", "distilbert", "t5"])
def test_int8_embeddings_approximate_exact_and_do_not_depend_on_batching(tmp_path, architecture):
    model = save_tiny_model(tmp_path, architecture)
    encoder = load_encoder(model, "int8")
    actual = embed_texts(encoder, TEXTS)
    assert 0 < np.abs(actual - embed_texts(load_encoder(model, "exact", "cpu"), TEXTS)).max() < 0.03
    np.testing.assert_allclose([embed_texts(encoder, [text])[0] for text in TEXTS], actual, atol=1e-7)


@pytest.mark.filterwarnings("ignore::mtgauge.errors.Notice")
@pytest.mark.parametrize("metric", ["semantic", "bertscore"])
def test_score_signs_int8(tmp_path, metric):
    options = {"model": save_tiny_model(tmp_path)}
    exact, quantized = (
        mtgauge.score(TEXTS[:30], TEXTS[30:], metrics=metric, options=options | {"precision": precision})[metric]
        for precision in ("exact", "int8")
    )
    assert quantized.signature == exact.signature.replace("precision:exact", "precision:int8") != exact.signature
    assert quantized.score == pytest.approx(exact.score, rel=5e-3)


@pytest.mark.filterwarnings("ignore::mtgauge.errors.Notice")
@pytest.mark.parametrize(("metric", "save_model"), [("comet", save_tiny_comet), ("metricx", save_tiny_metricx)])
def test_published_metric_in_int8_approximates_exact_for_any_batch(tmp_path, metric, save_model):
    model = save_model(tmp_path)

    def compute_scores(precision, count):
        options = {"model": model, "precision": precision}
        columns = TEXTS[:count], TEXTS[20 : 20 + count]
        return mtgauge.score(*columns, metric, TEXTS[40 : 40 + count], options=options)[metric].segments

    actual, expected = compute_scores("int8", 20), compute_scores("exact", 20)
    assert 0 < np.abs(actual - expected).max() < 0.05 * np.abs(expected).max()
    np.testing.assert_allclose(compute_scores("int8", 3), actual[:3], atol=1e-5)


def test_select_backend_rejects_int8_on_accelerator():
    with pytest.raises(InputError, match="only on the CPU, got device='cuda'"):
        select_backend("int8", "cuda")


@pytest.mark.parametrize("replacement", [lambda *_: torch.ops.onednn.removed_operator(), lambda *_: torch.zeros(2, 3)])
def test_select_backend_rejects_int8_if_private_operator_is_broken(replacement, monkeypatch):
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", replacement, raising=False)
    monkeypatch.setattr(onednn, "supports_int8", onednn.supports_int8.__wrapped__)
    with pytest.raises(InputError, match="precision='int8' needs an x86 CPU"):
        select_backend("int8")
