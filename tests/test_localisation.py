"""The commands of docs/localisation.md produce what that page says."""

import re
import shlex
import shutil
from pathlib import Path

from python_calamine import CalamineWorkbook

ROOT = Path(__file__).parents[1]


def read_report_text(name):
    return " ".join(re.sub("<[^>]*>", " ", Path(name).read_text(encoding="utf-8")).split())


def read_work_list(name):
    header, *rows = CalamineWorkbook.from_path(name).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return {row[1]: dict(zip(header, row, strict=True)) for row in rows}


def test_documented_commands_write_reports_and_work_lists(run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/localisation", tmp_path / "examples/localisation")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/localisation.md").read_text(encoding="utf-8")
    for command in re.findall(r"^```sh\nmtgauge (.*?)^```", page, re.M | re.S):
        assert run(*shlex.split(command.replace("\\\n", ""))).exit_code == 0

    checks, effort = map(read_report_text, ["checks.html", "effort.html"])
    fixes = read_work_list("fixes.xlsx")
    assert list(fixes) == ["driver_assigned", "weight_limit", "delete_warning", "invoice_ready"]
    assert "Rechnung" in fixes["invoice_ready"]["reason"]
    assert all(unit_id in checks for unit_id in fixes)
    assert "11 of 15 segments pass every check" in checks
    assert "Delivery app, German" in checks
    assert "Delivery app, German" in effort
    assert "31.00" in effort
    bands = re.findall(r"^\| ([^|]+) \| (\d+) \| (\d+) \|$", page, re.M)
    assert len(bands) == 5
    for band, segment_count, word_count in bands:
        assert f"{band} {segment_count} {100 * int(segment_count) / 15:.1f} {word_count} " in effort

    rows = read_work_list("work.xlsx")
    assert len(rows) == 4
    assert [row["chrf"] for row in rows.values()] == sorted(row["chrf"] for row in rows.values())
    assert all(row["src"] and row["reason"] for row in rows.values())
    assert rows["delete_warning"]["mt"] == 'Dies löscht Ihr Konto <g id="1">permanent</g>.'
