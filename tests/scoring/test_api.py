import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mtgauge
from mtgauge.cli.main import COMMANDS
from mtgauge.corpus.converters import as_corpus
from mtgauge.kernels import leven, ngrams, pairwise, ranks, screen, strings, ter, ties, tokens
from mtgauge.metrics.lexical.bleu import Bleu

HYPOTHESES = ["the cat sat on a mat", "it rains a lot today", "the cat sat on a mat"]
FIRST = ["the cat sat on the mat", "it rains heavily today", "the cat sat on the mat"]
SECOND = ["a cat sat on a mat", "today it rains a lot", "a cat sat on a mat"]


def compute_segment_scores(*arguments):
    return [score.segments.tolist() for score in mtgauge.score(*arguments).values()]


@pytest.mark.parametrize("module", [leven, ngrams, pairwise, ranks, screen, strings, ter, ties, tokens])
def test_kernels_are_compiled(module):
    assert not module.__file__.endswith(".py")


@pytest.mark.parametrize(
    "column_type", [tuple, iter, np.array, pl.Series, lambda texts: pd.Series(texts, index=[7, 3, 5])]
)
def test_score_accepts_any_column_type(column_type):
    assert compute_segment_scores(column_type(HYPOTHESES), column_type(FIRST)) == compute_segment_scores(
        HYPOTHESES, FIRST
    )


@pytest.mark.parametrize(
    "column_type", [np.array, pd.DataFrame, pd.Series, pl.Series, lambda rows: pl.DataFrame(rows, orient="row")]
)
def test_score_accepts_several_references_of_any_type(column_type):
    rows = [list(row) for row in zip(FIRST, SECOND, strict=True)]
    assert (
        compute_segment_scores(HYPOTHESES, column_type(rows))
        == compute_segment_scores(HYPOTHESES, rows)
        != compute_segment_scores(HYPOTHESES, FIRST)
    )


def test_score_accepts_one_string_with_several_references():
    assert compute_segment_scores(HYPOTHESES[0], [FIRST[0], SECOND[0]]) == compute_segment_scores(
        HYPOTHESES[:1], [[FIRST[0], SECOND[0]]]
    )


def test_score_accepts_several_systems():
    results = mtgauge.score({"a": HYPOTHESES, "b": FIRST}, FIRST)
    assert list(results) == ["a", "b"]
    assert results["a"]["chrf"].score == mtgauge.score(HYPOTHESES, FIRST)["chrf"].score
    assert results["b"]["chrf"].score == 100


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        ([], [], "no hypotheses"),
        (["a", None], ["a", "b"], r"hypotheses\[1\] is missing"),
        (pd.Series(["a", np.nan]), ["a", "b"], "keep_default_na"),
        ([["a", "b"]], ["a b"], r"hypotheses\[0\] is of type list"),
        (["a"], [None], r"references\[0\] is missing"),
        ({"a", "b"}, ["a", "b"], "not set"),
        ({"x": ["a"], "y": ["a", "b"]}, ["a"], "'y' has 2 hypotheses"),
    ],
)
def test_score_names_an_invalid_column(hypotheses, references, message):
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.score(hypotheses, references)


def test_score_computes_a_repeated_row_once(monkeypatch):
    sizes, statistics = [], Bleu.statistics
    monkeypatch.setattr(Bleu, "statistics", lambda self, batch: sizes.append(len(batch)) or statistics(self, batch))
    mtgauge.score({"a": HYPOTHESES, "b": HYPOTHESES}, FIRST, "bleu")
    assert sizes == [2]


def test_metric_option_overrides_general_option():
    result = mtgauge.score("A b", "a b", "leven,dice", options={"dice.lowercase": "no", "lowercase": True})
    assert (result["leven"].score, result["dice"].score) == (1, 0.5)


def test_every_command_but_sacrebleu_has_a_function():
    assert all(callable(getattr(mtgauge, name)) for name in COMMANDS if name != "sacrebleu")
    assert mtgauge.metrics()["bleu"] is Bleu


def score_large_corpus(seed):
    words = np.random.default_rng(0).choice([f"w{number}" for number in range(50)], (2, 3000, 20))
    return compute_segment_scores(*([" ".join(row) for row in side] for side in words))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_score_is_equal_in_threads_and_forked_workers():
    expected = score_large_corpus(0)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(score_large_corpus, range(3))) == [expected] * 3
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(score_large_corpus, range(2)).get(60) == [expected] * 2


def test_a_metric_that_uses_documents_gets_each_row_s_context(monkeypatch):
    contexts, statistics = {}, Bleu.statistics

    def record_contexts(self, batch):
        for hypothesis, context in zip(batch.hypotheses, batch.contexts, strict=True):
            contexts[batch.texts[hypothesis]] = batch.texts[context] if context >= 0 else None
        return statistics(self, batch)

    monkeypatch.setattr(Bleu, "uses_documents", True)
    monkeypatch.setattr(Bleu, "statistics", record_contexts)
    corpus = as_corpus(
        {"x": ["a", "b", "c"], "y": ["d", "b", "c"]}, ["r"] * 3, ["s1", "s2", "s3"], documents=list("AAB")
    )
    mtgauge.score(corpus, metrics="bleu")
    assert contexts == {"a": "s1\ns2", "b": "s1\ns2", "d": "s1\ns2", "c": None}
