"""Word embeddings pooled from subword states, and word alignment by linear sum assignment."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from mtgauge.arrays import Float32Array, IndexArray, Int64Array, concatenate_ranges
from mtgauge.models.encoder.tokenization import TokenizedTexts

type Alignment = list[tuple[int, int, float]]
"""The left word index, the right word index and the cosine of each aligned pair."""


class TextEmbeddings(NamedTuple):
    """The embeddings of a text. Word i is the normalized mean of `subwords[subword_starts[i] : subword_ends[i]]`."""

    words: Float32Array  # [word_count, hidden_size]
    subwords: Float32Array  # [subword_count, hidden_size]
    subword_starts: Int64Array
    subword_ends: Int64Array


def pool_words(
    word_spans: Sequence[Sequence[tuple[int, int]]], tokens: TokenizedTexts, hidden_states: Float32Array
) -> list[TextEmbeddings]:
    """Pool each text's `hidden_states` into word embeddings, given the character spans of its words.

    Words are matched to subwords by overlap, since in unspaced scripts either may contain several of the other.
    """
    assert tokens.offsets is not None
    content_mask = ~tokens.special_mask
    subword_counts, word_counts = tokens.count_per_text(content_mask), [len(spans) for spans in word_spans]
    # Shifting each text's offsets past those of the previous text lets one binary search cover all texts.
    shifts = np.arange(len(word_spans))[:, None] << 32
    subword_offsets = tokens.offsets[content_mask] + shifts.repeat(subword_counts, axis=0)
    word_offsets = np.array(list(chain.from_iterable(word_spans)), np.int64).reshape(-1, 2)
    word_offsets += shifts.repeat(word_counts, axis=0)
    starts = np.searchsorted(subword_offsets[:, 1], word_offsets[:, 0], "right")
    ends = np.maximum(starts, np.searchsorted(subword_offsets[:, 0], word_offsets[:, 1]))
    row_starts, columns = np.concatenate([[0], np.cumsum(ends - starts)]), concatenate_ranges(starts, ends - starts)
    subwords = hidden_states[content_mask]
    overlap = sparse.csr_array((np.ones(len(columns), np.float32), columns, row_starts), (len(starts), len(subwords)))
    words = _normalize_rows(overlap @ subwords)
    word_bounds, subword_bounds = ([0, *np.cumsum(counts).tolist()] for counts in (word_counts, subword_counts))
    return [
        TextEmbeddings(words[i:j], subwords[first:last], starts[i:j] - first, ends[i:j] - first)
        for (i, j), (first, last) in zip(pairwise(word_bounds), pairwise(subword_bounds), strict=True)
    ]


def align_words(left: TextEmbeddings, right: TextEmbeddings, by_subwords: bool) -> Alignment:
    """Align the words of two texts one-to-one."""
    cosines = left.words @ right.words.T
    if by_subwords:
        subword_cosines = _normalize_rows(left.subwords) @ _normalize_rows(right.subwords).T
        rows, columns = linear_sum_assignment(subword_cosines, maximize=True)
        # Each aligned subword pair votes for the words that overlap it; the word alignment maximizes the votes.
        vote_weights = 1 + subword_cosines[rows, columns]
        votes = (_build_overlap_matrix(left, rows) * vote_weights) @ _build_overlap_matrix(right, columns).T
        rows, columns = linear_sum_assignment(votes, maximize=True)
        has_votes = votes[rows, columns] > 0
        rows, columns = rows[has_votes], columns[has_votes]
    else:
        rows, columns = linear_sum_assignment(cosines, maximize=True)
    return list(zip(rows.tolist(), columns.tolist(), cosines[rows, columns].tolist(), strict=True))


def _build_overlap_matrix(text: TextEmbeddings, subword_indices: IndexArray) -> Float32Array:
    """Build a `[word_count, len(subword_indices)]` matrix with 1 where the word overlaps the subword."""
    overlaps = (text.subword_starts[:, None] <= subword_indices) & (subword_indices < text.subword_ends[:, None])
    return overlaps.astype(np.float32)


def _normalize_rows(vectors: Float32Array) -> Float32Array:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.asarray(vectors / np.maximum(norms, 1e-12)[:, None], np.float32)
