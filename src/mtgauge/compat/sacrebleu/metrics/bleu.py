"""sacreBLEU's BLEU."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.compat.sacrebleu.metrics.base import Metric, Score, Signature, Streams, log_warning
from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import BaseTokenizer, get_kernel_name
from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.lexical.bleu import DEFAULT_SMOOTH_VALUES, Bleu

MAX_NGRAM_ORDER = 4

_TOKENIZERS = {
    "none": "tokenizer_none.NoneTokenizer",
    "zh": "tokenizer_zh.TokenizerZh",
    "13a": "tokenizer_13a.Tokenizer13a",
    "intl": "tokenizer_intl.TokenizerV14International",
    "char": "tokenizer_char.TokenizerChar",
    "ja-mecab": "tokenizer_ja_mecab.TokenizerJaMecab",
    "ko-mecab": "tokenizer_ko_mecab.TokenizerKoMecab",
    "spm": "tokenizer_spm.TokenizerSPM",
    "flores101": "tokenizer_spm.Flores101Tokenizer",
    "flores200": "tokenizer_spm.Flores200Tokenizer",
    "spBLEU-1K": "tokenizer_spm.spBLEU1KTokenizer",
}
_TOKENIZER_PACKAGE = "mtgauge.compat.sacrebleu.tokenizers"
_TOKENIZED_LINE_THRESHOLD = 100

_build_core = lru_cache(maxsize=64)(partial(Bleu, name="bleu", corpus_info=CorpusInfo()))


def _get_tokenizer(name: str) -> type[BaseTokenizer]:
    """Return the class of the tokenizer `name`. Joey NMT imports this function."""
    if name not in _TOKENIZERS:
        raise InputError(f"Unknown tokenizer {name!r}. {format_suggestion(name, _TOKENIZERS)}")
    module, _, class_name = _TOKENIZERS[name].partition(".")
    tokenizer_class: type[BaseTokenizer] = getattr(import_module(f"{_TOKENIZER_PACKAGE}.{module}"), class_name)
    return tokenizer_class


class BLEUSignature(Signature):
    """The signature of `BLEU`."""

    _SHORT_KEYS = Signature._SHORT_KEYS | {"smooth": "s"}

    def _get_settings(self, args: Mapping[str, Any]) -> dict[str, object]:
        smooth = args["smooth_method"]
        if smooth in DEFAULT_SMOOTH_VALUES:
            smooth += f"[{DEFAULT_SMOOTH_VALUES[smooth] if args['smooth_value'] is None else args['smooth_value']:.2f}]"
        return {
            "case": "lc" if args["lowercase"] else "mixed",
            "eff": "yes" if args["effective_order"] else "no",
            "tok": args["tokenizer_signature"],
            "smooth": smooth,
        }


class BLEUScore(Score):
    """A BLEU score with its n-gram counts, precisions, brevity penalty and lengths."""

    def __init__(
        self,
        score: float,
        counts: list[float],
        totals: list[float],
        precisions: list[float],
        bp: float,
        sys_len: int,
        ref_len: int,
    ) -> None:
        super().__init__("BLEU", score)
        self.counts, self.totals, self.precisions, self.bp = counts, totals, precisions, bp
        self.sys_len, self.ref_len = sys_len, ref_len
        self.ratio = sys_len / ref_len if ref_len else 0

    @property
    def prec_str(self) -> str:
        return "/".join(f"{precision:.1f}" for precision in self.precisions)

    @property
    def _verbose(self) -> str:
        lengths = f"hyp_len = {self.sys_len} ref_len = {self.ref_len}"
        return f"{self.prec_str} (BP = {self.bp:.3f} ratio = {self.ratio:.3f} {lengths})"


class BLEU(Metric[BLEUScore]):
    """sacreBLEU's `BLEU`. The attribute `tokenizer` takes any function that joins a line's tokens by spaces."""

    SMOOTH_DEFAULTS: ClassVar[dict[str, float | None]] = {"none": None, **DEFAULT_SMOOTH_VALUES, "exp": None}
    TOKENIZERS = tuple(_TOKENIZERS)
    TOKENIZER_DEFAULT = "13a"
    _TOKENIZER_MAP: ClassVar[dict[str, str]] = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
    _SIGNATURE_TYPE = BLEUSignature

    def __init__(
        self,
        lowercase: bool = False,
        force: bool = False,
        tokenize: str | None = None,
        smooth_method: str = "exp",
        smooth_value: float | None = None,
        max_ngram_order: int = MAX_NGRAM_ORDER,
        effective_order: bool = False,
        trg_lang: str = "",
        references: Streams | None = None,
    ) -> None:
        self.lowercase, self._force, self.trg_lang = lowercase, force, trg_lang
        self.smooth_method, self.smooth_value = smooth_method, smooth_value
        self.max_ngram_order, self.effective_order = max_ngram_order, effective_order
        standard_name = self._TOKENIZER_MAP.get(trg_lang)
        if standard_name and tokenize and tokenize != standard_name:
            log_warning(f"The standard tokenizer for {trg_lang!r} is {standard_name!r}, got tokenize={tokenize!r}.")
        tokenizer = _get_tokenizer(tokenize or standard_name or self.TOKENIZER_DEFAULT)()
        self.tokenizer: Callable[[str], str] = tokenizer
        self.tokenizer_signature = tokenizer.signature()
        super().__init__(references)

    @property
    def _kernel_name(self) -> str | None:
        """The core's name of `tokenizer`, or None if the caller has replaced it or `_preprocess_segment`."""
        is_overridden = getattr(self._preprocess_segment, "__func__", None) is not BLEU._preprocess_segment
        return None if is_overridden else get_kernel_name(self.tokenizer)

    @property
    def core(self) -> Bleu:
        if self.smooth_method not in self.SMOOTH_DEFAULTS:
            suggestion = format_suggestion(self.smooth_method, self.SMOOTH_DEFAULTS)
            raise InputError(f"Unknown smooth_method {self.smooth_method!r}. {suggestion}")
        kernel_name = self._kernel_name
        return _build_core(
            tokenize=kernel_name or "none",
            lowercase=bool(kernel_name and self.lowercase),
            smooth_method=self.smooth_method,
            smooth_value=self.smooth_value,
            max_ngram_order=self.max_ngram_order,
            effective_order=bool(self.effective_order) or None,
        )

    def _preprocess_segment(self, sent: str) -> str:
        return self.tokenizer((sent.lower() if self.lowercase else sent).rstrip())

    def _prepare_texts(self, texts: list[str]) -> list[str]:
        return texts if self._kernel_name else list(map(self._preprocess_segment, texts))

    def _prepare_hypotheses(self, hypotheses: list[str]) -> list[str]:
        count = 0 if self._force else len([text for text in hypotheses if text.endswith(" .")])
        if count >= _TOKENIZED_LINE_THRESHOLD:
            log_warning(
                f"{count} hypotheses end in a tokenized period (' .'). BLEU expects detokenized text: detokenize "
                "them, or set force=True (--force) to suppress this warning."
            )
        return self._prepare_texts(hypotheses)

    def sentence_score(self, hypothesis: str, references: Sequence[str]) -> BLEUScore:
        if not self.effective_order:
            log_warning("With effective_order=False, the BLEU of a short sentence is 0. Set effective_order=True.")
        return super().sentence_score(hypothesis, references)

    def build_score(self, totals: Float64Array) -> BLEUScore:
        core, order = self.core, self.max_ngram_order
        score, penalty, *precisions = core.compute_components(totals, core.effective_order is True).tolist()
        length, reference_length, *counts = totals.astype(int).tolist()
        if core.smooth_method == "add-k" and counts[0]:
            k = core.resolved_smooth_value
            counts = [count + (k if index % order else 0.0) for index, count in enumerate(counts)]
        return BLEUScore(score, counts[:order], counts[order:], precisions, penalty, length, reference_length)

    @staticmethod
    def compute_bleu(
        correct: Sequence[int],
        total: Sequence[int],
        sys_len: int,
        ref_len: int,
        smooth_method: str = "none",
        smooth_value: float | None = None,
        effective_order: bool = False,
        max_ngram_order: int = MAX_NGRAM_ORDER,
    ) -> BLEUScore:
        """Compute BLEU from summed statistics.

        Args:
            correct: The clipped match count of each n-gram order.
            total: The hypothesis n-gram count of each order.
            sys_len: The hypothesis length in tokens.
            ref_len: The closest reference length in tokens.
            smooth_method: `exp`, `floor`, `add-k` or `none`.
            smooth_value: The value for `floor` and `add-k`, or None for their default.
            effective_order: Omit the orders that have no hypothesis n-gram.
            max_ngram_order: The highest n-gram order.

        Returns:
            The score object.
        """
        metric = BLEU(False, False, None, smooth_method, smooth_value, max_ngram_order, effective_order)
        counts = [*correct[:max_ngram_order], *total[:max_ngram_order]]
        return metric.build_score(np.array([sys_len, ref_len, *counts], dtype=float))
