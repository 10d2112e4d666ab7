"""Tokenized pairs in flat arrays, and their batches."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import torch

from mtgauge.arrays import Int32Array, Int64Array, batch_by_length


@dataclass(frozen=True)
class TokenizedPairs:
    """`token_ids` alternates between sources and targets. `starts` and `lengths` have the shape `[pair_count, 2]`."""

    token_ids: Int32Array
    starts: Int64Array
    lengths: Int64Array
    pad_id: int

    def sample_batches(self, max_tokens: int, rng: np.random.Generator) -> list[Int64Array]:
        """Return the pair indices of one epoch's batches, shuffled. Batching by length minimizes padding."""
        lengths = self.lengths.max(axis=1)
        batches = batch_by_length(lengths, max_tokens, order=np.lexsort((rng.random(len(lengths)), lengths)))
        return [batches[index] for index in rng.permutation(len(batches))]

    def pad_batch(self, indices: Int64Array, side: int) -> torch.Tensor:
        """Return the sources (`side=0`) or targets (`side=1`) of the pairs at `indices`, as `[pairs, max_length]`."""
        lengths = self.lengths[indices, side, None]
        positions = np.arange(lengths.max())
        token_ids = self.token_ids.take(self.starts[indices, side, None] + positions, mode="clip")
        return torch.from_numpy(np.where(positions < lengths, token_ids, self.pad_id)).long()


def tokenize_pairs(pairs: Iterable[tuple[str, str]], tokenizer: Any, max_length: int) -> tuple[TokenizedPairs, int]:
    """Return the pairs with at most `max_length` tokens on each side, and the number of skipped longer pairs."""
    token_ids, flat_lengths, skipped_count = array("i"), array("q"), 0
    for chunk in batched(pairs, 10_000, strict=False):
        sources, targets = map(list, zip(*chunk, strict=True))
        # A literal "<pad>" or "</s>" in the user's text must not become the special token.
        encoded = tokenizer(sources, text_target=targets, split_special_tokens=True, verbose=False)
        for source_ids, target_ids in zip(encoded["input_ids"], encoded["labels"], strict=True):
            if max(len(source_ids), len(target_ids)) > max_length:
                skipped_count += 1
            else:
                token_ids.extend(source_ids + target_ids)
                flat_lengths.extend((len(source_ids), len(target_ids)))
    lengths = np.asarray(flat_lengths).reshape(-1, 2)
    starts = np.cumsum(lengths).reshape(-1, 2) - lengths
    return TokenizedPairs(np.asarray(token_ids), starts, lengths, tokenizer.pad_token_id), skipped_count
