"""The rows that a context model scores, and their collation into flat index tensors. Only the LSTM needs padding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mtgauge.arrays import Float32Array, Int64Array, concatenate_ranges
from mtgauge.metrics.context.alignment import TokenAlignments, align_pairs
from mtgauge.metrics.context.encoded_texts import EncodedTexts

FIELDS = ("hypothesis", "reference", "source")


@dataclass(frozen=True)
class AlignedRows:
    """Rows of a hypothesis with its reference, its source or both.

    Attributes:
        pairs: [rows, 2] indices into `alignments.pairs`, with the reference and with the source; -1 where absent.
        domain_ids: [rows] 1 + the index in the model's `domains`, or 0 for no domain.
    """

    texts: EncodedTexts
    alignments: TokenAlignments
    pairs: Int64Array
    domain_ids: Int64Array

    @cached_property
    def field_texts(self) -> Int64Array:
        """The text index of each field of each row: [rows, fields], -1 where absent."""
        hypotheses = self.alignments.pairs[self.pairs.max(axis=1), 0]
        return np.column_stack([hypotheses, np.where(self.pairs >= 0, self.alignments.pairs[self.pairs, 1], -1)])

    @property
    def text_indices(self) -> Int64Array:
        """The indices of the texts that the rows use, in ascending order."""
        return np.unique(self.field_texts[self.field_texts >= 0])


@dataclass(frozen=True)
class ModelInputs:
    """A batch of rows. Each field that a row has is a sequence, and a sequence has one slot per token.

    Attributes:
        field_texts, domain_ids: As in `AlignedRows`.
        pair_features: [rows, 2, features] against the reference and the source, 0 where absent.
        field_indices: [slots] row * 3 + field.
        sequence_indices, positions, reverse_positions: [slots]
        vector_indices: [slots] rows of the table of token vectors.
        aligned_slots: [alignments] the slot of each aligned token.
        aligned_vector_indices: [alignments] the row of its nearest token in the table of token vectors.
        directions: [alignments] 0 from hypothesis to reference, 1 for the reverse; 2 and 3 likewise for the source.
        token_features: [alignments, features]
    """

    field_texts: Tensor
    domain_ids: Tensor
    pair_features: Tensor
    field_indices: Tensor
    sequence_indices: Tensor
    positions: Tensor
    reverse_positions: Tensor
    vector_indices: Tensor
    aligned_slots: Tensor
    aligned_vector_indices: Tensor
    directions: Tensor
    token_features: Tensor


def align_rows(texts: EncodedTexts, field_texts: Int64Array, domain_ids: Int64Array, idf: Float32Array) -> AlignedRows:
    """Align each distinct pair in `field_texts`: [rows, fields] text indices, -1 where absent."""
    is_present, base = field_texts[:, 1:] >= 0, int(field_texts.max()) + 1
    keys, inverse_indices = np.unique((field_texts[:, :1] * base + field_texts[:, 1:])[is_present], return_inverse=True)
    pairs = np.full(is_present.shape, -1)
    pairs[is_present] = inverse_indices
    return AlignedRows(texts, align_pairs(texts, np.column_stack(np.divmod(keys, base)), idf), pairs, domain_ids)


def collate_inputs(rows: AlignedRows, text_offsets: Int64Array, device: torch.device) -> ModelInputs:
    """Collate `rows`. `text_offsets[text]` is the row of a text's first token in the table of token vectors."""
    field_texts, alignments = rows.field_texts, rows.alignments
    field_indices = np.flatnonzero(field_texts >= 0)
    lengths = rows.texts.lengths[field_texts.flat[field_indices]]
    first_slots = np.zeros(field_texts.shape, np.int64)
    first_slots.flat[field_indices] = np.cumsum(lengths) - lengths
    sequence_indices = np.repeat(np.arange(len(field_indices)), lengths)
    positions = concatenate_ranges(np.zeros_like(lengths), lengths)

    # Two entries for each pair: from the hypothesis, then the reverse.
    row, column = (np.repeat(indices, 2) for indices in np.nonzero(rows.pairs >= 0))
    side_in_pair = np.arange(len(row)) % 2
    sides = 2 * rows.pairs[row, column] + side_in_pair
    side_lengths = alignments.side_starts[sides + 1] - alignments.side_starts[sides]
    from_field, to_field = (np.where(side_in_pair == side, 1 + column, 0) for side in (1, 0))
    indices = concatenate_ranges(alignments.side_starts[sides], side_lengths)
    arrays = (
        field_texts,
        rows.domain_ids,
        np.where(rows.pairs[:, :, None] >= 0, alignments.pair_features[rows.pairs], 0),
        field_indices[sequence_indices],
        sequence_indices,
        positions,
        lengths[sequence_indices] - 1 - positions,
        concatenate_ranges(text_offsets[field_texts.flat[field_indices]], lengths),
        concatenate_ranges(first_slots[row, from_field], side_lengths),
        np.repeat(text_offsets[field_texts[row, to_field]], side_lengths) + alignments.aligned_indices[indices],
        np.repeat(2 * column + side_in_pair, side_lengths),
        alignments.token_features[indices].astype(np.float32),
    )
    return ModelInputs(*(torch.from_numpy(array).to(device) for array in arrays))
