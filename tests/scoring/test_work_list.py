"""Work lists, which are read back with calamine, Polars and the csv module."""

import csv
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import mtgauge
from mtgauge.corpus.converters import as_corpus
from mtgauge.corpus.segment_scores import join_segments, write_segments
from mtgauge.io import input_file, workbook
from mtgauge.scoring.results import Results
from mtgauge.scoring.work_list import count_worst, write_findings

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

# The id, the source, the proposal and the final target.
UNITS = [
    ("001", "Sign out", "Abmelden", "Abmelden"),
    ("002", 'Click <g id="1">Save</g>', "Auf Speichern klicken", 'Auf <g id="1">Speichern</g> klicken'),
    ("003", "Hello {name}", "Hallo {Nutzer}", "Hallo {name}"),
    ("004", "Close it", "Nahe es", "Schließen"),
    ("005", '<x id="1"/>', '<x id="1"/>', '<x id="1"/>'),
    ("006", "Call the driver now", "Jetzt den Treiber anrufen", "Jetzt den Fahrer anrufen"),
]
SPREADSHEET_TEXTS = [
    "=1+1",
    "+49 30 1234",
    "-a",
    "@SUM(A1)",
    "007",
    "2024-01-02",
    "1/2",
    "1E5",
    "TRUE",
    "#N/A",
    "{=A1}",
]
SPREADSHEET_TEXTS += ["https://example.com", "<r>a & b</r>", " padded ", "a\nb", "a\rb", 'a\t"b",', "_x0041_", "שלום"]


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = "".join(
        f'<trans-unit id="{unit_id}"><source>{source}</source><target>{target}</target>'
        f'<alt-trans origin="MT"><target>{proposal}</target></alt-trans></trans-unit>'
        for unit_id, source, proposal, target in UNITS
    )
    Path("a.xlf").write_text(
        f'<xliff version="1.2"><file source-language="en" target-language="de">{body}</file></xliff>', encoding="utf-8"
    )
    Path("terms.csv").write_text("en,de\ndriver,Fahrer\n")


def read_workbook(path):
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


def write_table(rows):
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return mtgauge.TableFile("in.jsonl")


@pytest.mark.parametrize(("command", "options"), [("score", []), ("score", ["--report", "r.html"]), ("compare", [])])
def test_work_list_has_texts_with_tags_and_reasons(run, command, options):
    arguments = ["-m", "ter", "--segments", "w.xlsx", "--with-text", "--glossary", "terms.csv", *options]
    assert run(command, "a.xlf", *arguments).exit_code == 0
    rows = read_workbook("w.xlsx")
    assert list(rows[0]) == ["system", "seg_id", "src", "mt", "ref", "ter", "reason"]
    assert [(row["seg_id"], row["src"], row["mt"], row["ref"]) for row in rows] == UNITS
    assert [row["ter"] for row in rows] == [0, 0, 50, 200, 0, 25]
    unedited, tag, placeholder, low_score, only_tag, term = (row["reason"] for row in rows)
    assert unedited == only_tag == ""
    assert '<g id="1">” is missing' in tag
    assert placeholder == "Critical: The placeholder “{name}” was changed to “{Nutzer}”."
    assert low_score == "Among the worst scores (TER 200.00). Compare its meaning and wording with the reference."
    assert term.startswith("Major: ")
    assert "Fahrer" in term


@pytest.mark.parametrize(
    ("metric", "worst", "expected"),
    [("ter", 2, ["004", "003"]), ("ter", "34%", ["004", "003", "006"]), ("chrf", "1%", ["004"])],
)
def test_worst_selects_by_the_direction_of_the_first_metric(metric, worst, expected):
    files = mtgauge.TextFiles("a.xlf")
    scores = mtgauge.score_files(files, [metric, "bleu"], segments="w.xlsx", with_text=True, worst=worst)
    rows = read_workbook("w.xlsx")
    assert [row["seg_id"] for row in rows] == expected
    assert all(row["reason"] for row in rows)
    assert scores["MT"][metric].score == mtgauge.score(files.read(), metrics=metric)["MT"][metric].score


def test_worst_applies_to_each_pair_and_system():
    files = write_table(
        {"lang": lang, "system": system, "seg_id": index, "src": "Go %s", "ref": "a b %s", "mt": text}
        for lang, texts in [("en-de", ["a b %s", "a b"]), ("en-fr", ["a x %s", "a b %s"])]
        for system in "AB"
        for index, text in enumerate(texts if system == "A" else texts[::-1])
    )
    mtgauge.score_files(files, "ter", segments="w.xlsx", with_text=True, worst=1)
    assert [(row["lang"], row["system"], row["seg_id"], row["reason"][:5]) for row in read_workbook("w.xlsx")] == [
        ("en-de", "A", 1, "Criti"),
        ("en-de", "B", 0, "Criti"),
        ("en-fr", "A", 0, "Among"),
        ("en-fr", "B", 1, "Among"),
    ]


def test_penalty_is_beside_the_findings(monkeypatch):
    monkeypatch.setattr(Results, "segment_penalties", {"ter": ["", "", "copy", "", "", ""]})
    mtgauge.score_files(mtgauge.TextFiles("a.xlf"), "ter", segments="w.xlsx", with_text=True)
    assert read_workbook("w.xlsx")[2]["reason"].endswith("“{Nutzer}”. Penalty: copy.")


def test_findings_are_written_for_every_chunk(monkeypatch):
    monkeypatch.setattr(input_file, "CHUNK_LINES", 10)
    for name, text in {"src": "Go %s\n" * 25, "ref": "Los %s\n" * 25, "mt": "Los %s\n" * 22 + "Los\n" * 3}.items():
        Path(name).write_text(text)
    mtgauge.score_files(mtgauge.TextFiles("mt", "ref", "src", lang="en-de"), "ter", segments="w.csv", with_text=True)
    assert pl.read_csv("w.csv").drop_nulls("reason")["seg_id"].to_list() == [23, 24, 25]


@pytest.mark.parametrize(
    ("worst", "row_count", "expected"), [("5%", 100, 5), ("7%", 100, 7), ("5 %", 21, 2), (9, 3, 9)]
)
def test_count_worst_rounds_up(worst, row_count, expected):
    assert count_worst(worst, row_count) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *((["--segments", "w.xlsx", "--worst", value], "positive count") for value in ["0", "-1", "0.05", "101%"]),
        (["--with-text"], "need a file"),
        (["--segments", "w.xlsx", "--glossary", "terms.csv"], "needs with_text"),
        (["--segments", "terms.csv", "--with-text", "--glossary", "terms.csv"], "terms.csv"),
        (["--segments", "w.xlsx", "--checkpoint", "job"], "cannot resume"),
    ],
)
def test_invalid_options_are_refused(run, options, message):
    result = run("score", "a.xlf", *options)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["a.xlf", "terms.csv"]


def test_workbook_cells_stay_text_and_wrap():
    files = write_table({"mt": text, "ref": "long " * 30} for text in SPREADSHEET_TEXTS)
    mtgauge.score_files(files, "ter", segments="w.xlsx", with_text=True)
    assert [row["mt"] for row in read_workbook("w.xlsx")] == SPREADSHEET_TEXTS
    with zipfile.ZipFile("w.xlsx") as archive:
        sheet, styles = (archive.read(f"xl/{name}.xml").decode() for name in ("worksheets/sheet1", "styles"))
    assert not re.search("<f[ >]|<hyperlink", sheet)
    assert 'wrapText="1"' in styles
    assert 60 <= max(map(float, re.findall(r' width="([\d.]+)"', sheet))) < 61


@pytest.mark.parametrize(("name", "delimiter"), [("w.csv", ","), ("w.tsv", "\t")])
def test_delimited_cells_are_verbatim_apart_from_formulas(name, delimiter):
    files = write_table({"mt": text, "ref": "a"} for text in SPREADSHEET_TEXTS)
    mtgauge.score_files(files, "ter", segments=name, with_text=True)
    with Path(name).open(encoding="utf-8", newline="") as file:
        texts = [row["mt"] for row in csv.DictReader(file, delimiter=delimiter)]
    assert texts == [f"'{text}" for text in SPREADSHEET_TEXTS[:4]] + SPREADSHEET_TEXTS[4:]


def test_overlong_cell_is_truncated_with_a_notice():
    files = write_table({"mt": text, "ref": "a"} for text in ["a" * 32_767, "😀" * 20_000])
    with pytest.warns(mtgauge.Notice, match="'mt' .* 1 in all, first in segment 2"):
        mtgauge.score_files(files, "dice", segments="w.xlsx", with_text=True)
    assert [row["mt"] for row in read_workbook("w.xlsx")] == ["a" * 32_767, "😀" * 16_377 + " [truncated]"]


def test_row_limit_is_refused_unless_worst_fits(run, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 5)
    assert "w.xlsx would have 6. Give worst (--worst)" in run("score", "a.xlf", "--segments", "w.xlsx").stderr
    assert run("score", "a.xlf", "--segments", "w.xlsx", "--worst", "5").exit_code == 0


def test_write_findings_gives_one_row_per_segment_by_severity():
    result = mtgauge.check(["Los", "Zahle 70", "Zahle 70 an"], ["Go", "Pay 50", "Pay 50 to %s"], lang="en-de")
    write_findings(result.findings, "w.xlsx")
    rows = read_workbook("w.xlsx")
    assert [(row["seg_id"], row["mt"], row["severity"]) for row in rows] == [
        (3, "Zahle 70 an", "critical"),
        (2, "Zahle 70", "major"),
    ]
    assert re.fullmatch("Critical: .*%s.* Major: .*50.*", rows[0]["reason"])
    write_findings([], "w.xlsx")
    assert read_workbook("w.xlsx") == []


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_join_segments_fills_the_columns_that_a_chunk_lacks(suffix):
    corpus, paths = as_corpus({'=a,\t"b"': ["x"]}), [Path(f"{name}.{suffix}") for name in ("old", "new", "all")]
    write_segments(paths[0], corpus, {"context": np.array([0.5])})
    write_segments(paths[1], corpus, {"context": np.array([0.25]), "context_penalty": ["copy"]})
    join_segments(paths[:2], paths[2])
    readers = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
    read_frame = readers.get(suffix, lambda path: pl.read_csv(path, separator="\t"))
    (new_row,) = read_frame(paths[1]).rows()
    assert read_frame(paths[2]).rows() == [(*new_row[:2], 0.5, None), new_row]


def test_score_resegments_lists():
    assert mtgauge.score(["a b. c d."], ["a b.", "c d."], "ter", resegment=True)["ter"].segments.tolist() == [0, 0]
