"""sacreBLEU's n-gram counters. The metrics do not use them."""

from collections import Counter
from collections.abc import Iterator, Sequence


def _iter_ngrams(items: Sequence[str], order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(items[offset:] for offset in range(order)), strict=False)


def extract_word_ngrams(tokens: Sequence[str], n: int) -> Counter[str]:
    """Count the n-grams of `tokens`, each joined by spaces."""
    return Counter(map(" ".join, _iter_ngrams(tokens, n)))


def extract_all_word_ngrams(line: str, min_order: int, max_order: int) -> tuple[Counter[tuple[str, ...]], int]:
    """Return the counts of the word n-grams of all orders, and the number of words."""
    words = line.split()
    orders = range(min_order, max_order + 1)
    return Counter(ngram for order in orders for ngram in _iter_ngrams(words, order)), len(words)


def extract_char_ngrams(line: str, n: int, include_whitespace: bool = False) -> Counter[str]:
    """Count the character n-grams of `line`."""
    return Counter(map("".join, _iter_ngrams(line if include_whitespace else "".join(line.split()), n)))


def extract_all_char_ngrams(line: str, max_order: int, include_whitespace: bool = False) -> list[Counter[str]]:
    """Count the character n-grams of each order from 1 to `max_order`."""
    return [extract_char_ngrams(line, order, include_whitespace) for order in range(1, max_order + 1)]
