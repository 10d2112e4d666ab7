"""Gettext PO catalogues."""

import codecs
import json
import random
import zlib

import pytest

from mtgauge import TextFiles
from mtgauge.corpus.formats import po
from mtgauge.errors import InputError
from mtgauge.io import input_file
from mtgauge.kernels.po import parse_entries

CATALOGUE = r"""# A comment with the word fuzzy.
#, fuzzy
msgid ""
msgstr ""
"Language: ru\n"
"Content-Type: text/plain; charset=UTF-8\n"

msgctxt "month"
msgid "May"
msgstr "Май"
msgid "May"
msgstr "Можно"

#, python-format, fuzzy
#| msgid "Old"
msgid ""
"Say \"hi\"\n"
"to <b>%s</b>\\"
msgstr "" "Скажи \"привет\"\n"
"<b>%s</b>\\"

#, fuzzy
#~ msgid "Obsolete"
#~ msgstr "Устарело"

msgid "One file"
msgid_plural "%d files"
msgstr[0] "%d файл"
msgstr[1]
"%d файла"
msgstr[2] ""

msgid "\320\257"
msgstr "\xd0\xaf"

#~ msgid "Last"
#~ msgstr "Последний"
"""
TRANSLATIONS = ["Май", "Можно", 'Скажи "привет"\n%s\\', "%d файл", "%d файла", "Я"]


@pytest.mark.parametrize("block_size", [1, 40, 1 << 20])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_entries_are_independent_of_blocks_and_newlines(write_file, read_corpus, monkeypatch, block_size, newline):
    monkeypatch.setattr(po, "_BLOCK_SIZE", block_size)
    corpus, notices = read_corpus(write_file("ru.po", CATALOGUE.replace("\n", newline)), lang="en-ru")
    assert (corpus.hypotheses, corpus.lang) == (TRANSLATIONS, "en-ru")
    assert corpus.with_markup().sources == ["May", "May", 'Say "hi"\nto <b>%s</b>\\', "%d files", "%d files", "Я"]
    assert [corpus.seg_ids[index] for index in (0, 1, 3)] == ["month|May", "May", "One file[0]"]
    assert "fuzzy or untranslated are evaluated as they are, 1 in all: 'Say" in notices
    assert "no translation are left out, 1 in all: 'One file[2]'" in notices


def test_header_charset_is_used(write_file, read_corpus):
    content = CATALOGUE.replace("UTF-8", "KOI8-R").encode("koi8-r")
    assert read_corpus(write_file("ru.po", content))[0].hypotheses[:5] == TRANSLATIONS[:5]


def test_fuzzy_entry_is_no_reference(write_file, read_corpus):
    corpus, notices = read_corpus(write_file("a.po", CATALOGUE), write_file("b.po", CATALOGUE))
    assert corpus.references == (TRANSLATIONS[:2] + TRANSLATIONS[3:],)
    assert "reference that is marked fuzzy or untranslated are left out, 1 in all" in notices


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('msgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr "d\n\nmsgid "e"\nmsgstr "f"\n', 4),
        ('msgid "a"\nmsgstr "b "c" d"\n', 2),
        ('msgid "a"\nmsgstr "b"\n\nmsgid "c"\n', 4),
        ("Zwykły tekst.\n", 1),
    ],
)
def test_syntax_error_names_its_line(write_file, read_corpus, content, line):
    with pytest.raises(InputError, match=rf"a\.po, line {line}: .* not valid gettext PO"):
        read_corpus(write_file("a.po", content))


def test_catalogue_is_streamed_in_chunks(write_file, monkeypatch):
    monkeypatch.setattr(input_file, "CHUNK_LINES", 20)
    path = write_file("a.po", "".join(f'msgid "s{number}"\nmsgstr "t{number}"\n' for number in range(25)))
    chunks = list(TextFiles(path).iter_chunks())
    assert list(map(len, chunks)) == [10, 10, 5]
    assert [text for chunk in chunks for text in chunk.hypotheses] == [f"t{number}" for number in range(25)]


def test_samples_agree_with_translate_toolkit(shared, read_corpus):
    pofile = pytest.importorskip("translate.storage.pypo").pofile
    paths = sorted((shared / "formats" / "po").glob("*.po"))
    assert paths
    for path in paths:
        units = [unit for unit in pofile.parsestring(path.read_bytes()).units if not unit.isheader()]
        forms = [form for unit in units for form in (unit.target.strings if unit.hasplural() else [unit.target])]
        assert read_corpus(path)[0].with_markup().hypotheses == [str(form) for form in forms if str(form).strip()]


def test_carriage_returns_end_lines(write_file, read_corpus):
    assert read_corpus(write_file("ru.po", CATALOGUE.replace("\n", "\r")))[0].hypotheses == TRANSLATIONS


def test_long_or_unprintable_id_is_a_prefix_and_a_checksum(write_file, read_corpus):
    sources = ["é" * 80, "é" * 81, " Two\t\n words ", "\n", "word  " * 20]
    content = "".join(f'msgid {json.dumps(source, ensure_ascii=False)}\nmsgstr "t"\n' for source in sources)
    prefixes = ["é" * 48, "Two words", "", "word " * 7 + "word"]
    expected = [f"{prefix}…{zlib.crc32(text.encode()):08x}" for prefix, text in zip(prefixes, sources[1:], strict=True)]
    assert read_corpus(write_file("a.po", content))[0].seg_ids == [sources[0], *expected]


def test_escapes_agree_with_python_literals():
    rng = random.Random(0)
    pieces = [*"ax7 é語😀#", *(f"\\{name}" for name in 'ntrabfv"\\'), r"\101", r"\7", r"\x4a", r"\303\251", r"\377"]
    for _ in range(500):
        content = "".join(rng.choices(pieces, k=rng.randrange(8)))
        content = content.replace(r"\77", r"\7")  # Python deprecates octal escapes beyond one byte.
        (entry,), _, _ = parse_entries(f'msgid "" "{content}"\nmsgstr ""', True)
        assert entry[3] == codecs.escape_decode(content.encode())[0].decode(errors="replace")


def test_every_prefix_of_a_catalogue_gives_a_prefix_of_its_entries():
    entries = parse_entries(CATALOGUE, True)[0]
    for length in range(len(CATALOGUE)):
        parsed, end, position = parse_entries(CATALOGUE[:length], True)
        assert parsed[:-1] == entries[: len(parsed)][:-1]
        assert 0 <= end <= position <= length
