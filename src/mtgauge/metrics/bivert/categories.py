"""The categories of word pairs, and the features derived from them."""

from typing import NamedTuple

GRADED_CATEGORIES = ("extra", "missing", "stop", "inflection", "derivation", "sense", "name")
"""Categories whose costs are divided by the word count."""
CRITICAL_CATEGORIES = ("negation", "antonym", "number")
"""Categories that count per occurrence: one such error changes the meaning of a sentence of any length."""
CATEGORIES = (*GRADED_CATEGORIES, *CRITICAL_CATEGORIES)
"""Every category except `same`, whose cost is 0."""


class ClassifiedPair(NamedTuple):
    """The indices of two aligned words, or of an unaligned word and None, with a category and a cost in [0, 1]."""

    left_index: int | None
    right_index: int | None
    category: str
    cost: float


def sum_costs(pairs: list[ClassifiedPair]) -> dict[str, float]:
    """Sum the costs of `pairs` by category."""
    cost_sums = dict.fromkeys(("same", *CATEGORIES), 0.0)
    for _, _, category, cost in pairs:
        cost_sums[category] += cost
    return cost_sums


def compute_features(pairs: list[ClassifiedPair], left_word_count: int) -> list[float]:
    """Compute the summed cost of each of `CATEGORIES`, divided by `left_word_count` for the graded ones."""
    cost_sums = sum_costs(pairs)
    graded_features = [cost_sums[category] / max(left_word_count, 1) for category in GRADED_CATEGORIES]
    return graded_features + [cost_sums[category] for category in CRITICAL_CATEGORIES]
