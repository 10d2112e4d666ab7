"""Tables in every supported format, as common programs save them."""

import csv
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from mtgauge import InputError, Notice, TableFile

HEADER = ["system", "seg_id", "mt", "ref", "human"]
ROWS = [
    ["a", 1, 'Er sagte: "Ja, gut"; dann ging er.', "NA", -0.5],
    ["b", 1, '"', "null", 1.25],
    ["a", 2, "", "2020", None],
    ["b", 2, '"Nein"', '"Nein", rief sie', 3.0],
]


def format_csv(delimiter, header=HEADER, rows=ROWS, **kwargs):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, **kwargs).writerows([header, *rows])
    return buffer.getvalue()


def read_table(tmp_path, name, text, *args, **kwargs):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return TableFile(tmp_path / name, *args, scores=True, **kwargs).read()


def assert_equals_rows(corpus):
    columns = corpus.system_names, corpus.seg_ids, corpus.hypotheses, *corpus.references
    assert [list(row) for row in zip(*columns, strict=True)] == [row[:4] for row in ROWS]
    np.testing.assert_array_equal(corpus.human, [-0.5, 1.25, np.nan, 3])
    assert corpus.grid.tolist() == [[0, 2], [1, 3]]


JSON_LINES = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS)
TEXT_BY_FILE_NAME = {
    "plain.csv": format_csv(","),
    "all-quoted.csv": format_csv(",", quoting=csv.QUOTE_ALL),
    "german-excel.csv": "\ufeff" + format_csv(";").replace("0.5", "0,5").replace("1.25", "1,25").replace("3.0", "3"),
    "title.csv": "Results of the MT system test,,,,\r\nsep=,\r\n\r\n" + format_csv(","),
    "other-case.CSV": format_csv(",", header=["System", " Seg ID", "MT ", "REF", "Human"]),
    "empty-rows.csv": format_csv(",").replace("\r\n", "\r\n,,,,\r\n\r\n"),
    "mac-excel.csv": format_csv(",", lineterminator="\r"),
    "float-ids.csv": format_csv(",").replace(",1,", ",1.0,"),
    "trailing-cells.csv": format_csv(",").replace("\r\n", ",,\r\n"),
    "quoted.tsv": format_csv("\t"),
    "raw.tsv": "\n".join("\t".join("" if cell is None else str(cell) for cell in row) for row in [HEADER, *ROWS]),
    "lines.jsonl": f"\ufeff{JSON_LINES}\n\n".replace("\n", "\r\n"),
    "array.json": json.dumps([json.loads(line) for line in JSON_LINES.splitlines()], indent=2),
}


@pytest.mark.parametrize("name", TEXT_BY_FILE_NAME)
def test_read_accepts_text_format_variants(tmp_path, name):
    assert_equals_rows(read_table(tmp_path, name, TEXT_BY_FILE_NAME[name]))


def test_read_accepts_parquet_with_glob_characters_in_name(tmp_path):
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(tmp_path / "t[1].parquet")
    assert_equals_rows(TableFile(tmp_path / "t[1].parquet", scores=True).read())


def test_read_skips_cover_sheet_and_title_and_converts_numbers_to_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"strings_to_numbers": True}) as book:
        book.add_worksheet("About").write_row(0, 0, ["Made by", "the team"])
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["Title"], [], HEADER, *ROWS[:2], [], *ROWS[2:]]):
            sheet.write_row(number, 1, row)
    assert_equals_rows(TableFile(tmp_path / "t.xlsx", scores=True).read())


def test_read_copies_merged_cell_to_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["mt", "a", "b"])
        sheet.write(0, 1, "ref")
        sheet.merge_range(1, 1, 2, 1, "both")
    assert TableFile(tmp_path / "t.xlsx").read().references == (["both", "both"],)


def test_read_rejects_error_cell_in_text_column(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["mt", "human", "other"])
        sheet.write(1, 0, "a")
        sheet.write_formula(1, 1, "=NA()", None, "#N/A")
        sheet.write_formula(1, 2, "=-Hallo", None, "#NAME?")
    assert np.isnan(TableFile(tmp_path / "t.xlsx", scores=True).read().human).all()
    with pytest.raises(InputError, match="row 2, column 'other': the cell holds the error #NAME"):
        TableFile(tmp_path / "t.xlsx", {"mt": "other"}).read()


def test_read_ignores_pandas_index_column(tmp_path):
    pd.DataFrame({"mt": ["a", "b", "c"], "x": [0.5, 1, 2]}, index=[7, 3, 4]).to_parquet(tmp_path / "t.parquet")
    assert list(TableFile(tmp_path / "t.parquet", scores=True).read().columns) == ["x"]


def test_read_accepts_nan_in_json_lines(tmp_path):
    assert np.isnan(read_table(tmp_path, "t.jsonl", '{"mt": "a", "human": NaN}').human).tolist() == [True]


def test_read_keeps_stray_quotes_in_unquoted_tsv(tmp_path):
    corpus = read_table(tmp_path, "t.tsv", 'mt\tref\n"open\tx\nplain\ty\nclose"\tz\n')
    assert corpus.hypotheses == ['"open', "plain", 'close"']


@pytest.mark.parametrize("delimiter", ",\t")
def test_read_keeps_line_breaks_in_quoted_cells(tmp_path, delimiter):
    rows = [["one, two\nthree, four", "a\tb"]]
    corpus = read_table(tmp_path, "t.txt", format_csv(delimiter, ["mt", "ref"], rows))
    assert [*corpus.hypotheses, *corpus.references[0]] == rows[0]


def test_read_collects_multiple_references_and_renamed_columns(tmp_path):
    assert read_table(tmp_path, "t.csv", "mt,ref,ref_id,Ref 2\na,b,7,c\n").references == (["b"], ["c"])
    assert read_table(tmp_path, "t.jsonl", '{"mt":"a","ref":["b","c"]}\n{"mt":"d","ref":"e"}').references == (
        ["b", "e"],
        ["c", ""],
    )
    corpus = read_table(tmp_path, "t.csv", "Out,x,y\na,b,c\n", [("mt", "out"), ("ref", "x"), ("ref", "y")])
    assert (corpus.hypotheses, corpus.references) == (["a"], (["b"], ["c"]))


def test_read_collects_numeric_columns(tmp_path):
    text = '{"mt": "a", "note": "fine", "x": 1, "metrics": {"COMET": 0.5}}\n{"mt": "b", "x": "NA", "metrics": {}}'
    columns = read_table(tmp_path, "t.jsonl", text).columns
    np.testing.assert_equal(dict(columns), {"x": [1, np.nan], "COMET": [0.5, np.nan]})
    with pytest.warns(Notice, match="line 3, column 'x': 'oops' is not a number"):
        assert not read_table(tmp_path, "t.csv", "mt,x\na,1\nb,oops\nc,2\n").columns


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "output,ref\na,b\n", "no column 'mt'; its columns are 'output', 'ref'.*--column mt=NAME"),
        ("t.csv", "mt,ref\na,b\nc, d,e\n", "line 3: the row has 3 cells but the header has 2"),
        ("t.csv", "mt,ref\na,b\nc\n", "line 3: the row has 1 cells"),
        ("t.csv", 'mt,ref\na,b\n"c,d\ne,f\n', "line 3: unbalanced quotes"),
        ("t.csv", 'mt,ref\n"Hi" he said,b\n', "line 2: unbalanced quotes"),
        ("t.csv", 'mt,ref\n",b\n",d\n', "line 2: unterminated quote spans 2 rows"),
        ("t.tsv", 'mt\tref\n"a, b"\tc\n', "line 2: the quotes around"),
        ("t.csv", "mt,MT,ref\na,b,c\n", "the column 'mt' twice"),
        ("t.csv", "system,mt,ref\na,b,c\n,d,e\n", "line 3, column 'system': the cell is empty"),
        ("t.csv", "system,mt\nbase,b\nBase.,c\n", "line 3: the system 'Base.' looks like 'base'"),
        ("t.csv", "mt,ref\n", "no rows below its header"),
        ("t.csv", "\n", "is empty"),
        ("t.jsonl", '{"mt": "a"}\n{"mt": "b', "line 2: invalid JSON"),
        ("t.jsonl", '{"mt": "a"}\n{"hyp": "b"}', "line 2, column 'mt': the field is missing"),
        ("t.jsonl", '{"mt": ["a"]}', "line 1, column 'mt': the cell holds a list"),
        ("t.jsonl", '{"mt": "a"}\n{"mt": "b \\ud83d"}', r"line 2: unpaired UTF-16 surrogate U\+D83D"),
        ("t.parquet", "mt,ref\na,b\n", "not a valid Parquet file"),
        ("t.xlsx", "mt,ref\na,b\n", "not a valid workbook"),
    ],
)
def test_read_reports_location_and_cause_of_malformed_input(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        TableFile(tmp_path / name).read()


@pytest.mark.parametrize("cells", ["1,234\nb\t7", "0,5\nb\t0.5"])
def test_read_rejects_ambiguous_decimal_comma(tmp_path, cells):
    with pytest.raises(InputError, match=r"line 2.*decimals or thousands"):
        read_table(tmp_path, "t.tsv", f"mt\thuman\na\t{cells}\n")


def test_read_normalizes_system_names_to_nfc(tmp_path):
    assert list(read_table(tmp_path, "t.csv", "system,mt\nbeta\u0301,a\nbet\u00e1,b\n").systems) == ["bet\u00e1"]


def test_grid_rejects_duplicate_seg_id(tmp_path):
    with pytest.raises(InputError, match="'a' has more than one row with seg_id 1"):
        _ = read_table(tmp_path, "t.csv", "system,seg_id,mt\na,1,x\na,1,y\n").grid


def test_to_grid_fills_missing_segments_with_nan(tmp_path):
    corpus = read_table(tmp_path, "t.csv", "system,seg_id,human\na,1,0.5\na,2,1.5\nb,2,2.5\n")
    np.testing.assert_array_equal(corpus.to_grid(corpus.human), [[0.5, 1.5], [np.nan, 2.5]])


@pytest.mark.parametrize(
    ("text", "expected"), [("mt,x\n,1\na,2\n", True), ("mt,x\n,1\n,2\n", False), ("y,x\n1,1\n2,2\n", False)]
)
def test_has_hypotheses_is_false_for_score_only_table(tmp_path, text, expected):
    corpus = read_table(tmp_path, "t.csv", text)
    assert corpus.has_hypotheses is expected
    assert corpus.select_rows([0]).has_hypotheses is expected
