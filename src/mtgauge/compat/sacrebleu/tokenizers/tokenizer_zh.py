"""sacreBLEU's tokenizer `zh`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class TokenizerZh(KernelTokenizer):
    """Splits Chinese characters, and the remaining text as `13a` does."""

    kernel_name = "zh"
