import errno
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from processes import restore_default_sigint

import mtgauge
from mtgauge.corpus.formats import table_rows
from mtgauge.io import input_file
from mtgauge.metrics.lexical.overlap import Leven
from mtgauge.scoring import work_list

SMALL_CHUNKS = "import mtgauge.io.input_file as l; l.CHUNK_LINES = 1000; from mtgauge.cli.main import main; main()"


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    for module in (input_file, table_rows):
        monkeypatch.setattr(module, "CHUNK_LINES", 1000)


@pytest.fixture
def full_disk(monkeypatch):
    """Make the third chunk's write fail once, and return the list of the chunks that were written."""
    written, write = [], work_list.write_segments

    def write_or_fail(path, *rest):
        written.append(Path(path).stem)
        if len(written) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *rest)

    monkeypatch.setattr(work_list, "write_segments", write_or_fail)
    return written


@pytest.mark.parametrize("file_format", ["text", "jsonl", "parquet"])
def test_score_files_equals_score(parallel_files, file_format):
    parallel_files(2500)
    files = mtgauge.TextFiles("hyp.txt", "ref.txt")
    corpus = files.read()
    if file_format != "text":
        frame = pl.DataFrame({"mt": corpus.hypotheses, "ref": corpus.references[0], "system": "hyp"})
        (frame.write_ndjson if file_format == "jsonl" else frame.write_parquet)(f"in.{file_format}")
        files = mtgauge.TableFile(f"in.{file_format}")
    assert len(list(files.iter_chunks())) > 2
    streamed = mtgauge.score_files(files, "lexical", segments="out.parquet")["hyp"]
    written = pl.read_parquet("out.parquet")
    assert written["seg_id"].to_list() == list(range(1, 2501))
    for name, whole in mtgauge.score(corpus, metrics="lexical")["hyp"].items():
        assert streamed[name].score == pytest.approx(whole.score, abs=1e-12)
        assert written[name].to_list() == whole.segments.tolist()


def test_score_files_infers_the_script_from_all_chunks(tmp_path):
    (tmp_path / "t").write_text("Visual Studio Code\n" * 1200 + "后面都是中文\n" * 1200, encoding="utf-8")
    score = mtgauge.score_files(mtgauge.TextFiles(tmp_path / "t", tmp_path / "t"), "bleu")["t"]["bleu"]
    assert score.details["hypothesis_length"] == 1200 * (3 + 6)


def test_score_resumes_after_a_full_disk(parallel_files, run, full_disk, tmp_path):
    command = ["score", *parallel_files(2500), "-f", "json", "--segments", "out.tsv"]
    failed = run(*command)
    assert (failed.exit_code, Path("out.tsv").exists()) == (2, False)
    assert "No space left" in failed.stderr
    resumed, output = run(*command).stdout, Path("out.tsv").read_bytes()
    assert full_disk == ["chunk-0", "chunk-1", "chunk-2", "chunk-2"]
    assert (resumed, output) == (run(*command).stdout, Path("out.tsv").read_bytes())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hyp.txt", "out.tsv", "ref.txt"]


def test_score_rejects_a_job_with_other_inputs_or_settings(parallel_files, run, full_disk):
    command = ["score", *parallel_files(2500), "--segments", "out.tsv"]
    run(*command)
    assert "with other settings" in run(*command, "-o", "lowercase=true").stderr
    Path("hyp.txt").write_text(Path("hyp.txt").read_text().replace("a", "b", 1))
    rejected = run(*command)
    assert rejected.exit_code == 2
    assert "input files have changed" in rejected.stderr
    assert run(*command, "--restart").exit_code == 0


def test_score_rejects_a_checkpoint_directory_with_other_files(parallel_files, run):
    assert "holds other files" in run("score", *parallel_files(5), "--checkpoint", ".", "--restart").stderr
    assert Path("hyp.txt").exists()


def test_score_files_saves_each_batch_of_an_unthreaded_metric(parallel_files, monkeypatch):
    parallel_files(400)
    files, calls, statistics = mtgauge.TextFiles("hyp.txt", "ref.txt"), [], Leven.statistics
    expected = mtgauge.score_files(files, "leven")["hyp"]["leven"].score

    def compute_or_interrupt(self, batch):
        calls.append(len(batch))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return statistics(self, batch)

    for name, value in {"threaded": False, "batch_characters": 5000, "statistics": compute_or_interrupt}.items():
        monkeypatch.setattr(Leven, name, value)
    with pytest.raises(KeyboardInterrupt):
        mtgauge.score_files(files, "leven", segments="out.csv")
    assert mtgauge.score_files(files, "leven", segments="out.csv")["hyp"]["leven"].score == expected
    assert sum(calls) == 400 + calls[2]


def test_score_resumes_after_repeated_kills(parallel_files, run):
    arguments = ["score", *parallel_files(20_000), "-m", "lexical", "-f", "json", "--segments"]
    expected = run(*arguments, "whole.tsv").stdout
    for marker_file, signal_name in [
        ("job.json", "KILL"),
        ("chunk-3.tsv", "KILL"),
        ("chunk-6.json", "INT"),
        ("chunk-10.json", "KILL"),
    ]:
        job = subprocess.Popen(
            [sys.executable, "-c", SMALL_CHUNKS, *arguments, "out.tsv"], preexec_fn=restore_default_sigint
        )
        while job.poll() is None and not Path("out.tsv.job", marker_file).exists():
            time.sleep(0.001)
        job.send_signal(signal.Signals[f"SIG{signal_name}"])
        assert job.wait() == (130 if signal_name == "INT" else -9)
        assert not Path("out.tsv").exists()
    assert run(*arguments, "out.tsv").stdout == expected
    assert Path("out.tsv").read_bytes() == Path("whole.tsv").read_bytes()
