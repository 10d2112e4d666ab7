"""BLEU."""

from dataclasses import dataclass
from typing import Any, Literal

from mtgauge.arrays import Float64Array
from mtgauge.kernels import ngrams
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.lexical.base import WordMetric
from mtgauge.metrics.options import check_range

DEFAULT_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}


@dataclass(frozen=True, kw_only=True)
class Bleu(WordMetric):
    """BLEU = 100 * BP * (p_1 * ... * p_N) ^ (1 / N), with BP = min(1, exp(1 - reference length / hypothesis length)).

    p_n is the clipped precision of word n-grams, and N is `max_ngram_order`.

    Papineni et al., "BLEU: a Method for Automatic Evaluation of Machine Translation"; the smoothing methods are
    from Chen and Cherry, "A Systematic Comparison of Smoothing Techniques for Sentence-Level BLEU". 0 to 100.
    An empty hypothesis scores 0. Unless `effective_order` is set, segment scores omit the orders for which
    the hypothesis is too short, and corpus scores do not.
    """

    smooth_method: Literal["exp", "floor", "add-k", "none"] = "exp"
    smooth_value: float | None = None
    max_ngram_order: int = 4
    effective_order: bool | None = None

    title = "BLEU"
    summary = "Precision of word n-grams, with a brevity penalty"
    scale = (0.0, 100.0)

    def __post_init__(self) -> None:
        check_range(self, "max_ngram_order", 1, ngrams.MAX_ORDER)
        check_range(self, "smooth_value", 0, 1000)

    def statistics(self, batch: Batch) -> Float64Array:
        tokens = self.tokenize_words(batch)
        return ngrams.compute_bleu_statistics(tokens, batch.hypotheses, batch.references, self.max_ngram_order)

    def score(self, totals: Float64Array) -> Float64Array:
        return self.compute_components(totals, self.effective_order is True)[..., 0]

    def compute_segment_scores(self, statistics: Float64Array) -> Float64Array:
        return self.compute_components(statistics, self.effective_order is not False)[..., 0].copy()

    def details(self, totals: Float64Array) -> dict[str, Any]:
        _, penalty, *precisions = self.compute_components(totals, False).tolist()
        return {
            "precisions": precisions,
            "brevity_penalty": penalty,
            "hypothesis_length": int(totals[0]),
            "reference_length": int(totals[1]),
        }

    def settings(self) -> dict[str, object]:
        smooth, value = str(self.smooth_method), self.resolved_smooth_value
        if smooth in DEFAULT_SMOOTH_VALUES:
            smooth += f"[{value:.2f}]" if value == round(value, 2) else f"[{value}]"
        return {
            "case": self.select_case_rule(self.lowercase).signature,
            "eff": self.effective_order is True,
            **({"segeff": False} if self.effective_order is False else {}),
            "tok": self.tokenizer.signature,
            "smooth": smooth,
            **({} if self.max_ngram_order == 4 else {"order": self.max_ngram_order}),
        }

    @property
    def resolved_smooth_value(self) -> float:
        """`smooth_value`, or the default of `smooth_method` if it is None."""
        return DEFAULT_SMOOTH_VALUES.get(self.smooth_method, 0.0) if self.smooth_value is None else self.smooth_value

    def compute_components(self, totals: Float64Array, effective_order: bool) -> Float64Array:
        """Return the score, the brevity penalty and the precision of each order: [..., 2 + max_ngram_order]."""
        rows = totals.reshape(-1, totals.shape[-1]).astype(float, copy=False)
        result = ngrams.compute_bleu_components(rows, self.smooth_method, self.resolved_smooth_value, effective_order)
        return result.reshape(*totals.shape[:-1], result.shape[-1])
