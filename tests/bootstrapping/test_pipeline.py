"""A complete run on a toy language: English words, each with one Greek counterpart."""

import hashlib
import json
import random
import shutil
import warnings
from types import SimpleNamespace

import msgspec
import pytest
from local_service import run_mock_server

import mtgauge
from mtgauge.bootstrapping.config import read_config
from mtgauge.bootstrapping.run_directory import lock_run_directory
from mtgauge.io.input_file import read_lines

torch = pytest.importorskip("torch")
pytest.importorskip("trafilatura")
pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

WORDS = [
    {"father": "πατέρας", "mother": "μητέρα", "nobody": "κανείς", "everyone": "όλοι", "somebody": "κάποιος"},
    {"wants": "θέλει", "brings": "φέρνει", "throws": "πετάει", "washes": "πλένει", "watches": "κοιτάζει"},
    {"white": "άσπρα", "yellow": "κίτρινα", "the": "τα", "those": "εκείνα", "cheap": "φτηνά"},
    {"shoes": "παπούτσια", "books": "βιβλία", "things": "πράγματα", "knives": "μαχαίρια", "toys": "παιχνίδια"},
]
GREEK = {english: greek for word_class in WORDS for english, greek in word_class.items()}
CONFIG = """
lang = "en-el"
folder = "run"
loops = 2
keep = 10
beam = 1
controls = ["random"]
device = "cpu"
[data]
seed = ["seed.en", "seed.el"]
development = ["dev.en", "dev.el"]
monolingual = ["mono.en"]
[model]
vocabulary = 450
width = 32
layers = 1
heads = 2
[training]
epochs = 8
later_epochs = 1
batch_tokens = 200
learning_rate = 0.02
dropout = 0.0
"""


def write_inputs(directory, config=CONFIG):
    rng = random.Random(0)
    sentences = list(dict.fromkeys(" ".join(rng.choice(list(word_class)) for word_class in WORDS) for _ in range(900)))
    dev, seed, mono = sentences[:20], sentences[20:220], sentences[220:340]
    # Development sentences occur in both sources of training data, also in another spelling.
    files = {"dev": dev, "seed": seed + dev[:5], "mono": [*mono, *dev, *(f"{text.upper()}!" for text in dev), *seed]}
    for name, texts in files.items():
        (directory / f"{name}.en").write_text("".join(f"{text}\n" for text in texts))
        greek = (" ".join(GREEK.get(word, word) for word in text.split()) for text in texts)
        (directory / f"{name}.el").write_text("".join(f"{text}\n" for text in greek), encoding="utf-8")
    (directory / "toy.toml").write_text(config)
    return SimpleNamespace(
        directory=directory, run=directory / "run", dev=dev, seed=seed, mono=mono, unused=sentences[340:]
    )


@pytest.fixture(scope="module", autouse=True)
def _single_thread_and_temporary_cache(tmp_path_factory):
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # The model is too small for more to help.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MTGAUGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
    torch.set_num_threads(thread_count)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    toy = write_inputs(tmp_path_factory.mktemp("toy"))
    with warnings.catch_warnings(action="ignore", category=mtgauge.Notice):
        toy.result = mtgauge.mib(toy.directory / "toy.toml")
    return toy


@pytest.fixture
def copied_directory(toy, tmp_path):
    return shutil.copytree(toy.directory, tmp_path / "moved")


def test_mib_trains_both_directions(toy):
    assert [(loop.pick, loop.loop, loop.pairs) for loop in toy.result.loops] == [
        ("ranked", 0, 200),
        ("ranked", 1, 210),
        ("random", 1, 210),
        ("ranked", 2, 220),
        ("random", 2, 220),
    ]
    bleu = {score.lang: score.score for score in toy.result.loops[3].scores if score.metric == "bleu"}
    assert bleu.keys() == {"en-el", "el-en"}
    assert min(bleu.values()) > 80


def test_mib_adds_only_new_sentences_and_excludes_development_set(toy):
    english, greek = map(read_lines, toy.result.corpus)
    assert english[:200] == toy.seed
    assert len(set(english)) == len(greek) == 220
    source_paths = [
        path for step in ("candidates", "pairs") for path in toy.run.glob(f"**/loop-[12]/{step}/source.txt")
    ]
    target_paths = list(toy.run.glob("**/pairs/target.txt"))
    assert (len(source_paths), len(target_paths)) == (7, 5)
    for path in source_paths:
        assert set(read_lines(path)) <= set(toy.mono)
    for path in target_paths:
        assert set(read_lines(path)).isdisjoint(read_lines(toy.directory / "dev.el"))


def test_mib_adds_pairs_that_filter_keeps(toy):
    loop = toy.run / "loop-1"
    sources = read_lines(loop / "candidates/source.txt")
    columns = [read_lines(loop / name) for name in ("translations/target.txt", "round-trips/source.txt")]
    rows = mtgauge.filter(sources, columns[0], round_trips=columns[1], keep=10, exclude=toy.directory / "dev.el").rows
    assert len(sources) == 100
    assert read_lines(loop / "pairs/source.txt") == [sources[row] for row in rows]
    assert read_lines(toy.run / "control-random/loop-1/pairs/source.txt") != [sources[row] for row in rows]


@pytest.mark.filterwarnings("ignore:Recommended")
def test_mib_saves_model_that_transformers_decodes_identically(toy):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    directory = toy.run / "loop-2/forward"
    tokenizer, model = AutoTokenizer.from_pretrained(directory), AutoModelForSeq2SeqLM.from_pretrained(directory)
    generated = model.generate(**tokenizer(toy.dev, return_tensors="pt", padding=True), max_new_tokens=30)
    actual = mtgauge.translate(toy.dev, "en-el", str(directory), precision="exact")
    assert tokenizer.batch_decode(generated, skip_special_tokens=True) == actual


def test_mib_resumes_moved_run_to_identical_files(toy, copied_directory, run):
    loop = copied_directory / "run/loop-2"
    for name in ("scores", "forward", "pairs"):
        shutil.rmtree(loop / name)
    (loop / "pairs.partial").mkdir()
    (loop / "pairs.partial/source.txt").write_text("half a li")
    original_mtime = (loop / "backward/model.safetensors").stat().st_mtime_ns
    report = json.loads(run("mib", copied_directory / "toy.toml", "-f", "json").stdout)
    for name in ("corpus.en", "corpus.el", "scores.tsv", "loop-2/forward/model.safetensors"):
        assert (copied_directory / "run" / name).read_bytes() == (toy.run / name).read_bytes()
    assert (loop / "backward/model.safetensors").stat().st_mtime_ns == original_mtime
    assert report["loops"][3]["scores"][0] == msgspec.structs.asdict(toy.result.loops[3].scores[0])
    assert "en-el development BLEU" in (copied_directory / "run/scores.svg").read_text()


def test_mib_adds_control_to_finished_run(copied_directory):
    (copied_directory / "toy.toml").write_text(
        CONFIG.replace('["random"]', '["none"]').replace("loops = 2", "loops = 1")
    )
    loops = mtgauge.mib(copied_directory / "toy.toml").loops
    assert [(loop.pick, loop.pairs) for loop in loops] == [("ranked", 200), ("ranked", 210), ("none", 200)]


def test_mib_fine_tunes_checkpoints_on_crawled_text(toy, tmp_path):
    page = "".join(f"<p>{text.capitalize()}.</p>" for text in toy.unused[:30] + toy.dev)
    response = (200, {"Content-Type": "text/html"}, f"<html><body><article>{page}</article></body></html>".encode())
    with run_mock_server(lambda request: response if request.path == "/" else (404, {}, b"")) as site:
        header = CONFIG.partition("monolingual")[0].replace("loops = 2", "loops = 1").replace('["random"]', "[]")
        checkpoints = json.dumps([str(toy.run / "loop-0" / name) for name in ("forward", "backward")])
        tables = f"[model]\ncheckpoints = {checkpoints}\n[training]\nepochs = 1\nlater_epochs = 1\n"
        write_inputs(tmp_path, f'{header}{tables}[crawl]\nurls = ["{site.url}"]\ndelay = 0')
        result = mtgauge.mib(tmp_path / "toy.toml")
    added = read_lines(result.corpus[0])[200:]
    assert len(added) == 10
    assert {text.lower().rstrip(".") for text in added} <= set(toy.unused)
    assert result.loops[0].scores[0].score > 70


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("toy.toml", "keep = 10", "keep = 11", "different keep"),
        ("toy.toml", "epochs = 8", "epochs = 9", "different training.epochs"),
        ("mono.en", "father", "uncle", "different data.monolingual"),
        ("run/run.json", '"format": 1', '"format": 2', "format version 2"),
        ("run/run.json", "{", "", "damaged"),
    ],
)
def test_mib_rejects_resume_with_changed_settings_or_inputs(copied_directory, name, old, new, message):
    (copied_directory / name).write_text((copied_directory / name).read_text().replace(old, new))
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.mib(copied_directory / "toy.toml")


def test_mib_rejects_locked_run_directory(copied_directory):
    from filelock import FileLock

    with FileLock(copied_directory / "run/.lock"), pytest.raises(mtgauge.InputError, match="Another process"):
        mtgauge.mib(copied_directory / "toy.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("keep = 10", "kep = 10", "keep: missing; kep: unknown key"),
        ("keep = 10", "keep = 0", "keep: must be an integer >= 1, got 0"),
        ("keep = 10", "keep = ", "not valid TOML"),
        ("beam = 1", 'metric = "levn"', "Did you mean 'leven'"),
        ("beam = 1", "options = {nonsense = 1}", "Unknown option"),
        ('"en-el"', '"el"', "two languages"),
        ('"en-el"', '"el-en"', "not in the script"),
        ('["mono.en"]', '"mono.en"', "data.monolingual: must be a list"),
        ('["mono.en"]', "[]", "no monolingual text"),
        ('["mono.en"]', '["absent.en"]', "Cannot read"),
        ('"dev.el"', '"seed.el"', "has 205 lines but"),
        ("heads = 2", "heads = 3", "multiple of heads"),
        ('folder = "run"', 'folder = "."', "than those of a bootstrapping run"),
    ],
)
def test_command_rejects_invalid_config_before_writing_files(run, tmp_path, old, new, message):
    write_inputs(tmp_path, CONFIG.replace(old, new))
    before = set(tmp_path.iterdir())
    result = run("mib", tmp_path / "toy.toml")
    assert result.exit_code == 2
    assert message in result.stderr
    assert set(tmp_path.iterdir()) == before


def test_mib_names_too_small_vocabulary_and_accepts_a_larger_one(tmp_path):
    config = CONFIG.replace("loops = 2", "loops = 0").replace("epochs = 8", "epochs = 1")
    write_inputs(tmp_path, config.replace("vocabulary = 450", "vocabulary = 300"))
    with pytest.raises(mtgauge.InputError, match=r"model.vocabulary=300: .* at least 3\d\d entries"):
        mtgauge.mib(tmp_path / "toy.toml")
    (tmp_path / "toy.toml").write_text(config)
    assert len(mtgauge.mib(tmp_path / "toy.toml").loops) == 1


def test_lock_run_directory_accepts_version_1_checkpoint_revisions(tmp_path):
    start, end = CONFIG.index("vocabulary ="), CONFIG.index("[training]")
    write_inputs(tmp_path, f'{CONFIG[:start]}checkpoints = ["model", "model"]\n{CONFIG[end:]}')
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "config.json").write_text("{}")
    config, manifest_path = read_config(tmp_path / "toy.toml"), tmp_path / "run" / "run.json"
    with lock_run_directory(config):
        manifest = json.loads(manifest_path.read_text())
    manifest["settings"]["model.checkpoints"] = [hashlib.sha256(b"{}").hexdigest()[:8]] * 2
    manifest_path.write_text(json.dumps(manifest))
    with pytest.warns(mtgauge.Notice, match="Resuming"), lock_run_directory(config):
        (tmp_path / "model" / "config.json").write_text('{"a": 1}')
    with pytest.raises(mtgauge.InputError, match=r"different model\.checkpoints"), lock_run_directory(config):
        pass
