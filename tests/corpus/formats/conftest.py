"""Fixtures for the readers of structured files."""

import warnings

import pytest

from mtgauge import TextFiles
from mtgauge.errors import Notice, record_notices


@pytest.fixture
def write_file(tmp_path, monkeypatch):
    """Return a function that writes text or bytes to the working directory and returns the file name."""
    monkeypatch.chdir(tmp_path)

    def write_content(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_content


@pytest.fixture
def read_corpus():
    """Return a function that passes its arguments to `TextFiles`, and returns the corpus and the joined notices."""

    def read_files(*arguments, **keywords):
        with record_notices() as notices, warnings.catch_warnings(action="ignore", category=Notice):
            return TextFiles(*arguments, **keywords).read(), "\n".join(notices)

    return read_files
