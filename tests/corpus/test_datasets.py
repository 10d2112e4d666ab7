"""TOML manifests of data sets."""

import re

import pytest

from mtgauge import InputError
from mtgauge.corpus.datasets import find_datasets


def test_find_datasets_resolves_manifest_paths_relative_to_manifest(tmp_path):
    for name, text in {"a.txt": "x", "b.txt": "y", "ref.txt": "r", "src.txt": "s", "t.csv": "out,m\nz,1"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "study.toml").write_text("""
        version = 1
        [[dataset]]
        name = "news.en-de"
        hypotheses = ["a.txt", "b.txt"]
        references = "ref.txt"
        sources = "src.txt"
        [[dataset]]
        path = "t.csv"
        lang = "de-en"
        columns = { mt = "out" }
    """)
    datasets = find_datasets([tmp_path / "study.toml"])
    assert [dataset.name for dataset in datasets] == ["news.en-de", "t"]
    texts, table = (dataset.read() for dataset in datasets)
    assert (texts.lang, texts.hypotheses) == ("en-de", ["x", "y"])
    assert (texts.references, texts.sources) == ((["r", "r"],), ["s", "s"])
    assert (table.lang, table.hypotheses, list(table.columns)) == ("de-en", ["z"], ["m"])


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("version = 2", "has format version 2"),
        ("dataset = []", "one [[dataset]] table"),
        ("dataset = ['a.csv']", "one [[dataset]] table"),
        ("[dataset]\npath = 'a.csv'", "one [[dataset]] table"),
        ("[[dataset]]\nreference = 'a'", "data set 1: unknown key 'reference'. Did you mean 'references'"),
        ("[[dataset]]\npath = 'a.csv'\n[[dataset]]\nname = 2024", "data set 2: name cannot be 2024"),
        ("[[dataset]]\nhypotheses = [1]", "hypotheses cannot be [1]"),
        ("[[dataset]]\ncolumns = {mt = 1}", "columns cannot be {'mt': 1}"),
        ("[[dataset]]\npath = 'a.csv'\nreferences = 'r'", "give either `path`"),
    ],
)
def test_find_datasets_reports_invalid_manifest(tmp_path, manifest, message):
    (tmp_path / "study.toml").write_text(manifest)
    with pytest.raises(InputError, match=re.escape(message)):
        find_datasets([tmp_path / "study.toml"])
