"""One faulty input through every command that reads it."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import mtgauge

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

REFERENCES = [
    "Öffnen Sie die Tür zum Garten",
    "Die Größe der Datei ist zu hoch",
    "Morgen fährt kein Zug nach Köln",
    "Wir haben das Paket gestern verschickt",
    "Bitte wählen Sie ein neues Passwort",
    "Der Drucker hat kein Papier mehr",
]
PO = 'msgid "Open"\nmsgstr "Auf"\n\nmsgid "Close"\nmsgstr "Zu"\n'


@pytest.fixture(autouse=True)
def _enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_lines(name, lines, encoding="utf-8"):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding)


def write_table(name, header, rows, encoding="utf-8"):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def build_rated_rows():
    """Return rows of `system seg_id mt ref human`, in which each system omits another number of words."""
    return [
        [system, seg_id, " ".join(reference.split()[omitted_count:]), reference, -omitted_count - seg_id / 10]
        for omitted_count, system in enumerate("abc")
        for seg_id, reference in enumerate(REFERENCES, 1)
    ]


@pytest.mark.parametrize("command", ["score", "compare", "correlate", "meta", "robustness", "rerank"])
def test_empty_and_undecoded_output_is_in_the_json_and_the_report(run, command):
    rows = build_rated_rows()
    for row in rows[:2]:
        row[2] = ""
    for row in rows[6:12]:
        row[2] += " </s>"
    write_table("t.csv", "system seg_id mt ref human", rows)
    report = [] if command == "rerank" else ["--report", "r.html"]
    notices = " ".join(json.loads(run(command, "--table", "t.csv", "-f", "json", *report).stdout)["notices"])
    for text in [notices, *([Path("r.html").read_text("utf-8")] if report else [])]:
        assert "a: 2 of 6 hypotheses are empty" in text
        assert "b: the hypotheses have special tokens" in text


@pytest.mark.parametrize("function", [mtgauge.correlate, mtgauge.robustness])
def test_result_carries_the_notice_for_shifted_lines(function):
    result = function([*REFERENCES[1:], "Ende"], REFERENCES, "chrf,ter")
    assert any("misaligned" in notice for notice in result.notices)


@pytest.mark.parametrize("command", ["score", "compare", "correlate", "meta", "robustness"])
def test_repeated_row_is_rejected(run, command):
    rows = build_rated_rows()
    write_table("t.csv", "system seg_id mt ref human", [*rows, rows[0]])
    assert "more than one row with seg_id" in run(command, "--table", "t.csv").stderr


def test_robustness_writes_a_report_without_human_scores(run):
    write_lines("ref.txt", REFERENCES)
    assert run("robustness", "ref.txt", "-r", "ref.txt", "--report", "r.html").exit_code == 0
    assert "inserted errors" in Path("r.html").read_text("utf-8")


def test_rerank_prints_a_line_for_the_canary_source(run):
    canary = "CANARY GUID 1234"
    write_lines("a.txt", [canary, *REFERENCES])
    write_lines("b.txt", [canary, *(text[:9] for text in REFERENCES)])
    write_lines("blocks.txt", [text for text in [canary, *REFERENCES] for _ in range(2)])
    run("score", "a.txt", "b.txt", "-r", "a.txt", "--segments", "s.tsv")
    for arguments in ("a.txt a.txt b.txt", "blocks.txt -n 2", "b.txt a.txt --score-table s.tsv --only chrf"):
        assert run("rerank", *arguments.split()).stdout.splitlines() == [canary, *REFERENCES]


def test_rerank_rejects_a_table_without_ids_that_lacks_a_row(run):
    write_table("t.csv", "system src mt", [[row[0], row[3], row[2]] for row in build_rated_rows()[1:]])
    assert "Give the table a column seg_id" in run("rerank", "--table", "t.csv").stderr


def test_rerank_keeps_inline_tags(run):
    target = 'Klicken Sie auf <g id="1">Speichern</g>'
    unit = f'<trans-unit id="1"><source>Click <g id="1">Save</g></source><target>{target}</target></trans-unit>'
    file = f'<file original="app" source-language="en" target-language="de"><body>{unit}</body></file>'
    for name in ("a.xlf", "b.xlf"):
        Path(name).write_text(f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">{file}</xliff>')
    assert run("rerank", "a.xlf", "b.xlf").stdout == f"{target}\n"


def test_score_table_is_joined_by_language_pair(run):
    rows = [[lang, system, 1, f"{lang} {system}"] for lang in ("en-de", "en-fr") for system in "ab"]
    write_table("t.csv", "lang system seg_id mt", rows)
    scores = [[*row[:3], score] for row, score in zip(rows, [1, 2, 4, 3], strict=True)]
    write_table("both.csv", "lang system seg_id q", scores)
    write_table("german.csv", "lang system seg_id q", scores[:2])
    write_table("unlabelled.csv", "system seg_id q", [row[1:] for row in scores[:2]])
    command = ["rerank", "--table", "t.csv", "--only", "q", "--score-table"]
    selected = json.loads(run(*command, "both.csv", "-f", "json").stdout)["segments"]
    assert [(row["lang"], row["system"]) for row in selected] == [("en-de", "b"), ("en-fr", "a")]
    assert run(*command, "both.csv", "-l", "en-fr").stdout == "en-fr a\n"
    assert "no scores for the language pair en-fr" in run(*command, "german.csv").stderr
    assert "no scores for the language pair en-fr" in run(*command, "german.csv", "-l", "en-fr").stderr
    assert "needs a column `lang`" in run(*command, "unlabelled.csv").stderr


@pytest.mark.parametrize("other_encoding", ["utf-8", "cp1252"])
def test_glossary_and_score_table_have_the_named_encoding_or_utf8(run, other_encoding):
    rows = [["Bär", 1, "Open the door", "Öffnen Sie die Tür"], ["b", 1, "Open the door", "Öffnen Sie das Tor"]]
    write_table("t.csv", "system seg_id src mt", rows, "cp1252")
    write_table("terms.csv", "en de", [["door", "Tür"]], other_encoding)
    write_table("s.csv", "system seg_id q", [["Bär", 1, 2], ["b", 1, 1]], other_encoding)
    inputs = ["--table", "t.csv", "-l", "en-de", "--encoding", "cp1252"]
    findings = json.loads(run("check", *inputs, "--glossary", "terms.csv", "-f", "json").stdout)["findings"]
    assert [(finding["system"], finding["check"]) for finding in findings] == [("b", "term")]
    assert run("rerank", *inputs, "--score-table", "s.csv", "--only", "q").stdout == "Öffnen Sie die Tür\n"


@pytest.mark.parametrize("entry", ['path = "t.csv"', 'hypotheses = ["a.txt", "c.txt"]\nreferences = "ref.txt"'])
def test_correlate_applies_encoding_and_exclusions_to_a_manifest(run, entry):
    rows = build_rated_rows()
    write_table("t.csv", "system seg_id mt ref human", rows[:6] + rows[12:], "utf-16")
    for name, texts in {"a": REFERENCES, "c": [row[2] for row in rows[12:]], "ref": REFERENCES}.items():
        write_lines(f"{name}.txt", texts, "utf-16")
    write_lines("m.toml", ["[[dataset]]", entry])
    run("correlate", "m.toml", "--encoding", "utf-16", "--exclude-system", "a", "--segments", "s.tsv")
    assert [line.split()[0] for line in Path("s.tsv").read_text().splitlines()] == ["system", *"c" * 6]


def test_correlate_applies_encoding_to_a_parallel_corpus(run):
    write_lines("de.txt", REFERENCES, "cp1252")
    write_lines("en.txt", [f"café {index}" for index in range(6)], "cp1252")
    translators = ["--forward", "file:en.txt,de.txt", "--backward", "file:de.txt,en.txt"]
    result = run("correlate", "--parallel", "en.txt", "de.txt", "-l", "en-de", *translators, "--encoding", "cp1252")
    assert result.exit_code == 0


def test_train_reads_the_named_encoding_and_keeps_a_file_without_weights(run):
    write_table("t.csv", "system seg_id mt ref human", build_rated_rows(), "cp1252")
    write_lines("notes.txt", REFERENCES)
    command = ["train", "bivert", "--table", "t.csv", "--output", "notes.txt"]
    assert "--encoding" in run(*command).stderr
    assert "holds no weights" in run(*command, "--encoding", "cp1252").stderr
    assert Path("notes.txt").read_text("utf-8").splitlines() == REFERENCES


def test_train_does_not_replace_its_start_weights():
    Path("w.safetensors").write_bytes(bytes(8) + b"{}")
    with pytest.raises(mtgauge.InputError, match="an input of this run"):
        mtgauge.train("context", "t.csv", "w.safetensors", start="w.safetensors")


@pytest.mark.parametrize(("key", "name"), [("seed", "a.po"), ("monolingual", "a.po"), ("seed", "ansi.txt")])
def test_mib_rejects_a_structured_or_undecodable_file(run, key, name):
    Path("a.po").write_text(PO)
    write_lines("de.txt", REFERENCES)
    write_lines("ansi.txt", REFERENCES, "cp1252")
    paths = {"seed": ["de.txt"] * 2, "development": ["de.txt"] * 2, "monolingual": ["de.txt"], key: [name] * 2}
    data = [f"{key} = {json.dumps(value)}" for key, value in paths.items()]
    write_lines("m.toml", ['lang = "de-nl"', 'folder = "run"', "keep = 1", "[data]", *data])
    message = run("mib", "m.toml").stderr
    assert ("gettext PO" if name == "a.po" else "Save the file as UTF-8.") in message  # mib has no --encoding.
    assert not Path("run").exists()


def test_file_translator_rejects_a_structured_file():
    Path("a.po").write_text(PO)
    with pytest.raises(mtgauge.InputError, match="gettext PO"):
        mtgauge.translate(['msgid "Open"'], translator="file:a.po,a.po")


def test_heatmap_with_an_escape_sequence_in_a_name_is_well_formed():
    from mtgauge.report.figures import write_heatmap

    write_heatmap(mtgauge.pairwise(["a", "b"]) / 100, ["\x1b[31mred", "b"], "\x07title", "plot.svg")
    assert ElementTree.parse("plot.svg").getroot().tag.endswith("svg")


def test_closed_pipe_gives_no_traceback():
    write_lines("a.txt", REFERENCES)
    command = [sys.executable, "-m", "mtgauge", "rerank", "a.txt", "a.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_score_reports_a_system_that_lacks_segments_or_a_language_pair(run):
    rows = build_rated_rows()
    labelled = [["en-de", *row] for row in rows[:-2]] + [["fr-de", *row] for row in rows[:12]]
    write_table("t.csv", "lang system seg_id mt ref human", labelled)
    notices = " ".join(json.loads(run("score", "--table", "t.csv", "-f", "json").stdout)["notices"])
    assert "en-de: The systems cover different segments: c has 4, and a has 6." in notices
    assert "c lacks fr-de" in notices


@pytest.mark.parametrize(("lang", "is_reported"), [("de-zh", True), ("de-th", True), ("zh-de", False)])
def test_reversed_pair_with_an_unspaced_target_is_reported(lang, is_reported):
    notices = mtgauge.score({"a": REFERENCES}, REFERENCES, "bleu", lang=lang).notices
    assert any("no target text is in its script" in notice for notice in notices) == is_reported


@pytest.mark.parametrize("command", ["compare", "correlate", "meta", "rerank"])
def test_option_without_a_computed_metric_is_rejected(run, command):
    write_table("t.csv", "system seg_id mt ref human q", [[*row, row[1]] for row in build_rated_rows()])
    assert "options (-o) has 'nonsense'" in run(command, "--table", "t.csv", "--only", "q", "-o", "nonsense=1").stderr


def test_translate_does_not_replace_a_structured_file_with_lines(run):
    Path("de.po").write_text(PO)
    write_lines("a.txt", REFERENCES)
    assert "not gettext PO" in run("translate", "a.txt", "--translator", "file:a.txt,a.txt", "-o", "de.po").stderr
    assert Path("de.po").read_text() == PO


def test_report_function_does_not_replace_a_text_file():
    from mtgauge.report.html import write_score_report

    write_lines("a.txt", REFERENCES)
    with pytest.raises(mtgauge.InputError, match=r"must end in \.html"):
        write_score_report(mtgauge.score({"a": REFERENCES}, REFERENCES), "a.txt")
    assert Path("a.txt").read_text("utf-8").splitlines() == REFERENCES
