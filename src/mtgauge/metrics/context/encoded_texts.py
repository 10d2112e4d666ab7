"""Texts with the hidden states of the encoder's frozen layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from mtgauge.arrays import Int64Array, concatenate_ranges
from mtgauge.metrics.context.token_types import classify_tokens
from mtgauge.models.encoder.tokenization import TokenizedTexts, Tokenizer
from mtgauge.text.segmentation import find_word_spans


@dataclass(frozen=True)
class EncodedTexts:
    """Distinct texts, their tokens, and a hidden state per token: float32, or memory-mapped float16 in training."""

    strings: Sequence[str]
    tokens: TokenizedTexts
    hidden_states: NDArray[np.floating[Any]]
    tokenizer: Tokenizer

    @cached_property
    def token_types(self) -> NDArray[np.int8]:
        """The type of each token: `OTHER`, `NAME`, `NUMBER` or `NEGATION`."""
        return classify_tokens(self.tokens, self.tokenizer)

    @cached_property
    def lengths(self) -> Int64Array:
        """The token count of each text."""
        return np.diff(self.tokens.text_starts)

    @cached_property
    def word_starts(self) -> Int64Array:
        """For each token, the index of the first token of its word. A special token is a word by itself."""
        is_start = self.tokens.special_mask | np.roll(self.tokens.special_mask, 1)
        is_start[self.find_tokens([[start for start, _ in find_word_spans(text)] for text in self.strings])] = True
        return np.maximum.accumulate(np.where(is_start, np.arange(len(is_start)), 0))

    def get_windows(self, text_indices: Int64Array) -> Int64Array:
        """Return the window indices of the texts at `text_indices`, longest window first."""
        first_windows = np.searchsorted(self.tokens.window_starts, self.tokens.text_starts)
        windows = concatenate_ranges(first_windows[text_indices], np.diff(first_windows)[text_indices])
        return windows[np.argsort(-self.tokens.window_lengths[windows], kind="stable")]

    def get_states(self, token_indices: Int64Array, device: torch.device) -> torch.Tensor:
        """Return the float32 hidden states at `token_indices`: [..., hidden_size]."""
        return torch.from_numpy(self.hidden_states[token_indices]).to(device).float()

    def compute_offsets(self, text_indices: Int64Array) -> Int64Array:
        """Compute each text's first token index in the concatenation of the texts at the ascending `text_indices`."""
        offsets = np.zeros(len(self.lengths), np.int64)
        offsets[text_indices] = np.cumsum(self.lengths[text_indices]) - self.lengths[text_indices]
        return offsets

    def find_tokens(self, character_offsets: Sequence[Sequence[int]]) -> Int64Array:
        """Find the first token that ends after each character offset of each text, or else the text's last token."""
        assert self.tokens.offsets is not None
        # With the text index in the high bits, one binary search serves all texts.
        ends = np.maximum.accumulate(self.tokens.offsets[:, 1] + (self.tokens.get_text_indices() << 32))
        text_indices = np.repeat(np.arange(len(self.strings)), list(map(len, character_offsets)))
        queries = np.fromiter(chain.from_iterable(character_offsets), np.int64) + (text_indices << 32)
        return np.minimum(np.searchsorted(ends, queries, "right"), self.tokens.text_starts[text_indices + 1] - 1)
