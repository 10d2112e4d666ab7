"""sacreBLEU's tokenizer classes, one module each."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import BaseTokenizer

__all__ = ["BaseTokenizer"]
