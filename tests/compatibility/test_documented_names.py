"""Every name that the released manual documents still exists.

documented_names.json records the released interface and is a lower bound: additions pass, removals and renames fail.
Never delete an entry from it. These tests use documented interfaces only, so refactoring requires no edit here.
"""

import csv
import inspect
import json
import pkgutil
import re
import shlex
import shutil
import signal
import string
import subprocess
import sys
import threading
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from os import mkfifo
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.base import Metric, mean_statistics

ROOT = Path(__file__).parents[2]
SNAPSHOT = json.loads(Path(__file__).with_name("documented_names.json").read_text(encoding="utf-8"))

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

TEXT_FILES = "en-de/sys/careful.txt -r en-de/ref.txt -s en-de/src.txt -l en-de"
TABLE = "--table labelled.csv -l en-de"
FILTER = "filter en-de/src.txt en-de/sys/hasty.txt -l en-de"
BIVERT = "-o model=encoder -o lexicon=none"
BACK_TRANSLATOR = "file:en-de/sys/careful.txt,en-de/src.txt"
LEXICAL_COMMANDS = {
    "score": f"score {TEXT_FILES} -m lexical,chrf++",
    "compare": f"compare {TABLE} -m chrf --all-pairs",
    "correlate": f"correlate {TABLE} -m bleu,chrf --redundant-from 0.1",
    "meta": f"meta {TABLE} -m chrf,ter --trials 100",
    "robustness": f"robustness {TABLE} -m chrf --levels 0,0.2 --wrong-language third-language.txt",
    "rerank": f"rerank {TABLE} -m chrf",
    "filter": f"{FILTER} -r en-de/ref.txt -m chrf --keep 5",
    "metrics": "metrics",
}
MODEL_COMMANDS = {
    "score semantic": f"score {TEXT_FILES} -m semantic,bertscore -o model=encoder",
    "score bivert": f"score {TEXT_FILES} -m bivert {BIVERT} -o translator={BACK_TRANSLATOR}",
    "explain": f"explain {TABLE} {BIVERT} --worst 2",
    "train bivert": f"train bivert {TABLE} {BIVERT} --validation 0.4 --output weights.json",
}
MANIFEST = """
version = 1
[[dataset]]
name = "news.en-de"
hypotheses = ["en-de/sys/careful.txt", "en-de/sys/hasty.txt"]
references = "en-de/ref.txt"
sources = "en-de/src.txt"
[[dataset]]
path = "renamed.csv"
lang = "de-fr"
columns = { mt = "translation" }
"""
MIB_CONFIG = """
lang = "en-de"
folder = "run"
keep = 2
candidates = 4
loops = 1
controls = ["random", "none"]
metric = "chrf"
options = { beta = 1 }
threshold = 0.0
beam = 1
random_seed = 3
device = "cpu"
[data]
seed = ["seed.en", "seed.de"]
development = ["development.en", "development.de"]
test = ["test.en", "test.de"]
monolingual = ["monolingual.en"]
exclude = ["excluded.en"]
[model]
vocabulary = 320
width = 32
layers = 1
heads = 2
[training]
epochs = 8
later_epochs = 1
learning_rate = 0.02
batch_tokens = 200
dropout = 0.0
label_smoothing = 0.1
[crawl]
urls = ["URL/"]
workers = 1
delay = 0
pages = 1
page_bytes = 10000
timeout = 20
"""
MIB_CHECKPOINT_CONFIG = """
lang = "en-de"
folder = "fine-tuned"
keep = 2
loops = 0
beam = 1
data = { seed = ["test.en", "test.de"], development = ["development.en", "development.de"], monolingual = ["seed.en"] }
model = { checkpoints = ["run/loop-0/forward", "run/loop-0/backward"] }
training = { epochs = 1 }
"""


def assert_snapshot_included(section, name, actual):
    """Assert that `actual`, a mapping of groups to names, has every name of `SNAPSHOT[section][name]`."""
    expected = SNAPSHOT[section][name]
    assert expected
    missing = {group: sorted(set(names) - set(actual.get(group, ()))) for group, names in expected.items()}
    assert {group: names for group, names in missing.items() if names} == {}


def collect_json_keys(document):
    """Map the path of each JSON object to its keys. A signature counts as an object of its `key:value` fields."""
    keys = defaultdict(dict)

    def visit_node(node, path):
        if isinstance(node, dict):
            keys[path].update(dict.fromkeys(node))
            for key, child in node.items():
                visit_node(child, f"{path}.{key}")
        elif isinstance(node, list):
            for child in node:
                visit_node(child, f"{path}[]")
        elif isinstance(node, str) and path.endswith(".signature"):
            keys[path].update(dict.fromkeys(field.partition(":")[0] for field in node.split("|")))

    visit_node(document, "$")
    return keys


def assert_attributes_exist(instance, names):
    assert [name for name in names.split() if not hasattr(instance, name)] == []


def read_lines(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def write_lines(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def read_csv(path):
    return list(csv.DictReader(read_lines(path)))


def write_csv(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(autouse=True)
def _enter_input_directory(tmp_path, monkeypatch):
    """Work in a copy of examples/, plus a table with the columns `doc` and `domain`."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    rows = read_csv("rated.csv")
    for row in rows:
        row |= {"doc": f"doc{int(row['seg_id']) // 2}", "domain": "news" if int(row["seg_id"]) % 2 else "chat"}
    write_csv("labelled.csv", rows)
    write_lines(
        "third-language.txt", [f"Voici la phrase {index}." for index, _ in enumerate(read_lines("en-de/ref.txt"))]
    )


@pytest.fixture
def run_command(run):
    """Run a command line, assert exit code 0 and return its standard output."""

    def invoke_command(command_line):
        result = run(*shlex.split(command_line))
        assert result.exit_code == 0, f"mtgauge {command_line}\n{result.stderr}"
        return result.stdout

    return invoke_command


@pytest.fixture
def run_json(run_command):
    return lambda command_line: json.loads(run_command(f"{command_line} -f json"))


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    """Save a two-layer BERT with random weights and a character vocabulary. Names do not depend on the weights."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    directory = tmp_path_factory.mktemp("encoder")
    characters = string.ascii_letters + string.digits + string.punctuation + "äöüßÄÖÜ"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{letter}" for letter in characters)]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(directory)
    config = transformers.BertConfig(
        vocab_size=len(tokens), hidden_size=32, intermediate_size=32, num_hidden_layers=2, num_attention_heads=2
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(directory)
    return directory


@pytest.fixture
def _use_single_torch_thread():
    """Use one thread: the models here are so small that thread synchronization would dominate their run time."""
    torch = pytest.importorskip("torch")
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(thread_count)


@pytest.fixture
def _link_encoder(encoder_directory, _enter_input_directory, _use_single_torch_thread):
    Path("encoder").symlink_to(encoder_directory)


@pytest.fixture
def server():
    """Serve on loopback: GET returns a page without text, and POST a chat completion. Record `Authorization`."""
    authorizations = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_body("text/html", b"" if self.path == "/robots.txt" else b"<html><body></body></html>")

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            authorizations.append(self.headers["Authorization"])
            reply = {"choices": [{"message": {"content": "Guten Tag."}, "finish_reason": "stop"}]}
            self.send_body("application/json", json.dumps(reply).encode())

        def send_body(self, content_type, body):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{http_server.server_port}", authorizations=authorizations)
        http_server.shutdown()


@pytest.mark.parametrize("import_path", SNAPSHOT["signatures"])
def test_signature_is_backward_compatible(import_path):
    """In the snapshot, the default `...` stands for any value. The names of `*args` and `**kwargs` are free."""
    expected = inspect.signature(eval(f"lambda {SNAPSHOT['signatures'][import_path]}: None")).parameters
    actual = inspect.signature(pkgutil.resolve_name(import_path)).parameters
    variadic_kinds = {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}
    expected_variadic_kinds = {parameter.kind for parameter in expected.values()} & variadic_kinds
    assert expected_variadic_kinds <= {parameter.kind for parameter in actual.values()}

    expected = {name: parameter for name, parameter in expected.items() if parameter.kind not in variadic_kinds}
    actual = {name: parameter for name, parameter in actual.items() if parameter.kind not in variadic_kinds}
    assert [name for name in actual if name in expected] == list(expected)
    positional_names = [name for name, parameter in expected.items() if parameter.kind != parameter.KEYWORD_ONLY]
    assert list(actual)[: len(positional_names)] == positional_names
    for name, parameter in actual.items():
        default = expected[name].default if name in expected else ...
        assert name not in expected or parameter.kind == expected[name].kind, name
        if default is not parameter.empty:
            assert parameter.default is not parameter.empty, f"{name} must be optional"
            if isinstance(default, tuple):
                assert [value for value in default if value not in parameter.default] == [], name
            elif default is not ...:
                assert parameter.default == default, name


def test_input_error_and_notice_keep_their_base_classes():
    assert issubclass(mtgauge.InputError, ValueError)
    assert issubclass(mtgauge.Notice, Warning)
    with pytest.raises(mtgauge.InputError):
        mtgauge.score(["one", "two"], ["one"])
    with pytest.warns(mtgauge.Notice):
        mtgauge.score(["one", "two"], ["one", ""])


def test_score_result_attributes():
    corpus = mtgauge.TextFiles(["en-de/sys/hasty.txt"], ["en-de/ref.txt"]).read()
    bleu = mtgauge.score(corpus)["hasty"]["bleu"]
    assert_attributes_exist(bleu, "score segments signature details statistics metric")
    assert {"precisions", "brevity_penalty"} <= set(bleu.details)
    assert bleu.metric.score(bleu.statistics.sum(axis=0)) == pytest.approx(bleu.score)
    assert_attributes_exist(
        bleu.metric,
        "title summary family threaded statistics settings score fit details notices pairwise ranks_systems",
    )
    files = mtgauge.TextFiles(["en-de/sys/hasty.txt"], ["en-de/ref.txt"])
    assert mtgauge.score_files(files, "bleu")["hasty"]["bleu"].score == bleu.score


def test_study_result_attributes():
    corpus = mtgauge.TableFile("rated.csv", lang="en-de", scores=True).read()

    comparison = mtgauge.compare(corpus, metrics="chrf")
    assert_attributes_exist(comparison, "verdict")
    assert_attributes_exist(comparison.standings["chrf"].differences["hasty", "careful"], "delta ci p_holm outcome")

    correlations = mtgauge.correlate(corpus, metrics="bleu,chrf")
    assert_attributes_exist(correlations, "titles redundant")
    assert np.shape(correlations.mean("kendall")) == (2, 2)
    among_latin = correlations.group_means("pearson", among=correlations.by("script")["Latin"])
    np.testing.assert_equal(among_latin, correlations.group_means("pearson"))
    assert list(correlations.by("language")) == ["de"]

    evaluation = mtgauge.meta(corpus, metrics="chrf", trials=100)
    assert "seg_acc_eq" in evaluation.metrics["chrf"]
    assert "chrf" in evaluation.ranks

    robustness = mtgauge.robustness(corpus, metrics="chrf", levels=[0, 0.2])
    assert "chrf" in robustness.curves
    assert "negation" in robustness.challenges

    filtered = mtgauge.filter(["The door is open.", ""], ["Die Tür ist offen.", "Hallo"], lang="en-de")
    assert (filtered.counts["kept"], filtered.counts["empty"], list(filtered.rows)) == (1, 1, [0])
    assert_attributes_exist(filtered, "cutoff")

    assert len(mtgauge.rerank([["a cat", "a cat", "dogs"]]).best) == 1


def test_metric_plugin_hooks_are_called(tmp_path, monkeypatch):
    called_hooks = set()

    @dataclass(frozen=True, kw_only=True)
    class ExactMatch(Metric):
        title, summary, family, threaded = "Exact match", "Fraction of exact matches", "lexical", True

        def statistics(self, batch):
            texts = batch.shared("texts", lambda: np.array(batch.texts, dtype=object))
            return mean_statistics(texts[batch.hypotheses] == texts[batch.references[:, 0]])

        def settings(self):
            return {"case": "mixed"}

        def score(self, totals):
            return 100 * super().score(totals)

        def fit(self, batches):
            called_hooks.add("fit")
            assert "a" in next(iter(batches())).texts
            return self

        def details(self, totals):
            return {"match_count": float(totals[0])}

        def notices(self, totals):
            return ["plugin notice"]

        def pairwise(self, texts, source=None):
            called_hooks.add("pairwise")
            return super().pairwise(texts, source)

    distribution = tmp_path / "plugins" / "exact_match-1.0.dist-info"
    distribution.mkdir(parents=True)
    write_lines(distribution / "METADATA", ["Metadata-Version: 2.1", "Name: exact_match", "Version: 1.0"])
    write_lines(distribution / "entry_points.txt", ["[mtgauge.metrics]", "exactmatch = exact_match:ExactMatch"])
    monkeypatch.setitem(sys.modules, "exact_match", SimpleNamespace(ExactMatch=ExactMatch))
    monkeypatch.syspath_prepend(distribution.parent)

    with pytest.warns(mtgauge.Notice, match="plugin notice"):
        result = mtgauge.score(["a", "b"], ["a", "c"], "exactmatch")["exactmatch"]
    assert (result.score, result.details) == (50, {"match_count": 1})
    assert "case:mixed" in result.signature
    assert mtgauge.pairwise(["a", "b"], metric="exactmatch").tolist() == [[100, 0], [0, 100]]
    assert called_hooks == {"fit", "pairwise"}
    assert "exactmatch" in mtgauge.metrics()


@pytest.mark.parametrize("command", SNAPSHOT["flags"])
def test_help_lists_flags_and_choices(run_command, command):
    actual = {"flags": []}
    help_text = click.unstyle(run_command(f"{command} --help"))
    for declaration in re.findall(r"^  (-\S+(?: \S+)*)", help_text, re.M):
        flags = re.findall(r"(?:^|, | / )(--?[A-Za-z][\w-]*)", declaration)
        actual["flags"] += flags
        if choices := re.search(r"\[(\S+\|\S+)\]|\{(\S+?)\}", declaration):
            actual |= dict.fromkeys(
                (flag for flag in flags if flag.startswith("--")), re.split("[|,]", choices[1] or choices[2])
            )
    assert_snapshot_included("flags", command, actual)


@pytest.mark.parametrize("name", LEXICAL_COMMANDS)
def test_json_keys(run_json, name):
    """The keys of `metrics` are also the names of all metrics, groups and options."""
    assert_snapshot_included("json_keys", name, collect_json_keys(run_json(LEXICAL_COMMANDS[name])))


@pytest.mark.usefixtures("_link_encoder")
@pytest.mark.parametrize("name", MODEL_COMMANDS)
def test_json_keys_with_encoder(run_json, name):
    assert_snapshot_included("json_keys", name, collect_json_keys(run_json(MODEL_COMMANDS[name])))


@pytest.mark.usefixtures("_link_encoder")
def test_train_context_json_keys(run_json):
    training = f"train context {TABLE} --start new --model encoder --layer 1 --parts ensemble,fields --epochs 1"
    document = run_json(f"{training} --validation 0.4 --output context.safetensors")
    assert_snapshot_included("json_keys", "train context", collect_json_keys(document))
    document = run_json(f"score {TEXT_FILES} -m context -o weights=context.safetensors -o domain=news")
    assert_snapshot_included("json_keys", "score context", collect_json_keys(document))


@pytest.mark.usefixtures("_link_encoder")
def test_train_keywords_and_explain_attributes():
    options = {"model": "encoder", "lexicon": "none"}
    common = {"lang": "en-de", "validation": 0.4}
    mtgauge.train("bivert", "rated.csv", "weights.json", **common, method="boosted", options=options)
    explanation = mtgauge.explain(["Die Tür"], ["Das Tor"], lang="en-de", options=options | {"weights": "weights.json"})
    assert (len(explanation.segments), len(explanation.profiles)) == (1, 1)

    keywords = {"start": "new", "model": "encoder", "layer": 1, "parts": ["fields"], "epochs": 1, "device": "cpu"}
    keywords |= {"parallel": (), "treebanks": None, "emotions": None}
    mtgauge.train("context", "rated.csv", "context.safetensors", **common, **keywords)
    assert Path("context.safetensors").is_file()


@pytest.mark.parametrize("name", [name for name in LEXICAL_COMMANDS if name != "metrics"])
def test_tsv_columns(run_command, name):
    header = run_command(f"{LEXICAL_COMMANDS[name]} -f tsv").splitlines()[0]
    assert_snapshot_included("columns", name, {"-f tsv": header.split("\t")})


def test_output_file_columns(run_command):
    run_command(f"score {TEXT_FILES} -m chrf --segments segments.csv")
    run_command(f"{LEXICAL_COMMANDS['filter']} --scores outcomes.tsv")
    actual = {
        "score --segments": read_csv("segments.csv")[0],
        "filter --scores": read_lines("outcomes.tsv")[0].split("\t"),
    }
    assert_snapshot_included("columns", "files", actual)


def test_table_reference_columns(run_json):
    """Each hypothesis equals the reference in a different column, so TER is 0 only if all three columns are read."""
    references = {"ref": "red door", "ref2": "green window", "ref_b": "blue roof"}
    write_csv("references.csv", [{"mt": hypothesis, **references} for hypothesis in references.values()])
    assert run_json("score --table references.csv -m ter")["systems"][0]["scores"]["ter"]["score"] == 0


def test_table_human_columns(run_json):
    rows = [row | {"human_other": row["seg_id"], "mine": len(row["mt"])} for row in read_csv("rated.csv")]
    write_csv("all.csv", [row | {"is_human": row["system"] == "careful"} for row in rows])
    write_csv("machine.csv", [row for row in rows if row["system"] != "careful"])
    actual, expected = (run_json(f"meta --table {name}.csv --test none")["metrics"] for name in ("all", "machine"))
    assert actual == expected
    assert "mine" in actual
    assert "human_other" not in actual


def test_metric_groups(run_json):
    assert_snapshot_included("values", "groups", run_json("metrics")["groups"])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("tokenize", name) for name in ("13a", "intl", "zh", "char", "none", "tercom", "chrf", "icu")),
        *(("smooth_method", name) for name in ("exp", "floor", "add-k", "none")),
        *(("unicode", name) for name in ("nfc", "none")),
    ],
)
def test_bleu_option_value(option, value):
    result = mtgauge.score(["a b c d e"], ["a b c d e"], "bleu", options={option: value})["bleu"]
    assert result.score == pytest.approx(100)
    assert f":{value}" in result.signature


@pytest.mark.parametrize(("tokenizer", "module"), [("ja-mecab", "MeCab"), ("ko-mecab", "mecab_ko")])
def test_mecab_tokenizer_name(tokenizer, module):
    pytest.importorskip(module)
    assert tokenizer in mtgauge.score(["a"], ["a"], "bleu", options={"tokenize": tokenizer})["bleu"].signature


def test_sentencepiece_tokenizer_name():
    sentencepiece = pytest.importorskip("sentencepiece")
    sentencepiece.SentencePieceTrainer.train(input="en-de/ref.txt", model_prefix="de", model_type="char", minloglevel=2)
    # The shared tokens are the word-start marker and "a"; the whole words differ.
    assert mtgauge.score(["ab"], ["ad"], "dice", options={"tokenize": "spm:de.model"})["dice"].score > 0


@pytest.mark.usefixtures("_link_encoder")
@pytest.mark.parametrize(
    ("metric", "option", "values"),
    [
        ("semantic", "precision", "exact fast"),
        ("semantic", "copies", "penalise ignore"),
        ("bertscore", "measure", "f precision recall"),
        ("bivert", "mode", "reference direct"),
        ("bivert", "alignment", "words subwords"),
    ],
)
def test_model_option_values(run_json, metric, option, values):
    options = BIVERT if metric == "bivert" else "-o model=encoder"
    for value in values.split():
        document = run_json(f"score {TEXT_FILES} -m {metric} {options} -o device=auto -o {option}={value}")
        assert f"{option}:{value}" in document["systems"][0]["scores"][metric]["signature"].split("|")


@pytest.mark.usefixtures("_link_encoder")
def test_bertscore_baseline_columns():
    write_lines("baseline.csv", ["LAYER,P,R,F", "0,0.1,0.1,0.1", "1,0.5,0.5,0.5", "2,0.9,0.9,0.9"])
    raw_score, rescaled_score = (
        mtgauge.score(["a cat"], ["the dog"], "bertscore", options={"model": "encoder", "layer": 1, **options})
        for options in ({}, {"baseline": "baseline.csv"})
    )
    assert rescaled_score["bertscore"].score == pytest.approx(2 * raw_score["bertscore"].score - 1, abs=1e-5)


@pytest.mark.usefixtures("_link_encoder")
def test_compare_outcome_values():
    references, sources = read_lines("en-de/ref.txt"), read_lines("en-de/src.txt")
    systems = {"baseline": [text[:12] for text in references], "equal": [text[:12] for text in references]}
    systems |= {"perfect": references, "empty": [""] * len(references)}

    def get_outcomes(metric, **keywords):
        differences = mtgauge.compare(systems, metrics=metric, **keywords).standings[metric].differences
        return [differences[system, "baseline"].outcome for system in ("perfect", "empty", "equal")]

    assert get_outcomes("chrf", references=references) == ["better", "worse", "unclear"]
    options = {"model": "encoder", "copies": "ignore"}
    systems["perfect"] = sources
    assert get_outcomes("bertscore", sources=sources, options=options) == ["higher", "lower", "unclear"]


def test_robustness_noise_names(run_json):
    noise = ["typo", "drop", "swap", "repeat", "replace"]
    assert run_json(f"robustness {TABLE} -m chrf --levels 0,0.2 --noise {','.join(noise)}")["noise"] == noise


def test_train_context_part_names(run_command):
    words = set(re.findall(r"\w+", run_command("train context --help")))
    assert {"ensemble", "synthetic", "fields", "adapter", "syntax", "roles", "emotion", "meta"} <= words


def test_manifest_keys_and_plot_file_names(run_json):
    rows = read_csv("rated.csv")
    write_csv("renamed.csv", [{"translation": row["mt"], "ref": row["ref"]} for row in rows])
    Path("manifest.toml").write_text(MANIFEST)
    document = run_json("correlate manifest.toml -m bleu,chrf --plots plots --plot-format svg")
    assert [(dataset["name"], dataset["language"]) for dataset in document["data_sets"]] == [
        ("news.en-de", "de"),
        ("renamed", "fr"),
    ]
    expected = {"pearson.mean.svg", "pearson.grid.svg", "pearson.set.news.en-de.svg"}
    assert expected <= {path.name for path in Path("plots").iterdir()}


def test_dataset_directory_layout(run_json):
    (dataset,) = run_json("correlate en-de -m bleu,chrf")["data_sets"]
    assert (dataset["language"], dataset["rows"]) == ("de", len(read_csv("rated.csv")))


@pytest.mark.usefixtures("_use_single_torch_thread")
def test_mib_config_keys_json_keys_and_paths(run_json, server, monkeypatch):
    for module in ("ctranslate2", "trafilatura"):
        pytest.importorskip(module)
    subjects = {"father": "Vater", "mother": "Mutter", "nobody": "niemand", "everyone": "jeder", "Anna": "Anna"}
    verbs = {"wants": "will", "brings": "bringt", "throws": "wirft", "washes": "wäscht", "buys": "kauft"}
    objects = {"shoes": "Schuhe", "books": "Bücher", "knives": "Messer", "cups": "Tassen", "plates": "Teller"}
    pairs = [
        {"en": f"{subject} {verb} {noun}", "de": f"{subjects[subject]} {verbs[verb]} {objects[noun]}"}
        for subject in subjects
        for verb in verbs
        for noun in objects
    ]
    np.random.default_rng(0).shuffle(pairs)
    splits = {"development": pairs[:3], "test": pairs[3:6], "excluded": pairs[6:7], "monolingual": pairs[7:20]}
    for name, split in (splits | {"seed": pairs[20:]}).items():
        for language in ("en", "de"):
            write_lines(f"{name}.{language}", [pair[language] for pair in split])
    Path("mib.toml").write_text(MIB_CONFIG.replace("URL", server.url))
    monkeypatch.setenv("MTGAUGE_CACHE", str(Path("cache").resolve()))

    assert_snapshot_included("json_keys", "mib", collect_json_keys(run_json("mib mib.toml")))
    paths = {directory: [path.name for path in Path(directory).iterdir()] for directory in ("run", "run/loop-1")}
    assert_snapshot_included("values", "mib paths", paths)

    Path("checkpoints.toml").write_text(MIB_CHECKPOINT_CONFIG)
    result = mtgauge.mib("checkpoints.toml")
    assert [Path(path).name for path in result.corpus] == ["corpus.en", "corpus.de"]
    assert Path(result.loops[0].folder).name == "loop-0"
    assert result.loops[0].scores

    assert len(mtgauge.translate(["father buys cups"], "en-de", "run/loop-0/forward", beam=1)) == 1
    assert any(Path("cache").iterdir())


def test_file_translator_syntax():
    write_csv("translations.csv", [{"src": "Good day.", "mt": "Guten Tag."}])
    write_lines("texts.en", ["Good day."])
    write_lines("texts.de", ["Guten Tag."])
    for translator in ("file:translations.csv", "file:texts.en,texts.de"):
        assert mtgauge.translate(["Good day."], "en-de", translator) == ["Guten Tag."]


def test_chat_translator_syntax_and_environment_variables(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "default-key")
    monkeypatch.setenv("CUSTOM_KEY", "custom-key")
    for suffix in ("", "#CUSTOM_KEY"):
        assert mtgauge.translate(["Good day."], "en-de", f"model@{server.url}/v1{suffix}") == ["Guten Tag."]
    assert server.authorizations == ["Bearer default-key", "Bearer custom-key"]


def test_threads_environment_variable(run, monkeypatch):
    for value, expected_exit_code in [("1", 0), ("many", 2)]:
        monkeypatch.setenv("MTGAUGE_THREADS", value)
        assert run("compare", *TABLE.split()).exit_code == expected_exit_code


def test_sacrebleu_seed_environment_variable(run_command, monkeypatch):
    outputs = []
    for seed in ("1", "1", "2"):
        monkeypatch.setenv("SACREBLEU_SEED", seed)
        outputs.append(run_command("sacrebleu en-de/ref.txt -i en-de/sys/hasty.txt --confidence -w 4"))
    assert outputs[0] == outputs[1] != outputs[2]


def test_bad_input_exits_with_2(run):
    result = run("score", "absent.txt", "-r", "en-de/ref.txt")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "absent.txt" in result.stderr


@pytest.mark.parametrize(("signal_number", "expected_exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_signal_exit_code(signal_number, expected_exit_code):
    mkfifo("pipe")
    command = [Path(sys.executable).with_name("mtgauge"), "score", "pipe", "-r", "en-de/ref.txt"]
    # A child of a background job inherits an ignored SIGINT; a handled one is reset to the default by exec.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen(command)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    # Opening the FIFO blocks until the command opens it, which is after it has installed its signal handlers.
    writers = []
    opener = threading.Thread(target=lambda: writers.append(Path("pipe").open("w")), daemon=True)  # noqa: SIM115
    opener.start()
    opener.join(timeout=60)
    try:
        with writers[0]:
            process.send_signal(signal_number)
            assert process.wait(timeout=60) == expected_exit_code
    finally:
        process.kill()


def test_extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert_snapshot_included("values", "pyproject.toml", {"extras": project["optional-dependencies"]})
