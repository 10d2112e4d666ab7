import numpy as np
import pytest
from sacrebleu import sentence_chrf

import mtgauge
from mtgauge.scoring.score_columns import build_scored_corpus, collect_scores

HYPOTHESES = ["the cat sat down", "a dog ran off"]
REFERENCES = ["the cat sat", "the dog ran away"]


def build_corpus(*column_names):
    return build_scored_corpus(HYPOTHESES, REFERENCES, None, "en", {name: [1, 2] for name in column_names})


def test_collect_scores_averages_each_system_over_its_present_values():
    corpus = build_scored_corpus(None, None, None, None, {"mine": {"a": [1, None, 4], "b": [None] * 3}})
    results = collect_scores(corpus, None, None, "bleu")
    assert not corpus.has_hypotheses
    assert list(results.metrics) == ["mine"]
    assert results["a"]["mine"].score == 2.5
    assert np.isnan(results["b"]["mine"].score)


@pytest.mark.parametrize(
    ("metrics", "only", "expected"),
    [
        (None, None, ["bleu", "CHRF", "mine"]),
        ("ter", None, ["ter", "CHRF", "mine"]),
        (None, "mine,human_da", ["mine", "human_da"]),
        ("ter", ["mine"], ["ter", "mine"]),
    ],
)
def test_collect_scores_selects_metrics_and_columns(metrics, only, expected):
    corpus = build_corpus("CHRF", "mine", "human_da", "is_human")
    assert list(collect_scores(corpus, metrics, None, "bleu,chrf", only=only).metrics) == expected


def test_collect_scores_keeps_a_column_beside_the_metric_of_the_same_name():
    scores = collect_scores(build_corpus("chrf"), "chrf", None, ()).segment_scores
    expected = [sentence_chrf(text, [reference]).score for text, reference in zip(HYPOTHESES, REFERENCES, strict=True)]
    assert scores["chrf"] == pytest.approx(expected)
    assert scores["chrf (given)"].tolist() == [1, 2]


@pytest.mark.parametrize("parameter", ["only", "lower_is_better"])
def test_collect_scores_rejects_unknown_column(parameter):
    with pytest.raises(mtgauge.InputError, match=r"named 'mien'\. Did you mean 'mine'"):
        collect_scores(build_corpus("mine"), None, None, "bleu", **{parameter: "mien"})


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 2, 3], r"shape \(3,\); expected \(2,\)"), (["x", "y"], "must be numbers"), ({"b": [1, 2]}, "by system")],
)
def test_build_scored_corpus_rejects_invalid_scores(values, message):
    with pytest.raises(mtgauge.InputError, match=message):
        build_scored_corpus(HYPOTHESES, REFERENCES, None, None, {"mine": values})
