"""The base classes of sacreBLEU's tokenizers."""

from mtgauge.metrics.lexical.base import load_tokenizer
from mtgauge.text.tokenizers import Tokenizer


class BaseTokenizer:
    """A function from a line to its tokens, joined by spaces."""

    def signature(self) -> str:
        """Return the name in metric signatures."""
        raise NotImplementedError

    def __call__(self, line: str) -> str:
        raise NotImplementedError


class KernelTokenizer(BaseTokenizer):
    """A view of the core's tokenizer `kernel_name`."""

    kernel_name: str

    @property
    def _tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.kernel_name)

    def signature(self) -> str:
        return self._tokenizer.signature

    def __call__(self, line: str) -> str:
        return " ".join(self._tokenizer.split_text(line))


def get_kernel_name(tokenizer: object) -> str | None:
    """Return the name under which the core runs `tokenizer`, or None for a caller's own function or subclass."""
    is_built_in = type(tokenizer).__module__.startswith(__name__.removesuffix("base"))
    return tokenizer.kernel_name if is_built_in and isinstance(tokenizer, KernelTokenizer) else None
