"""Input that would be misread in silence gets a notice or an error."""

import json
import random
import warnings
from pathlib import Path

import pytest

import mtgauge

EXAMPLES = Path(__file__).parents[2] / "examples" / "en-de"
REFERENCES = (EXAMPLES / "ref.txt").read_text(encoding="utf-8").splitlines()
HYPOTHESES = (EXAMPLES / "sys" / "careful.txt").read_text(encoding="utf-8").splitlines()


def list_notices(hypotheses, references, **kwargs):
    with warnings.catch_warnings(action="ignore", category=mtgauge.Notice):
        return list(mtgauge.score({"a": hypotheses}, references, **kwargs).notices)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (lambda text: f"{text[:2]}@@ {text[2:]}", "BPE markers"),
        (lambda text: "▁" + text.replace(" ", " ▁"), "SentencePiece markers"),
        (lambda text: text.replace(" ", " Ġ"), "byte-level BPE"),
        (lambda text: f"{text[:2]} ##{text[2:]}", "WordPiece markers"),
        (lambda text: f"<pad> {text}</s><pad>", "special tokens"),
        (lambda text: f"{text}<|im_end|>", "special tokens"),
        (lambda text: f"deu_Latn {text}", "special tokens"),
        (lambda text: text.replace(".", " .").replace(",", " ,"), "tokenized punctuation"),
        (lambda text: f"H-7\t-0.31\t{text}", "leading column"),
        (lambda text: f"7 ||| {text}", "leading column"),
        (json.dumps, "enclosing quotes"),
        (lambda text: text.encode().decode("cp1252", "replace"), "decoded as another encoding"),
    ],
)
def test_score_reports_hypotheses_that_were_not_postprocessed(transform, expected):
    (notice,) = list_notices(list(map(transform, HYPOTHESES)), REFERENCES)
    assert expected in notice
    assert list_notices(list(map(transform, HYPOTHESES)), list(map(transform, REFERENCES))) == []


def test_score_counts_empty_hypotheses_unless_the_reference_is_empty_too():
    assert list_notices(["", " ", *HYPOTHESES[2:]], REFERENCES) == [f"a: 2 of {len(REFERENCES)} hypotheses are empty."]
    assert not any("are empty" in notice for notice in list_notices(["", "x"], ["", "x"]))


@pytest.mark.parametrize("reorder", [lambda texts: sorted(texts, key=len), lambda texts: texts[::-1], sorted])
def test_score_reports_hypotheses_in_another_order(reorder):
    (notice,) = list_notices(reorder(HYPOTHESES), REFERENCES)
    assert "misaligned" in notice


def test_score_reports_no_misalignment_for_a_poor_system():
    assert list_notices((EXAMPLES / "sys" / "literal.txt").read_text(encoding="utf-8").splitlines(), REFERENCES) == []


def test_find_misalignments_compares_lengths_without_references():
    from mtgauge.corpus.converters import as_corpus
    from mtgauge.scoring.batching import build_batch
    from mtgauge.scoring.misalignment import find_misalignments

    rng = random.Random(0)
    sources = ["word " * rng.randint(1, 40) for _ in range(100)]
    aligned = ["字" * (len(source) // 4 + rng.randint(0, 3)) for source in sources]
    corpus = as_corpus({"aligned": aligned, "sorted": sorted(aligned)}, None, sources)
    assert list(find_misalignments(corpus, build_batch(corpus, sources=True)[0])) == ["sorted"]


@pytest.mark.parametrize("chunk_lines", [2, 1000])
def test_score_rejects_a_repeated_segment_in_any_chunk(run, tmp_path, monkeypatch, chunk_lines):
    monkeypatch.setattr("mtgauge.corpus.formats.table_rows.CHUNK_LINES", chunk_lines)
    rows = [{"system": "a", "seg_id": seg_id, "mt": "x", "ref": "x"} for seg_id in [*range(120), 7]]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = run("score", "--table", tmp_path / "t.jsonl")
    assert result.exit_code == 2
    assert "'a' has more than one row with seg_id 7" in result.stderr


def test_notices_and_errors_escape_terminal_sequences(run, tmp_path):
    rows = [{"system": "\x1b[2Ja", "mt": text, "ref": "x"} for text in ("", "x")]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert run("score", "--table", tmp_path / "t.jsonl").stderr == "Notice: \\x1b[2Ja: 1 of 2 hypotheses are empty.\n"


def test_real_systems_get_no_false_notice(shared):
    for name in ("wmt22.en-zh", "wmt22.cs-uk", "wmt22.de-fr"):
        directory = shared / "outputs" / name
        files = mtgauge.TextFiles(sorted((directory / "sys").iterdir()), directory / "ref.txt.gz")
        with warnings.catch_warnings(action="ignore", category=mtgauge.Notice):
            notices = mtgauge.score_files(files, "chrf").notices
        # Lan-Bridge's output does have <unk> tokens, and that of ALMAnaCH-Inria has Russian lines.
        expected = ("are empty", "Lan-Bridge", "ALMAnaCH-Inria: 77 of")
        assert [notice for notice in notices if not any(text in notice for text in expected)] == []
