"""TER."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError
from mtgauge.kernels.ter import compute_ter_statistics
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.lexical.base import LexicalMetric, load_tokenizer, tokenize_batch
from mtgauge.text import tokenizers


@dataclass(frozen=True, kw_only=True)
class Ter(LexicalMetric):
    """TER = 100 * (insertions + deletions + substitutions + block shifts) / mean reference length in words.

    Snover et al., "A Study of Translation Edit Rate with Targeted Human Annotation". Lower is better, and a long
    hypothesis can exceed 100. An empty hypothesis scores 100, as does any text against an empty reference.
    For Chinese, `normalized` and `asian_support` default to true. The other unspaced scripts use their default
    word tokenizer unless `normalized` is set. For Japanese, enabling one of the two options alone enables the other
    and splits kana too, so that edits are counted in characters.
    """

    case_sensitive: bool = False
    normalized: bool | None = None
    no_punct: bool = False
    asian_support: bool | None = None
    tokenize: str | None = None

    title = "TER"
    summary = "Word edits and shifts per reference word"
    scale = (0.0, 100.0)
    higher_is_better = False

    def __post_init__(self) -> None:
        if self.normalized and self._tokenizer_name != "tercom":
            raise InputError(f"ter.normalized=True requires the tercom tokenizer, got ter.tokenize={self.tokenize!r}.")

    @property
    def _splits_kana(self) -> bool:
        """Whether exactly one of `normalized` and `asian_support` is set, to true, for Japanese."""
        is_tercom = self.tokenize in (None, "tercom")
        options = {self.normalized, self.asian_support}
        return self.corpus_info.script == "japanese" and is_tercom and options == {True, None}

    @property
    def _tokenizer_name(self) -> str:
        if self.corpus_info.script in ("japanese", "unspaced") and self.normalized is None and not self._splits_kana:
            return self.tokenize or tokenizers.DEFAULT_TOKENIZERS[self.corpus_info.script]
        return self.tokenize or "tercom"

    def _resolve_option(self, value: bool | None) -> bool:
        """Return `value`, or the default of `normalized` and `asian_support` if it is None."""
        if value is not None:
            return value
        return self._splits_kana or (self.corpus_info.script == "chinese" and self._tokenizer_name == "tercom")

    @cached_property
    def tokenizer(self) -> tokenizers.Tokenizer:
        asian = self._resolve_option(self.asian_support)
        if self._tokenizer_name == "tercom":
            tokenizer = tokenizers.get_tercom_tokenizer(self._resolve_option(self.normalized), asian)
        else:
            tokenizer = load_tokenizer(self._tokenizer_name)
        if self._splits_kana:
            tokenizer = tokenizers.add_kana_splitting(tokenizer)
        if not self.tokenize:
            tokenizer = self.adapt_tokenizer(tokenizer)
        return tokenizers.remove_punctuation(tokenizer, asian) if self.no_punct else tokenizer

    def statistics(self, batch: Batch) -> Float64Array:
        words = tokenize_batch(batch, self.tokenizer, self.select_case_rule(not self.case_sensitive))
        return compute_ter_statistics(words, batch.hypotheses, batch.references)

    def score(self, totals: Float64Array) -> Float64Array:
        edits, length = totals[..., 0], totals[..., 1]
        # If the reference length is 0, any edit gives a score of 100.
        return 100 * (edits / np.where(length > 0, length, np.maximum(edits, 1)))

    def details(self, totals: Float64Array) -> dict[str, Any]:
        return {"edits": int(totals[0]), "reference_length": float(totals[1])}

    def settings(self) -> dict[str, object]:
        normalized = self._resolve_option(self.normalized)
        return {
            "case": self.select_case_rule(not self.case_sensitive).signature,
            "tok": self.tokenizer.signature,
            "norm": normalized,
            # sacreBLEU normalizes references twice, so a text can have a nonzero TER against itself.
            **({"refnorm": "once"} if normalized else {}),
            "punct": not self.no_punct,
            "asian": self._resolve_option(self.asian_support),
        }
