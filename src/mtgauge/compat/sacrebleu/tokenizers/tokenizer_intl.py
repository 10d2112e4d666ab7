"""sacreBLEU's tokenizer `intl`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer
from mtgauge.kernels.tokens import split_tokens


class TokenizerV14International(KernelTokenizer):
    """The international tokenizer of mteval-v14.pl."""

    kernel_name = "intl"

    def __call__(self, line: str) -> str:
        # Unlike the metric, the tokenizer keeps trailing whitespace, which separates a final period from a number.
        return " ".join(split_tokens(line, self._tokenizer.table, self._tokenizer.padded))
