"""Validation of the TOML file, and the settings that `run.json` stores."""

import json

import pytest

from mtgauge import InputError, Notice
from mtgauge.bootstrapping.config import read_config
from mtgauge.bootstrapping.run_directory import lock_run_directory

CONFIG = """
lang = "en-de"
folder = "run"
keep = 10
data = {seed = ["a", "a"], development = ["a", "a"], monolingual = ["a"]}
"""


@pytest.fixture
def load_config(tmp_path):
    def write_and_read_config(extra_lines=""):
        (tmp_path / "a").write_text("a\n")
        (tmp_path / "mib.toml").write_text(CONFIG + extra_lines)
        return read_config(tmp_path / "mib.toml")

    return write_and_read_config


@pytest.mark.parametrize(
    ("extra_lines", "message"),
    [
        ("beam = 65", "beam: must be an integer <= 64, got 65."),
        ("loops = true", "loops: must be an integer, got True."),
        ("candidates = 1.5", "candidates: must be an integer, got 1.5."),
        ("candidates = 9", "candidates=9 must be at least keep=10."),
        ("threshold = nan", "threshold: must be finite, got nan."),
        ("options = {alpha = inf}", "options: must be finite"),
        ("device = 0", "device: must be a string in quotes, got 0."),
        ('controls = ["best"]', "controls: each item must be 'random' or 'none', got ['best']."),
        ("model = 1", "model: must be a table, got 1."),
        ("model.vocab_size = 500", "model.vocab_size: unknown key."),
        ('model.checkpoints = ["a"]', "model.checkpoints: must be a list in [square brackets] of length 2"),
        ('model = {checkpoints = ["a", "b"], width = 128}', "remove the other keys of [model]."),
        ("training = {dropout = 1, epochs = 0}", "dropout: must be a number < 1.0, got 1; training.epochs: must be"),
        ("crawl.delay = inf", "crawl.urls: missing; crawl.delay: must be finite"),
        ("crawl.urls = []", "crawl.urls: must be a list in [square brackets] of length >= 1"),
        ('crawl.urls = ["http://127.0.0.1", "localhost"]', "crawl.urls: item 2 must be an http or https URL"),
        ('crawl.urls = ["http://me:secret@127.0.0.1"]', "without a user name or password."),
    ],
)
def test_read_config_names_invalid_key_and_value(load_config, extra_lines, message):
    with pytest.raises(InputError) as caught:
        load_config(extra_lines)
    assert message in str(caught.value)
    assert "secret" not in str(caught.value)


def test_lock_run_directory_stores_documented_keys_and_defaults(load_config, tmp_path):
    with lock_run_directory(load_config('crawl.urls = ["http://127.0.0.1/"]\noptions.lowercase = true')):
        manifest = json.loads((tmp_path / "run/run.json").read_text())
    digest = "87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7"  # echo a | sha256sum
    tables = {
        "data": {"seed": [digest] * 2, "development": [digest] * 2, "test": [], "monolingual": [digest], "exclude": []},
        "model": {"checkpoints": [], "vocabulary": 5000, "width": 128, "layers": 2, "heads": 4},
        "training": {"epochs": 8, "later_epochs": 3, "learning_rate": None, "batch_tokens": 1200, "dropout": 0.15},
        "crawl": {"urls": ["http://127.0.0.1/"], "workers": 8, "delay": 2, "pages": 10_000, "page_bytes": 2_000_000},
    }
    expected = {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}
    expected |= {"training.label_smoothing": 0.1, "crawl.timeout": 30, "options.lowercase": True}
    expected |= {"lang": "en-de", "keep": 10, "candidates": None, "metric": "leven", "threshold": None}
    expected |= {"beam": 4, "random_seed": 1, "device": "auto"}
    assert manifest == {"format": 1, "settings": expected}


def test_lock_run_directory_accepts_normalized_spelling_of_start_url(load_config):
    with lock_run_directory(load_config('crawl.urls = ["http://localhost/?q=%27a%27"]')):
        pass
    config = load_config("""crawl.urls = ["http://LocalHost:80?q='a'"]""")
    with pytest.warns(Notice, match="Resuming"), lock_run_directory(config):
        pass
    config = load_config('crawl.urls = ["http://localhost/?q=b"]')
    with pytest.raises(InputError, match=r"different crawl\.urls"), lock_run_directory(config):
        pass
