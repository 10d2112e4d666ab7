"""Script detection, checked against the Unicode script property of `regex`."""

import pytest
import regex

from mtgauge.text.script_matcher import select_script_matcher
from mtgauge.text.scripts import UNSPACED_SCRIPTS, detect_script

BMP_LETTERS = "".join(filter(str.isalpha, map(chr, range(0x10000))))


def test_count_scripts_kernel_agrees_with_unspaced_scripts():
    scripts = "".join(rf"\p{{{name}}}" for name in UNSPACED_SCRIPTS)
    # The kernel omits the Myanmar Extended blocks, which hold letters of minority languages.
    expected = set(regex.findall(rf"(?![\ua9e0-\ua9ff\uaa60-\uaa7f])[{scripts}]", BMP_LETTERS))
    assert {letter for letter in BMP_LETTERS if detect_script([letter]) == "unspaced"} == expected


@pytest.mark.parametrize(
    ("language", "script"), [("th", "Thai"), ("lo", "Lao"), ("km", "Khmer"), ("my", "Myanmar"), ("bo", "Tibetan")]
)
def test_unspaced_language_determines_script(language, script):
    assert detect_script(["Latin text"], language) == "unspaced"
    assert select_script_matcher(language).scripts == (script,)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Guten Tag", "spaced"), ("今天下雨", "chinese"), ("今日は雨です", "japanese"), ("비가 온다", "korean")],
)
def test_detect_script_uses_texts_without_known_language(text, expected):
    assert detect_script([text]) == detect_script([text], "xyz") == expected
