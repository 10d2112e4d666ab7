import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mtgauge

CYRILLIC = str.maketrans("wxq", "жюя")


@pytest.fixture
def dataset_directory(write_lines, references, corrupt_texts):
    """Three data sets, of which two have the same target language."""
    for seed, name in enumerate(["news.de-en", "news.fr-en", "news.en-kk"]):
        translation_table = CYRILLIC if name.endswith("kk") else {}
        write_lines(f"sets/{name}/ref.txt", [text.translate(translation_table) for text in references])
        write_lines(
            f"sets/{name}/sys/one.txt",
            [text.translate(translation_table) for text in corrupt_texts(references, 0.4, seed)],
        )
    return "sets"


def test_correlate_equals_scipy(references, corrupt_texts):
    hypotheses = corrupt_texts(references, 0.4)
    study = mtgauge.correlate(hypotheses, references, "bleu,ter,jaccard,dice")
    bleu, ter = (score.segments for score in mtgauge.score(hypotheses, references, "bleu,ter").values())
    for method, peer in {"pearson": stats.pearsonr, "kendall": stats.kendalltau, "spearman": stats.spearmanr}.items():
        assert study.mean(method)[0, 1] == pytest.approx(peer(bleu, ter)[0])
    assert study.redundant[0][:2] == ("jaccard", "dice")


def test_group_means_negates_ter_and_skips_a_constant():
    rng = np.random.default_rng(0)
    bleu, ter, mpnet, roberta = rng.normal(size=(4, 50)) + rng.normal(size=50)
    scores = {"bleu": bleu, "ter": -ter, "mpnet": mpnet, "roberta": roberta, "minilm": np.ones(50), "mine": -bleu}
    with pytest.warns(mtgauge.Notice, match="minilm is constant or missing"):
        means = mtgauge.correlate(scores=scores).group_means()
    r = np.corrcoef([bleu, ter, mpnet, roberta])
    assert means == pytest.approx({"lexical": r[0, 1], "semantic": r[2, 3], "between": r[:2, 2:].mean()})


def test_correlate_command_shows_a_constant_as_undefined(run, run_json, write_lines):
    table = write_lines("scores.csv", ["a,b,flat", "1,2,7", "2,1,7", "3,5,7"])
    mean = run_json("correlate", table)["mean"]
    assert (mean["kendall"]["a"]["flat"], mean["grades"]["kendall"]["a"]["flat"]) == (None, "undefined")
    assert mean["kendall"]["a"]["b"] == pytest.approx(1 / 3)
    assert run("correlate", "--table", table).stdout.count("n/a") == 5
    assert "scores\ta\tflat\t\t\t\tundefined" in run("correlate", table, "-f", "tsv").stdout


def test_correlate_command_reads_directory_of_data_sets(run_json, dataset_directory):
    document = run_json("correlate", dataset_directory, "-m", "bleu,chrf")
    correlations = {dataset["name"]: dataset["pearson"]["bleu"]["chrf"] for dataset in document["data_sets"]}
    assert list(document["by_script"]) == ["Latin", "Cyrillic"]
    english = document["by_language"]["en"]["pearson"]["bleu"]["chrf"]
    assert english == pytest.approx((correlations["news.de-en"] + correlations["news.fr-en"]) / 2)
    assert document["mean"]["groups"]["pearson"]["lexical"] == pytest.approx(np.mean(list(correlations.values())))


def test_correlate_command_reproduces_results_from_saved_scores(run_json, dataset_directory):
    Path("saved").mkdir()
    first = run_json("correlate", dataset_directory, "--sample", 50, "--segments", "saved")
    assert {dataset["rows"] for dataset in first["data_sets"]} == {50}
    assert run_json("correlate", "saved")["mean"] == first["mean"]
    assert run_json("correlate", "saved", "--only", "lexical")["mean"] == first["mean"]


def test_correlate_aligns_data_sets_whose_columns_differ(write_lines):
    first = write_lines("first.csv", ["a,b", "1,2", "2,1", "3,5"])
    second = write_lines("second.csv", ["c,b,a", "1,3,1", "3,2,2", "2,1,3"])
    study = mtgauge.correlate(data=[first, second])
    assert study.titles == ["a", "b", "c"]
    np.testing.assert_allclose(
        study.datasets[0].matrices["spearman"], [[1, 0.5, np.nan], [0.5, 1, np.nan], [np.nan] * 3]
    )
    np.testing.assert_allclose(study.datasets[1].matrices["spearman"], [[1, -1, 0.5], [-1, 1, -0.5], [0.5, -0.5, 1]])


def test_correlate_reads_manifest_with_different_metrics(write_lines, dataset_directory):
    write_lines("tables/given.csv", ["bleu,own", "1,1", "2,3", "3,2"])
    entries = ['path = "../sets/news.de-en"', 'path = "../tables/given.csv"\nlang = "en-th"']
    entries.append(
        'name = "files"\nhypotheses = "../sets/news.de-en/sys/one.txt"\nreferences = ["../sets/news.de-en/ref.txt"]'
    )
    study = mtgauge.correlate(data=write_lines("plans/study.toml", [f"[[dataset]]\n{entry}" for entry in entries]))
    directory, table, files = study.datasets
    assert (directory.language, table.script, files.name) == ("en", "Thai", "files")
    np.testing.assert_array_equal(directory.matrices["kendall"], files.matrices["kendall"])
    assert study.mean()[0, -1] == pytest.approx(0.5)
    assert math.isnan(study.mean()[1, -1])


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("[[dataset]\n", "not valid TOML"),
        ("[[datasets]]\npath = 'a'", "one [[dataset]] table"),
        ("[[dataset]]\nreference = 'a'", "Did you mean 'references'"),
        ("[[dataset]]\nhypotheses = [1]", "cannot be [1]"),
        ("[[dataset]]\nname = 'a'", "give either `path`"),
        ("[[dataset]]\npath = 'a.csv'\nname = '../a'", "cannot contain a slash"),
        ("[[dataset]]\npath = 'a.csv'\n[[dataset]]\npath = 'a.tsv'", "Two data sets are named 'a'"),
        ("version = 2", "has format version 2"),
    ],
)
def test_correlate_command_reports_errors_in_manifest(run, write_lines, manifest, message):
    result = run("correlate", write_lines("study.toml", [manifest]))
    assert result.exit_code == 2
    assert message in result.stderr


def test_correlate_ignores_name_that_only_resembles_a_language_pair(write_lines):
    assert (
        mtgauge.correlate(data=write_lines("dev-set.csv", ["a,b", "1,2", "2,1", "3,5"])).datasets[0].language
        == "unknown"
    )


def test_correlate_command_translates_both_directions(run_json, write_lines, references, corrupt_texts):
    russian = [text.translate(CYRILLIC) for text in references]
    forward_texts, backward_texts = corrupt_texts(russian, 0.3), corrupt_texts(references, 0.5)
    arguments = [
        "--parallel",
        write_lines("en", references),
        write_lines("ru", russian),
        "-l",
        "en-ru",
        "-m",
        "bleu,chrf",
    ]
    arguments += ["--forward", f"file:en,{write_lines('forward_texts', forward_texts)}"]
    arguments += ["--backward", f"file:ru,{write_lines('backward_texts', backward_texts)}"]
    datasets = run_json("correlate", *arguments)["data_sets"]
    assert {dataset["name"]: dataset["script"] for dataset in datasets} == {"en-ru": "Cyrillic", "ru-en": "Latin"}
    for dataset, texts in zip(datasets, [(forward_texts, russian), (backward_texts, references)], strict=True):
        assert dataset["pearson"]["bleu"]["chrf"] == mtgauge.correlate(*texts, "bleu,chrf").mean()[0, 1]


def test_correlate_command_never_overwrites_an_input(run, write_lines):
    table = write_lines("saved/a.tsv", ["x\ty", "1\t2", "2\t1", "3\t5"])
    assert "would be overwritten" in run("correlate", "saved", "--segments", "saved").stderr
    assert Path(table).read_text().startswith("x\ty")


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
def test_correlate_command_separates_language_pairs(run_json, write_lines):
    rows = [f"en-de\t{n}\t{n}\t{n}" for n in range(4)] + [f"en-sr_Latn\t{n}\t{n + 50}\t{60 - n}" for n in range(4)]
    table = write_lines("scores.tsv", ["lang\tseg_id\tx\ty", *rows])
    run_json("correlate", "--table", table, "--segments", "out.tsv")
    assert Path("out.tsv").read_text().count("\ten-sr_Latn\t") == 4
    datasets = mtgauge.correlate(data=table).datasets
    assert [dataset.matrices["pearson"][0, 1] for dataset in datasets] == pytest.approx([1, -1])
    assert datasets[1].script == "Latin"
