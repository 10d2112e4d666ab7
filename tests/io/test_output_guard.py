"""No command replaces a file that the user did not mean to lose."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import mtgauge
from mtgauge.io.output_guard import Output, guard_outputs
from mtgauge.scoring import checkpoints, work_list

COMMAND = [sys.executable, "-m", "mtgauge"]
TEXT = "the cat sat on the mat\nit rains today\n"


@pytest.fixture(autouse=True)
def _write_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "b.txt", "ref.txt", "hyp.tsv", "page.html"):
        Path(name).write_text(TEXT)


def read_directory():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((f"{name} -r ref.txt --report a.txt b.txt", "must end in .html") for name in ("score", "compare", "explain")),
        ("robustness -r ref.txt --report a.txt b.txt", "must end in .html"),
        ("correlate -r ref.txt --report a.txt b.txt", "must end in .html"),
        ("rerank --segments a.txt b.txt ref.txt", "must end in .tsv"),
        ("score page.html -r ref.txt --report ./page.html", "an input of this run"),
        ("translate a.txt --translator file:a.txt,b.txt -o b.txt", "an input of this run"),
        ("filter a.txt b.txt -l en-de --back-translator file:b.txt,ref.txt --output x ref.txt", "an input of this run"),
        ("filter a.txt b.txt --output x.txt y --scores x.txt", "Name two files"),
        ("score a.txt -r ref.txt -l de -l fr", "-l/--lang is given 2 times"),
        ("train bivert --table hyp.tsv --output x.json --output y.json", "--output is given 2 times"),
        ("score a.txt -r ref.txt -o lowercase=true -o lowercase=false", "given twice"),
    ],
)
def test_command_rejects_a_dangerous_argument_and_changes_no_file(run, arguments, message):
    before = read_directory()
    result = run(*arguments.split())
    assert (result.exit_code, read_directory()) == (2, before)
    assert message in result.stderr


def test_command_does_not_replace_the_file_on_standard_input():
    with Path("hyp.tsv").open() as stdin:
        arguments = ["score", "-r", "ref.txt", "--segments", "hyp.tsv"]
        result = subprocess.run([*COMMAND, *arguments], stdin=stdin, capture_output=True, text=True)
    assert "an input of this run" in result.stderr
    assert Path("hyp.tsv").read_text() == TEXT


def test_report_to_redirected_standard_output_is_appended():
    with Path("b.txt").open("a") as log:
        subprocess.run([*COMMAND, "score", "a.txt", "-r", "ref.txt", "--report", "/dev/stdout"], stdout=log, check=True)
    assert Path("b.txt").read_text().startswith(f"{TEXT}<!doctype html>")


@pytest.mark.parametrize(
    "arguments", ["score a.txt -r ref.txt --restart --segments", "translate a.txt --translator file:a.txt,b.txt -o"]
)
def test_second_job_on_one_output_is_rejected(arguments):
    with guard_outputs([Output("segments", "out.tsv")]):
        result = subprocess.run([*COMMAND, *arguments.split(), "out.tsv"], capture_output=True, text=True)
    assert result.returncode == 2
    assert "Another process is writing" in result.stderr
    assert not list(Path().glob("*out.tsv*"))


@pytest.mark.parametrize("names", [["job.json"], ["job.json", "chunk-1.txt"], ["batch-notes"], ["chunk-0.json"]])
def test_restart_keeps_the_user_s_files_in_the_checkpoint_directory(run, names):
    Path("mine").mkdir()
    for name in names:
        Path("mine", name).write_text('{"format": 1, "name": "mine"}')
    before = read_directory()
    result = run("score", "a.txt", "-r", "ref.txt", "--checkpoint", "mine", "--restart")
    assert (result.exit_code, read_directory()) == (2, before)
    assert "a scoring job" in result.stderr


@pytest.fixture
def unfinished_job(monkeypatch):
    files = mtgauge.TextFiles("a.txt", "ref.txt")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(checkpoints, "join_segments", lambda *_: 1 / 0)
        mtgauge.score_files(files, "bleu", segments="out.tsv", checkpoint="job")
    return files


def test_restart_deletes_only_what_the_job_wrote(unfinished_job):
    for name in ("chunk-notes.txt", "batch-plan.csv"):
        Path("job", name).write_text("mine")
    mtgauge.score_files(unfinished_job, "chrf", segments="out.tsv", checkpoint="job", restart=True)
    assert sorted(path.name for path in Path("job").iterdir()) == ["batch-plan.csv", "chunk-notes.txt"]


def test_job_resumes_under_another_release_unless_a_metric_changed(unfinished_job, monkeypatch):
    manifest = json.loads(Path("job/job.json").read_text())
    signature = manifest["settings"][-1][0][1].replace(mtgauge.__version__, "0.0.9")
    monkeypatch.setattr(work_list, "write_segments", None)
    manifest["settings"][-1][0][1] = signature.replace("tok:13a", "tok:intl")
    Path("job/job.json").write_text(json.dumps(manifest))
    with pytest.raises(mtgauge.InputError, match="statistics of bleu: tok was intl and is 13a"):
        mtgauge.score_files(unfinished_job, "bleu", segments="out.tsv", checkpoint="job")
    manifest["settings"][-1][0][1] = signature
    Path("job/job.json").write_text(json.dumps(manifest))
    scores = mtgauge.score_files(unfinished_job, "bleu", segments="out.tsv", checkpoint="job")
    assert scores["a"]["bleu"].score == pytest.approx(100)


@pytest.mark.parametrize("arguments", ["rerank a.txt b.txt", "translate a.txt --translator file:a.txt,b.txt"])
def test_short_write_to_unbuffered_standard_output_fails(arguments):
    with Path("out").open("w") as output:
        result = subprocess.run(
            [*COMMAND, *arguments.split()],
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        )
    assert result.returncode != 0
    assert b"File too large" in result.stderr
