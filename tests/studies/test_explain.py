"""`explain`, with BiVert's default encoder and a small wordnet."""

import gc
import json

import numpy as np
import pytest
from tiny_wordnets import save_tiny_wordnets

import mtgauge
from mtgauge.metrics.bivert.comparer import Comparison
from mtgauge.metrics.bivert.metric import BiVert


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    return {"lexicon": save_tiny_wordnets(tmp_path_factory.mktemp("wordnets"))}


def test_explain_matches_score_and_uses_the_best_reference(options):
    hypotheses, references = ["a red car", "good food"], [["a blue sedan", "a red car"], "bad food"]
    scores = mtgauge.score(hypotheses, references, "bivert", lang="en", options=options)["bivert"].segments
    result = mtgauge.explain(hypotheses, references, lang="en", options=options)
    assert scores[0] == 1
    np.testing.assert_allclose([segment.score for segment in result.segments], scores)
    assert result.profiles["system"]["antonym"] == {"count": 1, "points": pytest.approx((1 - scores[1]) / 2)}


def test_explain_finds_the_worst_segments_across_batches(options, monkeypatch):
    monkeypatch.setattr(BiVert, "batch_characters", 60)
    references = [f"The good car has {number} doors." for number in range(2, 8)]
    hypotheses = [text.replace("good", word) for text, word in zip(references, ["good", "bad", ""] * 2, strict=True)]
    systems = {"a": hypotheses, "b": [*references[:3], "", "", ""]}
    all_segments, worst_segments = (
        mtgauge.explain(systems, references, lang="en", options=options, worst=count).segments for count in (None, 2)
    )
    expected = [sorted(rows, key=lambda segment: segment.score)[:2] for rows in (all_segments[:6], all_segments[6:])]
    assert worst_segments == expected[0] + expected[1]
    assert [{segment.seg_id for segment in segments} for segments in expected] == [{2, 5}, {4, 5}]


def test_explain_with_worst_releases_the_other_analyses(options, monkeypatch):
    analyze_batch, live_counts = BiVert.analyze_batch, []

    def count_live_comparisons(metric, batch):
        live_counts.append(sum(type(item) is Comparison for item in gc.get_objects()))
        return analyze_batch(metric, batch)

    monkeypatch.setattr(BiVert, "batch_characters", 200)
    monkeypatch.setattr(BiVert, "analyze_batch", count_live_comparisons)
    references = [f"The good car has {number} doors." for number in range(30)]
    mtgauge.explain([text.replace("good", "bad") for text in references], references, None, "en", options, worst=1)
    assert len(live_counts) > 5
    assert max(live_counts) - live_counts[0] < 10


def test_explain_selects_segments_by_id(options):
    texts = ["a car", "a sedan", "a coupe"]
    result = mtgauge.explain(texts, texts, lang="en", options=options, seg_ids=["2"])
    assert [(segment.seg_id, segment.hypothesis) for segment in result.segments] == [(2, "a sedan")]
    with pytest.raises(mtgauge.InputError, match="no segment 7"):
        mtgauge.explain(texts, texts, lang="en", options=options, seg_ids=[7])


def test_explain_command_prints_paths_and_escapes_html(run, options, tmp_path):
    (tmp_path / "hyp").write_text("We face a problem <script>.\n")
    (tmp_path / "ref").write_text("We face a challenge <script>.\n")
    arguments = ["explain", tmp_path / "hyp", "-r", tmp_path / "ref", "-l", "en", "-o", f"lexicon={options['lexicon']}"]
    result = run(*arguments, "--report", tmp_path / "report.html")
    assert "challenge > situation > state > difficulty > problem" in result.stdout
    page = (tmp_path / "report.html").read_text()
    assert page.count("<script>") == 1
    assert ">challenge</text>" in page
    assert json.loads(run(*arguments, "-f", "json").stdout)["segments"][0]["pairs"][3]["category"] == "sense"
