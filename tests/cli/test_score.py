import csv
import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest
import sacrebleu

from mtgauge.errors import format_install_command

HYPOTHESES = ["the cat sat on a mat", "it rains a lot today"]
REFERENCES = ["the cat sat on the mat", "it rains heavily today"]
HOSTILE = "=SUM(A1)|<b>\\input{x}_\x1b[2J"


@pytest.fixture(autouse=True)
def _write_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"a.txt": HYPOTHESES, "b.txt": REFERENCES, "ref.txt": REFERENCES}.items():
        (tmp_path / name).write_text("\n".join(lines))
    (tmp_path / "t.jsonl").write_text(json.dumps({"system": HOSTILE, "seg_id": "@x", "mt": "a b", "ref": "a b"}))


def test_score_json_has_the_documented_shape_and_full_precision(run):
    a, b = json.loads(run("score", "a.txt", "b.txt", "-r", "ref.txt", "--format", "json").stdout)["systems"]
    assert (a["name"], b["name"], list(a["scores"])) == ("a", "b", ["bleu", "chrf", "ter"])
    assert a["scores"]["bleu"]["score"] == pytest.approx(
        sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score, abs=1e-12
    )
    assert a["scores"]["bleu"]["signature"].startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|unicode:nfc|")


@pytest.mark.parametrize(
    ("output_format", "row"),
    [
        ("table", "b        0.00"),
        ("tsv", "b\t0.0"),
        ("markdown", "| b      | **0.00** |"),
        ("latex", r"b      & \textbf{0.00} \\"),
    ],
)
def test_score_prints_each_format(run, output_format, row):
    assert row in run("score", "a.txt", "b.txt", "-r", "ref.txt", "-m", "ter", "-f", output_format).stdout.splitlines()


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        ("table", "=SUM(A1)|<b>\\input{x}_ [2J"),
        ("tsv", "'=SUM(A1)"),
        ("markdown", r"=SUM(A1)\|&lt;b&gt;\\input{x}\_ \[2J"),
        ("latex", r"=SUM(A1)\textbar{}\textless{}b\textgreater{}\textbackslash{}input\{x\}\_ {[}2J"),
    ],
)
def test_score_escapes_system_names(run, output_format, expected):
    assert expected in run("score", "--table", "t.jsonl", "-f", output_format).stdout


def test_score_escapes_system_names_in_a_segments_file(run, tmp_path):
    run("score", "--table", "t.jsonl", "--segments", "s.csv")
    assert list(csv.reader(io.StringIO((tmp_path / "s.csv").read_text())))[1][:2] == [f"'{HOSTILE}", "'@x"]


@pytest.mark.parametrize("suffix", ["tsv", "csv", "jsonl", "parquet"])
def test_score_writes_each_segment_format(run, suffix):
    run("score", "a.txt", "b.txt", "-r", "ref.txt", "-m", "chrf,leven", "--segments", f"s.{suffix}")
    readers = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
    frame = readers.get(suffix, lambda path: pl.read_csv(path, separator="\t"))(f"s.{suffix}")
    assert frame.columns == ["system", "seg_id", "chrf", "leven"]
    assert frame.select("system", "seg_id").rows() == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]
    assert frame["leven"].to_list() == pytest.approx([5 / 6, 3 / 5, 1, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.txt -r ref.txt -m blue", "Did you mean 'bleu'?"),
        ("a.txt -r ref.txt -o bleu.tokenise=intl", "Did you mean 'tokenize'?"),
        ("a.txt -r ref.txt -o bleu.tokenize=mecab", "Unknown tokenizer"),
        ("a.txt -r ref.txt -o bleu.lowercase=maybe", "it takes true or false"),
        ("a.txt -r ref.txt -o chrf.char_order=99", "between 0 and 16"),
        ("a.txt -r ref.txt -o dice.lowercase=true", "this run's metrics are bleu, chrf, ter"),
        ("a.txt -r ref.txt -o lowercase", "has no '='"),
        ("a.txt -r ref.txt -l klingon", "Cannot read the language"),
        ("a.txt", "bleu needs references"),
        ("a.txt -r nowhere.txt", "Cannot read nowhere.txt"),
        ("a.txt -r .", "Cannot read ."),
        ("a.txt --table t.jsonl", "--table holds all the input"),
        ("--table t.jsonl --segments t.jsonl", "would be overwritten"),
        ("a.txt -r ref.txt --segments no/s.tsv", "the directory no does not exist"),
        ("a.txt -r ref.txt --segments s.doc", "must end in .tsv"),
    ],
)
def test_score_prints_one_message_for_invalid_arguments(run, arguments, message):
    result = run("score", *arguments.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_score_prints_the_install_command_of_a_missing_extra(tmp_path):
    (tmp_path / "ja").write_text("今日はいい天気ですね", encoding="utf-8")
    code = "import sys; sys.modules['ipadic'] = None; from mtgauge.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "score", "ja", "-r", "ja"], capture_output=True, text=True)
    assert result.returncode == 2
    assert format_install_command("ja") in result.stderr


def test_score_prints_notices_to_standard_error(run, tmp_path):
    (tmp_path / "gap.txt").write_text("the cat\n\n")
    result = run("score", "a.txt", "-r", "gap.txt", "-f", "json")
    assert result.stderr.startswith("Notice: 1 of 2 hypotheses have only a blank reference")
    assert len(json.loads(result.stdout)["notices"]) == 1


@pytest.mark.parametrize("arguments", [["--help"], ["metrics"], ["score", "a.txt", "-r", "ref.txt", "-m", "lexical"]])
def test_light_commands_load_no_heavy_library(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mtgauge", *arguments], capture_output=True, text=True
    )
    loaded = {line.rpartition("| ")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "click" in loaded
    assert not loaded & {"torch", "scipy", "polars", "pyarrow", "matplotlib", "pandas", "transformers"}


def test_metrics_lists_metrics_and_options(run):
    assert json.loads(run("metrics", "-f", "json").stdout)["metrics"]["ter"]["higher_is_better"] is False
    assert "bleu.smooth_method" in run("metrics", "bleu").stdout


def test_score_prints_thirteen_chinese_systems(run, shared):
    directory = shared / "outputs" / "wmt22.en-zh"
    table = run("score", *sorted((directory / "sys").iterdir()), "-r", directory / "ref.txt.gz").stdout.split("\n\n")[0]
    rows = {line.split()[0]: line.split()[1:] for line in table.splitlines()[2:]}
    assert len(rows) == 13
    assert rows["LanguageX"][:2] == ["54.35", "49.11"]


def test_score_prints_a_file_name_in_another_encoding(run, tmp_path):
    path = tmp_path / os.fsdecode(b"b\xe4r.txt")
    path.write_text("a b\n")
    assert json.loads(run("score", path, "-r", path, "-f", "json").stdout)["systems"][0]["name"] == "b\ufffdr"


def test_score_rejects_a_read_only_output_directory(run, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not bind a test that runs as root
    assert "is read-only" in run("score", "--table", "t.jsonl", "--segments", "s.csv").stderr
