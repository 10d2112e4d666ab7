import gzip
import inspect
import pickle
import random
import subprocess
import sys
from importlib import import_module

import pytest
import sacrebleu as original

from mtgauge.compat import sacrebleu as view

HYPOTHESES = ["The Dog-cat bit the man, twice.", "It wasn't john's 3.5%", "A b"]
REFERENCES = [["the dog cat bit a man twice.", "It was not John's 3.5 %", "A b"]]
LINES = ["", " It's 3.5-4, &quot;中文&quot; (Ａ)!  ", "in 1999. ", "今日は　晴れ。 오늘은 맑다", "a\tb.c 1,000"]


def import_both(module):
    return import_module(f"mtgauge.compat.sacrebleu.{module}"), import_module(f"sacrebleu.{module}")


def test_version_is_the_matched_release():
    """Hugging Face evaluate parses the version, and fairseq converts its first character to an integer."""
    assert view.__version__ == original.__version__ == "2.6.0"


def test_package_has_every_exported_name():
    assert [name for name in original.__all__ if not hasattr(view, name)] == []
    assert view.get_available_testsets() == original.get_available_testsets()
    assert list(view.metrics.METRICS) == list(original.metrics.METRICS)
    assert list(view.metrics.METRICS["BLEU"].TOKENIZERS) == list(original.BLEU.TOKENIZERS)


@pytest.mark.parametrize(
    "module",
    [
        *("compat", "significance", "utils"),
        *(f"metrics.{name}" for name in ("base", "bleu", "chrf", "ter", "helpers")),
        *(f"tokenizers.tokenizer_{name}" for name in ("base", "13a", "zh", "intl", "char", "none", "re", "ter", "spm")),
        *(f"tokenizers.tokenizer_{name}_mecab" for name in ("ja", "ko")),
    ],
)
def test_module_has_every_public_class_and_function(module):
    actual, expected = import_both(module)
    members = {k: v for k, v in vars(expected).items() if getattr(v, "__module__", None) == expected.__name__}
    assert members
    for name, member in members.items():
        if not name.startswith("_") and name != "Metric":
            parameters = [list(inspect.signature(item).parameters) for item in (getattr(actual, name), member)]
            assert parameters[0] == parameters[1], name


@pytest.mark.parametrize("name", ["none", "zh", "13a", "intl", "char", "ja-mecab", "ko-mecab"])
def test_tokenizer_classes_match_sacrebleu(name):
    if "mecab" in name:
        pytest.importorskip("MeCab" if name == "ja-mecab" else "mecab_ko")
    actual, expected = (module._get_tokenizer(name)() for module in import_both("metrics.bleu"))
    assert actual.signature() == expected.signature()
    assert list(map(actual, LINES)) == list(map(expected, LINES))


@pytest.mark.parametrize(
    ("module", "name", "arguments"),
    [("re", "TokenizerRegexp", ()), ("ter", "TercomTokenizer", ()), ("ter", "TercomTokenizer", (True, True, True))],
)
def test_other_tokenizer_classes_match_sacrebleu(module, name, arguments):
    actual, expected = (getattr(item, name)(*arguments) for item in import_both(f"tokenizers.tokenizer_{module}"))
    assert list(map(actual, LINES)) == list(map(expected, LINES))


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("BLEU", {"tokenizer": lambda line: " ".join(line.replace(" ", ""))}),
        ("BLEU", {"tokenizer": str.swapcase, "lowercase": True}),
        ("BLEU", {"_preprocess_segment": str.upper}),
        ("BLEU", {"effective_order": True}),
        ("BLEU", {"lowercase": True, "max_ngram_order": 2}),
        ("BLEU", {"smooth_method": "floor", "smooth_value": 0.333}),
        ("CHRF", {"beta": 1, "lowercase": True, "whitespace": True, "eps_smoothing": True}),
        ("CHRF", {"_preprocess_segment": str.upper}),
        ("TER", {"tokenizer": lambda line: line.replace("-", " ")}),
    ],
)
def test_attributes_set_after_construction_apply(name, attributes):
    def compute_scores(metric):
        scores = [metric.corpus_score(HYPOTHESES, REFERENCES), metric.sentence_score("A b", ["A b"])]
        return [score.format(width=8) for score in scores], str(metric.get_signature()).partition("|version")[0]

    actual, expected = getattr(view, name)(), getattr(original, name)()
    default_scores, _ = compute_scores(actual)
    for metric in (actual, expected):
        vars(metric).update(attributes)
    assert compute_scores(actual) == compute_scores(expected)
    assert compute_scores(actual)[0] != default_scores


def test_subclass_of_a_tokenizer_applies():
    class UpperTokenizer(import_both("tokenizers.tokenizer_13a")[0].Tokenizer13a):
        def __call__(self, line):
            return super().__call__(line).upper()

    metric = view.BLEU()
    metric.tokenizer = UpperTokenizer()
    expected = original.BLEU(lowercase=True).corpus_score(HYPOTHESES, REFERENCES)
    assert str(metric.corpus_score(HYPOTHESES, REFERENCES)) == str(expected)


@pytest.mark.parametrize("name", ["BLEU", "CHRF", "TER"])
def test_segment_statistics_match_sacrebleu_after_pickling(name):
    actual, expected = getattr(view, name)(), getattr(original, name)()
    statistics = expected._extract_corpus_statistics(HYPOTHESES, REFERENCES)
    assert actual._extract_corpus_statistics(HYPOTHESES, REFERENCES) == statistics
    actual = pickle.loads(pickle.dumps(actual))
    assert str(actual._aggregate_and_compute(statistics)) == str(expected._aggregate_and_compute(statistics))
    assert str(actual._compute_score_from_stats(statistics[0])) == str(
        expected._compute_score_from_stats(statistics[0])
    )


@pytest.mark.parametrize(("test_type", "n_ar_confidence"), [("bs", -1), ("ar", -1), ("ar", 100)])
def test_paired_test_matches_sacrebleu(test_type, n_ar_confidence):
    rng = random.Random(0)
    references, *systems = ([" ".join(rng.choices("abcd", k=rng.randint(5, 25))) for _ in range(60)] for _ in range(4))
    (signatures, table), (expected_signatures, expected_table) = (
        module.PairedTest(
            list(zip("xyz", systems, strict=True)), {"m": package.BLEU()}, [references], test_type, 200, n_ar_confidence
        )()
        for package, module in zip((view, original), import_both("significance"), strict=True)
    )
    assert table["System"] == expected_table["System"]
    assert str(signatures["BLEU"]).split("|")[:-1] == str(expected_signatures["BLEU"]).split("|")[:-1]
    for actual, expected in zip(table["BLEU"], expected_table["BLEU"], strict=True):
        assert vars(actual) == pytest.approx(vars(expected), abs=1e-4)


def test_helpers_and_utilities_match_sacrebleu(tmp_path):
    path = tmp_path / "lines.gz"
    path.write_bytes(gzip.compress("a\rb\nü\n".encode()))
    for module, name, arguments in [
        ("metrics.helpers", "extract_word_ngrams", (["a", "b", "a", "b"], 2)),
        ("metrics.helpers", "extract_all_word_ngrams", ("a b a b", 1, 5)),
        ("metrics.helpers", "extract_all_char_ngrams", ("ab ab", 5)),
        ("metrics.helpers", "extract_char_ngrams", ("ab ab", 2, True)),
        ("utils", "sum_of_lists", ([[1, 2.5], [3, 4.0]],)),
        ("utils", "my_log", (0.0,)),
        ("significance", "estimate_ci", (list(range(100)),)),
    ]:
        actual, expected = (getattr(item, name)(*arguments) for item in import_both(module))
        assert actual == expected, name
    with view.smart_open(str(path)) as actual, original.smart_open(str(path)) as expected:
        assert list(actual) == list(expected)


@pytest.mark.parametrize(
    ("call", "warns"),
    [
        (lambda package: package.corpus_bleu(["a b ."] * 100, [["a b."] * 100]), True),
        (lambda package: package.corpus_bleu(["a b ."] * 99, [["a b."] * 99]), False),
        (lambda package: package.corpus_bleu(["a b ."] * 100, [["a b."] * 100], force=True), False),
        (lambda package: package.raw_corpus_bleu(["a b ."] * 100, [["a b."] * 100]), False),
        (lambda package: package.corpus_chrf(["a b ."] * 100, [["a b."] * 100]), False),
        (lambda package: package.BLEU(tokenize="13a", trg_lang="zh"), True),
        (lambda package: package.BLEU().sentence_score("a", ["a"]), True),
        (lambda package: package.sentence_bleu("a", ["a"]), False),
    ],
)
def test_warns_where_sacrebleu_does(call, warns, caplog):
    for package in (view, original):
        caplog.clear()
        call(package)
        assert {record.name for record in caplog.records} == ({"sacrebleu"} if warns else set())


def test_command_warns_about_tokenized_input_on_standard_error(tmp_path):
    path = tmp_path / "text"
    path.write_text("a b c d .\n" * 100)
    command = [sys.executable, "-m", "mtgauge", "sacrebleu", path, "-i", path, "-b"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == "100.0\n"
    assert "100 hypotheses end in a tokenized period" in result.stderr
