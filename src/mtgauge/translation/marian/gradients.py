"""The forward and backward pass of one batch, without the two costs that dominate on a CPU.

PyTorch's dropout draws its mask one float at a time, and its cross-entropy makes several passes over a
`[token_count, vocab_size]` matrix that fits in no cache. Together they take about as long as the matrix products.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# The logits computed at a time on a CPU, so that they stay in its cache between the passes over them.
_LOGITS_PER_CHUNK = 1 << 20


def add_dropout(model: Any, rate: float, generator: torch.Generator) -> None:
    """Apply dropout to the embeddings and each block's output, as Marian does. One random int64 masks four values."""

    def apply_dropout(states: Tensor) -> Tensor:
        random_bits = torch.empty((states.numel() + 3) // 4, dtype=torch.int64, device=states.device)
        samples = random_bits.random_(-(2**63), None, generator=generator).view(torch.int16)[: states.numel()]
        keep_mask = samples.view(states.shape) >= int(rate * 2**16) - 2**15
        return states * keep_mask.to(states.dtype).mul_(1 / (1 - rate))

    for name, module in model.named_modules():
        if name.endswith((".out_proj", ".fc2")):
            module.register_forward_hook(lambda _module, _inputs, output: apply_dropout(output))
        elif name.endswith(".layers.0"):
            module.register_forward_pre_hook(lambda _module, inputs: (apply_dropout(inputs[0]), *inputs[1:]))


def accumulate_gradients(model: Any, sources: Tensor, targets: Tensor, smoothing: float, dtype: torch.dtype) -> None:
    """Backpropagate the label-smoothed cross-entropy, averaged over the target tokens that are not padding."""
    pad_id = model.config.pad_token_id
    with torch.autocast(sources.device.type, dtype, dtype != torch.float32):
        states = model.model(
            input_ids=sources,
            attention_mask=sources != pad_id,
            decoder_input_ids=functional.pad(targets[:, :-1], (1, 0), value=pad_id),
            use_cache=False,
        ).last_hidden_state
    mask = targets != pad_id
    # <pad>, the last token, is never predicted, so its embedding stays the zero vector that decoding starts from.
    states, weight, bias = states[mask], model.lm_head.weight[:pad_id], model.final_logits_bias[0, :pad_id]
    with torch.no_grad():
        gradients = _compute_gradients(states.to(dtype), weight.to(dtype), bias.to(dtype), targets[mask], smoothing)
    torch.autograd.backward([states, weight], [gradient / len(states) for gradient in gradients])


def _compute_gradients(states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> list[Tensor]:
    """Return the summed loss's gradients for the output layer's input `states` and for its `weight`."""
    chunk_size = max(_LOGITS_PER_CHUNK // len(weight), 256) if states.is_cpu else len(states)
    state_gradients, weight_gradient = [], torch.zeros_like(weight, dtype=torch.float32)
    for chunk, labels in zip(torch.split(states, chunk_size), torch.split(targets[:, None], chunk_size), strict=True):
        # The gradient for the logits is the predicted distribution minus the smoothed target.
        error = functional.linear(chunk, weight, bias).softmax(dim=1)
        error.scatter_(1, labels, error.gather(1, labels) - (1 - smoothing)).sub_(smoothing / len(weight))
        state_gradients.append(error @ weight)
        weight_gradient += error.T @ chunk
    return [torch.cat(state_gradients).float(), weight_gradient]
