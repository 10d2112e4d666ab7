"""Reading and filtering TMX."""

import gzip
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mtgauge.corpus.formats.tmx import write_tmx
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile

MEMORY = """<?xml version="1.0" encoding="UTF-16"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en" creationtool="tool"><prop type="client">Ä</prop></header><body>
<tu tuid="a" changeid="editor"><note>note</note>
  <tuv xml:lang="DE"><prop type="x">y</prop><seg>Eine <bpt i="1">&lt;b></bpt>Tür<ept i="1">&lt;/b></ept></seg></tuv>
  <tuv xml:lang="en"><seg>A door</seg></tuv><tuv xml:lang="fr"><seg>Une porte</seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Empty</seg></tuv><tuv xml:lang="de"><seg/></tuv></tu>
<tu><tuv xml:lang="en"><seg>Alone</seg></tuv></tu>
<tu tuid="a"><tuv lang="en"><seg>A wall</seg></tuv><tuv lang="de"><seg>Eine Wand</seg></tuv></tu>
</body></tmx>"""


@pytest.fixture
def path(write_file):
    return write_file("memory.tmx", MEMORY.encode("utf-16"))


def test_every_pair_is_read_by_default(path, read_corpus):
    corpus, notices = read_corpus(path)
    assert corpus.hypotheses == ["Eine Tür", "Une porte", "Eine Wand"]
    assert (corpus.langs, corpus.seg_ids) == (["en-de", "en-fr", "en-de"], ["a", "a", "a (2)"])
    assert "no translation are left out, 1 in all: '#2'" in notices
    assert "target language are left out, 1 in all: '#3'" in notices


@pytest.mark.parametrize(
    ("lang", "expected"),
    [("fr", ("en-fr", ["A door"], ["Une porte"])), ("fra-deu", ("fr-de", ["Une porte"], ["Eine Tür"]))],
)
def test_lang_selects_languages_and_direction(path, read_corpus, lang, expected):
    corpus, _ = read_corpus(path, lang=lang)
    assert (corpus.lang, corpus.sources, corpus.hypotheses) == expected


def test_absent_lang_is_refused_with_available_pairs(path, read_corpus):
    with pytest.raises(InputError, match=r"'ja'.*en-de, en-fr"):
        read_corpus(path, lang="ja")


def test_write_tmx_keeps_selected_rows_with_metadata(path, read_corpus):
    write_tmx(InputFile(path), "kept.tmx.gz", [True, False, False])
    expected = ElementTree.fromstring(Path(path).read_bytes())
    unit = expected.find("body/tu")
    unit.remove(unit[-1])
    actual = ElementTree.fromstring(gzip.decompress(Path("kept.tmx.gz").read_bytes()))
    assert len(actual.find("body")) == 1
    for query in ("header", "body/tu"):
        assert ElementTree.tostring(actual.find(query)).strip() == ElementTree.tostring(expected.find(query)).strip()
    assert read_corpus("kept.tmx.gz")[0].hypotheses == ["Eine Tür"]


def test_write_tmx_keeps_languages_that_lang_does_not_select(path, read_corpus):
    write_tmx(InputFile(path), "kept.tmx", [True, False], lang="de")
    assert read_corpus("kept.tmx")[0].hypotheses == ["Eine Tür", "Une porte"]


@pytest.mark.parametrize("value_count", [2, 4])
def test_write_tmx_refuses_mask_of_wrong_length(path, value_count):
    with pytest.raises(InputError, match="mask has"):
        write_tmx(InputFile(path), "kept.tmx", [True] * value_count)
    assert not Path("kept.tmx").exists()
