"""Batches without per-window padding: windows are concatenated, and those of equal length are adjacent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from mtgauge.arrays import Int64Array, batch_by_length, concatenate_ranges
from mtgauge.models.device import ROW_MULTIPLE
from mtgauge.models.encoder.tokenization import TokenizedTexts

_SYNTHETIC_WINDOW_COUNT = 8
_SYNTHETIC_WINDOW_LENGTH = 16


@dataclass(frozen=True)
class PackedBatch:
    """Some windows of a `TokenizedTexts`. Linear layers see one matrix, and attention sees one block per length."""

    window_indices: Int64Array  # [windows]
    token_indices: Int64Array  # [tokens] into the `TokenizedTexts`
    ids: Tensor  # [tokens + padding]
    block_shapes: list[tuple[int, int]]  # (windows, length)
    output_rows: Tensor | None = None  # the only rows that a `BertNetwork` computes in its last layer

    def select_first_tokens(self) -> PackedBatch:
        """Return this batch with the first token of each window, then padding, as its `output_rows`."""
        counts, lengths = zip(*self.block_shapes, strict=True)
        window_lengths = np.repeat(lengths, counts)
        rows = np.pad(window_lengths.cumsum() - window_lengths, (0, -len(window_lengths) % ROW_MULTIPLE))
        return replace(self, output_rows=torch.from_numpy(rows).to(self.ids.device))

    def iter_blocks(self, values: Tensor) -> Iterator[Tensor]:
        """Yield views of `values`, [tokens + padding, ...], as one [windows, length, ...] per block."""
        sizes = [count * length for count, length in self.block_shapes]
        *blocks, _padding = torch.split(values, [*sizes, len(values) - sum(sizes)])
        return (torch.unflatten(block, 0, shape) for block, shape in zip(blocks, self.block_shapes, strict=True))

    def pool_windows(self, states: Tensor, pooling: Callable[[Tensor], Tensor]) -> Tensor:
        """Reduce `states` to one vector per window."""
        return torch.cat([pooling(block) for block in self.iter_blocks(states)])


def batch_windows(tokens: TokenizedTexts, window_indices: Int64Array, max_tokens: int) -> list[Int64Array]:
    """Split `window_indices`, in order, into batches of at most `max_tokens`; a longer window is a batch alone."""
    return batch_by_length(tokens.window_lengths, max_tokens, padded=False, order=window_indices)


def pack_windows(tokens: TokenizedTexts, window_indices: Int64Array, device: torch.device) -> PackedBatch:
    """Pack the windows at `window_indices`, which must be sorted by descending length."""
    lengths = tokens.window_lengths[window_indices]
    token_indices = concatenate_ranges(tokens.window_starts[window_indices], lengths)
    ids = np.pad(tokens.ids[token_indices], (0, -len(token_indices) % ROW_MULTIPLE))
    unique_lengths, counts = np.unique(lengths, return_counts=True)
    block_shapes = list(zip(counts[::-1].tolist(), unique_lengths[::-1].tolist(), strict=True))
    return PackedBatch(window_indices, token_indices, torch.from_numpy(ids).to(device), block_shapes)


def build_synthetic_batch(vocabulary_size: int, max_length: int) -> PackedBatch:
    """Build a fixed batch of pseudorandom tokens on the CPU, to estimate the statistics of a model's activations."""
    count, length = _SYNTHETIC_WINDOW_COUNT, min(_SYNTHETIC_WINDOW_LENGTH, max_length)
    ids = (np.random.PCG64(0).random_raw(count * length) % vocabulary_size).astype(np.int64)
    return PackedBatch(np.arange(count), np.arange(len(ids)), torch.from_numpy(ids), [(count, length)])
