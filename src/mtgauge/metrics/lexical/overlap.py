"""Leven, Jaccard, Dice and Cosine, from "Correlation Analysis of Evaluation Metrics for Machine Translation".

All range from 0 to 1. Two empty texts score 1, and one empty text 0. With several references the best
score is used, and the corpus score is the mean over segments.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.kernels import leven, ngrams
from mtgauge.metrics.base import mean_statistics
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.lexical.base import WordMetric


@dataclass(frozen=True, kw_only=True)
class Leven(WordMetric):
    """Leven = 1 - word edit distance / max(hypothesis length, reference length)."""

    title = "Leven"
    summary = "Word edit distance, as a similarity"

    def statistics(self, batch: Batch) -> Float64Array:
        tokens = self.tokenize_words(batch)
        return mean_statistics(leven.compute_similarities(tokens, batch.hypotheses, batch.references))


class _BagStatistics(NamedTuple):
    """Sizes of the token sets, and dot products of the token count vectors: each [rows, references]."""

    hypothesis_size: Float64Array
    reference_size: Float64Array
    intersection_size: Float64Array
    hypothesis_squared_norm: Float64Array
    reference_squared_norm: Float64Array
    dot_product: Float64Array


@dataclass(frozen=True, kw_only=True)
class _BagOfWordsMetric(WordMetric):
    @abstractmethod
    def _compute_fraction(self, bags: _BagStatistics) -> tuple[Float64Array, Float64Array]:
        """Return the numerator and the denominator of the score."""

    def statistics(self, batch: Batch) -> Float64Array:
        tokens = self.tokenize_words(batch)
        bags = batch.shared(
            (_BagStatistics, self.tokenizer, self.lowercase),
            lambda: _BagStatistics(*ngrams.compute_bag_statistics(tokens, batch.hypotheses, batch.references)),
        )
        numerator, denominator = self._compute_fraction(bags)
        scores = np.where(bags.hypothesis_size + bags.reference_size == 0, 1, numerator / np.maximum(denominator, 1))
        return mean_statistics(np.fmax.reduce(scores, axis=1))


@dataclass(frozen=True, kw_only=True)
class Jaccard(_BagOfWordsMetric):
    """Jaccard = |H ∩ R| / |H ∪ R|, with H and R the token sets of the hypothesis and the reference."""

    title = "Jaccard"
    summary = "Shared words over all words"

    def _compute_fraction(self, bags: _BagStatistics) -> tuple[Float64Array, Float64Array]:
        """Return the numerator and the denominator of the score."""
        return bags.intersection_size, bags.hypothesis_size + bags.reference_size - bags.intersection_size


@dataclass(frozen=True, kw_only=True)
class Dice(_BagOfWordsMetric):
    """Dice = 2 |H ∩ R| / (|H| + |R|), with H and R the token sets of the hypothesis and the reference."""

    title = "Dice"
    summary = "Shared words over the mean number of words"

    def _compute_fraction(self, bags: _BagStatistics) -> tuple[Float64Array, Float64Array]:
        """Return the numerator and the denominator of the score."""
        return 2 * bags.intersection_size, bags.hypothesis_size + bags.reference_size


@dataclass(frozen=True, kw_only=True)
class Cosine(_BagOfWordsMetric):
    """Cosine = h.r / (|h| |r|), with h and r the token count vectors of the hypothesis and the reference."""

    title = "Cosine"
    summary = "Cosine of the word counts"

    def _compute_fraction(self, bags: _BagStatistics) -> tuple[Float64Array, Float64Array]:
        """Return the numerator and the denominator of the score."""
        return bags.dot_product, np.sqrt(bags.hypothesis_squared_norm * bags.reference_squared_norm)
