"""chrF and chrF++."""

from dataclasses import dataclass

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError
from mtgauge.kernels import ngrams
from mtgauge.kernels.pairwise import count_shared_ngrams
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.lexical.base import LexicalMetric, tokenize_batch
from mtgauge.metrics.options import check_range
from mtgauge.text.tokenizers import DEFAULT_TOKENIZERS, Tokenizer, get_character_and_space_tokenizer, get_tokenizer


@dataclass(frozen=True, kw_only=True)
class ChrF(LexicalMetric):
    """chrF = 100 * (1 + beta²) P R / (beta² P + R), with P and R the mean precision and recall over n-gram orders.

    Popović, "chrF: character n-gram F-score for automatic MT evaluation". 0 to 100. An empty hypothesis scores 0.
    With several references, the first best one is used. The words for `word_order` are split at spaces and punctuation
    (`tokenize=chrf`). In unspaced scripts that would reward the positions of stray spaces, so the script's default
    word tokenizer is used instead.
    """

    char_order: int = 6
    word_order: int = 0
    beta: float = 2
    lowercase: bool = False
    whitespace: bool = False
    eps_smoothing: bool = False
    tokenize: str | None = None

    title = "chrF"
    summary = "F-score of character n-grams"
    scale = (0.0, 100.0)

    def __post_init__(self) -> None:
        check_range(self, "char_order", 0, ngrams.MAX_ORDER)
        check_range(self, "word_order", 0, ngrams.MAX_ORDER)
        check_range(self, "beta", 0, 1000)
        if self.char_order + self.word_order == 0:
            raise InputError(f"{self.name}.char_order and {self.name}.word_order are both 0; one must be positive.")

    @property
    def _char_tokenizer(self) -> Tokenizer:
        return get_character_and_space_tokenizer() if self.whitespace else get_tokenizer("char")

    @property
    def _word_tokenizer(self) -> Tokenizer:
        has_spaces = self.corpus_info.script in ("spaced", "korean")
        return self.select_tokenizer(
            self.tokenize, "chrf" if has_spaces else DEFAULT_TOKENIZERS[self.corpus_info.script]
        )

    def statistics(self, batch: Batch) -> Float64Array:
        case = self.select_case_rule(self.lowercase)
        return ngrams.compute_chrf_statistics(
            tokenize_batch(batch, self._char_tokenizer, case),
            tokenize_batch(batch, self._word_tokenizer, case) if self.word_order else None,
            batch.hypotheses,
            batch.references,
            self.char_order,
            self.word_order,
            self.beta,
            self.eps_smoothing,
        )

    def score(self, totals: Float64Array) -> Float64Array:
        rows = np.require(totals.reshape(-1, totals.shape[-1]), float, ("C", "W"))
        return ngrams.compute_chrf_scores(rows, self.beta, self.eps_smoothing).reshape(totals.shape[:-1])

    def pairwise(self, texts: list[str], source: str | None = None) -> Float64Array:
        levels = ((self._char_tokenizer, self.char_order), (self._word_tokenizer, self.word_order))
        counts = [
            count_shared_ngrams(tokenizer.encode_texts(texts, self.select_case_rule(self.lowercase).lower), order)
            for tokenizer, order in levels
            if order
        ]
        totals, shared = map(np.concatenate, zip(*counts, strict=True))
        return ngrams.compute_chrf_matrix(totals, shared, self.beta, self.eps_smoothing)

    def settings(self) -> dict[str, object]:
        has_custom_tokenizer = self.word_order and self._word_tokenizer.signature != "chrf"
        return {
            "case": self.select_case_rule(self.lowercase).signature,
            "eff": not self.eps_smoothing,
            "nc": self.char_order,
            "nw": self.word_order,
            "space": self.whitespace,
            **({} if self.beta == 2 else {"beta": f"{self.beta:g}"}),
            **({"tok": self._word_tokenizer.signature} if has_custom_tokenizer else {}),
        }


@dataclass(frozen=True, kw_only=True)
class ChrFPlusPlus(ChrF):
    """chrF with word unigrams and bigrams as two more orders: Popović, "chrF++: words helping character n-grams"."""

    word_order: int = 2

    title = "chrF++"
    summary = "F-score of character and word n-grams"
