"""Subword tokenization, with long texts split into windows that fit the model."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import tokenizers

from mtgauge.arrays import BoolArray, Int64Array
from mtgauge.errors import InputError
from mtgauge.models.hub import ModelFiles


@dataclass(frozen=True)
class TokenizedTexts:
    """The concatenated tokens of many texts. Each window of a text has its own leading and trailing special tokens."""

    ids: Int64Array  # [tokens]
    text_starts: Int64Array  # [texts + 1]
    window_starts: Int64Array  # [windows + 1]
    special_mask: BoolArray  # [tokens]
    offsets: Int64Array | None = None  # [tokens, 2] in code points; (0, 0) for a special token

    @cached_property
    def window_lengths(self) -> Int64Array:
        return np.diff(self.window_starts)

    def get_text_slice(self, text_index: int) -> slice:
        """Return the slice of one text in any array that has a row per token."""
        return slice(self.text_starts[text_index], self.text_starts[text_index + 1])

    def get_text_indices(self) -> Int64Array:
        """Return the index of the text that each token belongs to."""
        return np.repeat(np.arange(len(self.text_starts) - 1), np.diff(self.text_starts))

    def count_per_text(self, mask: BoolArray) -> Int64Array:
        """Count the tokens of each text for which `mask` is true."""
        return np.asarray(np.diff(np.concatenate([[0], np.cumsum(mask)])[self.text_starts]))


class Tokenizer:
    """A model's subword tokenizer, which drops text only with `truncate=True`."""

    def __init__(self, backend: tokenizers.Tokenizer, max_length: int, unknown_token: str) -> None:
        backend.no_padding()
        backend.no_truncation()
        self.backend, self.max_length = backend, max_length
        self.is_byte_level = isinstance(backend.pre_tokenizer, tokenizers.pre_tokenizers.ByteLevel)
        self._unknown_id = backend.token_to_id(unknown_token)
        self._original_pre_tokenizer = backend.pre_tokenizer
        if isinstance(backend.model, tokenizers.models.WordPiece) and backend.pre_tokenizer is not None:
            # WordPiece maps an overlong word to one unknown token, but in Thai or Lao that word is a whole clause.
            longest_word = tokenizers.Regex(rf".{{1,{backend.model.max_input_chars_per_word}}}(?!\p{{M}})")
            word_splitter = tokenizers.pre_tokenizers.Split(longest_word, "isolated")
            backend.pre_tokenizer = tokenizers.pre_tokenizers.Sequence([backend.pre_tokenizer, word_splitter])
        probe = backend.encode("a")
        content_indices = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.prefix_ids: list[int] = probe.ids[: content_indices[0]]
        self.suffix_ids: list[int] = probe.ids[content_indices[-1] + 1 :]

    @cached_property
    def _original_backend(self) -> tokenizers.Tokenizer:
        """The tokenizer as other tools use it, which drops overlong words."""
        if not isinstance(self.backend.model, tokenizers.models.WordPiece):
            return self.backend
        backend = copy.copy(self.backend)
        backend.pre_tokenizer = self._original_pre_tokenizer
        return backend

    def encode_texts(self, texts: Sequence[str], truncate: bool = False) -> list[list[int]]:
        """Return the token ids of each text, without special tokens and not yet limited to `max_length`."""
        backend = self._original_backend if truncate else self.backend
        return [encoding.ids for encoding in backend.encode_batch_fast(list(texts), add_special_tokens=False)]

    def __call__(self, texts: Sequence[str], truncate: bool = False, offsets: bool = False) -> TokenizedTexts:
        if not offsets:
            return self.join_windows([self.build_windows(ids, truncate) for ids in self.encode_texts(texts, truncate)])
        backend = self._original_backend if truncate else self.backend
        encodings = backend.encode_batch(list(texts), add_special_tokens=False)
        prefix, suffix = [(0, 0)] * len(self.prefix_ids), [(0, 0)] * len(self.suffix_ids)
        chunks = (chunk for encoding in encodings for chunk in self._split_content(encoding.offsets, truncate))
        spans = np.array([span for chunk in chunks for span in prefix + chunk + suffix], np.int64).reshape(-1, 2)
        return self.join_windows([self.build_windows(encoding.ids, truncate) for encoding in encodings], spans)

    def build_windows(self, ids: list[int], truncate: bool = False) -> list[list[int]]:
        """Split the `ids` of one text into model inputs of at most `max_length`, special tokens included."""
        return [self.prefix_ids + chunk + self.suffix_ids for chunk in self._split_content(ids, truncate)]

    def _split_content[T](self, items: list[T], truncate: bool) -> list[list[T]]:
        max_content_length = self.max_length - len(self.prefix_ids) - len(self.suffix_ids)
        if truncate or len(items) <= max_content_length:
            return [items[:max_content_length]]
        return split_evenly(items, math.ceil(len(items) / max_content_length))

    def join_windows(self, texts: Sequence[Sequence[list[int]]], offsets: Int64Array | None = None) -> TokenizedTexts:
        """Concatenate the windows of all `texts`."""
        windows = list(chain.from_iterable(texts))
        window_starts = np.cumsum([0, *map(len, windows)])
        ids = np.fromiter(chain.from_iterable(windows), np.int64, window_starts[-1])
        text_starts = window_starts[np.cumsum([0, *map(len, texts)])]
        return TokenizedTexts(ids, text_starts, window_starts, np.isin(ids, self.prefix_ids + self.suffix_ids), offsets)

    def get_unknown_mask(self, ids: Int64Array) -> BoolArray:
        """Mask the unknown token, and the partial UTF-8 sequences that a byte-level model uses for rare characters."""
        unique_ids, inverse_indices = np.unique(ids, return_inverse=True)
        pieces = self.backend.decode_batch(unique_ids[:, None].tolist())
        is_partial = np.array(["\N{REPLACEMENT CHARACTER}" in piece for piece in pieces], np.bool_)
        return np.asarray((is_partial | (unique_ids == self._unknown_id))[inverse_indices])


def split_evenly[T](items: list[T], count: int) -> list[list[T]]:
    """Split `items` into `count` chunks of equal size, so that no last window has a few tokens without context."""
    return [items[start:stop] for start, stop in pairwise(len(items) * index // count for index in range(count + 1))]


def load_tokenizer(files: ModelFiles, max_length: int, lower_case: bool = False) -> Tokenizer:
    """Load a tokenizer whose windows have at most `max_length` tokens."""
    config = files.read_json("tokenizer_config.json", optional=True)
    backend = _load_backend(files)
    if isinstance(backend.normalizer, tokenizers.normalizers.BertNormalizer) and "do_lower_case" in config:
        backend.normalizer.lowercase = config["do_lower_case"]
    if lower_case:
        normalizers = [item for item in (tokenizers.normalizers.Lowercase(), backend.normalizer) if item is not None]
        backend.normalizer = tokenizers.normalizers.Sequence(normalizers)
    # A Unigram model does not expose its unknown token, which is <unk>.
    unknown_token = getattr(backend.model, "unk_token", None) or "<unk>"
    return Tokenizer(backend, max_length, unknown_token)


def _load_backend(files: ModelFiles) -> Any:
    path = files.find_file("tokenizer.json")
    if path is None:
        files.get_file("vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spiece.model", "spm.model")
    try:
        if path:
            return tokenizers.Tokenizer.from_file(str(path))
        from transformers import AutoTokenizer

        source = files.name if files.commit else files.directory
        return AutoTokenizer.from_pretrained(source, revision=files.commit, trust_remote_code=False).backend_tokenizer
    except Exception as error:  # tokenizers raises plain Exception
        raise InputError(f"Cannot load the tokenizer of model {files.name!r}: {error}") from error
