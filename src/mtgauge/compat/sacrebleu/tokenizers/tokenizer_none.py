"""sacreBLEU's tokenizer `none`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class NoneTokenizer(KernelTokenizer):
    """Leaves a line unchanged."""

    kernel_name = "none"

    def __call__(self, line: str) -> str:
        return line
