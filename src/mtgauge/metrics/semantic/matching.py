"""Greedy matching of hidden states, the core of BERTScore."""

from collections.abc import Iterator

import numpy as np

from mtgauge.arrays import Float32Array, Float64Array, Int32Array, Int64Array

# Bounds the size of the similarity matrix of two very long texts.
_MAX_BLOCK_TOKENS = 1024


def compute_greedy_match_scores(
    states: Float32Array, text_starts: Int64Array, weights: Float64Array, hypotheses: Int32Array, references: Int32Array
) -> Float64Array:
    """Compute precision, recall and F, [rows, 3], each the maximum over a row's `references`; 0 if all are -1.

    Text i has the states `states[text_starts[i] : text_starts[i + 1]]`, and its token `weights` sum to 1.
    """
    scales = compute_inverse_norms(states)
    text_slices = list(map(slice, text_starts[:-1].tolist(), text_starts[1:].tolist(), strict=True))
    scores = np.zeros((*references.shape, 3))
    for row, column in np.argwhere(references >= 0).tolist():
        hyp, ref = text_slices[hypotheses[row]], text_slices[references[row, column]]
        if hyp == ref:
            scores[row, column] = 1
            continue
        precision, reference_maxima = 0.0, np.full(1, -1, np.float32)
        for block, cosines in iter_cosine_blocks(states[hyp], scales[hyp], states[ref], scales[ref]):
            precision += cosines.max(1) @ weights[hyp][block]
            reference_maxima = np.maximum(reference_maxima, cosines.max(0))
        precision, recall = max(precision, 0), max(reference_maxima @ weights[ref], 0)
        scores[row, column] = precision, recall, 2 * precision * recall / (precision + recall or 1)
    return np.asarray(scores.max(1, initial=0))


def compute_inverse_norms(states: Float32Array) -> Float32Array:
    """Compute 1 / L2 norm of each row of `states`."""
    return np.asarray(1 / np.sqrt(np.einsum("td,td->t", states, states)))


def iter_cosine_blocks(
    left: Float32Array, left_scales: Float32Array, right: Float32Array, right_scales: Float32Array
) -> Iterator[tuple[slice, Float32Array]]:
    """Yield slices of `left` and their cosines with all of `right`. The scales are from `compute_inverse_norms`."""
    for start in range(0, len(left), _MAX_BLOCK_TOKENS):
        block = slice(start, min(start + _MAX_BLOCK_TOKENS, len(left)))
        yield block, np.minimum(left[block] @ right.T * left_scales[block, None] * right_scales, 1)
