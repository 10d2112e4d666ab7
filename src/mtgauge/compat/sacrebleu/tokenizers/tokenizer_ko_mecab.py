"""sacreBLEU's tokenizer `ko-mecab`."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class TokenizerKoMecab(KernelTokenizer):
    """MeCab with mecab-ko-dic."""

    kernel_name = "ko-mecab"

    def __call__(self, line: str) -> str:
        return self._tokenizer.preprocess(line).strip()
