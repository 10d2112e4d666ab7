"""The punctuation rules that sacreBLEU's tokenizers `13a` and `zh` share."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import BaseTokenizer
from mtgauge.kernels.tokens import split_tokens
from mtgauge.text.tokenizers import get_tokenizer


class TokenizerRegexp(BaseTokenizer):
    """Splits as `13a` does, without its preprocessing."""

    def signature(self) -> str:
        return "re"

    def __call__(self, line: str) -> str:
        return " ".join(split_tokens(line, get_tokenizer("13a").table, False))
