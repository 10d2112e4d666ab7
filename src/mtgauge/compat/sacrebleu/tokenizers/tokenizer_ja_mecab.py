"""sacreBLEU's tokenizer `ja-mecab`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class TokenizerJaMecab(KernelTokenizer):
    """MeCab with the IPA dictionary."""

    kernel_name = "ja-mecab"

    def __call__(self, line: str) -> str:
        return self._tokenizer.preprocess(line).strip()
