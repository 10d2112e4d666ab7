"""Hand-written TOML files."""

import pytest

from mtgauge import InputError
from mtgauge.io.input_file import InputFile
from mtgauge.io.toml import read_toml


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_toml_accepts_every_line_ending(tmp_path, newline):
    (tmp_path / "t.toml").write_bytes(newline.join(["\ufeffa = 1", "[b]", r"c = ['data\new']"]).encode())
    assert read_toml(InputFile(tmp_path / "t.toml")) == {"a": 1, "b": {"c": [r"data\new"]}}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r'seed = "C:\Users\me"', "line 2.*forward slashes"),
        (r'seed = ["data\new.en"]', "control character.*forward slashes"),
        ("lang = “en-zh”", "line 2.*“en-zh”.*straight quotes"),
        ('lang =\u00a0"en-zh"', "line 2.*special space"),
        ("lang = en-zh", "line 2.*between quotes"),
        ('seed = ["a", "b', "not valid TOML"),
    ],
)
def test_read_toml_reports_line_and_hint(tmp_path, line, message):
    (tmp_path / "t.toml").write_text(f"keep = 1\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_toml(InputFile(tmp_path / "t.toml"))
