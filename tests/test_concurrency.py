"""Threads, forked workers and signals, for everything that keeps threads of its own."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from local_service import run_mock_server
from processes import restore_default_sigint
from tiny_models import WORDS, save_tiny_model
from tiny_translators import save_tiny_translator

import mtgauge

# The parent works first, so that each library has started its threads before the fork.
FORKING = """
import multiprocessing, os, sys, warnings
import mtgauge, torch

def job(name):
    texts = [f"the cat {number} sat on a mat" for number in range(3000)]
    semantic = mtgauge.score(texts, texts[::-1], "semantic", options={"model": "encoder"})["semantic"].score
    files = mtgauge.TextFiles("text", "text")
    for suffix in ("tsv", "jsonl", "parquet"):
        mtgauge.score_files(files, "chrf", segments=f"{name}.{suffix}")
        table = mtgauge.TableFile(f"{name}.{suffix}", scores=True).read()
        assert table.columns["chrf"].tolist() == [100] * 5000
    return round(semantic, 5), mtgauge.translate(["der Hund"], "de-en", "translator")

warnings.simplefilter("ignore")
torch.set_num_threads(2)
expected = job("parent")
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(job, "ab").get(60) == [expected] * 2
if not (child := os.fork()):
    sys.exit()  # Unlike a pool's worker, this one frees what it inherited.
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.filterwarnings("ignore:.*sacremoses")
def test_forked_workers_encode_translate_and_write_files(tmp_path):
    save_tiny_model(tmp_path / "encoder")
    (tmp_path / "translator").mkdir()
    save_tiny_translator(tmp_path / "translator", "marian")
    (tmp_path / "text").write_text("a few words\n" * 5000)
    job = subprocess.Popen([sys.executable, "-c", FORKING], cwd=tmp_path, start_new_session=True)
    try:
        assert job.wait(120) == 0
    finally:
        if job.returncode is None:
            os.killpg(job.pid, signal.SIGKILL)


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
@pytest.mark.parametrize("architecture", ["bert", "distilbert"])
def test_threads_share_a_model(tmp_path, architecture):
    options = {"model": save_tiny_model(tmp_path, architecture)}

    def compute_scores(shift):
        texts = [" ".join(WORDS[start : start + 3 + shift]) for start in range(12)]
        return mtgauge.score(texts, texts[::-1], "bertscore", options=options)["bertscore"].segments.tolist()

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(compute_scores, range(8)))
    assert results == [pytest.approx(compute_scores(shift), abs=1e-6) for shift in range(8)]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_no_request_and_leaves_only_the_journal(tmp_path, signal_number):
    request_received, test_finished = threading.Event(), threading.Event()

    def block_reply(_):
        request_received.set()
        test_finished.wait()

    (tmp_path / "scratch").mkdir()
    with run_mock_server(block_reply) as service:
        command = ["translate", "-l", "de-en", "--translator", f"m@{service.url}", "-o", "out"]
        job = subprocess.Popen(
            [sys.executable, "-m", "mtgauge", *command],
            stdin=subprocess.PIPE,
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
            preexec_fn=restore_default_sigint,
        )
        try:
            with job.stdin:
                job.stdin.write(b"Guten Tag.\n")
            assert request_received.wait(60)
            job.send_signal(signal_number)
            assert job.wait(60) == 128 + signal_number
        finally:
            job.kill()
            test_finished.set()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out.resume", "scratch"]


def test_ctrl_c_inside_a_finaliser_still_stops_the_command():
    program = """
import signal, time
from mtgauge.cli import main, metrics

class Unlucky:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

metrics.command.callback = lambda **_: [bool(Unlucky()), *(time.sleep(0.01) for _ in range(3000))]
main.main()
"""
    job = subprocess.run(
        [sys.executable, "-c", program, "metrics"], preexec_fn=restore_default_sigint, capture_output=True
    )
    assert (job.returncode, job.stderr) == (130, b"")
