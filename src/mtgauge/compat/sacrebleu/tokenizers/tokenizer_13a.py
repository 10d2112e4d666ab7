"""sacreBLEU's tokenizer `13a`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class Tokenizer13a(KernelTokenizer):
    """The tokenizer of mteval-v13a.pl, which WMT uses."""

    kernel_name = "13a"
