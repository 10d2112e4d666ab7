"""XLIFF 1.2 and 2, and the XML parsing that all XML formats share."""

import gzip

import pytest

from mtgauge.errors import InputError


def format_xliff(body, prolog=""):
    return (
        f'{prolog}<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file original="app" source-language="en" target-language="de-de"><body>{body}</body></file></xliff>'
    )


def format_unit(unit_id, source, target, extra=""):
    return f'<trans-unit id="{unit_id}"><source>{source}</source><target>{target}</target>{extra}</trans-unit>'


@pytest.mark.parametrize(
    ("content", "plain", "marked"),
    [
        ('Auf <g id="1">Öffnen</g>.', "Auf Öffnen.", 'Auf <g id="1">Öffnen</g>.'),
        ('Eins<x id="2"/>zwei <x id="3"/> drei', "Eins zwei drei", 'Eins<x id="2"/>zwei <x id="3"/> drei'),
        ('你<x id="2"/>好', "你好", '你<x id="2"/>好'),
        ('<bpt id="1">&lt;b></bpt>H<ept id="1">&lt;/b></ept>aus', "Haus", "<b>H</b>aus"),
        ('Hallo <ph id="1">%s</ph>', "Hallo", 'Hallo <ph id="1" code="%s"/>'),
        ('<ph id="1">&lt;img alt="<sub>Bild</sub>"></ph>Text', "Text", '<img alt="">Text'),
        ("<![CDATA[<b>Fett</b> & <Datei>]]>", "Fett & <Datei>", "<b>Fett</b> & <Datei>"),
        ('a <!-- b -->c <mrk mtype="x-sdl-deleted">d</mrk><mrk mtype="term">e</mrk>', "a c e", "a c e"),
        ("\n    Zwei\n    Zeilen\n  ", "Zwei Zeilen", "Zwei Zeilen"),
    ],
)
def test_inline_codes_are_removed_for_metrics_and_kept_for_checks(write_file, read_corpus, content, plain, marked):
    corpus, _ = read_corpus(write_file("a.xlf", format_xliff(format_unit(1, content, content))))
    assert (corpus.hypotheses, corpus.sources, corpus.lang) == ([plain], [plain], "en-de_DE")
    assert (corpus.with_markup().hypotheses, corpus.with_markup().sources) == ([marked], [marked])


def test_segmentation_marks_are_paired_by_mid(write_file, read_corpus):
    body = """<trans-unit id="u"><source>One. Two. Three.</source>
        <seg-source><mrk mtype="seg" mid="1">One.</mrk> <g id="1"><mrk mtype="seg" mid="2">Two.</mrk></g>
        <mrk mtype="seg" mid="3">Three.</mrk></seg-source>
        <target><mrk mtype="seg" mid="2">Zwei.</mrk><mrk mtype="seg" mid="1">Eins.</mrk><mrk mtype="seg" mid="3"/>
        </target></trans-unit>"""
    corpus, notices = read_corpus(write_file("a.sdlxliff", format_xliff(body)))
    assert (corpus.seg_ids, corpus.sources, corpus.hypotheses) == (["u/1", "u/2"], ["One.", "Two."], ["Eins.", "Zwei."])
    assert "no translation are left out, 1 in all: 'u/3'" in notices


def test_translate_attribute_is_inherited_and_overridden(write_file, read_corpus):
    override = format_unit(2, "b", "B").replace('id="2"', 'id="2" translate="yes"')
    body = (
        f'<group translate="no">{format_unit(1, "a", "A")}<group>{override}</group></group>{format_unit(3, "c", "C")}'
    )
    corpus, notices = read_corpus(write_file("a.xlf", format_xliff(body)))
    assert corpus.hypotheses == ["B", "C"]
    assert "translate=\"no\" are left out, 1 in all: '1'" in notices


def test_proposals_are_scored_against_targets(write_file, read_corpus):
    proposals = (
        '<alt-trans origin="TM"><source>other</source><target>unscharf</target></alt-trans>'
        '<alt-trans origin="MT" alttranstype="previous-version"><target>alt</target></alt-trans>'
        '<alt-trans origin="MT"><target xml:lang="fr">autre</target></alt-trans>'
        '<alt-trans origin="MT"><target>erster</target></alt-trans>'
        '<alt-trans origin="MT"><target>zweiter</target></alt-trans>'
    )
    path = write_file("a.xlf", format_xliff(format_unit(1, "a", "final", proposals) + format_unit(2, "b", "B")))
    corpus, notices = read_corpus(path)
    assert (list(corpus.systems), corpus.hypotheses, corpus.references) == (["MT"], ["erster"], (["final"],))
    assert "no proposal are left out, 1 in all: '2'" in notices
    assert read_corpus(path, proposals=False)[0].hypotheses == ["final", "B"]
    assert read_corpus(path, path)[0].hypotheses == ["final", "B"]


def test_xliff_2_matches_are_assigned_by_source(write_file, read_corpus):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" xmlns:m="urn:oasis:names:tc:xliff:matches:2.0"
        version="2.0" srcLang="en" trgLang="fr"><file id="f"><unit id="u">
        <m:matches><m:match ref="#b" type="mt"><source>Two.</source><target>Deux !</target></m:match></m:matches>
        <segment id="a"><source><pc id="1">One</pc>.</source><target><pc id="1">Un</pc>.</target></segment>
        <ignorable><source> </source></ignorable>
        <segment id="b"><source>Two.</source><target>Deux.</target></segment></unit></file></xliff>"""
    corpus, _ = read_corpus(path := write_file("a.xlf", content))
    assert (list(corpus.systems), corpus.seg_ids, corpus.hypotheses) == (["mt"], ["u/b"], ["Deux !"])
    assert read_corpus(path, proposals=False)[0].hypotheses == ["Un.", "Deux."]


@pytest.mark.parametrize(
    ("name", "encoding"), [("A.XLF", "utf-8-sig"), ("a.xliff.GZ", "utf-16"), ("a.xml", "latin1"), ("a", "utf-16")]
)
def test_xml_declaration_determines_encoding(write_file, read_corpus, name, encoding):
    prolog = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    data = format_xliff(format_unit(1, "green", "grün"), prolog).encode(encoding)
    path = write_file(name, gzip.compress(data) if name.endswith("GZ") else data)
    assert read_corpus(path, encoding="koi8-r")[0].hypotheses == ["grün"]


@pytest.mark.parametrize("definition", ['SYSTEM "other.txt"', '"content"'])
def test_entities_are_not_resolved(write_file, read_corpus, definition):
    write_file("other.txt", "content")
    content = format_xliff(format_unit(1, "a", "&name;"), f"<!DOCTYPE xliff [<!ENTITY name {definition}>]>")
    with pytest.raises(InputError, match=r"a\.xlf, line 1: the entity &name; is not resolved"):
        read_corpus(write_file("a.xlf", content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_xliff(format_unit(1, "a", "b"))[:-10], "not well-formed XML"),
        ("", "is empty"),
        ("<resources/>", "expected the root element <xliff>, found <resources>"),
        (format_xliff(format_unit(1, "a", "")), "no segment to evaluate.*no translation"),
        (format_xliff(format_unit(1, "a", "b" * 250_001)), "Segment '1': the segment has 250,001 characters"),
    ],
    ids=range(5),
)
def test_unusable_file_is_refused(write_file, read_corpus, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_file("a.xlf", content))


def test_lang_overrides_the_only_declared_pair_with_a_notice(write_file, read_corpus):
    corpus, notices = read_corpus(write_file("a.xlf", format_xliff(format_unit(1, "a", "b"))), lang="en-it")
    assert corpus.lang == "en-it"
    assert "declares the languages en-de_DE" in notices
