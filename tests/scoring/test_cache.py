"""The score cache. The expected scores are those of runs without it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from context_models import ENGLISH, GERMAN, train_tiny_model
from safetensors import safe_open
from safetensors.numpy import load_file, save
from tiny_metricx import save_tiny_metricx
from tiny_models import save_tiny_comet, save_tiny_model
from tiny_wordnets import save_tiny_wordnets

import mtgauge
from mtgauge.cli.main import cli
from mtgauge.corpus.converters import as_corpus
from mtgauge.errors import emit_notice
from mtgauge.io.score_store import is_cache_enabled
from mtgauge.metrics import cacheable
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.bivert.metric import BiVert
from mtgauge.metrics.bivert.weights import load_shipped_weights
from mtgauge.metrics.semantic.sentence import Semantic
from mtgauge.models import dependencies
from mtgauge.scoring import executors
from mtgauge.scoring.engine import Engine, score_corpus

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice", "ignore::FutureWarning")

HYPOTHESES = [" ".join(GERMAN[index : index + 3]) for index in range(4)]
REFERENCES = [" ".join(GERMAN[index + 1 : index + 5]) for index in range(4)]
SOURCES = [" ".join(ENGLISH[index : index + 4]) for index in range(4)]
METRICS = ["semantic", "bertscore", "bivert", "context", "comet", "xcomet", "metricx"]
BIVERT_ARGUMENTS = {"corpus_info": CorpusInfo("en", "de", has_sources=True), "name": "bivert"}


@pytest.fixture(autouse=True)
def computed_rows(tmp_path, monkeypatch):
    """Enable an empty cache, and return the list of the (metric, hypothesis) pairs that are computed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("MTGAUGE_NO_CACHE")
    # As in a process that starts after the tests' files were written, descriptions of models are stored.
    monkeypatch.setattr(dependencies, "_START_TIME_NS", time.time_ns() + 10**13)
    monkeypatch.setattr(dependencies, "_first_digests", {})
    rows, compute = [], executors.compute_batch_statistics

    def record_rows(metrics, batch):
        rows.extend((item.name, batch.texts[i]) for item in metrics if item.uses_model for i in batch.hypotheses)
        return compute(metrics, batch)

    monkeypatch.setattr(executors, "compute_batch_statistics", record_rows)
    return rows


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    model = save_tiny_model(directory / "encoder", num_layers=3)
    return {
        "semantic": {"model": model},
        "bertscore": {"model": model},
        "bivert": {"model": model, "lexicon": "none"},
        "context": {"weights": str(train_tiny_model(directory, model, sources=20, epochs=1).path)},
        "comet": {"model": save_tiny_comet(directory / "comet")},
        "xcomet": {"model": save_tiny_comet(directory / "xcomet", "xcomet_metric")},
        "metricx": {"model": save_tiny_metricx(directory)},
    }


def score_rows(name, options, hypotheses=HYPOTHESES, references=REFERENCES, sources=SOURCES, lang="en-de"):
    results = score_corpus(as_corpus(hypotheses, references, sources, lang=lang), name, options, is_test_set=False)
    return results.statistics[name], results.metrics[name].signature, results.notices


def assert_not_stale(previous, *arguments, **keywords):
    """Assert that a run with the cache equals one without it, and that its statistics differ from `previous`."""
    actual = score_rows(*arguments, **keywords)
    with mtgauge.disable_cache():
        expected = score_rows(*arguments, **keywords)
    np.testing.assert_allclose(actual[0], expected[0], rtol=1e-5, atol=1e-6)
    assert actual[1:] == expected[1:]
    assert not np.allclose(actual[0], previous[0], rtol=1e-5, atol=1e-6)


def overwrite_file(path, content):
    """Write `content` and restore the modification time, as `cp -p` does."""
    stat = Path(path).stat()
    Path(path).write_bytes(content)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def scale_tensors(path, factor):
    with safe_open(path, "np") as reader:
        metadata = reader.metadata()
    overwrite_file(path, save({name: value * factor for name, value in load_file(path).items()}, metadata))


def write_inputs(hypotheses=HYPOTHESES):
    for name, lines in {"hyp.txt": hypotheses, "ref.txt": REFERENCES, "src.txt": SOURCES}.items():
        Path(name).write_text("\n".join(lines) + "\n")
    return ["hyp.txt", "-r", "ref.txt", "-s", "src.txt", "-l", "en-de"]


@pytest.mark.parametrize("name", METRICS)
def test_only_new_rows_are_computed(name, options, computed_rows):
    with mtgauge.disable_cache():
        expected = score_rows(name, options[name])
    first, second = score_rows(name, options[name]), score_rows(name, options[name])
    np.testing.assert_equal(first, expected)
    np.testing.assert_equal(second, expected)
    assert len(computed_rows) == 8
    hypotheses = [*HYPOTHESES[:2], GERMAN[0], HYPOTHESES[3]]
    score_rows(name, options[name], hypotheses)
    assert computed_rows[8:] == [(name, GERMAN[0])]
    assert_not_stale(first, name, options[name], hypotheses)
    assert_not_stale(first, name, options[name], references=REFERENCES[::-1])


def test_cached_run_imports_no_model_library(options, run):
    Path("baseline.txt").write_text("\n".join(REFERENCES))
    arguments = ["score", *write_inputs(), "-m", ",".join(METRICS), "-f", "json", "-o", "bertscore.idf=true"]
    arguments += ["-o", "bertscore.baseline_text=baseline.txt"]
    arguments += [f"-o{name}.{key}={value}" for name in METRICS for key, value in options[name].items()]
    expected = json.loads(run(*arguments).stdout)
    code = (
        "import sys; from mtgauge.cli.main import cli; cli(sys.argv[1:], standalone_mode=False);"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & sys.modules.keys()"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code, *arguments])) == expected


def test_cache_holds_no_text(options):
    score_rows("semantic", options["semantic"], ["unmistakable"], ["unforgettable"], ["unrepeatable"])
    content = b"".join(path.read_bytes() for path in Path("cache/scores").iterdir())
    assert b"mean" in content  # The model's description is readable.
    assert not any(word in content for word in (b"unmistakable", b"unforgettable", b"unrepeatable"))


def test_metrics_with_different_missing_rows(options, computed_rows):
    def score_metrics(names, row_count):
        corpus = as_corpus(HYPOTHESES[:row_count], REFERENCES[:row_count])
        return score_corpus(corpus, names, options["semantic"]).statistics

    score_metrics("semantic", 1)
    actual = score_metrics("semantic,bertscore", 4)
    assert sorted(name for name, _ in computed_rows[1:]) == ["bertscore"] * 4 + ["semantic"] * 3
    with mtgauge.disable_cache():
        for name, expected in score_metrics("semantic,bertscore", 4).items():
            np.testing.assert_allclose(actual[name], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["context", "comet", "xcomet", "metricx"])
def test_changed_sources(name, options):
    assert_not_stale(score_rows(name, options[name]), name, options[name], sources=SOURCES[::-1])


def test_changed_language_pair(options):
    rows = ["this sentence about the weather is clearly written in the English language"], None, [SOURCES[0]]
    previous = score_rows("semantic", options["semantic"], *rows, lang="en")
    assert_not_stale(previous, "semantic", options["semantic"], *rows, lang="de")


@pytest.mark.parametrize("name", ["semantic", "bertscore", "bivert", "metricx"])
def test_overwritten_model(name, options):
    model = shutil.copytree(options[name]["model"], Path(options[name]["model"]).name)
    previous = score_rows(name, changed_options := options[name] | {"model": model})
    if name == "metricx":
        shutil.copytree(save_tiny_metricx(Path("other"), score_scale=0.5), model, dirs_exist_ok=True)
    else:
        other_model = save_tiny_model(Path("other"), num_layers=3, seed=1)
        overwrite_file(f"{model}/model.safetensors", Path(other_model, "model.safetensors").read_bytes())
    assert_not_stale(previous, name, changed_options)


@pytest.mark.parametrize("name", ["comet", "xcomet"])
def test_overwritten_checkpoint(name, options):
    import torch

    path = Path(shutil.copytree(options[name]["model"], "model"), "checkpoints", "model.ckpt")
    previous = score_rows(name, {"model": path})
    checkpoint = torch.load(path)
    checkpoint["state_dict"]["estimator.ff.6.bias"] -= 0.25
    torch.save(checkpoint, "new.ckpt")
    Path("new.ckpt").replace(path)
    assert_not_stale(previous, name, {"model": path})


@pytest.mark.parametrize(("name", "pattern"), [("comet", "base/tokenizer.json"), ("context", "../encoder/config.json")])
def test_indirect_dependency_invalidates_the_description(name, pattern, options, monkeypatch):
    descriptions, describe = [], cacheable.CacheableMetric._model_record.func
    score_rows(name, options[name])
    metric = Engine(as_corpus(HYPOTHESES, REFERENCES, SOURCES, lang="en-de"), name, options[name]).metrics[name]
    monkeypatch.setattr(type(metric), "describe_model", lambda _: descriptions.append(name))
    describe(metric)
    assert not descriptions
    (Path(options["comet"]["model"]) / pattern).touch()
    describe(metric)
    assert descriptions


def test_overwritten_context_weights(options):
    weights = {"weights": shutil.copy(options["context"]["weights"], "weights.safetensors")}
    previous = score_rows("context", weights)
    scale_tensors("weights.safetensors", 0.5)
    assert_not_stale(previous, "context", weights)


def test_overwritten_bivert_weights(options):
    (weights := load_shipped_weights("reference")).save_json("weights.json")
    previous = score_rows("bivert", changed_options := options["bivert"] | {"weights": "weights.json"})
    replace(weights, slopes={name: slope + 1 for name, slope in weights.slopes.items()}).save_json("weights.json")
    assert_not_stale(previous, "bivert", changed_options)


def test_overwritten_lexicon(options):
    Path("wordnets").mkdir()
    changed_options, rows = options["bivert"] | {"lexicon": save_tiny_wordnets(Path("wordnets"))}, (["car"], ["sedan"])
    previous = score_rows("bivert", changed_options, *rows, None, "en")
    overwrite_file("wordnets/en.xml", Path("wordnets/en.xml").read_bytes().replace(b'Form="car"', b'Form="cot"'))
    assert_not_stale(previous, "bivert", changed_options, *rows, None, "en")


def test_overwritten_translation_file(options):
    write_inputs()
    previous = score_rows("bivert", changed_options := options["bivert"] | {"translator": "file:hyp.txt,src.txt"})
    overwrite_file("src.txt", "\n".join([*SOURCES[::-1], ""]).encode())
    assert_not_stale(previous, "bivert", changed_options)


def test_translator_model_is_a_dependency(options):
    metric = BiVert(**BIVERT_ARGUMENTS, **options["bivert"], translator=options["metricx"]["model"])
    assert metric.is_cacheable
    assert options["metricx"]["model"] in metric.list_dependencies()


def test_servers_and_other_packages_are_not_cached():
    @dataclass(frozen=True, kw_only=True)
    class Plugin(Semantic):
        pass

    assert BiVert(**BIVERT_ARGUMENTS, translator="model@http://127.0.0.1:1/v1").compute_cache_key() is None
    assert BiVert(**BIVERT_ARGUMENTS, lexicon="babelnet@http://127.0.0.1:1").compute_cache_key() is None
    assert Plugin(name="plugin", corpus_info=CorpusInfo()).compute_cache_key() is None


def test_idf_of_another_corpus(options, computed_rows):
    idf_options = options["bertscore"] | {"idf": True}
    previous = score_rows("bertscore", idf_options)
    score_rows("bertscore", idf_options)
    assert len(computed_rows) == 4
    assert_not_stale([previous[0][:3]], "bertscore", idf_options, HYPOTHESES[:3], REFERENCES[:3], SOURCES[:3])


@pytest.mark.parametrize(
    ("option", "contents"),
    [
        # The signature rounds both to 0.990000.
        ("baseline", [f"LAYER,P,R,F\n3,{value},{value},{value}\n" for value in (0.9899996, 0.9900004)]),
        ("baseline_text", ["\n".join(REFERENCES), "\n".join(SOURCES)]),
    ],
)
def test_overwritten_baseline(option, contents, options):
    path = Path("baseline.csv" if option == "baseline" else "baseline.txt")
    path.write_text(contents[0])
    previous = score_rows("bertscore", changed_options := options["bertscore"] | {option: path})
    path.write_text(contents[1])
    assert_not_stale(previous, "bertscore", changed_options)


def test_precision_device_and_code_are_in_the_key(options, computed_rows, monkeypatch):
    import torch

    score_rows("semantic", options["semantic"])
    score_rows("semantic", options["semantic"] | {"precision": "fast"})
    monkeypatch.setattr("platform.node", lambda: "another-host")
    score_rows("semantic", options["semantic"])
    assert len(computed_rows) == 8  # The same backend on another host shares rows.
    monkeypatch.setenv("ONEDNN_UNUSED", "1")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "another")
    score_rows("semantic", options["semantic"])
    monkeypatch.setattr(cacheable, "compute_code_digest", lambda: "another")
    score_rows("semantic", options["semantic"])
    assert len(computed_rows) == 16


def test_int8_does_not_reuse_exact_rows(options):
    previous = score_rows("bertscore", options["bertscore"])
    assert_not_stale(previous, "bertscore", options["bertscore"] | {"precision": "int8"})


def test_moved_hub_branch(monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    (repository := Path("hub/models--owner--tiny")).joinpath("refs").mkdir(parents=True)
    monkeypatch.setattr("mtgauge.models.hub._download_file", lambda *_: None)
    for seed in (0, 1):
        save_tiny_model(repository / "snapshots" / (str(seed) * 40), seed=seed)
    (repository / "refs" / "main").write_text("0" * 40)
    previous = score_rows("semantic", {"model": "owner/tiny"})
    (repository / "refs" / "main").write_text("1" * 40)
    score_rows("semantic", {"model": "owner/tiny"})  # This process still has the first commit in memory.
    monkeypatch.setattr("mtgauge.metrics.model_metric.get_file_state", lambda _: "a new process")
    assert_not_stale(previous, "semantic", {"model": "owner/tiny"})


def test_description_of_a_file_written_after_the_start_is_not_stored(monkeypatch):
    Path("model.json").touch()
    assert dependencies.is_unchanged_since_start(["model.json"])
    monkeypatch.setattr(dependencies, "_START_TIME_NS", Path("model.json").stat().st_ctime_ns)
    assert not dependencies.is_unchanged_since_start(["model.json"])


def test_model_that_changes_before_a_deferred_load_is_rejected(options):
    model = {"model": shutil.copytree(options["semantic"]["model"], "model")}
    score_rows("semantic", model, HYPOTHESES[::-1])
    engine = Engine(corpus := as_corpus(HYPOTHESES, REFERENCES, SOURCES, lang="en-de"), "semantic", model)
    scale_tensors("model/model.safetensors", 0.5)
    with pytest.raises(mtgauge.InputError, match=r"semantic changed during the run.*revision was"):
        engine.score_chunk(corpus)


@pytest.mark.parametrize("cause", ["backend", "notice", "nan"])
def test_rows_are_not_stored(cause, options, computed_rows, monkeypatch):
    engine = Engine(corpus := as_corpus(HYPOTHESES, REFERENCES), "semantic", options["semantic"])
    describe, compute = Semantic.describe_model, Semantic.statistics
    replacements = {
        "backend": ("describe_model", lambda self: describe(self) | {"backend": "cuda"}),
        "notice": ("statistics", lambda self, batch: emit_notice("Truncated.") or compute(self, batch)),
        "nan": ("statistics", lambda self, batch: compute(self, batch) * np.nan),
    }
    monkeypatch.setattr(Semantic, *replacements[cause])
    engine.score_chunk(corpus)
    engine.score_chunk(corpus)
    assert len(computed_rows) == 8


def test_spans_are_computed_although_the_rows_are_cached(options):
    corpus = as_corpus(HYPOTHESES, REFERENCES, SOURCES, lang="en-de")
    score_corpus(corpus, "bivert", options["bivert"])
    spans = score_corpus(corpus, "bivert", options["bivert"], spans=True).spans
    with mtgauge.disable_cache():
        assert spans == score_corpus(corpus, "bivert", options["bivert"], spans=True).spans
    assert any(spans["bivert"])


@pytest.mark.parametrize("resume_flags", [[], ["--no-cache"]])
def test_interrupted_job_resumes_whatever_the_cache_holds(resume_flags, options, run, monkeypatch):
    monkeypatch.setattr(Semantic, "batch_characters", 10)
    command = ["score", *write_inputs(), "-m", "semantic", "-o", f"model={options['semantic']['model']}", "--segments"]
    run(*command, "expected.tsv", "--no-cache")
    score_rows("semantic", options["semantic"], HYPOTHESES[1:2], REFERENCES[1:2], SOURCES[1:2])
    compute = Semantic.statistics

    def interrupt_last_row(self, batch):
        if HYPOTHESES[3] in batch.texts:
            raise KeyboardInterrupt
        return compute(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(Semantic, "statistics", interrupt_last_row)
        assert run(*command, "actual.tsv").exit_code == 130
    assert len(list(Path("actual.tsv.job").glob("*.npz"))) == 3
    assert run(*command, "actual.tsv", *resume_flags).exit_code == 0
    assert Path("actual.tsv").read_bytes() == Path("expected.tsv").read_bytes()


def test_ray_rows_are_stored_and_merged(options, run, computed_rows, monkeypatch):
    pytest.importorskip("ray", reason="Ray is not installed; it has no build for Python 3.15")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex())
    command = ["score", *write_inputs(), "-m", "semantic", "-o", f"model={options['semantic']['model']}"]
    score_rows("semantic", options["semantic"], HYPOTHESES[1:2], REFERENCES[1:2], SOURCES[1:2])
    # Ray reads its token once per process.
    output = subprocess.check_output([sys.executable, "-m", "mtgauge", *command, "--ray"], text=True)
    assert output == run(*command).stdout
    assert len(computed_rows) == 1
    assert output == run(*command, "--no-cache").stdout


def test_switches_disable_reading_and_writing(options, run, computed_rows, monkeypatch):
    command = ["score", *write_inputs(), "-m", "semantic", "-o", f"model={options['semantic']['model']}"]
    run(*command, "--no-cache")
    assert not Path("cache/scores").exists()
    assert run(*command, "--no-cache", "-f", "unknown").exit_code == 2
    assert is_cache_enabled()
    run(*command)
    run(*command, "--no-cache")
    monkeypatch.setenv("MTGAUGE_NO_CACHE", "1")
    run(*command)
    assert len(computed_rows) == 16


@pytest.mark.parametrize(
    "name", ["score", "compare", "correlate", "meta", "explain", "robustness", "filter", "mib", "rerank"]
)
def test_command_has_no_cache_flag(name):
    assert any("--no-cache" in parameter.opts for parameter in cli.get_command(None, name).params)


def test_unusable_cache_directory_does_not_fail_a_run(options):
    Path("cache").write_text("a file")
    actual = score_rows("semantic", options["semantic"])
    with mtgauge.disable_cache():
        np.testing.assert_equal(actual, score_rows("semantic", options["semantic"]))
