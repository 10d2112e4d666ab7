import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mtgauge
from mtgauge.corpus.mtme import read_mtme

SYSTEMS = ["a", "b", "c", "d", "e"]


@pytest.fixture
def scores():
    """Return the human scores, and those of an accurate and a noisy metric, as [systems, segments]."""
    rng = np.random.default_rng(0)
    human = -rng.poisson(np.linspace(0.5, 2, 5)[:, None], (5, 60)).astype(float)
    return human, human + rng.normal(size=human.shape) * 0.2, human + rng.normal(size=human.shape) * 3


def split_by_system(grid):
    return dict(zip(SYSTEMS, grid, strict=True))


def run_meta(human, grids, **kwargs):
    scores = {name: split_by_system(grid) for name, grid in grids.items()}
    return mtgauge.meta(human=split_by_system(human), scores=scores, **kwargs)


def test_meta_ranks_metrics_and_adds_length_control(scores):
    human, accurate, noisy = scores
    result = run_meta(
        human, {"noisy": noisy, "accurate": accurate, "copy": accurate * 2}, sources=["x" * n for n in range(1, 61)]
    )
    assert result.ranks["accurate"] == result.ranks["copy"] == 1 < result.ranks["noisy"]
    control = result.metrics["source-length"]
    assert control["seg_kendall"] == pytest.approx(stats.kendalltau(human.ravel(), -(np.arange(300) % 60))[0])
    assert math.isnan(control["seg_kendall_by_item"])


def test_meta_applies_lower_is_better(scores):
    human, accurate, _ = scores
    expected = run_meta(human, {"m": accurate}, test="none").metrics["m"]
    assert run_meta(human, {"m": -accurate}, lower_is_better="m", test="none").metrics["m"] == expected
    assert run_meta(-human, {"m": accurate}, lower_is_better="human", test="none").metrics["m"] == expected
    assert run_meta(human, {"TER": -accurate}, test="none").metrics["TER"] == expected
    with pytest.warns(mtgauge.Notice, match="m correlates negatively with human scores"):
        run_meta(human, {"m": -accurate}, test="none")


def test_meta_skips_missing_human_scores(scores):
    human, accurate, _ = scores
    human[0, :20] = human[3, 10:40] = np.nan
    values, rated = run_meta(human, {"m": accurate}, test="none").metrics["m"], ~np.isnan(human)
    assert values["seg_pearson"] == pytest.approx(stats.pearsonr(human[rated], accurate[rated])[0])
    means = np.nanmean(human, axis=1), np.mean(accurate, axis=1, where=rated)
    assert values["sys_pearson"] == pytest.approx(stats.pearsonr(*means)[0])


def test_meta_drops_sparse_column_unless_selected(scores):
    human, accurate, noisy = scores
    noisy[:, 10:] = np.nan
    with pytest.warns(mtgauge.Notice, match="sparse covers only 17%"):
        result = run_meta(human, {"m": accurate, "sparse": noisy}, test="none")
    assert result.metrics["m"] == run_meta(human, {"m": accurate}, test="none").metrics["m"]
    with pytest.warns(mtgauge.Notice, match="250 of 300 rated translations"):
        result = run_meta(human, {"m": accurate, "sparse": noisy}, only="m,sparse", test="none")
    assert result.metrics["m"]["seg_pearson"] == pytest.approx(
        np.corrcoef(human[:, :10].flat, accurate[:, :10].flat)[0, 1]
    )


def test_meta_runs_williams_test_only_for_pearson(scores):
    human, accurate, noisy = scores
    result = run_meta(human, {"accurate": accurate, "noisy": noisy}, test="williams", rank_by="seg_pearson")
    assert result.ranks == {"accurate": 1, "noisy": 2}
    assert result.pair_tests[0].p_value < 1e-9
    with pytest.raises(mtgauge.InputError, match="Williams"):
        run_meta(human, {"accurate": accurate}, test="williams", rank_by="sys_spa")


def test_meta_computes_default_metrics_for_one_system(references, corrupt_texts):
    fractions = np.linspace(0, 0.9, len(references))
    hypotheses = [
        corrupt_texts([text], fraction, seed)[0]
        for seed, (text, fraction) in enumerate(zip(references, fractions, strict=True))
    ]
    result = mtgauge.meta(hypotheses, references, human=-fractions)
    assert (result.ranking.measure, result.control) == ("seg_pearson", "reference-length")
    ter = mtgauge.score(hypotheses, references, "ter")["ter"].segments
    assert result.metrics["ter"]["seg_pearson"] == pytest.approx(stats.pearsonr(fractions, ter)[0])


def test_meta_command_reads_table_without_hypotheses(run, run_json, write_lines, scores):
    human, accurate, _ = scores
    rows = [f"{system}\t{n}\t{human[s, n]}\t{accurate[s, n]}" for s, system in enumerate(SYSTEMS) for n in range(60)]
    table = write_lines("scores.tsv", ["system\tseg_id\tmqm\tmine", *rows])
    assert "--column human=NAME" in run("meta", "--table", table).stderr
    metrics = run_json("meta", "--table", table, "--column", "human=mqm")["metrics"]
    assert metrics["mine"]["seg_spearman"] == pytest.approx(stats.spearmanr(human.ravel(), accurate.ravel())[0])
    assert metrics["source-length"]["seg_pearson"] is None
    run("meta", "--table", table, "--column", "human=mqm", "--segments", "saved.csv")
    assert run_json("meta", "--table", "saved.csv")["metrics"] == metrics
    assert "requires hypotheses" in run("meta", "--table", table, "--column", "human=mqm", "-m", "chrf").stderr


@pytest.fixture
def mtme(write_lines, scores, references, corrupt_texts):
    human, accurate, noisy = scores

    def format_score_lines(grid, names=SYSTEMS):
        return [f"{name}\t{value}" for name, row in zip(names, grid, strict=True) for value in row]

    write_lines("wmt/sources/xx-en.txt", [f"source {'x' * number}" for number in range(60)])
    write_lines("wmt/documents/xx-en.docs", [f"news doc{number // 6}" for number in range(60)])
    for name in ("refA", "refB"):
        write_lines(f"wmt/references/xx-en.{name}.txt", references[:60])
    for number, name in enumerate([*SYSTEMS, "refA", "unrated"]):
        write_lines(f"wmt/system-outputs/xx-en/{name}.txt", corrupt_texts(references[:60], number / 10))
    rated = [[None, *human[0, 1:]], *human[1:], [0] * 60, [None] * 60]
    write_lines("wmt/human-scores/xx-en.mqm.seg.score", format_score_lines(rated, [*SYSTEMS, "refA", "unrated"]))
    write_lines("wmt/human-scores/xx-en.wmt-z.seg.score", format_score_lines(noisy))
    write_lines("wmt/metric-scores/xx-en/accurate-refB.seg.score", format_score_lines(accurate[::-1], SYSTEMS[::-1]))
    write_lines("wmt/metric-scores/xx-en/accurate-refB.sys.score", format_score_lines(accurate[:, :1]))
    write_lines("wmt/metric-scores/xx-en/QE-22-src.seg.score", format_score_lines(noisy))
    return "wmt"


def test_meta_command_reads_mtme_directory(run_json, mtme, scores):
    human, accurate, _ = scores
    document = run_json("meta", "--mtme", mtme, "-l", "xx-en", "-m", "chrf", "--test", "none")
    assert set(document["metrics"]) == {"chrf", "accurate-refB", "QE-22-src", "source-length"}
    assert (document["method"]["systems"], document["method"]["translations"]) == (5, 299)
    expected = stats.pearsonr(human.ravel()[1:], accurate.ravel()[1:])[0]
    assert document["metrics"]["accurate-refB"]["seg_pearson"] == pytest.approx(expected)
    with pytest.warns(mtgauge.Notice, match="wmt-z"):
        other = read_mtme(mtme, None, human="wmt-z", reference="refA")
    assert (list(other.columns), other.documents[6], other.domains[6]) == (["QE-22-src"], "doc1", "news")


def test_meta_command_reports_errors_in_mtme_directory(run, mtme):
    assert "Choose from: xx-en" in run("meta", "--mtme", mtme, "-l", "en-de").stderr
    assert "Give a test set directory" in run("meta", "--mtme", ".").stderr
    path = Path("wmt/metric-scores/xx-en/QE-22-src.seg.score")
    path.write_text(path.read_text() + "a 1\n")
    assert "has 61 scores for 'a'" in run("meta", "--mtme", mtme).stderr
    path.write_text("a 0,5\n")
    assert "line 1: expected a system and a score" in run("meta", "--mtme", mtme).stderr


def test_meta_command_equals_mt_metrics_eval(run_json, shared):
    expected = json.loads((shared / "expected/meta-evaluation.wmt22.zh-en.json").read_text())["values"]
    table = shared / "human/wmt22-mqm.zh-en.jsonl.gz"
    metrics = run_json("meta", "--table", table, "--only", ",".join(expected), "--test", "none")["metrics"]
    for name, values in expected.items():
        for key, value in values.items():
            assert metrics[name][key] == pytest.approx(value, abs=0.02 if key == "sys_spa" else 1e-5), (name, key)


@pytest.mark.parametrize("measure", ["seg_acc_eq", "seg_pearson"])
def test_meta_gives_equal_metrics_one_rank_despite_errors_correlated_by_source(measure):
    rng = np.random.default_rng(1)
    split_count = 0
    for _ in range(30):
        human = rng.integers(3, size=(5, 40)) + rng.normal(size=40) * 2
        grids = {name: human + rng.normal(size=40) * 3 + rng.normal(size=human.shape) for name in "xy"}
        split_count += max(run_meta(human, grids, rank_by=measure, trials=60).ranks.values()) > 1
    assert split_count <= 4
