"""Structured files are recognized or refused, and plain text is left alone."""

import pytest

from mtgauge.corpus.formats.detect import check_plain_text, is_unit_file
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile

SUBTITLES = "1\r\n00:00:01,000 --> 00:00:02,000\r\nHallo\r\n"


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.SRT", "text", "SubRip"),
        ("a", "\ufeff" + SUBTITLES, "SubRip"),
        ("a", "WEBVTT\n\n00:01.000 --> 00:02.000\nHallo\n", "WebVTT"),
        ("a.txt", "<!DOCTYPE html>\n<html>\n", "HTML"),
        ("a", '<?xml version="1.0"?>\n<resources/>\n', "XML"),
        ("a", '{\n  "save": "Speichern"\n}\n', "JSON"),
        ("a", '["eins", "zwei"]\n', "JSON"),
        ("a", '{"mt": "eins"}\n{"mt": "zwei"}\n', "JSON Lines"),
        ("a.csv.gz", "mt\neins\n", "CSV"),
        ("a.docx", "PK\x03\x04", "Word"),
        ("a", "PK\x03\x04", "ZIP"),
    ],
)
def test_other_format_is_refused_by_name(write_file, read_corpus, name, content, format_name):
    path, plain_path = write_file(name, content), write_file("plain", "eins\n")
    for arguments in ((path, plain_path), (plain_path, path), (plain_path, plain_path, path)):
        with pytest.raises(InputError, match=f"in {format_name}.* format"):
            read_corpus(*arguments)


@pytest.mark.parametrize(
    "first_line",
    [
        "<b>Fett</b> ist das.",
        "<html> ist das Wurzelelement.",
        "<!DOCTYPE html> steht am Anfang.",
        '<?xml version="1.0"?> steht am Anfang.',
        "<tmx> und <xliff> sind Elemente.",
        "{0} Dateien",
        '{"translation": "Hallo"}',
        '["Hallo"] sagte er.',
        "[1]",
        "# Überschrift",
        'msgid "a" ist ein Schlüssel.',
        "1",
        "WEBVTT ist ein Format.",
        "Canary Wharf liegt in London.",
    ],
)
def test_text_that_resembles_a_format_is_plain(write_file, read_corpus, first_line):
    path = write_file("a", f"{first_line}\nZweite Zeile.\n")
    assert read_corpus(path, path)[0].hypotheses == [first_line, "Zweite Zeile."]


def test_standard_input_is_recognized_by_content(write_file, run):
    catalogue = '# comment\nmsgid "Open the door now"\nmsgstr "Öffne jetzt die Tür"\n'
    result = run("score", "-r", write_file("ref.po", catalogue), "-m", "chrf", stdin=catalogue.encode())
    assert (result.exit_code, "100.00" in result.stdout) == (0, True)


def test_tables_are_no_unit_files(write_file):
    contents = {"a.jsonl": '{"doc_id": 1}\n', "a.txt": "mt\tref\n", "a.xlsx": "PK\x03\x04", "a.tmx": "<"}
    assert [is_unit_file(InputFile(write_file(*item))) for item in contents.items()] == [False, False, False, True]


def test_check_plain_text_names_the_format(write_file):
    with pytest.raises(InputError, match="in TMX format"):
        check_plain_text(InputFile(write_file("a.tmx", "<")))
