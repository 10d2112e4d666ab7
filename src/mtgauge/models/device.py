"""Device and dtype selection, and the fastest linear layer for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.errors import InputError
from mtgauge.models import onednn
from mtgauge.models.quantization import QuantizedLinear
from mtgauge.threads import register_after_fork

# oneDNN compiles a kernel for each shape, so batches are padded to a multiple of this many tokens.
ROW_MULTIPLE = 16
# On a CPU, the activations of this many tokens stay in cache; an accelerator needs more to be saturated.
CPU_BATCH_TOKENS = 512
ACCELERATOR_BATCH_TOKENS = 32768
# A model with more parameters is computed from its memory-mapped file. Each product then reorders its weight, which
# larger batches amortize.
MAX_PACKED_PARAMETERS = 1_000_000_000
MAPPED_BATCH_TOKENS = 1024
# Without VNNI, each integer product reorders its weight too.
QUANTIZED_BATCH_TOKENS = 2048
# oneDNN's advantage is AVX-512. Without that, PyTorch's default is faster for mapped weights and for those this large.
MIN_BLAS_WEIGHT_SIZE = 1 << 19

# A forked child that used more threads would deadlock waiting for its parent's OpenMP threads.
register_after_fork(lambda: torch.set_num_threads(1))


@dataclass(frozen=True)
class Backend:
    """A device, and the dtype of matrix products on it. All other operations stay in float32."""

    device: torch.device
    dtype: torch.dtype
    is_mapped: bool = False  # whether linear layers read the checkpoint's tensors, instead of holding a copy
    is_quantized: bool = False  # whether linear layers multiply in int8; attention still uses `dtype`

    @property
    def max_batch_tokens(self) -> int:
        if self.device.type != "cpu":
            return ACCELERATOR_BATCH_TOKENS
        if self.is_quantized:
            return QUANTIZED_BATCH_TOKENS
        return MAPPED_BATCH_TOKENS if self.is_mapped else CPU_BATCH_TOKENS

    def adapt_to_weights(self, tensors: Mapping[str, Tensor]) -> Backend:
        """Return the backend for `tensors`: on a CPU, those of a large model stay memory-mapped."""
        is_large = sum(tensor.numel() for tensor in tensors.values()) > MAX_PACKED_PARAMETERS
        return replace(self, is_mapped=is_large and self.device.type == "cpu")


def select_backend(precision: str = "exact", device: str = "auto") -> Backend:
    """Select the backend. `precision="fast"` means 16-bit products where the hardware has them, else float32."""
    if precision not in ("exact", "fast", "int8"):
        raise InputError(f"precision must be 'exact', 'fast' or 'int8', got {precision!r}.")
    if precision == "int8":
        return _select_quantized_backend(device)
    torch_device = select_device(device)
    if precision == "fast" and torch_device.type != "cpu":
        return Backend(torch_device, torch.float16)
    uses_bfloat16 = precision == "fast" and onednn.supports_dtype(torch.bfloat16)
    return Backend(torch_device, torch.bfloat16 if uses_bfloat16 else torch.float32)


def _select_quantized_backend(device: str) -> Backend:
    if device not in ("auto", "cpu"):
        raise InputError(f"precision='int8' runs only on the CPU, got device={device!r}. Use precision='fast' there.")
    if not onednn.supports_int8():
        raise InputError(
            f"precision='int8' needs an x86 CPU and oneDNN's integer operators, which PyTorch {torch.__version__} "
            "does not provide on this machine. Use precision='fast' or 'exact'."
        )
    return Backend(torch.device("cpu"), torch.float32, is_quantized=True)


def select_device(name: str = "auto") -> torch.device:
    """Return the device called `name`; `auto` is CUDA, else Apple's MPS, else the CPU."""
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    name = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if name not in available:
        raise InputError(f"device={name!r} is not available; this machine has {', '.join(available)}.")
    return torch.device(name)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Detect an allocation failure from its message, since only CUDA has an exception class for it."""
    return any(message in str(error) for message in ("out of memory", "can't allocate memory"))


class Linear:
    """An inference-only linear layer, optionally followed by GELU, with its weight laid out for the backend."""

    def __init__(self, weight: Tensor, bias: Tensor | None, backend: Backend, gelu: bool = False) -> None:
        self._dtype, self._gelu, self._is_mapped = backend.dtype, gelu, backend.is_mapped
        self._uses_onednn = backend.device.type == "cpu" and onednn.supports_dtype(backend.dtype)
        if backend.is_mapped or weight.numel() >= MIN_BLAS_WEIGHT_SIZE:
            self._uses_onednn &= torch.backends.cpu.get_cpu_capability() == "AVX512"
        self._weight = (
            weight if backend.is_mapped else weight.to(backend.device, backend.dtype, copy=not self._uses_onednn)
        )
        bias_dtype = torch.float32 if self._uses_onednn else backend.dtype
        self._bias = None if bias is None else bias.to(backend.device, bias_dtype)
        if self._uses_onednn and not backend.is_mapped:
            self._weight = onednn.pack_weight(self._weight, CPU_BATCH_TOKENS)

    def __call__(self, inputs: Tensor) -> Tensor:
        weight = self._weight.to(self._dtype) if self._is_mapped else self._weight
        if self._uses_onednn:
            return onednn.apply_linear(inputs.to(self._dtype), weight, self._bias, self._gelu)
        outputs = functional.linear(inputs.to(self._dtype), weight, self._bias)
        return functional.gelu(outputs) if self._gelu else outputs


def create_linear(
    weight: Tensor, bias: Tensor | None, backend: Backend, gelu: bool = False
) -> Callable[[Tensor], Tensor]:
    """Create the inference module for `backend`: a `QuantizedLinear` or a `Linear`."""
    return QuantizedLinear(weight, bias, gelu) if backend.is_quantized else Linear(weight, bias, backend, gelu)


def build_stacked_linear(
    weights: Sequence[Tensor], biases: Sequence[Tensor] | None, backend: Backend
) -> Callable[[Tensor], Tensor]:
    """Build one module for linear layers that share their input, and whose outputs are concatenated."""
    if backend.is_quantized or not backend.is_mapped:
        return create_linear(torch.cat(list(weights)), torch.cat(list(biases)) if biases else None, backend)
    linears = [Linear(weight, biases[index] if biases else None, backend) for index, weight in enumerate(weights)]
    return lambda inputs: torch.cat([linear(inputs) for linear in linears], dim=-1)
