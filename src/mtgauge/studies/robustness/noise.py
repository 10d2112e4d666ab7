"""Seeded word-level noise."""

import random
from collections.abc import Sequence

from mtgauge.text.segmentation import find_word_spans

NOISE_TYPES = ("typo", "drop", "swap", "repeat", "replace")


def find_alphanumeric_spans(text: str) -> list[tuple[int, int]]:
    """Return the spans of the words of `text` that start with a letter or a digit."""
    return [(start, end) for start, end in find_word_spans(text) if text[start].isalnum()]


def build_vocabulary(texts: Sequence[str]) -> list[str]:
    """Return the distinct words of `texts`, sorted."""
    # No word contains a space, so each distinct chunk between spaces is segmented once.
    chunks = {chunk for text in set(texts) for chunk in text.split(" ")}
    return sorted({chunk[start:end] for chunk in chunks for start, end in find_alphanumeric_spans(chunk)})


def add_noise(
    text: str, levels: Sequence[float], noise_types: Sequence[str], vocabulary: Sequence[str], seed: int
) -> list[str]:
    """Return one copy of `text` per level, in which each word is perturbed with that probability.

    Replacement words come from `vocabulary`. The random draws depend only on `seed` and `text`, so equal texts stay
    equal and a higher level only adds noise.
    """
    if not (spans := find_alphanumeric_spans(text)):
        return [text] * len(levels)
    words = [text[start:end] for start, end in spans]
    separators = [text[end:start] for (_, end), (start, _) in zip(spans, [*spans[1:], (len(text), 0)], strict=True)]
    rng = random.Random(f"{seed} {text}")
    draws = [(rng.random(), (index, rng.choice(noise_types), rng.random())) for index in range(len(words))]
    edit_lists = ([edit for draw, edit in draws if draw < level] for level in levels)
    prefix = text[: spans[0][0]]
    return [prefix + _apply_edits(words, separators, edits, vocabulary) if edits else text for edits in edit_lists]


def _apply_edits(
    words: list[str], separators: list[str], edits: list[tuple[int, str, float]], vocabulary: Sequence[str]
) -> str:
    """Apply edits `(word index, noise type, uniform draw)`, and join each word with the separator after it."""
    words, separators = words.copy(), separators.copy()
    for index, noise_type, draw in edits:
        if noise_type == "typo":
            words[index] = _add_typo(words[index], draw)
        elif noise_type == "drop":
            words[index], separators[index] = "", separators[index].removeprefix(" ")
        elif noise_type == "swap":
            neighbor = index - 1 if index else min(1, len(words) - 1)
            words[index], words[neighbor] = words[neighbor], words[index]
        elif noise_type == "repeat":
            words[index] += (" " if " " in separators[index] + separators[index - 1] else "") + words[index]
        else:
            words[index] = vocabulary[int(draw * len(vocabulary))]
    return "".join(word + separator for word, separator in zip(words, separators, strict=True))


def _add_typo(word: str, draw: float) -> str:
    """Transpose two letters, or delete or double one. `draw` in [0, 1) selects the position and the operation."""
    index, operation = divmod(int(draw * 3 * len(word)), 3)
    before, letter, after = word[:index], word[index : index + 1], word[index + 1 :]
    if operation == 0 and after[:1] not in ("", letter):
        return before + after[0] + letter + after[1:]
    return before + after if operation == 1 and len(word) > 1 else before + 2 * letter + after
