"""Nearest-neighbor token alignments between two texts, and the features computed from them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float32Array, Float64Array, Int32Array, Int64Array, concatenate_ranges
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.context.encoded_texts import EncodedTexts
from mtgauge.metrics.context.token_types import NAME, NEGATION, NUMBER
from mtgauge.metrics.lexical.bleu import Bleu
from mtgauge.metrics.lexical.chrf import ChrF
from mtgauge.metrics.semantic.matching import compute_inverse_norms, iter_cosine_blocks

TOKEN_FEATURE_COUNT, PAIR_FEATURE_COUNT = 13, 17
_PAIRS_PER_CHUNK = 10_000
_DIGITS = re.compile(r"\d+")
_CHRF = ChrF(name="chrf", corpus_info=CorpusInfo())
_SUBWORD_BLEU = Bleu(name="bleu", corpus_info=CorpusInfo(), tokenize="none")


@dataclass(frozen=True)
class TokenAlignments:
    """Alignments of pairs of a hypothesis and another text. Side 2p is pair p's hypothesis, and 2p + 1 the other text.

    Attributes:
        pairs: [pairs, 2] text indices.
        side_starts: [sides + 1] the offset of each side in the two arrays that follow.
        aligned_indices: [tokens] the position of the nearest token in the opposite text.
        token_features: [tokens, TOKEN_FEATURE_COUNT], in the dtype of the hidden states.
        pair_features: [pairs, PAIR_FEATURE_COUNT], for the ensemble.
    """

    pairs: Int64Array
    side_starts: Int64Array
    aligned_indices: Int32Array
    token_features: NDArray[np.floating[Any]]
    pair_features: Float32Array


def align_pairs(texts: EncodedTexts, pairs: Int64Array, idf: Float32Array) -> TokenAlignments:
    """Align the tokens of all `pairs` in both directions. `idf` is indexed by token id."""
    chunks = np.split(pairs, range(_PAIRS_PER_CHUNK, len(pairs), _PAIRS_PER_CHUNK))
    columns = zip(*(_align_chunk(texts, chunk, idf) for chunk in chunks), strict=True)
    side_starts = np.concatenate([[0], np.cumsum(texts.lengths[pairs.ravel()])])
    return TokenAlignments(pairs, side_starts, *map(np.concatenate, columns))


def compute_idf(texts: EncodedTexts, vocab_size: int) -> Float32Array:
    """Compute ln((M + 1) / (df + 1)) for each token id over the M texts, divided by its maximum."""
    ids = np.unique(texts.tokens.get_text_indices() * vocab_size + texts.tokens.ids) % vocab_size
    return np.asarray(1 - np.log1p(np.bincount(ids, minlength=vocab_size)) / np.log1p(len(texts.strings)), np.float32)


def _align_chunk(texts: EncodedTexts, pairs: Int64Array, idf: Float32Array) -> tuple[NDArray[Any], ...]:
    """Return `aligned_indices`, `token_features` and `pair_features`. The constants scale features to about [-1, 1]."""
    lengths, side_count = texts.lengths[pairs.ravel()], pairs.size
    starts, sides = np.cumsum(lengths) - lengths, np.repeat(np.arange(side_count), lengths)
    positions, opposite_sides = np.arange(len(sides)) - starts[sides], sides ^ 1
    token_indices = concatenate_ranges(texts.tokens.text_starts[pairs.ravel()], lengths)
    ids, is_content = texts.tokens.ids[token_indices], ~texts.tokens.special_mask[token_indices]
    aligned_indices, cosines = _find_nearest_tokens(texts, pairs, starts)
    targets = starts[opposite_sides] + aligned_indices
    bigrams = np.unique(ids * len(idf) + np.where(positions > 0, np.roll(ids, 1), 0), return_inverse=True)[1]
    is_repeated = np.ones(len(sides), np.bool_)
    is_repeated[np.unique(bigrams * side_count + sides, return_index=True)[1]] = False
    is_shared = [np.isin(keys * side_count + sides, keys * side_count + opposite_sides) for keys in (ids, bigrams)]
    types = texts.token_types[token_indices]
    negation_counts = np.bincount(sides, types == NEGATION)
    # "Extra": on this side and not on the opposite one.
    is_extra_name, is_extra_number = ((types == token_type) & ~is_shared[0] for token_type in (NAME, NUMBER))
    is_extra_negation = (types == NEGATION) & (negation_counts[sides] > negation_counts[opposite_sides])
    critical_flags = is_extra_name, is_extra_name & is_extra_name[targets], is_extra_number, is_extra_negation
    token_features = [
        5 * (cosines - 0.75),
        ids == ids[targets],
        *is_shared,
        aligned_indices[targets] == positions,
        (positions == 0) | (aligned_indices == np.roll(aligned_indices, 1) + 1),
        np.log1p(np.bincount(targets, minlength=len(sides))),
        is_repeated,
        2 * idf[ids] - 1,
        *np.where(critical_flags, 2, 0),
    ]

    def sum_per_side(values: NDArray[Any]) -> Float64Array:
        """Sum `values` over the non-special tokens of each side: [2, pairs]."""
        return np.asarray(np.bincount(sides[is_content], values[is_content], side_count), np.float64).reshape(-1, 2).T

    precision, recall = sum_per_side(idf[ids] * cosines) / np.maximum(sum_per_side(idf[ids]), 1e-6)
    log_length_ratio = np.log(lengths[::2]) - np.log(lengths[1::2])
    repetition_rates = sum_per_side(is_repeated) / np.maximum(sum_per_side(is_content), 1)
    pair_features = [
        8 * (np.stack([precision, recall, 2 * precision * recall / np.maximum(precision + recall, 1e-6)]) - 0.8),
        _compute_lexical_scores(texts, pairs) / 25 - 2,
        3 * log_length_ratio.clip(-1, 1),
        3 * abs(log_length_ratio).clip(0, 1),
        5 * (repetition_rates[0] - repetition_rates[1]),
        np.log1p(sum_per_side(is_extra_name)),
        sum_per_side(is_extra_negation).clip(0, 1),
        _compute_surface_features(texts, pairs),
    ]
    stacked = np.stack(token_features, axis=1, dtype=texts.hidden_states.dtype, casting="unsafe")
    return aligned_indices, stacked, np.vstack(pair_features).T.astype(np.float32)


def _find_nearest_tokens(texts: EncodedTexts, pairs: Int64Array, starts: Int64Array) -> tuple[Int32Array, Float32Array]:
    """Return, for each token of each side, the position of its nearest token on the opposite side and their cosine."""
    token_count = texts.lengths[pairs].sum()
    indices, cosines = np.zeros(token_count, np.int32), np.full(token_count, -1, np.float32)
    for pair, (left_start, right_start) in zip(pairs.tolist(), starts.reshape(-1, 2).tolist(), strict=True):
        left, right = (np.asarray(texts.hidden_states[texts.tokens.get_text_slice(text)], np.float32) for text in pair)
        columns = slice(right_start, right_start + len(right))
        for span, block in iter_cosine_blocks(left, compute_inverse_norms(left), right, compute_inverse_norms(right)):
            rows = slice(left_start + span.start, left_start + span.stop)
            indices[rows], cosines[rows], maxima = block.argmax(1), block.max(1), block.max(0)
            indices[columns] = np.where(maxima > cosines[columns], span.start + block.argmax(0), indices[columns])
            cosines[columns] = np.maximum(maxima, cosines[columns])
    return indices, cosines


def _compute_lexical_scores(texts: EncodedTexts, pairs: Int64Array) -> Float64Array:
    """Compute chrF, and BLEU over the encoder's subwords, which needs no language-specific tokenizer: [2, pairs]."""
    text_indices, inverse_indices = np.unique(pairs, return_inverse=True)
    hypotheses, references = inverse_indices.reshape(-1, 2).astype(np.int32).T.copy()
    token_ids = (texts.tokens.ids[texts.tokens.get_text_slice(index)][1:-1].tolist() for index in text_indices.tolist())
    strings = Batch([texts.strings[index] for index in text_indices.tolist()], hypotheses, references[:, None])
    subwords = Batch([" ".join(map(str, ids)) for ids in token_ids], hypotheses, references[:, None])
    inputs = (_CHRF, strings), (_SUBWORD_BLEU, subwords)
    return np.stack([metric.compute_segment_scores(metric.statistics(batch)) for metric, batch in inputs])


def _compute_surface_features(texts: EncodedTexts, pairs: Int64Array) -> Float64Array:
    """Count the numbers that only one text has, and flag differences in final punctuation and initial case."""
    numbers = {index: _count_numbers(texts.strings[index]) for index in np.unique(pairs).tolist()}
    rows = []
    for hypothesis, other in pairs.tolist():
        a, b = texts.strings[hypothesis], texts.strings[other]
        extra, missing = (numbers[hypothesis] - numbers[other]).total(), (numbers[other] - numbers[hypothesis]).total()
        mismatches = a[-1:].isalnum() != b[-1:].isalnum(), a[:1].islower() != b[:1].islower()
        rows.append((min(extra, 3), min(missing, 3), min(extra, missing, 1), *mismatches))
    return np.array(rows, np.float64).T


def _count_numbers(text: str) -> Counter[str]:
    """Count digit runs of any script. Trailing zeros are dropped: languages group and scale numbers differently."""
    return Counter(str(int(digits[:18])).rstrip("0") for digits in _DIGITS.findall(text))
