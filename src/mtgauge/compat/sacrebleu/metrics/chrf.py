"""sacreBLEU's chrF."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from mtgauge.arrays import Float64Array
from mtgauge.compat.sacrebleu.metrics.base import Metric, Score, Signature, Streams
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.lexical.chrf import ChrF

_build_core = lru_cache(maxsize=64)(partial(ChrF, name="chrf", corpus_info=CorpusInfo()))


class CHRFSignature(Signature):
    """The signature of `CHRF`."""

    _SHORT_KEYS = Signature._SHORT_KEYS | {"space": "s"}

    def _get_settings(self, args: Mapping[str, Any]) -> dict[str, object]:
        return {
            "case": "lc" if args["lowercase"] else "mixed",
            "eff": "no" if args["eps_smoothing"] else "yes",
            "nc": args["char_order"],
            "nw": args["word_order"],
            "space": "yes" if args["whitespace"] else "no",
        }


class CHRFScore(Score):
    """A chrF score with its orders and beta."""

    def __init__(self, score: float, char_order: int, word_order: int, beta: float) -> None:
        super().__init__(f"chrF{beta}{'+' * word_order}", score)
        self.char_order, self.word_order, self.beta = char_order, word_order, beta


class CHRF(Metric[CHRFScore]):
    """sacreBLEU's `CHRF`. `word_order=2` gives chrF++."""

    CHAR_ORDER, WORD_ORDER, BETA = 6, 0, 2
    _SIGNATURE_TYPE = CHRFSignature

    def __init__(
        self,
        char_order: int = CHAR_ORDER,
        word_order: int = WORD_ORDER,
        beta: float = BETA,
        lowercase: bool = False,
        whitespace: bool = False,
        eps_smoothing: bool = False,
        references: Streams | None = None,
    ) -> None:
        self.char_order, self.word_order, self.beta = char_order, word_order, beta
        self.lowercase, self.whitespace, self.eps_smoothing = lowercase, whitespace, eps_smoothing
        self.order = char_order + word_order
        super().__init__(references)

    @property
    def _has_custom_preprocessing(self) -> bool:
        return getattr(self._preprocess_segment, "__func__", None) is not CHRF._preprocess_segment

    @property
    def core(self) -> ChrF:
        return _build_core(
            char_order=self.char_order,
            word_order=self.word_order,
            beta=self.beta,
            lowercase=self.lowercase and not self._has_custom_preprocessing,
            whitespace=self.whitespace,
            eps_smoothing=self.eps_smoothing,
        )

    def _preprocess_segment(self, sent: str) -> str:
        return sent.lower() if self.lowercase else sent

    def _prepare_texts(self, texts: list[str]) -> list[str]:
        return list(map(self._preprocess_segment, texts)) if self._has_custom_preprocessing else texts

    def build_score(self, totals: Float64Array) -> CHRFScore:
        return CHRFScore(float(self.core.score(totals)), self.char_order, self.word_order, self.beta)
