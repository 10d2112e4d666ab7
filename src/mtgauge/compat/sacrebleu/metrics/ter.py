"""sacreBLEU's TER."""

from collections.abc import Callable, Mapping
from typing import Any

from mtgauge.arrays import Float64Array
from mtgauge.compat.sacrebleu.metrics.base import Metric, Score, Signature, Streams
from mtgauge.compat.sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer
from mtgauge.metrics.lexical.ter import Ter


class TERSignature(Signature):
    """The signature of `TER`."""

    _SHORT_KEYS = Signature._SHORT_KEYS | {"tok": "t", "norm": "nr", "punct": "pn", "asian": "as"}

    def _get_settings(self, args: Mapping[str, Any]) -> dict[str, object]:
        return {
            "case": "mixed" if args["case_sensitive"] else "lc",
            "tok": args["tokenizer_signature"],
            "norm": args["normalized"],
            "punct": not args["no_punct"],
            "asian": args["asian_support"],
        }


class TERScore(Score):
    """A TER score with its edit count and mean reference length."""

    def __init__(self, score: float, num_edits: float, ref_length: float) -> None:
        super().__init__("TER", score)
        self.num_edits, self.ref_length = int(num_edits), ref_length


class TER(Metric[TERScore]):
    """sacreBLEU's `TER`. As there, the constructor's options act through the attribute `tokenizer`."""

    _SIGNATURE_TYPE = TERSignature

    def __init__(
        self,
        normalized: bool = False,
        no_punct: bool = False,
        asian_support: bool = False,
        case_sensitive: bool = False,
        references: Streams | None = None,
    ) -> None:
        self.normalized, self.no_punct = normalized, no_punct
        self.asian_support, self.case_sensitive = asian_support, case_sensitive
        tokenizer = TercomTokenizer(normalized, no_punct, asian_support, case_sensitive)
        self.tokenizer: Callable[[str], str] = tokenizer
        self.tokenizer_signature = tokenizer.signature()
        super().__init__(references)

    @property
    def _built_in_tokenizer(self) -> TercomTokenizer | None:
        """`tokenizer`, or None if the caller has replaced it or `_preprocess_segment`."""
        is_overridden = getattr(self._preprocess_segment, "__func__", None) is not TER._preprocess_segment
        return self.tokenizer if type(self.tokenizer) is TercomTokenizer and not is_overridden else None

    @property
    def core(self) -> Ter:
        return (self._built_in_tokenizer or TercomTokenizer(case_sensitive=True)).core

    def _preprocess_segment(self, sent: str) -> str:
        return self.tokenizer(sent.rstrip())

    def _prepare_texts(self, texts: list[str]) -> list[str]:
        return texts if self._built_in_tokenizer else list(map(self._preprocess_segment, texts))

    def _prepare_references(self, references: list[str]) -> list[str]:
        """Tokenize `references` an extra time as sacreBLEU does, which changes some of them if `normalized` is set."""
        if self._built_in_tokenizer and not self.core.normalized:
            return references
        return self._prepare_texts(list(map(self._preprocess_segment, references)))

    def build_score(self, totals: Float64Array) -> TERScore:
        return TERScore(float(self.core.score(totals)), totals[0], float(totals[1]))
