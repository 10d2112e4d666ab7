"""Tests of Leven, Jaccard, Dice and Cosine against direct implementations of their definitions."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import mtgauge

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")


def compute_cosine(hypothesis, reference):
    h, r = Counter(hypothesis), Counter(reference)
    return sum(h[word] * r[word] for word in h) / math.hypot(*h.values()) / math.hypot(*r.values())


DEFINITIONS = {
    "leven": lambda h, r: 1 - Levenshtein.distance(h, r) / max(len(h), len(r)),
    "jaccard": lambda h, r: len(set(h) & set(r)) / len(set(h) | set(r)),
    "dice": lambda h, r: 2 * len(set(h) & set(r)) / (len(set(h)) + len(set(r))),
    "cosine": compute_cosine,
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_overlap_metric_matches_definition(name):
    rng = random.Random(4)

    def sample_words(*lengths):
        return [f"w{rng.randrange(rng.choice([2, 9, 200]))}" for _ in range(rng.choice(lengths))]

    lengths = (1, 3, 20, 63, 64, 65, 128, 200)
    rows = [(sample_words(0, *lengths), [sample_words(*lengths) for _ in range(rng.randint(1, 3))]) for _ in range(300)]
    expected = [
        max(DEFINITIONS[name](hypothesis, reference) for reference in references) if hypothesis else 0
        for hypothesis, references in rows
    ]
    result = mtgauge.score([" ".join(h) for h, _ in rows], [[" ".join(r) for r in rs] for _, rs in rows], [name])[name]
    np.testing.assert_allclose(result.segments, expected, rtol=0, atol=1e-12)
    assert result.score == pytest.approx(np.mean(expected))


def test_overlap_metrics_match_worked_example():
    result = mtgauge.score("a b b c", "a b d", list(DEFINITIONS))
    assert [result[name].score for name in DEFINITIONS] == pytest.approx([1 / 2, 2 / 4, 4 / 6, 3 / math.sqrt(6 * 3)])


@pytest.mark.parametrize("name", DEFINITIONS)
def test_overlap_metric_scores_empty_texts(name):
    assert mtgauge.score(["", "a", "", " "], ["", "", "a", ""], [name])[name].segments.tolist() == [1, 0, 0, 1]
