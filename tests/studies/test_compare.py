import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from sacrebleu.significance import PairedTest
from tiny_models import save_tiny_model

import mtgauge
from mtgauge.corpus.formats.text import TextFiles
from mtgauge.io import input_file
from mtgauge.report.comparison_page import write_compare_report


@pytest.fixture
def systems(references, corrupt_texts):
    base = corrupt_texts(references, 0.3)
    good, bad = corrupt_texts(references, 0.1, 1), corrupt_texts(references, 0.6, 2)
    return {"base": base, "copy": list(base), "good": good, "bad": bad}


@pytest.fixture
def file_arguments(systems, references, write_lines):
    hypothesis_files = [write_lines(f"{name}.txt", texts) for name, texts in systems.items()]
    return [*hypothesis_files, "-r", write_lines("ref.txt", references)]


@pytest.mark.parametrize("test", ["bootstrap", "randomisation"])
def test_compare_outcomes_follow_metric_direction(systems, references, test):
    standings = mtgauge.compare(systems, references, test=test).standings
    assert list(standings) == ["bleu", "chrf", "ter"]
    for result in standings.values():
        outcomes = {system: difference.outcome for (system, _), difference in result.differences.items()}
        assert outcomes == {"copy": "unclear", "good": "better", "bad": "worse"}
        assert result.differences["copy", "base"].p_value == 1


def test_compare_matches_sacrebleu(references, corrupt_texts):
    pair = {"a": corrupt_texts(references, 0.3, 1), "b": corrupt_texts(references, 0.27, 2)}
    actual = mtgauge.compare(pair, references, "bleu", test="randomisation").standings["bleu"]
    peer = PairedTest(list(pair.items()), {"BLEU": sacrebleu.BLEU()}, [references], "ar", 3000, n_ar_confidence=1000)
    expected = peer()[1]["BLEU"][1]
    assert 0.01 < expected.p_value < 0.9
    assert actual.scores["b"] == pytest.approx(expected.score)
    assert actual.differences["b", "a"].p_value == pytest.approx(expected.p_value, abs=0.03)
    assert np.ptp(actual.intervals["b"]) / 2 == pytest.approx(expected.ci, rel=0.15)


def test_compare_json_has_scores_and_p_values(run_json, file_arguments, systems, references):
    document = run_json("compare", *file_arguments, "-m", "bleu")
    base, copy, good, _ = (system["scores"]["bleu"] for system in document["systems"])
    assert (base["p_value"], copy["p_value"], good["p_value"]) == (None, 1, 1 / 1001)
    assert good["p_holm"] == pytest.approx(3 / 1001)
    assert good["ci"][0] < good["score"] < good["ci"][1]
    assert good["score"] == pytest.approx(sacrebleu.corpus_bleu(systems["good"], [references]).score)
    assert sum(subset["segments"] for subset in document["by_length"]) == len(references)


def test_compare_all_pairs_forms_rank_clusters(systems, references):
    comparison = mtgauge.compare(systems, references, "ter", all_pairs=True)
    assert comparison.standings["ter"].ranks == {"good": 1, "base": 2, "copy": 2, "bad": 3}
    assert comparison.verdict == [
        "good is better than every other system.",
        "On TER, good is better than every other system; 5 of the 6 differences are statistically significant.",
    ]


def test_compare_scales_resamples_with_pair_count(references, corrupt_texts):
    systems = {f"s{index}": corrupt_texts(references, index / 13, index) for index in range(13)}
    assert mtgauge.compare(systems, references, "dice", all_pairs=True).standings["dice"].is_better("s0", "s12")
    with pytest.raises(mtgauge.InputError, match="resamples must be at least 1,559 to test 78 pairs"):
        mtgauge.compare(systems, references, "dice", all_pairs=True, resamples=1000)


def test_compare_difference_within_one_document_is_not_significant(references, corrupt_texts):
    base = corrupt_texts(references, 0.3)
    pair, documents = {"a": base, "b": references[:15] + base[15:]}, np.arange(120) // 15
    by_segment = mtgauge.compare(pair, references, "bleu", documents=documents, by_document=False)
    assert (by_segment.sampling.document_count, by_segment.verdict[0]) == (None, "b is better than a.")
    by_document = mtgauge.compare(pair, references, "bleu", documents=documents)
    assert (by_document.sampling.document_count, by_document.verdict[0]) == (
        8,
        "b does not differ significantly from a.",
    )


def test_compare_counts_segment_with_blank_label_as_document(systems, references):
    assert mtgauge.compare(systems, references, "dice", documents=["a"] * 100 + [""] * 20).sampling.document_count == 21


def test_compare_emits_notice_for_too_few_documents(systems, references):
    with pytest.warns(mtgauge.Notice, match="With 3 documents, no difference can be significant"):
        mtgauge.compare(systems, references, "dice", documents=np.arange(120) % 3)


def test_verdict_reports_disagreeing_metrics(references):
    texts = [text.split() for text in references]
    pair = {"order": [" ".join(words[:-2]) for words in texts], "words": [" ".join(words[::-1]) for words in texts]}
    verdict = mtgauge.compare(pair, references, "bleu,jaccard").verdict
    assert verdict[0] == "The metrics disagree on whether words is better than order."
    assert verdict[1].startswith("words is better than order on Jaccard (+0.")
    assert ", but worse than order on BLEU (-" in verdict[1]


def test_compare_domain_scores_equal_subset_scores(run_json, file_arguments, write_lines, systems, references):
    document = run_json("compare", *file_arguments, "--domains", write_lines("domains", ["news", "chat", "chat"] * 40))
    news = document["by_domain"][0]
    assert (news["label"], news["segments"]) == ("news", 40)
    expected = sacrebleu.corpus_chrf(systems["bad"][::3], [references[::3]]).score
    assert news["scores"]["bad"]["chrf"] == pytest.approx(expected)


def test_compare_splits_lengths_at_quartiles():
    references = ["x" * length for length in (9, 2, 2, 2, 2, 5, 7, 20, 30)]
    breakdown = mtgauge.compare({"a": references}, references, "chrf").breakdowns["length"]
    assert (breakdown.labels, breakdown.segment_counts) == (["2-2", "3-5", "6-9", "10-30"], [4, 1, 2, 2])


def test_compare_streamed_equals_in_memory(run_json, file_arguments, write_lines, monkeypatch):
    arguments = ["compare", *file_arguments, "-m", "bleu,dice", "--docs", write_lines("docs", np.arange(120) // 7)]
    expected = run_json(*arguments, "--segments", "scores.tsv")
    monkeypatch.setattr(input_file, "CHUNK_LINES", 50)
    assert run_json(*arguments) == expected
    assert len(Path("scores.tsv").read_text().splitlines()) == 481


def test_compare_streamed_releases_scored_chunks(run_json, file_arguments, monkeypatch):
    iter_chunks, live_chunks, live_counts = TextFiles.iter_chunks, weakref.WeakSet(), []

    def iter_tracked_chunks(files):
        for chunk in iter_chunks(files):
            live_chunks.add(chunk)
            live_counts.append(len(live_chunks))
            yield chunk

    monkeypatch.setattr(input_file, "CHUNK_LINES", 50)
    monkeypatch.setattr(TextFiles, "iter_chunks", iter_tracked_chunks)
    run_json("compare", *file_arguments, "-m", "bleu")
    assert len(live_counts) > 10
    assert max(live_counts) <= 3


def test_compare_pairs_table_rows_by_seg_id(run, run_json, write_lines, systems, references):
    rows = [f"{name},{n},{systems[name][n]},{references[n]}" for name in ("base", "copy") for n in range(120)]
    table = write_lines("table.csv", ["system,seg_id,mt,ref", *rows[:120], *rows[:130:-1]])
    assert run_json("compare", "--table", table)["systems"][1]["scores"]["bleu"]["delta"] == 0
    assert "109 of 120 segments have a translation from every system" in run("compare", "--table", table).stderr
    shifted_table = write_lines("shifted.csv", ["system,row,mt,ref", *rows[:120], *rows[130:]])
    assert "Give the table a column seg_id" in run("compare", "--table", shifted_table).stderr


@pytest.mark.parametrize("output_format", ["table", "markdown", "latex"])
def test_compare_output_ends_with_verdict(run, file_arguments, output_format):
    output = run("compare", *file_arguments, "--by", "length", "-f", output_format).stdout
    assert "Of 3 systems tested against base, 1 is better, 1 is worse and 1 is not significantly different." in output
    assert "bad is worse than base on BLEU" in output.splitlines()[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--alpha", "5"], "alpha must be in (0, 0.5), got 5.0"),
        (["--seed", "-1"], "seed must be non-negative, got -1"),
        (["--resamples", "0"], "resamples must be between 1 and 1,000,000, got 0"),
        (["--by", "domain"], "--by domain needs domains"),
        (["--report", "ref.txt"], "must end in .html"),
    ],
)
def test_compare_rejects_invalid_options(run, file_arguments, references, options, message):
    result = run("compare", *file_arguments, *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert Path("ref.txt").read_text().splitlines() == references


def test_compare_imports_no_heavy_library(file_arguments):
    code = "import sys; from mtgauge.cli.main import cli; cli(standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, "compare", *file_arguments], text=True).split()
    assert "mtgauge.studies.compare" in modules
    assert not {"scipy", "polars", "pyarrow", "matplotlib", "jinja2", "torch"} & set(modules)


def test_verdict_does_not_call_source_similarity_better(systems, references, tmp_path):
    kwargs = {"sources": references, "options": {"model": save_tiny_model(tmp_path), "copies": "ignore"}}
    pair = {name: systems[name] for name in ("bad", "good")}
    with pytest.warns(mtgauge.Notice, match="similarity to the source"):
        comparison = mtgauge.compare(pair, metrics="bertscore", **kwargs)
    result = comparison.standings["bertscore"]
    assert result.differences["good", "bad"].outcome == "higher"
    assert result.ranks == {"good": 1, "bad": 2}
    assert comparison.verdict == [
        "Without references, BERTScore cannot tell which system is better.",
        "On BERTScore, good stays closer to the source than bad.",
    ]
    write_compare_report(comparison, tmp_path / "page.html")
    assert comparison.verdict[0] in (tmp_path / "page.html").read_text()
    assert mtgauge.compare(pair, references, "bertscore", **kwargs).verdict[0] == "good is better than bad."
