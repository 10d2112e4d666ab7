"""Resegmentation restores line breaks in any script, and never changes the text."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, strategies as st
from rapidfuzz.distance import Levenshtein

from mtgauge import InputError, Notice
from mtgauge.corpus import resegmentation
from mtgauge.corpus.converters import as_corpus
from mtgauge.corpus.resegmentation import resegment_lines, resegment_text
from mtgauge.io.input_file import read_lines
from mtgauge.kernels.resegment import find_cuts

REFERENCES = ["Storm hits the coast", "The roads were closed on Monday.", '"We are safe," she said.']
LINES = ["Storm reaches coast", "Roads  stayed closed on Monday, too.", '"We\'re safe", she told us.']


@pytest.mark.parametrize(
    ("lines", "references", "separator"),
    [
        (LINES, REFERENCES, " "),
        (
            ["他说：“明天下雨。”", "我们不去公园了", "请带伞。"],
            ["他说明天会下雨。", "我们就不去公园", "请带上雨伞。"],
            "",
        ),
        (["今日は雨です。", "傘を持って行きます。"], ["今日は雨だ。", "傘を持っていく。"], ""),
        (["วันนี้ฝนตกหนัก", "ฉันไม่ไปโรงเรียน"], ["วันนี้ฝนตก", "ผมไม่ได้ไปโรงเรียน"], " "),
        (["आज बारिश होगी।", "छाता ले जाओ।"], ["आज वर्षा है।", "छाता साथ लो।"], " "),
        (["هل ستمطر اليوم؟", "خذ المظلة معك."], ["هل تمطر اليوم؟", "خذ مظلة."], " "),
    ],
)
def test_resegment_text_restores_line_breaks(lines, references, separator):
    assert resegment_text(separator.join(lines), references) == lines


def test_resegment_text_joins_wrapped_lines():
    assert resegment_text(" ".join(LINES).replace("closed ", "closed\n"), REFERENCES) == LINES
    assert resegment_text("明天\n下雨。请带伞。", ["明天下雨。", "带伞。"]) == ["明天下雨。", "请带伞。"]
    assert resegment_text("비가\n온다.", ["비가 온다."]) == ["비가 온다."]


def test_resegment_text_leaves_omitted_segments_empty():
    assert resegment_text(f"{LINES[0]} {LINES[2]}", REFERENCES) == [LINES[0], "", LINES[2]]
    assert resegment_text(" ", REFERENCES) == ["", "", ""]


@given(st.text('ab .,"\n中。\u0301', max_size=300), st.lists(st.text("ab .中", max_size=60), min_size=1, max_size=8))
def test_resegment_text_keeps_every_character(text, references):
    segments = resegment_text(text, references)
    assert len(segments) == len(references)
    assert "".join("".join(segments).split()) == "".join(text.split())


@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=7),
    st.lists(st.lists(st.integers(0, 3), max_size=3), min_size=1, max_size=4),
)
def test_find_cuts_equals_exhaustive_search(hypothesis, segments):
    def compute_distance(cuts):
        pieces = (hypothesis[start:end] for start, end in zip([0, *cuts], cuts, strict=False))
        return sum(map(Levenshtein.distance, pieces, segments, strict=True))

    reference, n = [token for segment in segments for token in segment], len(hypothesis)
    cuts = find_cuts(
        np.array([hypothesis] * 2, dtype=np.int64),
        np.array([reference] * 2, dtype=np.int64),
        np.cumsum(list(map(len, segments))),
        np.array([[0], [n]]).repeat(len(reference) + 1, axis=1),
        np.zeros(n + 1, dtype=np.uint8),
        np.zeros((len(segments), 256), dtype=np.intc),
        (1, 1, 1, 0, 1),
    )
    candidates = combinations_with_replacement(range(n + 1), len(segments) - 1)
    assert compute_distance(cuts.tolist()) == min(compute_distance([*inner, n]) for inner in candidates)


def test_resegment_lines_keeps_text_within_its_document():
    with pytest.warns(Notice, match="2 lines were resegmented to match 3"):
        segments = resegment_lines([LINES[0], " ".join(LINES[1:])], REFERENCES, ["a", "a", "b"])
    assert segments == [LINES[0], "", " ".join(LINES[1:])]


def test_resegment_text_rejects_oversized_document(monkeypatch):
    monkeypatch.setattr(resegmentation, "MAX_TOKEN_COUNT", 5)
    with pytest.raises(InputError, match=r"at most 5 words.*--docs"):
        resegment_text(" ".join(LINES), REFERENCES)


def test_as_corpus_resegments_lists():
    with pytest.warns(Notice, match="resegmented"):
        assert as_corpus({"a": " ".join(LINES), "b": LINES}, REFERENCES, resegment=True).hypotheses == LINES * 2
    with pytest.raises(InputError, match="resegment=True"):
        as_corpus(LINES[:2], REFERENCES)


def test_resegment_text_recovers_after_long_omission(shared):
    directory = shared / "outputs" / "wmt22.ru-en"
    lines, references = read_lines(min((directory / "sys").iterdir()))[:300], read_lines(directory / "ref.txt.gz")[:300]
    lines[100:200] = [""] * 100
    segments = resegment_text(" ".join(lines), references)
    assert sum(segment == line.strip() for segment, line in zip(segments, lines, strict=True)) >= 285


def test_line_count_error_names_the_option_that_resolves_it(tmp_path, run):
    (tmp_path / "hyp.txt").write_text(" ".join(REFERENCES))
    (tmp_path / "ref.txt").write_text("\n".join(REFERENCES))
    arguments = ["score", tmp_path / "hyp.txt", "-r", tmp_path / "ref.txt", "-m", "chrf"]
    assert "--resegment" in run(*arguments).stderr
    assert "100.00" in run(*arguments, "--resegment").stdout
