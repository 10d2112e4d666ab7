import json
import math
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from span_metric import install_digit_metric

import mtgauge
from mtgauge.corpus.mtme import read_mtme
from mtgauge.stats.agreement import acc_eq, spa
from mtgauge.studies.verdicts.meta import build_meta_verdict
from mtgauge.text.spans import ErrorSpan

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

SEGMENT_COUNT = 30
SYSTEMS_BY_PAIR = {
    "en-de": ["a", "b", "c", "d", "refA", "refB", "synthetic_ref", "MSLC"],
    "he-en": ["a", "b", "c", "refA", "refB"],
    "en-es": ["a", "b", "c", "MSLC"],
}


def write_test_set(write_lines, name, pairs):
    """Write a test set, and return its scores by pair, file and system."""
    rng, scores = np.random.default_rng(0), {}
    for pair in pairs:
        texts = [f"text {'x' * index}" for index in range(SEGMENT_COUNT)]
        for path in [f"sources/{pair}", f"references/{pair}.refA", f"references/{pair}.refB"]:
            write_lines(f"{name}/{path}.txt", texts)
        systems = SYSTEMS_BY_PAIR[pair]
        for system in systems:
            write_lines(f"{name}/system-outputs/{pair}/{system}.txt", texts)
        human = -rng.poisson(rng.uniform(1, 3, (len(systems), 1)), (len(systems), SEGMENT_COUNT)).astype(float)
        grids = {f"human-scores/{pair}.mqm": human}
        for metric, noise in {"good-refA": 0.3, "good-refB": 0.3, "noisy-src": 4}.items():
            grids[f"metric-scores/{pair}/{metric}"] = human + rng.normal(size=human.shape) * noise
        for stem, grid in grids.items():
            stored = grid.mean(axis=1, keepdims=True) + rng.normal(size=(len(systems), 1)) * 0.3
            for level, values in {"seg": grid, "sys": stored}.items():
                rows = scores[pair, re.split("[/.]", stem)[-1], level] = dict(zip(systems, values, strict=True))
                write_lines(f"{name}/{stem}.{level}.score", [f"{s}\t{v}" for s, row in rows.items() for v in row])
    return scores


def select_grids(scores, pair, metric, level, systems):
    return [np.array([scores[pair, name, level][system] for system in systems]) for name in ("mqm", metric)]


def test_wmt23_gives_official_systems_references_and_average(run_json, write_lines):
    scores = write_test_set(write_lines, "wmt23", ["en-de", "he-en"])
    selections = {"en-de": ("good-refA", ["a", "b", "c", "d", "MSLC"]), "he-en": ("good-refB", ["a", "b", "c", "refA"])}
    agreements, others = [], []
    for pair, (metric, systems) in selections.items():
        human, values = select_grids(scores, pair, metric, "seg", systems)
        system_human, system_values = (grid[:, 0] for grid in select_grids(scores, pair, metric, "sys", systems))
        agreements += [
            (system_human[i] > system_human[j]) == (system_values[i] > system_values[j])
            for i, j in combinations(range(len(systems)), 2)
        ]
        correlations = stats.pearsonr(system_human, system_values)[0], stats.pearsonr(human.ravel(), values.ravel())[0]
        others += [(correlations[0] + 1) / 2, (correlations[1] + 1) / 2, acc_eq(human, values).accuracy]
    document = run_json("meta", "--mtme", "wmt23", "--report", "meta.html")
    good = document["metrics"]["good"]
    assert document["method"]["measure"] == "official_average"
    assert good["sys_accuracy_pooled"] == pytest.approx(np.mean(agreements))
    assert good["official_average"] == pytest.approx((2 * np.mean(agreements) + sum(others)) / 8)
    assert (good["rank"], good["mean_rank"], document["metrics"]["noisy-src"]["rank"]) == (1, 1, 2)
    assert [(part["lang"], part["method"]["systems"]) for part in document["by_lang"]] == [("en-de", 5), ("he-en", 4)]
    alone = run_json("meta", "--mtme", "wmt23", "-l", "he-en")["metrics"]["good-refB"]
    assert alone == document["by_lang"][1]["metrics"]["good"]
    assert "Language pairs" in Path("meta.html").read_text()


def test_wmt24_averages_spa_and_acc_eq(write_lines):
    scores = write_test_set(write_lines, "wmt24", ["en-de", "en-es"])
    selections = {
        "en-de": ("good-refB", ["a", "b", "c", "d", "refA", "synthetic_ref"]),
        "en-es": ("good-refA", ["a", "b", "c"]),
    }
    grids = [select_grids(scores, pair, metric, "seg", systems) for pair, (metric, systems) in selections.items()]
    expected = np.mean([[spa(*pair), acc_eq(*pair).accuracy] for pair in grids])
    result = mtgauge.meta(read_mtme("wmt24", "en-de,en-es"), only="good", test="none")
    assert result.metrics["good"]["official_average"] == pytest.approx(expected)


def test_metric_with_system_scores_alone_is_evaluated_at_that_level(run_json, write_lines):
    scores = write_test_set(write_lines, "wmt24", ["en-es"])
    Path("wmt24/metric-scores/en-es/good-refA.seg.score").unlink()
    metrics = run_json("meta", "--mtme", "wmt24", "--report", "meta.html")["metrics"]
    human, values = select_grids(scores, "en-es", "good-refA", "sys", "abc")
    assert metrics["good-refA"]["sys_pearson"] == pytest.approx(stats.pearsonr(human[:, 0], values[:, 0])[0])
    assert metrics["good-refA"]["seg_pearson"] is None


def test_read_mtme_reads_json_lines_and_ratings(write_lines):
    for path, key in {"sources/en-ko_KR": "source", "references/en-ko_KR.refA": "target"}.items():
        write_lines(f"wmt25/{path}.jsonl", [json.dumps({key: text}) for text in ("one\ntwo", "three")])
    write_lines("wmt25/system-outputs/en-ko_KR/a.jsonl", [json.dumps({"hypothesis": text}) for text in ("하나", "셋")])
    write_lines("wmt25/human-scores/en-ko_KR.mqm.seg.score", ["a\t-5", "a\t0"])
    errors = [
        {"start": 0, "end": 1, "severity": "Major", "category": "Accuracy", "is_source_error": False},
        {"start": 4, "end": 7, "severity": "minor", "category": None, "is_source_error": True},
        {"start": 0, "end": 0, "severity": "No-error"},
    ]
    write_lines(
        "wmt25/human-scores/en-ko_KR.mqm.rater1.seg.rating", [f"a\t{json.dumps({'errors': errors})}\tr", "a\tNone"]
    )
    write_lines("wmt25/human-scores/en-ko_KR.mqm.rater2.seg.rating", ["a\tNone", 'a\t{"errors": []}'])
    corpus = read_mtme("wmt25", None)
    assert (corpus.sources, corpus.hypotheses) == (["one\ntwo", "three"], ["하나", "셋"])
    assert corpus.spans == [[ErrorSpan(0, 1, "major", "Accuracy"), ErrorSpan(4, 7, "minor", side="source")], []]


def build_table(write_lines, grids_by_pair):
    rows = [
        json.dumps({"lang": pair, "system": f"s{i}", "seg_id": j, **{name: grid[i, j] for name, grid in grids.items()}})
        for pair, grids in grids_by_pair.items()
        for i, j in np.ndindex(grids["human"].shape)
    ]
    return write_lines("scores.jsonl", rows)


def test_metric_that_lacks_a_pair_has_no_average(run, run_json, write_lines):
    human, noise = np.random.default_rng(0).normal(size=(2, 3, 20))
    grids = {"human": human, "all": human + noise}
    table = build_table(write_lines, {"en-de": {**grids, "partial": human}, "en-fr": {**grids, "human": human * 100}})
    document = run_json("meta", "--table", table)
    assert document["metrics"]["partial"]["seg_pearson"] is None
    assert document["metrics"]["all"]["seg_pearson"] == pytest.approx(np.corrcoef(human.flat, grids["all"].flat)[0, 1])
    assert "partial has no scores for en-fr, and so no average." in document["verdict"]
    assert run("meta", "--table", table, "-f", "tsv").stdout.count("\nen-de\t") == 3
    assert "needs one language pair" in run("meta", "--table", table, "--test", "williams").stderr


@pytest.mark.parametrize("measure", ["seg_acc_eq", "seg_pearson"])
def test_overall_test_keeps_its_level(write_lines, measure):
    rng, p_values = np.random.default_rng(1), []
    for _ in range(40):
        humans = {"en-de": rng.normal(size=(3, 20)), "en-fr": rng.normal(size=(4, 10))}
        grids = {
            pair: {"human": human, **{name: human + rng.normal(size=human.shape) for name in "xy"}}
            for pair, human in humans.items()
        }
        corpus = mtgauge.TableFile(build_table(write_lines, grids), scores=True).read()
        p_values.append(mtgauge.meta(corpus, rank_by=measure, trials=100).pair_tests[0].p_value)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_verdict_says_where_the_control_wins():
    lengths = np.arange(1, 41)
    rng = np.random.default_rng(0)
    human = rng.normal(size=(4, 40))
    human -= human.mean(axis=1, keepdims=True)
    scores = {
        name: dict(zip("abcd", human + 0.2 * np.arange(4)[:, None] * k, strict=True))
        for k, name in [(1, "x"), (2, "y")]
    }
    result = mtgauge.meta(
        human=dict(zip("abcd", human, strict=True)), scores=scores, sources=["x" * n for n in lengths]
    )
    assert "no metric beats the control's SPA" in build_meta_verdict(result)[-1]


def test_span_measures_count_characters_of_annotated_rows(run_json, write_lines, monkeypatch):
    install_digit_metric(monkeypatch)
    rows = [
        ("e\u0301e\u0301 123", [{"start": 6, "end": 8, "severity": "major"}]),
        ("abc 4", [{"start": 0, "end": 3, "severity": "minor"}, {"start": 1, "end": 2, "severity": "major"}]),
        ("ok", []),
        ("567", None),
    ]
    lines = [json.dumps({"mt": text, "ref": "x", "human": i, "spans": spans}) for i, (text, spans) in enumerate(rows)]
    metrics = run_json("meta", "--table", write_lines("rated.jsonl", lines), "-m", "digits,chrf")["metrics"]
    assert [metrics["digits"][key] for key in ("span_precision", "span_recall")] == pytest.approx([2 / 4, 2 / 5])
    assert metrics["digits"]["span_f1"] == pytest.approx(4 / 9)
    assert metrics["reference-length"]["span_precision"] == pytest.approx(5 / 15)
    assert metrics["chrf"]["span_f1"] is None
    assert not math.isnan(metrics["digits"]["seg_pearson"])
