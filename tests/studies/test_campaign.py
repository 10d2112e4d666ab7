import csv
import json
import tracemalloc

import numpy as np
import pytest
import sacrebleu
from scipy import stats

import mtgauge

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

ERROR_RATES = {
    "en-de": {"base": 0.3, "good": 0.1, "partial": 0.05},
    "en-fr": {"good": 0.15, "base": 0.4},
    "en-nl": {"base": 0.2, "good": 0.1, "partial": 0.6},
}


@pytest.fixture
def texts(references, corrupt_texts):
    return {
        lang: {name: corrupt_texts(references, rate, seed) for name, rate in rates.items()}
        for seed, (lang, rates) in enumerate(ERROR_RATES.items())
    }


@pytest.fixture
def table(texts, references, tmp_path):
    with (tmp_path / "campaign.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["lang", "system", "seg_id", "mt", "ref", "domain", "doc"])
        for lang, systems in texts.items():
            for name, hypotheses in systems.items():
                for index, pair in enumerate(zip(hypotheses, references, strict=True)):
                    writer.writerow([lang, name, index, *pair, "news" if index < 60 else "chat", f"d{index // 4}"])
    return ["--table", tmp_path / "campaign.csv", "-m", "chrf"]


def compute_permutation_p_value(differences):
    return stats.permutation_test([differences], np.mean, permutation_type="samples", rng=0).pvalue


@pytest.mark.parametrize("command", ["score", "compare"])
def test_json_has_scores_by_lang_and_averages_only_complete_systems(run_json, table, texts, references, command):
    document = run_json(command, *table)
    expected = {
        lang: {name: sacrebleu.corpus_chrf(hypotheses, [references]).score for name, hypotheses in systems.items()}
        for lang, systems in texts.items()
    }
    for entry, (lang, scores) in zip(document["by_lang"], expected.items(), strict=True):
        assert (entry["label"], entry["segments"]) == (lang, 120)
        assert {name: row["chrf"] for name, row in entry["scores"].items()} == pytest.approx(scores)
    base, good, partial = (system["scores"]["chrf"] for system in document["systems"])
    assert good["score"] == pytest.approx(np.mean([scores["good"] for scores in expected.values()]))
    assert (base["mean_rank"], good["mean_rank"]) == pytest.approx((7 / 3, 4 / 3))
    assert (partial["score"], partial["mean_rank"], document["by_lang"][1]["missing_systems"]) == (
        None,
        None,
        ["partial"],
    )


def test_compare_tests_each_lang_as_if_alone_and_each_domain(run_json, table):
    document, alone = run_json("compare", *table), run_json("compare", *table, "-l", "en-nl")
    assert document["by_lang"][2]["pairs"] == alone["pairs"]
    assert [row["scores"] for row in document["by_lang"][2]["systems"]] == [row["scores"] for row in alone["systems"]]
    assert any("partial lacks en-fr" in notice for notice in document["notices"])
    assert document["by_lang"][1]["baseline"] == "base"
    assert document["verdict"][0] == "Average of 3 language pairs. good is better than base."
    news = document["by_domain"][0]
    assert (news["segments"], news["method"]["documents"], news["pairs"][0]["outcome"]) == (180, 45, "better")
    assert news["scores"]["good"]["chrf"] == pytest.approx(news["systems"][1]["scores"]["chrf"]["score"])


def test_compare_uses_first_system_where_baseline_is_absent(run, table):
    with table[1].open() as file:
        rows = [line for line in file if not line.startswith("en-nl,base")]
    table[1].write_text("".join(rows))
    result = run("compare", *table, "--fail-on", "worse", "--report", table[1].with_suffix(".html"))
    assert "the baseline is the first system present: good in en-nl" in result.stderr
    assert "en-nl: partial is worse than good." in result.stdout
    assert result.exit_code == 0, "only a loss against base is a regression"


@pytest.mark.parametrize(
    ("show", "heading"),
    [
        (None, "Mean rank"),
        ("summary", "pm"),
        ("pairs", "Against"),
        ("domain", "news"),
        ("length", "Length"),
        ("document", "d29"),
    ],
)
def test_compare_prints_one_latex_table(run, table, show, heading):
    output = run("compare", *table, "--all-pairs", "-f", "latex", *(["--show", show] if show else [])).stdout
    (body,) = output.split(r"\begin{tabular}")[1:]
    assert heading in body.split(r"\end{tabular}")[0]
    assert len({line.count("&") for line in body.splitlines() if line.endswith(r"\\")}) == 1


def test_compare_scores_documents(run_json, table, texts, references):
    entry = run_json("compare", *table, "-l", "en-de", "--by", "document")["by_document"][1]
    expected = sacrebleu.corpus_chrf(texts["en-de"]["base"][4:8], [references[4:8]]).score
    assert (entry["label"], entry["segments"], entry["scores"]["base"]["chrf"]) == ("d1", 4, pytest.approx(expected))


def test_compare_fails_on_regression_beyond_tolerance(run, table):
    result = run("compare", *table, "--fail-on", "worse", "-f", "json")
    (regression,) = json.loads(result.stdout)["regressions"]
    assert (result.exit_code, regression[:9], regression[-6:]) == (1, "'partial'", "en-nl.")
    assert run("compare", *table, "--fail-on", "worse", "--tolerance", "90").exit_code == 0
    assert run("compare", *table, "--fail-on", "worse", "--exclude-system", "good,partial").exit_code == 2


def test_compare_reads_saved_segment_scores(run, run_json, table):
    path = table[1].with_name("scores.tsv")
    run("compare", *table[:2], "-m", "ter", "--segments", path)
    with path.open() as file:
        rows = [
            row for row in csv.DictReader(file, delimiter="\t") if (row["lang"], row["system"]) == ("en-de", "good")
        ]
    for options in ([], ["--only", "ter"]):
        entry = run_json("compare", "--table", path, *options)["by_lang"][0]
        assert entry["scores"]["good"]["ter"] == pytest.approx(np.mean([float(row["ter"]) for row in rows]))
        assert entry["pairs"][0]["outcome"] == "better"


def test_compare_tests_missing_scores_in_pairs():
    values = np.random.default_rng(0).normal(size=(3, 150)) + np.array([[0], [0.2], [1]])
    values[1, :20] = values[2, 100:] = np.nan
    scores = {"errors": dict(zip("abc", values, strict=True))}
    comparison = mtgauge.compare(scores=scores, lower_is_better=["errors"], test="randomisation")
    result, differences = comparison.standings["errors"], (values[1] - values[0])[20:]
    assert result.differences["b", "a"].delta == pytest.approx(differences.mean())
    assert result.differences["b", "a"].p_value == pytest.approx(compute_permutation_p_value(differences), abs=0.02)
    assert result.differences["c", "a"].outcome == "worse"
    assert list(result.scores.values()) == pytest.approx(values[:, 20:100].mean(axis=1))
    assert "errors has no score for 70 of 450 translations" in comparison.notices[0]


def test_compare_does_not_test_system_without_scores():
    comparison = mtgauge.compare(scores={"x": {"a": range(30), "b": [None] * 30, "c": range(5, 35)}})
    differences = comparison.standings["x"].differences
    assert (differences["b", "a"].outcome, differences["c", "a"].p_holm) == ("unclear", 1 / 1001)


def test_compare_human_scores_match_scipy(shared):
    corpus = mtgauge.TableFile(shared / "human/wmt22-mqm.zh-en.jsonl.gz", scores=True).read()
    comparison = mtgauge.compare(corpus, only="COMET-22,human", test="randomisation", by_document=False)
    systems = list(corpus.systems)
    for name, values in {"COMET-22": corpus.columns["COMET-22"], "human": corpus.human}.items():
        grid = corpus.to_grid(values)
        expected = compute_permutation_p_value(grid[systems.index("Online-Y")] - grid[0])
        assert comparison.standings[name].differences["Online-Y", systems[0]].p_value == pytest.approx(
            expected, abs=0.03
        )


def test_compare_all_pairs_of_many_systems_in_bounded_memory():
    values = np.random.default_rng(0).normal(size=(60, 500)) + np.arange(60)[:, None] / 30
    tracemalloc.start()
    result = mtgauge.compare(scores={"x": dict(enumerate(values))}, all_pairs=True).standings["x"]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 40e6
    assert result.is_better("59", "30")
    assert not result.is_significant("1", "0")


@pytest.mark.parametrize("command", ["score", "compare"])
def test_json_counts_empty_hypotheses(run_json, write_lines, references, command):
    paths = [write_lines("a.txt", references), write_lines("b.txt", ["", "", *references[2:]])]
    document = run_json(command, *paths, "-r", write_lines("ref.txt", references), "-m", "chrf")
    assert [system["counts"]["empty"] for system in document["systems"]] == [0, 2]


def test_verdict_names_too_few_documents(texts, references):
    comparison = mtgauge.compare(texts["en-de"], references, "chrf", documents=np.arange(120) % 5)
    assert comparison.verdict[0].startswith("With 5 documents, no difference can be significant.")
    assert "--by-segment" in comparison.verdict[0]
    assert comparison.verdict[0] in comparison.notices


def test_table_prints_p_bounds_and_rank_ranges(run, table, texts, references):
    assert "<0.0010*" in run("compare", *table, "-l", "en-fr").stdout
    systems = texts["en-fr"] | {"copy": texts["en-fr"]["base"]}
    ranges = mtgauge.compare(systems, references, "chrf", all_pairs=True).standings["chrf"].rank_ranges
    assert ranges == {"good": (1, 1), "base": (2, 3), "copy": (2, 3)}
