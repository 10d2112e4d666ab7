import time

import pytest

import mtgauge
from mtgauge.checks.masking import mask_text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello {name}, %(count)d of %2$s", "Hello , of"),
        ('Click <a href="https://example.com/a">here</a>&nbsp;now', "Click here now"),
        ("See https://example.com/a_(b). Write to a.b@example.org!", "See . Write to !"),
        ("请访问https://example.com/help获取帮助", "请访问 获取帮助"),
        ("1 000,50 or ١٢٣", "or"),
        ("{n, plural, one {a file} other {files in {path}}}", "a file files in"),
        ("${HOME} $PATH {{ user.name }} %L1 done", "done"),
        ("a < b and c > d, 50% off", "a < b and c > d, % off"),
    ],
)
def test_mask_text_keeps_words_and_offsets(text, words):
    masked = mask_text(text)
    assert " ".join(masked.split()) == words
    assert all(new in (old, " ") for old, new in zip(text, masked, strict=True))


@pytest.mark.parametrize(
    "unit", ["<a ", "{", "{n, plural, a {", "%", "a.", "1,", "1 ", "x@", "http://", "(", "<a b=", "ä"]
)
def test_long_runs_take_little_time(unit):
    start = time.process_time()
    mtgauge.check(unit * 10_000, "a: 7 " + unit * 9_000 + "b", lang="en-de")
    assert time.process_time() - start < 5
