"""What every training loop needs: a dtype, a learning-rate schedule, and checkpoints.

A checkpoint is a safetensors file with the keys `OPTIMIZER.PARAMETER.weight` and `OPTIMIZER.PARAMETER.STATE`, where
optimizers and parameters are indices, and `further.0.NAME` for the caller's extra state.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from mtgauge.io.atomic import write_atomically
from mtgauge.models.device import Backend, select_backend

_WARMUP_RATIO = 0.1
_EXTRA_STATE_PREFIX = "further.0."


def choose_training_backend(device: str) -> Backend:
    """Choose bfloat16 if the hardware supports it, else float32. Gradients underflow in float16."""
    backend = select_backend("fast", device)
    has_bfloat16 = backend.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return Backend(backend.device, torch.bfloat16 if has_bfloat16 or backend.dtype == torch.bfloat16 else torch.float32)


def compute_learning_rate_factor(step: int, step_count: int) -> float:
    """Compute the fraction of the peak learning rate at `step`: linear warmup, then linear decay to 0."""
    return min((step + 1) / (_WARMUP_RATIO * step_count), (step_count - step) / ((1 - _WARMUP_RATIO) * step_count), 1.0)


def save_checkpoint(optimizers: Sequence[Optimizer], extra_state: Mapping[str, Tensor], path: Path) -> None:
    """Save the parameters and state of `optimizers`, and `extra_state`, atomically."""
    tensors = {_EXTRA_STATE_PREFIX + name: tensor for name, tensor in extra_state.items()}
    for optimizer_index, optimizer in enumerate(optimizers):
        for index, parameter in enumerate(_get_parameters(optimizer)):
            state = {"weight": parameter.detach(), **optimizer.state[parameter]}
            tensors |= {f"{optimizer_index}.{index}.{name}": tensor for name, tensor in state.items()}
    with write_atomically(path) as temporary_path:
        save_file(tensors, temporary_path)


def load_checkpoint(optimizers: Sequence[Optimizer], path: Path) -> dict[str, Tensor]:
    """Restore `optimizers` and their parameters from `path` if it exists, and return the extra state."""
    extra_state = {}
    for key, tensor in (load_file(path) if path.exists() else {}).items():
        optimizer_index, index, name = key.split(".", 2)
        if key.startswith(_EXTRA_STATE_PREFIX):
            extra_state[name] = tensor.clone()
            continue
        optimizer = optimizers[int(optimizer_index)]
        parameter = _get_parameters(optimizer)[int(index)]
        if name == "weight":
            parameter.data.copy_(tensor)
        else:
            optimizer.state[parameter][name] = tensor.to(parameter.device, copy=True)
    return extra_state


def _get_parameters(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
