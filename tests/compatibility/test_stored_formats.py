"""Files written by mtgauge 0.1.0 still load and resume. stored_v1/README.md describes the samples.

These tests use documented interfaces only. Resuming and restarting give the same result by design, so a test that
must tell them apart edits a value in its copy of the sample and looks for that value in the result.
"""

import csv
import hashlib
import json
import lzma
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mtgauge

SAMPLES = Path(__file__).with_name("stored_v1")
STORED_ADDRESS = "127.0.0.1:18431"
TOLERANCE = 1e-4

SOURCES = ["The dog sleeps in the garden.", "My sister buys three apples.", "The train does not leave today."]
REFERENCES = ["Der Hund schläft im Garten.", "Meine Schwester kauft drei Äpfel.", "Der Zug fährt heute nicht ab."]
HYPOTHESES = ["Der Hund liegt im Garten.", "Meine Schwester kauft vier Birnen.", "Der Zug fährt heute ab."]
CONTEXT_CASES = {
    "reference and source": {},
    "source": {"context.references": False},
    "domain": {"context.domain": "speech"},
}
# (hypothesis, reference): one pair for each category of BiVert.
BIVERT_PAIRS = [
    ("We saw the car there.", "We saw the automobile there."),
    ("We saw the sedan there.", "We saw the vehicle there."),
    ("We saw the sedan there.", "We saw the coupe there."),
    ("The soup is bad today.", "The soup is good today."),
    ("They spoke of happy again.", "They spoke of happiness again."),
    ("We leave on Tuesday morning.", "We leave on Monday morning."),
    ("We saw the cars there.", "We saw the car there."),
    ("We saw a car there.", "We saw the car there."),
    ("We saw the old car there.", "We saw the car there."),
    ("We saw the car there.", "We saw the old car there."),
    ("The soup is not good today.", "The soup is good today."),
    ("We saw 12 cars there.", "We saw 15 cars there."),
]
MODEL_JOB_METRICS = ["semantic", "bertscore", "context", "bivert"]
MODEL_JOB_OPTIONS = {f"{metric}.model": "encoder" for metric in MODEL_JOB_METRICS} | {
    "bertscore.layer": 1,
    "context.weights": "context/all-parts.safetensors",
    "bivert.weights": "bivert/linear.json",
    "bivert.lexicon": "none",
}


@pytest.fixture
def copy_samples(tmp_path, monkeypatch):
    """Return a function that copies sample directories into the working directory and decompresses `*.xz`."""
    monkeypatch.chdir(tmp_path)

    def copy_directories(*names):
        for name in names:
            shutil.copytree(SAMPLES / name, name, copy_function=shutil.copyfile)
            for path in list(Path(name).rglob("*.xz")):
                path.with_suffix("").write_bytes(lzma.decompress(path.read_bytes()))
                path.unlink()

    return copy_directories


def read_json(path):
    return json.loads(Path(path).read_bytes())


def read_lines(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def write_lines(path, lines):
    Path(path).write_bytes("".join(f"{line}\n" for line in lines).encode())


def read_columns(path, names):
    rows = list(csv.DictReader(read_lines(path), delimiter="\t"))
    return {name: np.array([float(row[name]) for row in rows]) for name in names}


def execute_sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


@contextmanager
def serve_http(build_reply, content_type, port=0):
    """Serve `build_reply(path, body)` on loopback, with 404 for None, and yield `host:port`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = build_reply(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            body = (reply or "").encode()
            self.send_response(404 if reply is None else 200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


# Weights of `context`, and an interrupted `train context`


def score_context(weights, options=None):
    options = {"context.weights": weights, "context.model": "encoder"} | (options or {})
    return list(mtgauge.score(HYPOTHESES, REFERENCES, "context", SOURCES, "en-de", options)["context"].segments)


def train_context(output="adapted.safetensors"):
    start = "context/all-parts.safetensors"
    mtgauge.train("context", "training/rated.csv", output, lang="en-de", start=start, model="encoder", epochs=2)
    return output


def restore_work_directory(output, **extra_state):
    """Copy the work directory for `output`, and overwrite `further.0.*` tensors of its checkpoint."""
    work_directory = Path(shutil.copytree("training/work", f"{output}.work"))
    (checkpoint,) = work_directory.glob("progress-*.safetensors")
    if extra_state:
        changes = {f"further.0.{name}": np.array(value) for name, value in extra_state.items()}
        save_file({name: tensor.copy() for name, tensor in load_file(checkpoint).items()} | changes, checkpoint)
    return work_directory


@pytest.mark.parametrize("case", CONTEXT_CASES)
def test_score_loads_context_weights_with_all_parts(copy_samples, case):
    copy_samples("encoder", "context")
    actual = score_context("context/all-parts.safetensors", CONTEXT_CASES[case])
    assert actual == pytest.approx(read_json("context/expected.json")[case], abs=TOLERANCE)


@pytest.mark.parametrize(("history", "weights"), [([-2.0, -1.0], "last"), ([0.0, 2.0], "best")])
def test_train_resumes_context_checkpoint(copy_samples, history, weights):
    """No step is left, so the output is exactly the checkpoint's last or best weights, as `history` selects."""
    copy_samples("encoder", "context", "training")
    work_directory = restore_work_directory("adapted.safetensors", history=history)
    actual = score_context(train_context())
    assert actual == pytest.approx(read_json("training/expected.json")[weights], abs=TOLERANCE)
    assert not work_directory.exists()


def test_train_continues_from_saved_encoder_states(copy_samples):
    """With `done=0` the last epoch runs again, from the saved optimizer state and on the saved encoder states."""
    copy_samples("encoder", "context", "training")
    restore_work_directory("saved.safetensors", history=[-2.0, -1.0], done=0)
    (states,) = restore_work_directory("negated.safetensors", history=[-2.0, -1.0], done=0).glob("states-*.bin")
    (-np.fromfile(states, np.float16)).tofile(states)
    saved, negated = (score_context(train_context(f"{name}.safetensors")) for name in ("saved", "negated"))
    # Training uses bfloat16 where the CPU has it.
    assert saved == pytest.approx(read_json("training/expected.json")["continued"], abs=0.003)
    assert negated != pytest.approx(saved, abs=1e-6)


# BiVert's weights and lexicons


def score_bivert(weights, lexicon, depth=False):
    hypotheses, references = map(list, zip(*BIVERT_PAIRS, strict=True))
    options = {"bivert.model": "encoder", "bivert.weights": weights, "bivert.lexicon": lexicon, "bivert.depth": depth}
    return list(mtgauge.score(hypotheses, references, "bivert", lang="de-en", options=options)["bivert"].segments)


@pytest.mark.parametrize("method", ["linear", "boosted"])
def test_score_loads_bivert_weights(copy_samples, method):
    copy_samples("encoder", "bivert", "lexicons")
    actual = score_bivert(f"bivert/{method}.json", "lexicons/wordnet.xml")
    assert actual == pytest.approx(read_json("bivert/expected.json")[method], abs=TOLERANCE)


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
@pytest.mark.parametrize("depth", [False, True])
def test_score_reads_prepared_lexicon(copy_samples, monkeypatch, tmp_path, depth):
    """The cache entry is renamed after the digest of a file without synsets, so only the cache can supply them."""
    copy_samples("encoder", "bivert", "lexicons")
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    wordnet, placeholder = Path("lexicons/wordnet.xml").read_bytes(), b"<LexicalResource/>"
    Path("placeholder.xml").write_bytes(placeholder)
    old_path, new_path = (
        Path("lexicons", f"{hashlib.sha256(content).hexdigest()[:24]}.1.sqlite") for content in (wordnet, placeholder)
    )
    old_path.rename(new_path)
    actual = score_bivert("bivert/linear.json", "placeholder.xml", depth)
    assert actual == pytest.approx(read_json("lexicons/expected.json")[f"wordnet depth={depth}"], abs=TOLERANCE)


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
@pytest.mark.parametrize("depth", [False, True])
def test_score_reads_babelnet_cache(copy_samples, monkeypatch, tmp_path, depth):
    """Without `BABELNET_KEY`, a cache miss raises `InputError` before any request."""
    copy_samples("encoder", "bivert", "lexicons")
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    monkeypatch.delenv("BABELNET_KEY", raising=False)
    actual = score_bivert("bivert/linear.json", "babelnet", depth)
    assert actual == pytest.approx(read_json("lexicons/expected.json")[f"babelnet depth={depth}"], abs=TOLERANCE)


# Scoring jobs. `job.json` holds the SHA-256 of the inputs, so the functions that write them must not change.


def write_text_job_inputs():
    """Write 50,190 lines per file; the line limit ends chunk 0 after 50,160. Return the command's arguments."""
    write_lines("hyp.txt", [HYPOTHESES[index % 3] for index in range(50_160)] + [REFERENCES[0], HYPOTHESES[1]] * 15)
    write_lines("ref.txt", [REFERENCES[index % 3] for index in range(50_160)] + [REFERENCES[0], REFERENCES[1]] * 15)
    return ["hyp.txt", "-r", "ref.txt", "-m", "lexical", "--segments", "scores.tsv"]


def write_table_job_inputs():
    """Write 6,100 rows of about 2,000 characters, so that the character limit ends chunk 0."""
    reference = " ".join(REFERENCES * 11)
    rows = [
        f"{'ab'[index % 2]}\t{index // 2}\t{' '.join(HYPOTHESES * 11) if index % 2 and index < 5000 else reference}"
        f"\t{reference}"
        for index in range(6100)
    ]
    write_lines("table.tsv", ["system\tseg_id\tmt\tref", *rows])
    return ["--table", "table.tsv", "-m", "bleu", "--checkpoint", "scores.tsv.job"]


def write_model_job_inputs():
    """Write 160 distinct rows of just over 250,160 characters in all: one full batch and a few more rows."""
    for path, sentences in [("hyp.txt", HYPOTHESES), ("ref.txt", REFERENCES)]:
        write_lines(path, (" ".join(sentences[(index >> bit % 8) % 3] for bit in range(28)) for index in range(160)))
    options = [argument for key, value in MODEL_JOB_OPTIONS.items() for argument in ("-o", f"{key}={value}")]
    return ["hyp.txt", "-r", "ref.txt", "-m", ",".join(MODEL_JOB_METRICS), *options, "--segments", "scores.tsv"]


def run_job(run, arguments):
    """Return the corpus scores by `SYSTEM METRIC`, and the whole JSON report."""
    result = run("score", *arguments, "-l", "en-de", "-f", "json")
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    scores = {
        f"{system['name']} {metric}": entry["score"]
        for system in report["systems"]
        for metric, entry in system["scores"].items()
    }
    return scores, report


def get_details(report):
    """Return the values that depend on the column order of the model metrics' saved statistics."""
    scores = report["systems"][0]["scores"]
    error_counts = {category: entry["count"] for category, entry in scores["bivert"]["errors"].items()}
    return {key: scores["bertscore"][key] for key in ("precision", "recall")} | error_counts


@pytest.mark.parametrize(("name", "write_inputs"), [("text", write_text_job_inputs), ("table", write_table_job_inputs)])
def test_score_resumes_job_from_chunk(copy_samples, run, name, write_inputs):
    copy_samples("jobs")
    job_directory = Path("jobs", name).rename("scores.tsv.job")
    summary = read_json(job_directory / "chunk-0.json")
    summary["drifts"] = dict.fromkeys(summary["totals"], "notice saved with chunk 0")
    (job_directory / "chunk-0.json").write_text(json.dumps(summary))
    scores, report = run_job(run, write_inputs())
    expected = read_json("jobs/expected.json")[name]
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert "notice saved with chunk 0" in report["notices"]
    assert not job_directory.exists()


def test_score_joins_saved_totals_and_segments(copy_samples, run):
    """With chunk 0's totals zeroed, the corpus score is that of the last 30 lines."""
    copy_samples("jobs")
    job_directory = Path("jobs/text").rename("scores.tsv.job")
    summary = read_json(job_directory / "chunk-0.json")
    summary["totals"]["hyp"]["bleu"] = [0] * len(summary["totals"]["hyp"]["bleu"])
    (job_directory / "chunk-0.json").write_text(json.dumps(summary))
    saved_lines = read_lines(job_directory / "chunk-0.tsv")
    saved_lines[1] = saved_lines[1].rpartition("\t")[0] + "\t12345.0"
    write_lines(job_directory / "chunk-0.tsv", saved_lines)
    scores, _ = run_job(run, write_text_job_inputs())
    expected = mtgauge.score(read_lines("hyp.txt")[50_160:], read_lines("ref.txt")[50_160:], "bleu", lang="en-de")
    assert scores["hyp bleu"] == pytest.approx(expected["bleu"].score)
    actual_lines = read_lines("scores.tsv")
    assert len(actual_lines) == 1 + 50_190
    assert actual_lines[: len(saved_lines)] == saved_lines


def test_score_resumes_job_from_model_batch(copy_samples, run):
    """The saved segment scores are halved: exactly the saved rows must come out halved, for each metric."""
    copy_samples("encoder", "context", "bivert", "jobs")
    (batch_path,) = Path("jobs/model").rename("scores.tsv.job").glob("batch-*.npz")
    with np.load(batch_path) as archive:
        statistics = dict(archive)
    for array in statistics.values():
        array[:, 0] /= 2
    np.savez(batch_path, **statistics)
    _, report = run_job(run, write_model_job_inputs())
    actual = read_columns("scores.tsv", MODEL_JOB_METRICS)
    for metric, expected in read_columns("jobs/expected-model.tsv", MODEL_JOB_METRICS).items():
        expected[: len(statistics["arr_0"])] /= 2
        # Near-ties in the token alignment of the recomputed rows may resolve differently on another CPU.
        assert actual[metric] == pytest.approx(expected, rel=0.1), metric
    details, expected_details = get_details(report), read_json("jobs/expected.json")["model"]
    assert {key: details[key] for key in expected_details} == pytest.approx(expected_details, rel=0.01)


# Translation journal


def test_translate_resumes_journal(copy_samples, run):
    """The journal's keys hold the endpoint's URL, so the port in them is replaced with the mock's."""
    copy_samples("translate")
    requested_texts = []

    def reply_uppercase(path, body):
        requested_texts.append(text := json.loads(body)["messages"][-1]["content"])
        return json.dumps({"choices": [{"message": {"content": text.upper()}, "finish_reason": "stop"}]})

    journal = Path("translate/output.de.resume")
    with serve_http(reply_uppercase, "application/json") as address:
        execute_sql(journal, "UPDATE records SET key = replace(key, ?, ?)", STORED_ADDRESS, address)
        arguments = ["-l", "en-de", "--translator", f"mock@http://{address}/v1", "-o", "translate/output.de"]
        result = run("translate", "translate/source.en", *arguments)
    assert result.exit_code == 0, result.stderr
    assert read_lines("translate/output.de") == [*REFERENCES[:2], SOURCES[2].upper()]
    assert requested_texts == SOURCES[2:]
    assert not journal.exists()


# Bootstrapping run


def test_mib_resumes_run_directory(copy_samples, run):
    """Finish loop 1 from its Marian checkpoint, whose weights are halved, and add loop 2 from the crawl's queue."""
    copy_samples("mib")
    expected, pages = read_json("mib/expected.json"), read_json("mib/pages.json")
    checkpoint = Path("mib/run/loop-1/forward.partial/progress.safetensors")
    tensors = load_file(checkpoint)
    save_file({name: value / 2 if name.endswith(".weight") else value for name, value in tensors.items()}, checkpoint)
    requested_paths = []

    def get_page(path, body):
        requested_paths.append(path)
        return pages.get(path)

    with serve_http(get_page, "text/html; charset=utf-8") as address:
        for path in (Path("mib/settings.toml"), Path("mib/run/run.json")):
            path.write_text(path.read_text().replace(STORED_ADDRESS, address).replace("loops = 1", "loops = 2"))
        statement = "UPDATE pages SET url = replace(url, ?1, ?2), site = replace(site, ?1, ?2)"
        execute_sql("mib/run/crawl.sqlite", statement, STORED_ADDRESS, address)
        result = run("mib", "mib/settings.toml", "-f", "json")
    assert result.exit_code == 0, result.stderr

    loops = json.loads(result.stdout)["loops"]
    assert [loop["loop"] for loop in loops] == [0, 1, 2]
    assert [loop["pairs"] for loop in loops[:2]] == expected["pair_counts"]
    assert loops[0]["scores"] == read_json(SAMPLES / "mib/run/loop-0/scores/scores.json")
    saved_corpus = [line for index in (0, 1) for line in read_lines(SAMPLES / f"mib/run/loop-{index}/pairs/source.txt")]
    assert read_lines("mib/run/corpus.en")[: len(saved_corpus)] == saved_corpus

    model = load_file("mib/run/loop-1/forward/model.safetensors")
    actual_norms = {name: 2 * float(np.linalg.norm(model[name])) for name in expected["weight_norms"]}
    assert actual_norms == pytest.approx(expected["weight_norms"], rel=1e-5)

    # Loop 1 read the start page and queued the second, which repeats one of its sentences.
    assert [path for path in requested_paths if path != "/robots.txt"] == ["/second"]
    assert read_lines("mib/run/loop-2/crawled/source.txt") == expected["crawled_sentences"]
    assert read_json("mib/run/loop-2/crawled/counts.json").items() >= expected["crawl_counts"].items()
    assert read_json("mib/run/loop-2/pairs/counts.json").keys() >= read_json("mib/run/loop-1/pairs/counts.json").keys()
