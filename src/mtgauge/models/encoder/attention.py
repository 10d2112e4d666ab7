"""Self-attention over packed tokens."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.models.encoder.packing import PackedBatch


def compute_attention(
    qkv: Tensor, batch: PackedBatch, num_heads: int, bias: Tensor | None = None, scale: float | None = None
) -> Tensor:
    """Attend within each window of `batch`, and return [tokens + padding, width].

    Args:
        qkv: The queries, keys and values, [tokens + padding, 3 * width].
        batch: The windows.
        num_heads: The number of heads.
        bias: Added to the logits, [1, heads, length, length] for at least the longest window.
        scale: The factor of the logits; by default `head_size ** -0.5`.
    """
    outputs, width = [], qkv.shape[1] // 3
    for block in batch.iter_blocks(qkv.view(len(qkv), 3, num_heads, -1)):
        query, key, value = block.permute(2, 0, 3, 1, 4)  # each [windows, heads, length, head_size]
        length = block.shape[1]
        mask = None if bias is None else bias[:, :, :length, :length].to(query.dtype).contiguous()
        output = functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)
        outputs.append(output.transpose(1, 2).reshape(-1, width))
    return torch.cat([*outputs, qkv.new_zeros(len(qkv) - len(batch.token_indices), width)])


def compute_relative_bias(table: Tensor, length: int, max_distance: int = 128) -> Tensor:
    """Compute T5's and MPNet's [1, heads, query, key] bias from `table`, [buckets, heads].

    Each direction has half of the buckets. Of those, half hold one distance each, and the rest grow logarithmically
    up to `max_distance`.
    """
    side_count, exact_count = len(table) // 2, len(table) // 4
    offsets = torch.arange(1 - length, length)
    distances = offsets.abs()
    growth = torch.log(distances.clamp(min=exact_count).float() / exact_count) / math.log(max_distance / exact_count)
    log_buckets = (exact_count + (growth * (side_count - exact_count)).long()).clamp(max=side_count - 1)
    buckets = torch.where(distances < exact_count, distances, log_buckets) + side_count * (offsets > 0)
    return table[buckets.to(table.device)].T.contiguous().unfold(1, length, 1).flip(1)[None]
