"""WMT's XML, SGML and JSON Lines, and its canary line."""

import json

import pytest

from mtgauge import TextFiles
from mtgauge.errors import InputError

CANARY = "CANARY GUID 00000000-0000-4000-8000-000000000000"
DATASET = f"""<?xml version="1.0" encoding="utf-8"?>
<dataset id="test"><collection id="general">
<doc id="canary" domain="canary"><src lang="en"><p><seg id="1">{CANARY}</seg></p></src>
  <ref lang="de" translator="A"><p><seg id="1">{CANARY}</seg></p></ref></doc>
<doc id="d1" domain="news"><src lang="en"><p><seg id="1">one</seg></p><p><seg id="2">two &amp;</seg></p></src>
  <ref lang="de" translator="A"><p><seg id="1">eins</seg><seg id="2">zwei &amp;</seg></p></ref>
  <ref lang="de" translator="B"><p><seg id="2">zwo</seg></p></ref>
  <hyp lang="de" system="X"><p><seg id="2">x2</seg><seg id="1">x1</seg></p></hyp>
  <hyp lang="de" system="Y"><p><seg id="1">y1</seg></p></hyp></doc></collection>
<collection id="testsuites"><doc id="t" testsuite="suite"><src lang="en"><p><seg id="1">suite</seg></p></src>
  <hyp lang="de" system="X"><p><seg id="1">x</seg></p></hyp></doc></collection></dataset>"""


def format_sgml(set_name, documents, system="ref"):
    lines = [f'<{set_name} setid="test" srclang="any" trglang="de">']
    for document, texts in documents.items():
        segments = [f'<seg id="{number}">{text}</seg>' for number, text in enumerate(texts, 1)]
        lines += [f'<DOC sysid="{system}" docid="{document}" genre=news>', "<p>", *segments, "</p>", "</DOC>"]
    return "\n".join([*lines, f"</{set_name}>"])


def format_jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_xml_gives_all_systems_references_and_labels(write_file, read_corpus):
    corpus, notices = read_corpus(write_file("test.xml", DATASET))
    assert (corpus.system_names, corpus.hypotheses) == (["X", "X", "Y", "Y"], ["x1", "x2", "y1", ""])
    assert corpus.references == (["eins", "zwei &"] * 2, ["", "zwo"] * 2)
    assert (corpus.sources, corpus.lang) == (["one", "two &"] * 2, "en-de")
    assert (corpus.documents, corpus.domains) == (["d1"] * 4, ["news"] * 4)
    for expected in (
        "canary line are left out, 1",
        "test suites are left out, 1",
        "by 'Y' are scored as empty",
        "A, B",
    ):
        assert expected in notices


@pytest.mark.parametrize("lines", ["a\nb\n", "canary\na\nb\n", "canary\na\nb\nsuite\n\n"])
def test_plain_hypotheses_follow_the_order_of_the_xml(write_file, read_corpus, lines):
    corpus, _ = read_corpus(write_file("hyp.txt", lines), write_file("test.xml", DATASET))
    assert (list(corpus.systems), corpus.hypotheses, corpus.references[0]) == (["hyp"], ["a", "b"], ["eins", "zwei &"])


def test_plain_hypotheses_of_another_length_are_refused(write_file, read_corpus):
    with pytest.raises(InputError, match=r"hyp\.txt has 1 lines, but test\.xml has 2 or 3 or 4 segments"):
        read_corpus(write_file("hyp.txt", "a\n"), write_file("test.xml", DATASET))


def test_sgml_files_are_joined_by_document_and_segment(write_file, read_corpus):
    corpus, _ = read_corpus(
        write_file("hyp", format_sgml("tstset", {"b": ["h3"], "a": ["h1", "h2"]}, "engine")),
        write_file("ref.sgm", format_sgml("refset", {"a": ["AT&T  < 3 &amp;", "r2"], "b": ["r3"]})),
        write_file("src.sgm", format_sgml("srcset", {"b": ["s3"], "a": ["s1", "s2"]})),
    )
    assert (list(corpus.systems), corpus.hypotheses) == (["engine"], ["h1", "h2", "h3"])
    assert (corpus.references, corpus.sources) == ((["AT&T < 3 &amp;", "r2", "r3"],), ["s1", "s2", "s3"])
    assert (corpus.lang, corpus.documents, corpus.domains) == ("de", ["a", "a", "b"], ["news"] * 3)


def test_unclosed_sgml_segment_is_refused(write_file, read_corpus):
    with pytest.raises(InputError, match="line 4: <seg> has no </seg>"):
        read_corpus(write_file("a.sgm", format_sgml("tstset", {"a": ["x", "y"]}).replace("x</seg>", "x")))


def test_jsonl_files_are_joined_on_doc_id_across_pairs(write_file, read_corpus):
    ids = ["en-de_DE_#_news_#_0", "en-de_DE_#_social_#_1", "en-ja_JP_#_news_#_0"]
    test_set = [{"doc_id": key, "src_text": f"s{n}", "refs": {"refA": {"ref": f"r{n}"}}} for n, key in enumerate(ids)]
    outputs = [{"doc_id": key, "hypothesis": f"h{number}"} for number, key in enumerate(ids)]
    paths = [write_file("a.jsonl", format_jsonl(*outputs[::-1])), write_file("b", format_jsonl(*outputs[:2]))]
    corpus, _ = read_corpus(paths, write_file("test.jsonl", format_jsonl(*test_set)))
    assert (corpus.hypotheses, corpus.references) == (["h0", "h1", "h2", "h0", "h1"], (["r0", "r1", "r2", "r0", "r1"],))
    assert (corpus.langs[1:3], corpus.domains[:2]) == (["en-de_DE", "en-ja_JP"], ["news", "social"])
    assert read_corpus(paths[0], "test.jsonl", lang="ja")[0].sources == ["s2"]


@pytest.mark.parametrize(
    ("second_line", "message"),
    [('{"doc_id": 1, "hypothesis": "b"}', "the id '1' 2 times"), ('{"doc_id": 2, "hyp', "line 2: this is not WMT")],
)
def test_malformed_jsonl_is_refused(write_file, read_corpus, second_line, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_file("a.jsonl", '{"doc_id": 1, "hypothesis": "a"}\n' + second_line))


def test_canary_line_of_plain_text_is_dropped(write_file, read_corpus):
    paths = write_file("hyp", "KANARIENVOGEL\na\nb\n"), write_file("ref", f"{CANARY}\nc\nd\n")
    corpus, notices = read_corpus(*paths)
    assert (list(corpus.seg_ids), corpus.hypotheses, corpus.references) == ([2, 3], ["a", "b"], (["c", "d"],))
    assert "canary line" in notices
    assert len(read_corpus(*paths, keep_canary=True)[0]) == 3
    assert TextFiles(*paths).layout != TextFiles(*paths, keep_canary=True).layout == [["hyp"], 1, []]


@pytest.mark.parametrize(
    "content",
    [
        "Es regnet\nheute. Alles ist\nnass. Der Laden ist zu.\n",
        format_jsonl(
            {"doc_id": "b", "hypothesis": "Der Laden\nist zu."},
            {"doc_id": "a", "hypothesis": "Es regnet heute. Alles ist nass."},
        ),
    ],
    ids=["plain", "jsonl"],
)
def test_resegment_matches_the_segments_of_the_reference(write_file, read_corpus, content):
    documents = {"a": ["Es regnet heute stark.", "Alles ist sehr nass."], "b": ["Der Laden hat zu."]}
    paths = write_file("hyp", content), write_file("ref.sgm", format_sgml("refset", documents))
    corpus, _ = read_corpus(*paths, resegment=True)
    assert corpus.hypotheses == ["Es regnet heute.", "Alles ist nass.", "Der Laden ist zu."]
    assert corpus.seg_ids == ["a/1", "a/2", "b/1"]
