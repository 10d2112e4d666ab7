"""The kernels of the checks, against direct implementations on random texts."""

import random
import re
from itertools import groupby

import pytest

from mtgauge.kernels.checks import count_shared_words, find_repetitions, find_substrings


def generate_texts(pieces, seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(300)]


@pytest.mark.parametrize("min_length", [1, 3, 8, 11])
def test_repetition_has_the_most_repeated_characters(min_length):
    texts = generate_texts(["a", "abcde ", "語😀", "the same words "], seed=0)
    for text, (start, end, period) in zip(texts, find_repetitions(texts, min_length).tolist(), strict=True):
        lengths = [
            length
            for shift in range(1, len(text) // 2 + 2)
            for is_equal, run in groupby(map(str.__eq__, text, text[shift:], strict=False))
            if is_equal and (length := len(list(run))) >= max(shift - 2, min_length)
        ]
        assert end - start - period == max(lengths, default=0)
        assert text[start : end - period] == text[start + period : end]


def test_shared_words_are_counted_without_case():
    texts, others = (generate_texts(["Öl ", "öL,", "it ", "IS1", " 語", "😀", "[", "да "], seed) for seed in (1, 2))
    for text, other, counts in zip(texts, others, count_shared_words(texts, others).tolist(), strict=True):
        words, other_words = (re.findall(r"[^\W\d]+?(?:(?<=語)|(?![^\W\d]))", side.lower()) for side in (text, other))
        is_shared = [word in other_words for word in words]
        longest_run = max((sum(run) for _, run in groupby(is_shared)), default=0)
        assert counts == [len(words), sum(is_shared), longest_run, sum(is_shared)]


def test_placeholders_are_no_plain_words():
    text = "%(user_name)s has %d files%s %(open 5% share %"
    assert count_shared_words([text], [text]).tolist() == [[9, 9, 9, 4]]


def test_substrings_are_found():
    texts, substrings = generate_texts(["w", "ww.", ":", "/", "plain text", "語", "ÿ"], seed=3), ["www.", "://"]
    assert find_substrings(texts, substrings).tolist() == ["www." in text or "://" in text for text in texts]
