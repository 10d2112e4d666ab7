"""`filter` on tables and translation memories, and with precomputed scores."""

import csv
import gzip
import json
import zipfile
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pyarrow
import pytest
import xlsxwriter
from pyarrow import parquet

import mtgauge
from mtgauge.corpus.formats import table_rows
from mtgauge.corpus.formats.xlsx import read_worksheets
from mtgauge.io.input_file import InputFile

HEADER = ["id", "source", "target", "qe", "note"]
ROWS = [
    ["007", "Good morning.", "Guten Morgen.", 0.5, 'a "quoted",\ntwo-line note'],
    ["008", "We need 12 eggs.", "Wir brauchen 21 Eier.", 0.9, "x"],
    ["009", "- Thank you.", "- Danke schön.", 0.7, "=1+1"],
    ["010", "Good morning.", "Guten Morgen.", 0.8, "y"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
KEPT_RECORDS = RECORDS[::2]
MEMORY = """<?xml version="1.0" encoding="UTF-8"?>
<tmx version="1.4"><header srclang="en" creationtool="editor"/><body>
<tu tuid="a" changeid="reviewer"><prop type="client">Acme</prop><note>checked</note>
<tuv xml:lang="en"><seg>Press <bpt i="1">&lt;b&gt;</bpt>Save<ept i="1">&lt;/b&gt;</ept>.</seg></tuv>
<tuv xml:lang="de"><seg><bpt i="1">&lt;b&gt;</bpt>Speichern<ept i="1">&lt;/b&gt;</ept> drücken.</seg></tuv>
<tuv xml:lang="fr"><seg>Appuyez sur Enregistrer.</seg></tuv></tu>
<tu tuid="b"><tuv xml:lang="en"><seg>We need 12 eggs.</seg></tuv>
<tuv xml:lang="de"><seg>Wir brauchen 21 Eier.</seg></tuv>
<tuv xml:lang="fr"><seg>Il nous faut 12 œufs.</seg></tuv></tu>
</body></tmx>"""


@pytest.fixture(autouse=True)
def _enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(name, records=RECORDS):
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    if name.endswith(".parquet"):
        parquet.write_table(pyarrow.Table.from_pylist(records), name)
    elif name.endswith(".xlsx"):
        with xlsxwriter.Workbook(name, {"strings_to_formulas": False, "default_date_format": "dd.mm.yyyy"}) as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    else:
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            if name.endswith(".jsonl"):
                file.writelines(json.dumps(record) + "\n" for record in records)
            else:
                csv.writer(file, delimiter="," if name.endswith(".csv") else "\t").writerows(rows)
    return name


def read_table(name):
    if name.endswith(".parquet"):
        return parquet.read_table(name).to_pylist()
    if name.endswith(".xlsx"):
        header, *rows = read_worksheets(InputFile(name), None)[0].rows.values()
        return [{header[index]: cell for index, cell in row.items()} for row in rows]
    with (gzip.open if name.endswith(".gz") else open)(name, "rt", encoding="utf-8", newline="") as file:
        if ".jsonl" in name:
            return list(map(json.loads, file))
        records = list(csv.DictReader(file, delimiter="," if ".csv" in name else "\t"))
    return [record | {"qe": float(record["qe"])} if "qe" in record else record for record in records]


@pytest.mark.parametrize(
    ("name", "output"),
    [
        *((f"a.{suffix}", f"b.{suffix}") for suffix in ("csv", "tsv", "jsonl", "parquet", "xlsx")),
        *[("a.csv", "b.csv.gz"), ("a.jsonl", "b.xlsx"), ("a.xlsx", "b.parquet"), ("a.parquet", "b.jsonl.gz")],
    ],
)
def test_kept_rows_have_all_their_columns(run, name, output):
    result = run("filter", write_table(name), "--output", output, "-l", "en-de", "--dropped", "dropped.jsonl")
    assert result.exit_code == 0, result.stderr
    assert read_table(output) == KEPT_RECORDS
    assert [(row["outcome"], row["id"]) for row in read_table("dropped.jsonl")] == [
        ("number", "008"),
        ("duplicate", "010"),
    ]


def test_a_workbook_keeps_types_and_has_no_formula():
    metadata = {"date": datetime(2024, 3, 1), "approved": True}
    mtgauge.filter(write_table("a.xlsx", [record | metadata for record in RECORDS]), output="b.xlsx", lang="en-de")
    record = read_table("b.xlsx")[1]
    assert (record["date"], record["date"].number_format, record["approved"]) == (45352, "dd.mm.yyyy", True)
    with zipfile.ZipFile("b.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
    mtgauge.filter("b.xlsx", output="c.jsonl", lang="en-de")
    assert read_table("c.jsonl")[0]["date"] == "2024-03-01"


def test_conversion_to_csv_escapes_formulas():
    with pytest.warns(mtgauge.Notice, match="apostrophe, 3 in all"):
        mtgauge.filter(write_table("a.jsonl"), output="b.csv", lang="en-de")
    assert read_table("b.csv")[1]["note"] == "'=1+1"


def test_a_spreadsheet_export_keeps_its_title_and_delimiter(tmp_path):
    lines = ["Export;;", "Source;Target;QE", "Door;Tür;0,5", ";;", "Door;Tür;0,9", "Window;Fenster;0,1"]
    (tmp_path / "a.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    mtgauge.filter("a.csv", output="b.csv", lang="en-de", encoding="cp1252", only="QE", threshold=0.3)
    assert (tmp_path / "b.csv").read_text("utf-8") == "\ufeff" + "\n".join(lines[:4]) + "\n"


@pytest.mark.parametrize(
    ("build_record", "kwargs"),
    [
        (lambda source, target: {"src": source, "ref": target}, {"lang": "en-de"}),
        (lambda source, target: {"id": "x", "en": source, "de": target, "source": "web"}, {}),
        (lambda source, target: {"de_DE": target, "fr": "", "EN": source}, {"lang": "en-de"}),
        (lambda source, target: {"id": 1, "translation": {"de": target, "en": source}}, {"lang": "en-de"}),
        (lambda source, target: {"source": "en", "target": "de", "source_text": source, "target_text": target}, {}),
        (lambda source, target: {"b": target, "a": source, "system": ""}, {"columns": {"src": "a", "mt": "b"}}),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_filter_finds_the_text_columns(tmp_path, name, build_record, kwargs):
    mtgauge.filter(write_table(name, [build_record(*row[1:3]) for row in ROWS]), output=["s", "t"], **kwargs)
    actual = [(tmp_path / side).read_text("utf-8") for side in "st"]
    assert actual == ["Good morning.\n- Thank you.\n", "Guten Morgen.\n- Danke schön.\n"]


def test_numbers_select_the_columns_of_a_file_without_header(tmp_path):
    (tmp_path / "a.tsv").write_text('1.2\t"Hello\t"Hallo\n1.0\tYes\tJa\n1.1\tNo\tNein\n')
    with pytest.raises(mtgauge.InputError, match="no header"):
        mtgauge.filter("a.tsv")
    mtgauge.filter("a.tsv", output="b.tsv", columns={"src": "2", "mt": "3"}, only="1", keep=2)
    assert (tmp_path / "b.tsv").read_text() == '1.2\t"Hello\t"Hallo\n1.1\tNo\tNein\n'


def test_a_lang_column_gives_each_row_its_pair(run):
    pairs = [("en-ru", "Спасибо"), ("en-de", "Спасибо"), ("en-de", "Danke"), ("en-ru", "Danke")]
    records = [{"lang": lang, "src": "Thanks", "mt": target} for lang, target in pairs]
    report = json.loads(run("filter", "--table", write_table("a.csv", records), "--output=b.csv", "-f", "json").stdout)
    assert read_table("b.csv") == records[::2]
    assert [(part["lang"], part["counts"]["wrong_script"]) for part in report["by_lang"]] == [
        ("en-ru", 1),
        ("en-de", 1),
    ]
    for output in ("c.csv", "c.jsonl"):
        assert "2 in all" in run("filter", "a.csv", "-l", "en-de", "--output", output).stderr
        assert read_table(output) == [records[2]]


@pytest.mark.parametrize(
    ("lang", "expected"), [("en-de", {"a": ["en", "de", "fr"]}), (None, {"a": ["en", "de"], "b": ["en", "fr"]})]
)
def test_a_memory_keeps_its_metadata_and_other_languages(tmp_path, lang, expected):
    (tmp_path / "a.tmx").write_text(MEMORY, "utf-8")
    mtgauge.filter("a.tmx", output="b.tmx", lang=lang)
    units = list(ElementTree.parse("b.tmx").iter("tu"))
    assert {
        unit.get("tuid"): [next(iter(tuv.attrib.values())) for tuv in unit.iter("tuv")] for unit in units
    } == expected
    assert (units[0].get("changeid"), units[0].findtext("prop"), units[0].findtext("note")) == (
        "reviewer",
        "Acme",
        "checked",
    )


def test_a_memory_gives_text_without_inline_codes_and_takes_round_trips(tmp_path):
    (tmp_path / "a.tmx").write_text(MEMORY, "utf-8")
    (tmp_path / "back").write_text("Press Save.\nWe need eggs.\n")
    result = mtgauge.filter("a.tmx", output=["s", "t"], lang="en-de", round_trips="back")
    assert ((tmp_path / "t").read_text("utf-8"), result.cutoff) == ("Speichern drücken.\n", 1)
    with pytest.raises(mtgauge.InputError, match=r"back has 2 lines but a\.tmx has 4 pairs"):
        mtgauge.filter("a.tmx", round_trips="back")


def test_exclude_reads_the_texts_of_a_structured_file(tmp_path):
    (tmp_path / "a.tmx").write_text(MEMORY, "utf-8")
    exclude = ["a.tmx", write_table("a.csv")]
    result = mtgauge.filter(["Press Save.", "Thank you", "Bye"], ["Sichern", "Merci", "Tschüss"], exclude=exclude)
    assert result.outcome_names == ["excluded", "excluded", "kept"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.tmx a.tmx --output s t", "TMX format"),
        ("a.jsonl a.jsonl --output s t", "JSON Lines format"),
        ("memory.txt memory.txt", "as the only input"),
        ("a.tmx --output a.tmx", "would be overwritten"),
        ("a.jsonl --dropped a.jsonl", "would be overwritten"),
        ("a.tmx --score-table a.jsonl --only qe --output a.jsonl", "would be overwritten"),
        ("a.tmx --exclude a.jsonl --output a.jsonl", "would be overwritten"),
        ("a.jsonl --output b.tmx", "must end in"),
        ("a.jsonl --only note", "is not a number"),
        ("a.jsonl --only qee", "'qe'"),
        ("a.jsonl -m chrf", "Give references"),
    ],
)
def test_filter_refuses_invalid_input_and_changes_no_file(run, tmp_path, arguments, message):
    for name in ("a.tmx", "memory.txt"):
        (tmp_path / name).write_text(MEMORY, "utf-8")
    write_table("a.jsonl")
    contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run("filter", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == contents


@pytest.mark.parametrize(("lower_is_better", "expected"), [(False, 119), (True, 1)])
def test_a_column_of_scores_ranks_the_pairs(monkeypatch, lower_is_better, expected):
    monkeypatch.setattr(table_rows, "CHUNK_LINES", 1)
    records = [{"src": f"Page {row}", "mt": f"Seite {row}", "qe": row or None} for row in range(120)]
    result = mtgauge.filter(write_table("a.jsonl", records), only="qe", keep=1, lower_is_better=lower_is_better)
    assert (result.rows.tolist(), result.cutoff, result.outcome_names[0]) == ([expected], expected, "no_score")


def test_a_mapping_of_scores_ranks_lists():
    result = mtgauge.filter(
        ["One", "Two", "Three"], ["Eins", "Zwei", "Drei"], scores={"qe": [0.2, None, 0.9]}, threshold=0.5
    )
    assert result.outcome_names == ["below_threshold", "no_score", "kept"]
    with pytest.raises(mtgauge.InputError, match="shape"):
        mtgauge.filter(["One"], ["Eins"], scores={"qe": [0.2, 0.9]})


def test_saved_segment_scores_rank_as_their_metric_does(run):
    rows = [("en-de", "the red door", "die rote Tür", "die rote Tür"), ("en-fr", "the door", "la porte", "une fenêtre")]
    rows += [("en-de", "the house", "das Haus", "ein Haus"), ("en-fr", "the house", "la maison", "la maison")]
    write_table("a.csv", [dict(zip(["lang", "src", "mt", "ref"], row, strict=True)) for row in rows])
    assert run("score", "--table", "a.csv", "-m", "ter", "--segments", "scores.tsv").exit_code == 0
    for kwargs in ({"only": "ter", "score_table": "scores.tsv"}, {"metric": "ter"}):
        result = mtgauge.filter("a.csv", keep=3, **kwargs)
        assert (result.rows.tolist(), result.cutoff) == ([0, 2, 3], 50)
    with pytest.raises(mtgauge.InputError, match="seg_id"):  # The ids count from 1 within each pair.
        mtgauge.filter("a.csv", only="qe", score_table=write_table("b.csv", [{"qe": 1}] * 4))
