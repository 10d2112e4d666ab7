"""XLIFF as Trados, memoQ, Phrase and gettext converters write it."""

import pytest

import mtgauge
from mtgauge.errors import InputError

NAMESPACES = {
    "trados": 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"',
    "memoq": 'xmlns:mq="MQXliff"',
    "phrase": 'xmlns:m="http://www.memsource.com/mxlf/2.0"',
    "other": "",
}

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")


def format_xliff(body, tool="other", encoding="utf-8"):
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>'
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" {NAMESPACES[tool]}>'
        f'<file original="a.docx" source-language="en-US" target-language="de-DE"><body>{body}</body></file></xliff>'
    )


def format_unit(source, target, extra="", unit_id=1):
    return f'<trans-unit id="{unit_id}"><source>{source}</source><target>{target}</target>{extra}</trans-unit>'


@pytest.mark.parametrize(
    ("tool", "content", "expected"),
    [
        ("memoq", '<mrk mtype="x-mq-tc" mq:tctype="del">a</mrk><mrk mtype="x-mq-tc" mq:tctype="ins">b</mrk>', "b"),
        (
            "phrase",
            "{b&gt;Achtung&lt;b}: {1&gt;hier&lt;1}{2}lesen.{j}Danke {name}",
            "Achtung: hier lesen. Danke {name}",
        ),
        ("other", "Seite {1}", "Seite {1}"),
        ("other", 'Eins<ept id="1">&lt;/li></ept><bpt id="2">&lt;li></bpt>Zwei', "Eins Zwei"),
        ("trados", "E&#x1E;Mail&#xB;Sil&#x1f;be &amp;#x1E;x", "E\u2011Mail Sil\xadbe x"),
        ("other", 'नमस्ते<x id="1"/>दुनिया।<x id="2"/>ठीक', "नमस्ते दुनिया। ठीक"),
        ("other", 'مرحبًا،<x id="1"/>عالمٌ<x id="2"/>جميل', "مرحبًا، عالمٌ جميل"),
        ("other", 'Ende.<x id="1"/>„Neu“ (a)<x id="2"/>b (<x id="3"/>), c<x id="4"/>.', "Ende. „Neu“ (a) b (), c."),
        ("other", "<![CDATA[<link>Hilfe</link>&nbsp;&amp; mehr<icon/>zu <Datei>]]>", "Hilfe\xa0& mehr zu <Datei>"),
        ("other", "<![CDATA[&Datei; R&D ?a=1&copy=2]]>", "&Datei; R&D ?a=1&copy=2"),
    ],
)
def test_markup_is_not_text(write_file, read_corpus, tool, content, expected):
    corpus, _ = read_corpus(write_file("a.xlf", format_xliff(format_unit("a", content), tool)))
    assert corpus.hypotheses == [expected]


@pytest.mark.parametrize(
    ("tool", "source", "target", "expected"),
    [
        ("memoq", '<bpt id="1">{}</bpt>Go<ept id="1">{}</ept>', "Los", ["tag", "tag"]),
        ("memoq", '<bpt id="1">{}</bpt>Go<ept id="1">{}</ept>', '<ept id="1">{}</ept>Los<bpt id="1">{}</bpt>', ["tag"]),
        (
            "memoq",
            'Go <ph id="1">&lt;mq:rxt displaytext="{0}" val="{0}" /&gt;</ph>',
            'Los <ph id="1">&lt;mq:rxt displaytext="{1}" val="{1}" /&gt;</ph>',
            ["placeholder"],
        ),
        (
            "other",
            '<bx id="1"/>a<bx id="2"/>b<ex id="3"/>c<ex id="4"/>',
            '<bx id="2"/>b<ex id="4"/><bx id="1"/>a<ex id="3"/>',
            [],
        ),
        ("phrase", "{1&gt;Go&lt;1}{j}on", "{1&gt;Los&lt;1} jetzt", []),
        ("phrase", "{1&gt;Go&lt;1}", "{1&gt;Los", ["tag"]),
        ("other", '<x id="START_LINK"/>Go<x id="CLOSE_LINK"/>', '<x id="CLOSE_LINK"/>Los<x id="START_LINK"/>', ["tag"]),
        (
            "other",
            '<x id="START_LINK"/>Go<x id="CLOSE_LINK"/> on',
            'Nun <x id="START_LINK"/>los<x id="CLOSE_LINK"/>',
            [],
        ),
        ("trados", 'Go <x id="locked1" xid="lockTU_a"/>', 'Los <x id="locked2" xid="lockTU_b"/>', []),
    ],
)
def test_each_broken_code_is_one_finding(write_file, read_corpus, tool, source, target, expected):
    corpus, _ = read_corpus(write_file("a.xlf", format_xliff(format_unit(source, target), tool)))
    assert [finding.check for finding in mtgauge.check(corpus, checks="tag,placeholder,number").findings] == expected


def test_empty_proposals_and_fuzzy_matches_of_phrase_are_no_systems(write_file, read_corpus):
    proposals = (
        '<alt-trans origin="machine-trans" match-quality="0.0"><target>{}</target></alt-trans>'
        '<alt-trans origin="memsource-tm" match-quality="0.76"><target>Anders</target></alt-trans>'
        '<alt-trans origin="Main TM" match-quality="85%"><target>Anders</target></alt-trans>'
    )
    body = format_unit("Go", "Los", proposals.format("Geh")) + format_unit("Stop", "Halt", proposals.format(""), 2)
    corpus, _ = read_corpus(write_file("a.mxliff", format_xliff(body, "phrase")))
    assert (list(corpus.systems), corpus.hypotheses, corpus.references) == (["machine-trans"], ["Geh"], (["Los"],))


def test_trados_id_has_the_segment_number(write_file, read_corpus):
    body = """<trans-unit id="9f"><source>Go</source><seg-source><mrk mtype="seg" mid="17">Go</mrk></seg-source>
        <target><mrk mtype="seg" mid="17">Los</mrk></target><sdl:seg-defs><sdl:seg id="17"/></sdl:seg-defs>
        </trans-unit>"""
    assert read_corpus(write_file("a.sdlxliff", format_xliff(body, "trados")))[0].seg_ids == ["9f/17"]


def test_gettext_header_is_no_segment(write_file, read_corpus):
    header = format_unit("Language: de", "Language: de").replace('id="1"', 'id="0" restype="x-gettext-domain-header"')
    assert read_corpus(write_file("a.xlf", format_xliff(header + format_unit("Go", "Los"))))[0].hypotheses == ["Los"]


def test_control_references_are_replaced_across_blocks(write_file, read_corpus):
    corpus, _ = read_corpus(write_file("a.xlf", format_xliff(format_unit("a", "b&#x1E;" * 40_000))))
    assert corpus.hypotheses == ["b\u2011" * 40_000]


def test_utf8_file_that_declares_utf16_is_read(write_file, read_corpus):
    content = format_xliff(format_unit("Open", "Öffnen"), encoding="utf-16")
    assert read_corpus(write_file("a.xlf", content))[0].hypotheses == ["Öffnen"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlf", format_xliff(format_unit("a", "b&nbsp;c")), "'nbsp' not defined, line 1.* Replace the entity"),
        ("a.xlf", format_xliff(format_unit("a", "b&#x1;c")), "line 1.* Delete that control character"),
        ("a.xlf", format_xliff(format_unit("a", "Öffnen")).encode("cp1252"), "Save the file in the encoding"),
        ("a.sdlppx", b"PK\x03\x04\x14\0", "package of XLIFF files. Unzip it"),
    ],
)
def test_refusal_names_the_cause(write_file, read_corpus, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_file(name, content))


@pytest.mark.parametrize(("proposal", "is_unedited"), [("Los", True), ("Geh", False)])
def test_file_before_post_editing_gets_a_notice(write_file, read_corpus, proposal, is_unedited):
    extra = f"<alt-trans><target>{proposal}</target></alt-trans>"
    path = write_file("a.xlf", format_xliff(format_unit("Go", "Los", extra)))
    assert ("give the file as the sources too" in read_corpus(path)[1]) == is_unedited
    corpus, _ = read_corpus(path, sources=path)
    assert (corpus.hypotheses, corpus.references) == (["Los"], ())
