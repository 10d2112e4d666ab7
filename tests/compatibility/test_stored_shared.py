"""The files of ../shared/data/stored-v1, written by mtgauge 0.1.0 on real models, still load and resume.

These tests use documented interfaces only. The `context` and `bivert` tests download their encoders by name.
"""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _enter_writable_copy(shared, tmp_path, monkeypatch):
    """Resuming consumes the journal and the job directory, and the originals are read-only."""
    copy = shutil.copytree(shared / "stored-v1", tmp_path / "stored-v1")
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o700)
    monkeypatch.chdir(copy)


def run_json(run, command):
    result = run(*command.split(), "-f", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def read_json(path):
    return json.loads(Path(path).read_bytes())


def get_scores(report):
    return {
        (system["name"], metric): entry["score"]
        for system in report["systems"]
        for metric, entry in system["scores"].items()
    }


def test_score_loads_adapted_context_weights(run):
    report = run_json(run, "score --table ten.csv -l en-de -m context -o context.weights=context/mine.safetensors")
    # test_shipped_weights.py gives the reason for this tolerance.
    assert get_scores(report) == pytest.approx(get_scores(read_json("context/scores.json")), abs=3e-3)


@pytest.mark.parametrize("method", ["linear", "boosted"])
def test_score_loads_fitted_bivert_weights(run, method):
    options = f"-o bivert.lexicon=none -o bivert.weights=bivert/{method}.json"
    report = run_json(run, f"score --table ten.csv -l en-de -m bivert {options}")
    assert get_scores(report) == pytest.approx(get_scores(read_json(f"bivert/scores-{method}.json")), abs=1e-4)


def test_score_resumes_parquet_job(run, monkeypatch):
    """A notice is added to the saved chunk; a restarted job would not report it."""
    from pyarrow import parquet

    monkeypatch.chdir("job")
    chunk_path = Path("scores.parquet.job/chunk-0.json")
    chunk_path.write_text(json.dumps(read_json(chunk_path) | {"drifts": {"hyp": "notice saved with chunk 0"}}))
    saved_segments = parquet.read_table(chunk_path.with_suffix(".parquet"))
    report = run_json(run, "score hyp.txt.gz -r ref.txt.gz -l de-en -m bleu,chrf --segments scores.parquet")
    assert get_scores(report) == pytest.approx(get_scores(read_json("expected.json")))
    assert "notice saved with chunk 0" in report["notices"]
    segments = parquet.read_table("scores.parquet")
    assert len(segments) > len(saved_segments)
    assert segments.slice(0, len(saved_segments)).equals(saved_segments)
    assert not chunk_path.parent.exists()


def test_translate_resumes_journal(run, monkeypatch):
    """The journal's keys hold the endpoint's URL, so the port in them is replaced with the mock's."""
    monkeypatch.chdir("translate")
    requested_texts = []

    class UppercaseHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
            requested_texts.append(text)
            body = json.dumps({"choices": [{"message": {"content": text.upper()}, "finish_reason": "stop"}]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    class MockServer(ThreadingHTTPServer):
        request_queue_size = 32  # The default of 5 is below the client's concurrency.

    with MockServer(("127.0.0.1", 0), UppercaseHandler) as server:
        address = f"127.0.0.1:{server.server_port}"
        with closing(sqlite3.connect("out.de.resume")) as connection, connection:
            connection.execute("UPDATE records SET key = replace(key, '127.0.0.1:18431', ?)", [address])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            result = run(
                "translate", "src.en", "-l", "en-de", "--translator", f"toy@http://{address}/v1", "-o", "out.de"
            )
        finally:
            server.shutdown()
    assert result.exit_code == 0, result.stderr
    assert Path("out.de").read_bytes() == Path("expected.de").read_bytes()
    assert len(requested_texts) == 14


def test_mib_adds_loop_to_finished_run(run, monkeypatch):
    monkeypatch.chdir("mib")
    saved_times = {path: path.stat().st_mtime_ns for path in Path("run").glob("loop-*/*/*")}
    saved_scores = [read_json(f"run/loop-{index}/scores/scores.json") for index in (0, 1)]
    saved_corpus = Path("run/corpus.de").read_bytes()
    Path("toy.toml").write_text(Path("toy.toml").read_text().replace("loops = 1", "loops = 2"))
    loops = run_json(run, "mib toy.toml")["loops"]
    assert [loop["loop"] for loop in loops] == [0, 1, 2]
    assert [loop["scores"] for loop in loops[:2]] == saved_scores
    assert {path: path.stat().st_mtime_ns for path in Path("run").glob("loop-[01]/*/*")} == saved_times
    assert Path("run/corpus.de").read_bytes().startswith(saved_corpus)
    assert Path("run/loop-2/forward/model.safetensors").is_file()
