import json
import random

import pytest


@pytest.fixture
def corrupt_texts():
    """Return a function that replaces a fraction of the words of each text."""

    def replace_words(texts, fraction, seed=0):
        rng = random.Random(seed)
        return [" ".join("xq" if rng.random() < fraction else word for word in text.split()) for text in texts]

    return replace_words


@pytest.fixture
def references():
    rng = random.Random(0)
    return [" ".join(f"w{rng.randrange(300)}" for _ in range(rng.randint(4, 20))) for _ in range(120)]


@pytest.fixture
def write_lines(tmp_path, monkeypatch):
    """Return a function that writes lines to a file in the test's working directory, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, lines):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    return write_file


@pytest.fixture
def run_json(run):
    """Return a function that runs a command that must succeed, and parses its JSON output."""

    def run_command(*arguments):
        result = run(*arguments, "--format", "json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run_command
