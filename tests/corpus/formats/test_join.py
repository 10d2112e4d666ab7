"""Joins of bilingual files."""

import json
import re

import pytest

from mtgauge.errors import InputError


def format_xliff(*files, target_lang="de"):
    """Format pairs of an original file name and its `(id, source, target)` tuples."""
    template = '<trans-unit id="{}"><source>{}</source><target>{}</target></trans-unit>'
    parts = [
        f'<file original="{name}" source-language="en" target-language="{target_lang}">'
        f"<body>{''.join(template.format(*unit) for unit in units)}</body></file>"
        for name, units in files
    ]
    return f'<xliff version="1.2">{"".join(parts)}</xliff>'


REFERENCE = format_xliff(("app", [(1, "one", "r1"), (2, "two", "r2"), (3, "three", "r3")]))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlf", format_xliff(("other", [(3, "three", "h3"), (1, "one", "h1"), (2, "two", "h2")]))),
        ("a.xlf", format_xliff(("app", [(1, "three", "h3"), (2, "one", "h1"), (3, "two", "h2")]))),
        ("a.po", 'msgid "two"\nmsgstr "h2"\nmsgctxt "c"\nmsgid "three"\nmsgstr "h3"\nmsgid "one"\nmsgstr "h1"\n'),
    ],
    ids=["reordered", "renumbered", "other format"],
)
def test_units_are_never_joined_by_position(write_file, read_corpus, name, content):
    corpus, notices = read_corpus(write_file(name, content), write_file("ref.xlf", REFERENCE))
    assert (corpus.hypotheses, corpus.references) == (["h1", "h2", "h3"], (["r1", "r2", "r3"],))
    assert (corpus.sources, corpus.lang, notices) == (["one", "two", "three"], "en-de", "")


def test_equal_ids_in_several_original_files_stay_distinct(write_file, read_corpus):
    hypotheses = format_xliff(("b", [(1, "Open", "hb")]), ("a", [(1, "Open", "ha")]))
    references = format_xliff(("a", [(1, "Open", "ra")]), ("b", [(1, "Open", "rb")]))
    corpus, _ = read_corpus(write_file("hyp.xlf", hypotheses), write_file("ref.xlf", references))
    assert (corpus.seg_ids, corpus.hypotheses, corpus.references) == (["1", "b/1"], ["ha", "hb"], (["ra", "rb"],))


def test_one_sided_units_are_named(write_file, read_corpus):
    first = write_file("a.xlf", format_xliff(("app", [(1, "one", "a1"), (2, "two", ""), (9, "nine", "a9")])))
    second = write_file("b.xlf", format_xliff(("app", [(2, "two", "b2"), (3, "changed", "b3")])))
    corpus, notices = read_corpus([first, second], write_file("ref.xlf", REFERENCE))
    assert (corpus.seg_ids, corpus.hypotheses) == (["1", "2"] * 2, ["a1", "", "", "b2"])
    assert notices.splitlines() == [
        "a.xlf: segments that are not in the references are left out, 1 in all: '9'.",
        "b.xlf: segments that are not in the references are left out, 1 in all: '3'.",
        "ref.xlf: segments that are not in any hypothesis file are left out, 1 in all: '3'.",
        "a.xlf: segments that have no translation by 'a.xlf' are scored as empty, 1 in all: '2'.",
        "b.xlf: segments that have no translation by 'b.xlf' are scored as empty, 1 in all: '1'.",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "h1\nh2\nh3\n", "plain text, but ref.xlf is XLIFF"),
        ("a.xlf", format_xliff(("app", [(1, "one", "h")]), target_lang="fr"), "en-fr, but the references have en-de"),
        ("a.xlf", format_xliff(("app", [(1, "other", "h")])), "no segment to evaluate"),
    ],
    ids=range(3),
)
def test_impossible_join_is_refused(write_file, read_corpus, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_file(name, content), write_file("ref.xlf", REFERENCE))


@pytest.mark.parametrize(
    "arguments", ["mt.txt -r pe.txt", "mt.xlf -r pe.xlf", "mt.po -r pe.po", "mt.po -r pe.xlf", "pe-with-alt-trans.xlf"]
)
def test_formats_give_the_same_ter(shared, run, monkeypatch, arguments):
    monkeypatch.chdir(shared.parent / "faults")
    result = run("score", *arguments.split(), "-m", "ter", "-f", "json")
    assert json.loads(result.stdout)["systems"][0]["scores"]["ter"]["score"] == 50


@pytest.mark.parametrize(
    ("pattern", "counts"),
    [
        ("tmx/*.tmx", [6, 2, 12, 3, 3, 1, 3, 7, 7]),
        ("xliff12/*liff", [5, 1, 5, 1, 10]),
        ("xliff2/*.xlf", [5, 1, 1, 6, 4, 1, 2, 1, 9]),
    ],
)
def test_rows_and_notices_account_for_every_segment_of_the_samples(shared, read_corpus, pattern, counts):
    def count_segments(path):
        try:
            corpus, notices = read_corpus(path, proposals=False)
        except InputError as error:
            corpus, notices = (), str(error)
        return len(corpus) + sum(map(int, re.findall(r"left out, (\d+) in all", notices)))

    assert list(map(count_segments, sorted((shared / "formats").glob(pattern)))) == counts
