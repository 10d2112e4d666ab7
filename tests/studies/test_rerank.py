import json
import random

import fastchrf
import numpy as np
import pytest
from tiny_models import save_tiny_model

import mtgauge

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

CANDIDATES = ["a dog barks", "the cat sat on a mat", "the cat sat on the mat", "the cat is on the mat", ""]


def generate_texts(count):
    rng = random.Random(8)
    return ["".join(rng.choices("aab ,é中", k=rng.randrange(30))) for _ in range(count)]


def test_pairwise_chrf_equals_fastchrf():
    texts = generate_texts(60)
    np.testing.assert_allclose(mtgauge.pairwise(texts), fastchrf.pairwise_chrf([texts], [texts])[0], atol=1e-9)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("chrf++", {"whitespace": True}),
        ("chrf", {"eps_smoothing": True, "beta": 1}),
        ("bleu", {}),
        ("ter", {}),
        ("dice", {}),
    ],
)
def test_pairwise_equals_segment_scores(metric, options):
    rows, columns = generate_texts(25)[:15] * 2, generate_texts(25)[10:]
    pairs = [(row, column) for row in rows for column in columns]
    expected = mtgauge.score(*zip(*pairs, strict=True), metric, lang="de", options=options)[metric].segments
    matrix = mtgauge.pairwise(rows, columns, metric, lang="de", options=options)
    np.testing.assert_array_equal(matrix, expected.reshape(30, 15))


@pytest.mark.parametrize("metric", ["chrf", "bleu", "ter", "leven"])
def test_rerank_selects_the_consensus_and_counts_repeats(metric):
    result = mtgauge.rerank([CANDIDATES, CANDIDATES + CANDIDATES[:1] * 6], metric=metric)
    assert result.indices[0] == 2
    assert result.best[1] == "a dog barks"
    np.testing.assert_allclose(result.scores[0], mtgauge.pairwise(CANDIDATES, metric=metric).mean(axis=1))


def test_rerank_runs_model_metrics_with_and_without_references(tmp_path):
    options = {"model": str(save_tiny_model(tmp_path, "bert"))}
    direct = mtgauge.score(CANDIDATES, None, "semantic", ["die Katze"] * 5, options=options)["semantic"].segments
    result = mtgauge.rerank([CANDIDATES], ["die Katze"], "semantic", options=options, reference_free=True)
    assert result.indices == [direct.argmax()]
    expected = mtgauge.score(CANDIDATES, CANDIDATES[1:2] * 5, "semantic", options=options)["semantic"].segments
    np.testing.assert_allclose(mtgauge.pairwise(CANDIDATES, metric="semantic", options=options)[:, 1], expected)


def test_rerank_command_reads_each_input_form(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    groups = [CANDIDATES[:4], ["x y", "x y z", "q", "x y z"]]
    for index, column in enumerate(zip(*groups, strict=True)):
        (tmp_path / f"s{index}").write_text("\n".join(column))
    (tmp_path / "blocks").write_text("\n".join(groups[0] + groups[1]))
    rows = [json.dumps({"seg_id": seg_id, "mt": text}) for seg_id, group in enumerate(groups) for text in group]
    (tmp_path / "t.jsonl").write_text("\n".join(rows))
    for arguments in ("s0 s1 s2 s3", "blocks -n 4", "--table t.jsonl"):
        assert run("rerank", *arguments.split()).stdout == "the cat sat on the mat\nx y z\n"
    selected = json.loads(run("rerank", "s0", "s1", "s2", "s3", "-f", "json").stdout)["segments"]
    assert [entry["system"] for entry in selected] == ["s2", "s1"]
    assert "multiple of 3" in run("rerank", "blocks", "-n", "3").stderr
    assert "only one candidate" in run("rerank", "blocks").stderr


@pytest.mark.parametrize(
    ("kind", "method"), [("regression_metric", "minimum Bayes risk"), ("unified_metric", "reference-free")]
)
def test_rerank_takes_its_method_from_the_comet_model(tmp_path, kind, method):
    from tiny_models import save_tiny_comet

    options = {"model": save_tiny_comet(tmp_path, kind)}
    assert mtgauge.rerank([["the cat", "a dog"]], ["die Katze"], "comet", options=options).method == method


def test_rerank_selects_by_precomputed_scores():
    candidates, scores = [["a", "b", "c"], ["d", "e"]], {"metricx": [[3.0, None, 1.0], [2.0, 2.0]]}
    assert mtgauge.rerank(candidates, scores={"comet": scores["metricx"]}).best == ["a", "d"]
    assert mtgauge.rerank(candidates, scores={"errors": scores["metricx"]}, lower_is_better=True).best == ["c", "d"]
    with pytest.raises(mtgauge.InputError, match="No candidate of source 2"):
        mtgauge.rerank(candidates, scores={"comet": [[1, 2, 3], [None, None]]})
    with pytest.raises(mtgauge.InputError, match="one score per candidate"):
        mtgauge.rerank(candidates, scores={"comet": [[1, 2], [1, 2, 3]]})


def test_rerank_command_selects_by_a_saved_segments_file(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a": "x y z\np\n", "b": "x\np q r\n", "ref": "x y z\np q r\n"}.items():
        (tmp_path / name).write_text(text)
    run("score", "a", "b", "-r", "ref", "-m", "ter,dice", "--segments", "s.tsv")
    arguments = ["rerank", "b", "a", "--score-table", "s.tsv", "--only"]
    assert run(*arguments, "dice").stdout == run(*arguments, "ter").stdout == "x y z\np q r\n"
    assert run(*arguments, "dice", "--lower-is-better").stdout == "x\np\n"
    assert "for the system 'ref'" in run("rerank", "a", "ref", "--score-table", "s.tsv", "--only", "dice").stderr


def test_rerank_tokenizes_each_source_for_its_language_pair():
    groups = [CANDIDATES[:4], ["狗在叫", "猫坐在垫子上", "猫坐在毯子上", "猫坐在垫子下"]]
    result = mtgauge.rerank(groups, metric="bleu", lang=["de-en", "de-zh"])
    np.testing.assert_array_equal(result.scores[1], mtgauge.rerank(groups[1:], metric="bleu", lang="zh").scores[0])
    assert "tok:13a;zh" in result.signature


@pytest.mark.parametrize(("text", "output_format"), [("one\ntwo", "table"), ("- Yes, said he", "tsv")])
def test_rerank_command_reports_a_translation_that_the_format_alters(run, tmp_path, text, output_format):
    (tmp_path / "t.jsonl").write_text(f"{json.dumps({'seg_id': 1, 'mt': text})}\n" * 2)
    assert "1 of the 1 selected" in run("rerank", "--table", tmp_path / "t.jsonl", "-f", output_format).stderr
    assert json.loads(run("rerank", "--table", tmp_path / "t.jsonl", "-f", "json").stdout)["segments"][0]["mt"] == text


def test_rerank_reports_penalties_by_both_methods(run, tmp_path):
    source = "The train to the airport leaves from the second platform every hour."
    candidates = [source, "Der Zug zum Flughafen fährt jede Stunde vom zweiten Gleis ab."]
    rows = [json.dumps({"seg_id": 1, "src": source, "mt": text}) for text in candidates]
    (tmp_path / "t.jsonl").write_text("\n".join(rows))
    model = f"model={save_tiny_model(tmp_path, 'bert')}"
    for flags in ([], ["--reference-free"]):
        arguments = ["--table", tmp_path / "t.jsonl", "-l", "en-de", "-m", "semantic", "-o", model, *flags]
        assert "penalised 1 of 2" in run("rerank", *arguments, "--segments", tmp_path / "s.jsonl").stderr
        records = map(json.loads, (tmp_path / "s.jsonl").read_text().splitlines())
        assert [record["semantic_penalty"] for record in records] == ["untranslated", ""]


def test_rerank_selects_a_kept_name_that_is_in_the_majority(tmp_path, monkeypatch):
    from mtgauge.metrics.model_metric import ModelMetric

    # Like context, this metric accepts a literal translation when the reference equals the source, but not the reverse.
    monkeypatch.setattr(ModelMetric, "pairwise", lambda *_: np.array([[1.0, 0.4], [0.98, 1.0]]))
    options = {"model": str(save_tiny_model(tmp_path, "bert"))}
    result = mtgauge.rerank([["Server", "Server", "Kellner"]], ["Server"], "semantic", "en-de", options)
    assert result.best == ["Server"]
    np.testing.assert_allclose(result.scores[0], [0.8, 0.8, 0.6])
