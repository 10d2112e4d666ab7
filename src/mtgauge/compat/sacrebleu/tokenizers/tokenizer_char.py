"""sacreBLEU's tokenizer `char`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class TokenizerChar(KernelTokenizer):
    """Makes each character a token."""

    kernel_name = "char"

    def __call__(self, line: str) -> str:
        return " ".join(line)
