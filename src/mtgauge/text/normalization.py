"""Unicode normalization."""

from mtgauge.kernels.strings import normalize_unicode


def normalize_text(text: str) -> str:
    """Return `text` in NFC, without leading and trailing whitespace."""
    return normalize_unicode("NFC", text).strip()
