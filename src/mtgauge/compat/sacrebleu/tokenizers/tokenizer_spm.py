"""sacreBLEU's SentencePiece tokenizers, for spBLEU."""

from mtgauge.compat.sacrebleu.tokenizers.tokenizer_base import KernelTokenizer


class TokenizerSPM(KernelTokenizer):
    """The SentencePiece model `key`: `flores101` (or `spm`), `flores200` or `spBLEU-1K`."""

    def __init__(self, key: str = "spm") -> None:
        self.name = self.kernel_name = "flores101" if key == "spm" else key

    def __call__(self, line: str) -> str:
        return self._tokenizer.preprocess(line).strip()


class Flores101Tokenizer(TokenizerSPM):
    """The model `flores101`."""

    def __init__(self) -> None:
        super().__init__("flores101")


class Flores200Tokenizer(TokenizerSPM):
    """The model `flores200`."""

    def __init__(self) -> None:
        super().__init__("flores200")


class spBLEU1KTokenizer(TokenizerSPM):  # noqa: N801
    """The model `spBLEU-1K`."""

    def __init__(self) -> None:
        super().__init__("spBLEU-1K")
