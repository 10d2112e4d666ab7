"""sacreBLEU's tokenizer for TER."""

from functools import lru_cache, partial

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import BaseTokenizer
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.lexical.ter import Ter

_build_core = lru_cache(maxsize=16)(partial(Ter, name="ter", corpus_info=CorpusInfo()))


class TercomTokenizer(BaseTokenizer):
    """Tercom's tokenizer, with the options of `TER`."""

    def __init__(
        self,
        normalized: bool = False,
        no_punct: bool = False,
        asian_support: bool = False,
        case_sensitive: bool = False,
    ) -> None:
        self._normalized, self._no_punct = normalized, no_punct
        self._asian_support, self._case_sensitive = asian_support, case_sensitive

    @property
    def core(self) -> Ter:
        """The mtgauge metric that tokenizes with these options."""
        return _build_core(
            normalized=bool(self._normalized),
            no_punct=bool(self._no_punct),
            asian_support=bool(self._asian_support),
            case_sensitive=bool(self._case_sensitive),
        )

    def signature(self) -> str:
        return "tercom"

    def __call__(self, sent: str) -> str:
        return " ".join(self.core.tokenizer.split_text(sent if self._case_sensitive else sent.lower()))
