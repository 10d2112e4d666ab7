import random

import pytest
import sacrebleu as original

import mtgauge
from mtgauge import InputError
from mtgauge.compat import sacrebleu

HYPOTHESES = ["The dog bit the man.", "It wasn't john's.", "", "Cafe\u0301 中文 ok"]
REFERENCES = [
    ["The dog bit a man.", "It was not john's.", "Nothing", "Café 中文 ok"],
    ["", None, "Really nothing at all", "Cafe ok"],
]
ATTRIBUTES = {
    "BLEU": ["counts", "totals", "precisions", "bp", "sys_len", "ref_len", "ratio", "prec_str"],
    "chrF": ["beta", "char_order", "word_order"],
    "TER": ["num_edits", "ref_length"],
}


def assert_scores_equal(actual, expected):
    assert str(actual) == str(expected)
    assert actual.format(width=4, score_only=True) == expected.format(width=4, score_only=True)
    for attribute in ["name", "score", *ATTRIBUTES[actual.name[:4]]]:
        assert getattr(actual, attribute) == pytest.approx(getattr(expected, attribute), abs=1e-9), attribute


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bleu", {}),
        ("bleu", {"smooth_method": "add-k", "smooth_value": 0.5, "lowercase": True, "tokenize": "zh"}),
        ("chrf", {}),
        ("chrf", {"word_order": 2, "beta": 1, "remove_whitespace": False}),
        ("ter", {}),
        ("ter", {"normalized": True, "asian_support": True, "no_punct": True}),
        ("ter", {"normalized": True, "case_sensitive": True}),
    ],
)
def test_corpus_and_sentence_functions_match_sacrebleu(kind, settings):
    actual, expected = (getattr(module, f"corpus_{kind}") for module in (sacrebleu, original))
    assert_scores_equal(actual(HYPOTHESES, REFERENCES, **settings), expected(HYPOTHESES, REFERENCES, **settings))
    actual, expected = (getattr(module, f"sentence_{kind}") for module in (sacrebleu, original))
    for hypothesis, *references in zip(HYPOTHESES, *REFERENCES, strict=True):
        assert_scores_equal(actual(hypothesis, references, **settings), expected(hypothesis, references, **settings))


@pytest.mark.parametrize(
    ("name", "settings"), [("BLEU", {"trg_lang": "zh", "max_ngram_order": 2}), ("CHRF", {}), ("TER", {})]
)
def test_corpus_score_uses_constructor_references(name, settings):
    actual, expected = (getattr(module, name)(references=REFERENCES, **settings) for module in (sacrebleu, original))
    assert_scores_equal(actual.corpus_score(HYPOTHESES, None), expected.corpus_score(HYPOTHESES, None))
    for short in (False, True):
        signature = (
            expected.get_signature().format(short).replace(original.__version__, f"mtgauge-{mtgauge.__version__}")
        )
        assert actual.get_signature().format(short) == signature
    assert "version:mtgauge-" in str(actual.get_signature())


def test_compute_bleu_and_raw_corpus_bleu_match_sacrebleu():
    assert_scores_equal(*(m.BLEU.compute_bleu([5, 3, 1, 0], [7, 6, 5, 4], 7, 9, "exp") for m in (sacrebleu, original)))
    assert_scores_equal(*(m.raw_corpus_bleu(HYPOTHESES, REFERENCES) for m in (sacrebleu, original)))


@pytest.mark.parametrize("smooth_method", ["exp", "floor", "add-k", "none"])
def test_compute_bleu_matches_sacrebleu_to_the_last_bit(smooth_method):
    """sacreBLEU adds the logarithms with the built-in `sum`, which is compensated."""
    rng = random.Random(0)
    for _ in range(300):
        totals = [rng.randint(1, 50) for _ in range(4)]
        matches = sorted((rng.randrange(min(totals)) for _ in totals), reverse=True)
        lengths = totals[0], rng.randint(1, 50)
        actual = sacrebleu.BLEU.compute_bleu(matches, totals, *lengths, smooth_method)
        assert actual.score == original.BLEU.compute_bleu(matches, totals, *lengths, smooth_method).score


def test_corpus_functions_reject_malformed_references():
    with pytest.raises(InputError, match="4 hypotheses but 3 references"):
        sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES[0][:3]])
    with pytest.raises(InputError, match="transposed"):
        sacrebleu.corpus_chrf(HYPOTHESES, [[text] for text in REFERENCES[0]])
    with pytest.raises(TypeError, match="list of streams"):
        sacrebleu.corpus_ter(HYPOTHESES, REFERENCES[0])
