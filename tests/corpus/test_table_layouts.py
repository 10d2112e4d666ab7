"""Language columns, wide tables, workbooks, encodings and limits."""

import datetime
import gzip
import json
import tracemalloc

import pytest
import xlsxwriter

from mtgauge import InputError, Notice, TableFile, score
from mtgauge.io.input_file import InputFile, read_lines
from mtgauge.io.toml import read_toml
from mtgauge.text.spans import ErrorSpan

REFERENCES = ["Öffnen Sie das Fenster.", "Die Datei ist zu groß.", "Der Drucker antwortet nicht."]
FIRST = ["Öffne das Fenster.", "Die Datei ist zu groß.", "Drucker antwortet nicht."]
SECOND = ["Öffnen Sie Fenster.", "Datei zu groß.", "Der Drucker reagiert nicht."]
SOURCES = ["Open the window.", "The file is too large.", "The printer does not respond."]
NOTES = ["checked by QA", "", "see ticket 12"]
PAIRS = "system,lang,mt,ref\na,EN-DE,x,x\na,eng_Latn-zho,中,中\nb,en-de,y,x\na,en-de,z,z\n"


def write_file(tmp_path, text, name="t.csv", encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return tmp_path / name


def format_columns(**columns):
    return "\n".join(map(";".join, [columns, *zip(*columns.values(), strict=True)]))


def write_workbook(tmp_path, **sheets):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for name, columns in sheets.items():
            sheet = book.add_worksheet(name)
            for index, (header, cells) in enumerate(columns.items()):
                sheet.write_column(0, index, [header, *cells])
    return tmp_path / "t.xlsx"


def test_lang_column_is_normalized_and_ids_count_per_system_and_pair(tmp_path):
    corpus = TableFile(write_file(tmp_path, PAIRS)).read()
    assert (corpus.langs, corpus.seg_ids) == (["en-de", "en-zh", "en-de", "en-de"], [1, 1, 1, 2])


def test_lang_selects_rows_of_one_pair(tmp_path):
    path = write_file(tmp_path, PAIRS.replace("lang", "direction"))
    corpus = TableFile(path, {"lang": "direction"}, lang="zh").read()
    assert (corpus.lang, corpus.langs, corpus.hypotheses) == ("en-zh", None, ["中"])
    with pytest.raises(InputError, match=r"No row has the language pair lang='en-fr'.*en-de, en-zh"):
        TableFile(path, {"lang": "direction"}, lang="en-fr").read()


def test_lang_column_reports_invalid_cells(tmp_path):
    with pytest.raises(InputError, match="line 3, column 'lang'"):
        TableFile(write_file(tmp_path, "lang,mt\nde,a\n,b\n")).read()
    with pytest.warns(Notice, match="'lang' is ignored"):
        assert TableFile(write_file(tmp_path, "lang,mt\nGerman text,a\n"), lang="de").read().lang == "de"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("x.en-zh.csv", "en-zh"), ("run_cs-uk.csv", "cs-uk"), ("dev-set.csv", None), ("to-do.csv", None)],
)
def test_file_name_gives_pair(tmp_path, name, expected):
    assert TableFile(write_file(tmp_path, "mt\na\n", name)).read().lang == expected


def test_spans_distinguish_error_free_from_unknown(tmp_path):
    span = {"start": 0, "end": 1, "severity": "Major", "category": "Omission", "side": "src", "rater": "r"}
    records = [{"mt": "a", "spans": [span]}, {"mt": "b", "spans": []}, {"mt": "c"}]
    corpus = TableFile(write_file(tmp_path, "\n".join(map(json.dumps, records)), "t.jsonl"), scores=True).read()
    assert corpus.spans == [[ErrorSpan(0, 1, "major", "Omission", side="source")], [], None]
    with pytest.raises(InputError, match="line 2, column 'spans': expected a JSON list"):
        TableFile(write_file(tmp_path, "mt,spans\na,[3]\n"), scores=True).read()


@pytest.mark.parametrize(
    "header",
    [("Source", "Reference", "Translation"), ("SOURCE", "Reference", "Target"), ("Source text", "Target", "MT")],
)
def test_usual_headers_have_roles(tmp_path, header):
    text = format_columns(**dict(zip(header, [SOURCES, REFERENCES, FIRST], strict=True)), Comment=NOTES)
    corpus = TableFile(write_file(tmp_path, text)).read()
    assert (corpus.sources, corpus.references, corpus.hypotheses) == (SOURCES, (REFERENCES,), FIRST)


def test_columns_of_labels_and_counts_are_not_texts(tmp_path):
    text = format_columns(mt=FIRST, ref=REFERENCES, ref_n="453", refs="111", source=["web"] * 3, target=["de"] * 3)
    corpus = TableFile(write_file(tmp_path, text)).read()
    assert (corpus.references, corpus.sources) == ((REFERENCES,), None)


def test_wide_table_gives_one_system_per_column(tmp_path):
    path = write_file(tmp_path, format_columns(Source=SOURCES, Reference=REFERENCES, A=FIRST, B=SECOND, Notes=NOTES))
    with pytest.warns(Notice, match="each of the columns A, B"):
        corpus = TableFile(path).read()
    assert (corpus.system_names, corpus.hypotheses) == (list("AAABBB"), FIRST + SECOND)
    assert corpus.grid.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert TableFile(path, systems="b").read().system_names == ["B"] * 3


@pytest.mark.parametrize(
    "columns",
    [{"Reference": REFERENCES, "Feedback": NOTES}, {"Target": REFERENCES}, {"Reference": REFERENCES, "Target": FIRST}],
)
def test_ambiguous_wide_table_names_the_option(tmp_path, columns):
    with pytest.raises(InputError, match=r"--systems '.*A,B'"):
        TableFile(write_file(tmp_path, format_columns(Source=SOURCES, A=FIRST, B=SECOND, **columns))).read()


def test_sheets_are_systems_unless_one_is_selected(tmp_path):
    path = write_workbook(tmp_path, One={"mt": FIRST, "ref": REFERENCES}, Two={"mt": SECOND, "ref": REFERENCES})
    with pytest.warns(Notice, match="the sheets One, Two are all read"):
        assert TableFile(path).read().system_names == ["One"] * 3 + ["Two"] * 3
    assert TableFile(path, sheet="two").read().hypotheses == SECOND
    with pytest.raises(InputError, match=r"no sheet='Tw'.*Did you mean 'Two'"):
        TableFile(path, sheet="Tw").read()


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.07, "0%", "7%"),
        (42, "00000", "00042"),
        (1.1, "0.00", None),
        (1000, "#,##0", None),
        (0.125, "0%", None),
        (5, '0" kg"', None),
        (4111111111111111, "General", None),
        (datetime.date(2020, 3, 1), "d mmm", None),
    ],
)
def test_formatted_number_is_its_shown_text_or_an_error(tmp_path, value, number_format, expected):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["mt", "human"])
        sheet.write(1, 0, value, book.add_format({"num_format": number_format}))
        sheet.write(1, 1, 0.25, book.add_format({"num_format": "0.0%"}))
    if expected is None:
        with pytest.raises(InputError, match="row 2, column 'mt': the cell holds"):
            TableFile(tmp_path / "t.xlsx").read()
    else:
        corpus = TableFile(tmp_path / "t.xlsx", scores=True).read()
        assert (corpus.hypotheses, corpus.human.tolist()) == ([expected], [0.25])


def test_workbook_ignores_stray_cell_and_joins_formatted_runs(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["mt", "a\r\nb _x0041_"])
        sheet.write_rich_string(2, 0, "a ", book.add_format({"bold": True}), "bold", " word")
        sheet.write("XFD1048576", "stray")
    assert TableFile(tmp_path / "t.xlsx").read().hypotheses == ["a\nb _x0041_", "a bold word"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_encoding_is_passed_to_the_decoder(tmp_path, encoding):
    path = write_file(tmp_path, format_columns(mt=FIRST, ref=REFERENCES), encoding=encoding)
    assert TableFile(path, encoding=encoding).read().hypotheses == FIRST
    with pytest.raises(InputError, match=r"not UTF-8 text.*--encoding NAME"):
        TableFile(path).read()


def test_wrong_encoding_is_reported(tmp_path):
    path = write_file(tmp_path, "ok\nGröße\n")
    with pytest.warns(Notice, match="looks like UTF-8"), pytest.raises(InputError, match="line 2: this is not ascii"):
        read_lines(path, "ascii")
    with pytest.raises(InputError, match=r"'base64' .* is not a text encoding"):
        InputFile(path, "base64")


@pytest.mark.parametrize("read_file", [read_lines, lambda path: TableFile(path).read()])
def test_oversized_line_is_rejected_in_bounded_memory(tmp_path, read_file):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a" * 10_000_000) * 100)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 1: the line has more than"):
            read_file(tmp_path / "t.gz")
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_deep_nesting_gives_one_message(tmp_path):
    with pytest.raises(InputError, match="line 1: a JSON value is nested too deeply"):
        TableFile(write_file(tmp_path, '{"mt": ' + "[" * 10**6 + "]" * 10**6 + "}", "t.jsonl")).read()
    with pytest.raises(InputError, match="nested too deeply"):
        read_toml(InputFile(write_file(tmp_path, "a = " + "[" * 5000 + "]" * 5000, "t.toml")))


def test_lang_list_scores_each_pair_as_alone():
    hypotheses, references = ["我喜欢猫和狗", *FIRST], ["我喜欢猫和鱼", *REFERENCES]
    results = score({"a": hypotheses}, references, "bleu", lang=["en-zh", "EN-DE", "en-de", "eng-deu"])
    assert list(results.by_lang) == ["en-zh", "en-de"]
    assert results.by_lang["en-de"]["a"]["bleu"].score == score(FIRST, REFERENCES, "bleu", lang="en-de")["bleu"].score
