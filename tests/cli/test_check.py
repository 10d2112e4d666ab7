import json

import pytest

import mtgauge

CATALOGUE = r"""
msgid ""
msgstr "Language: de\nContent-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=n != 1;\n"

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "Eine Datei"
msgstr[1] "%d Dateien"

msgid "Wait 10 minutes <script>alert(1)</script>"
msgstr "Warten Sie 20 Minuten <script>alert(1)</script>"
"""


@pytest.fixture
def run_check(run, tmp_path):
    (path := tmp_path / "app.po").write_text(CATALOGUE, "utf-8")
    return lambda *arguments: run("check", path, *arguments)


def test_json_has_the_findings_and_the_counts(run_check):
    document = json.loads(run_check("-f", "json", "--checks", "number,placeholder").stdout)
    (finding,) = document["findings"]
    assert (finding["check"], finding["severity"], finding["start"], finding["end"]) == ("number", "major", 11, 13)
    assert document["counts"] == {finding["system"]: {"placeholder": 0, "number": 1}}


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        ("", 0),
        ("--fail-on minor", 1),
        ("--fail-on major", 1),
        ("--fail-on critical", 0),
        ("--fail-on minor --skip number", 0),
        ("--checks numbers", 2),
        ("--checks term", 2),
    ],
)
def test_exit_code(run_check, arguments, exit_code):
    assert run_check(*arguments.split()).exit_code == exit_code


def test_only_a_singular_form_may_omit_its_count(run, tmp_path):
    (path := tmp_path / "app.po").write_text(CATALOGUE.replace("%d Dateien", "Dateien"), "utf-8")
    document = json.loads(run("check", path, "-f", "json", "--checks", "placeholder").stdout)
    assert [finding["seg_id"] for finding in document["findings"]] == ["%d file[1]"]


def test_report_highlights_findings_and_escapes_text(run_check, tmp_path):
    run_check("--report", tmp_path / "checks.html", "--title", "Release 7")
    page = (tmp_path / "checks.html").read_text("utf-8")
    assert 'Warten Sie <mark class="major">20</mark> Minuten &lt;script&gt;' in page
    assert "Release 7" in page
    assert "<script>alert" not in page


def test_each_language_pair_uses_its_own_number_words():
    result = mtgauge.check(["sieben Tage", "sept jours", "sept Tage"], ["7 days"] * 3, lang=["en-de", "en-fr", "en-pl"])
    assert [(finding.seg_id, finding.check) for finding in result.findings] == [(3, "number")]


def test_checks_that_need_sources_are_skipped_with_a_notice():
    with pytest.warns(mtgauge.Notice, match="did not run: placeholder"):
        result = mtgauge.check(["Gut", ""], lang="de")
    assert [(finding.seg_id, finding.check) for finding in result.findings] == [(2, "empty")]


UNTRANSLATED_FILES = {
    "app.po": 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "Save %s"\nmsgstr ""\n\nmsgid "Open"\nmsgstr "Öffnen"\n\n'
    '#, fuzzy\nmsgid "Close"\nmsgstr " "\n\nmsgid " "\nmsgstr ""\n',
    "app.xlf": '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
    '<trans-unit id="Save %s"><source>Save %s</source></trans-unit>'
    '<trans-unit id="Open"><source>Open</source><target>Öffnen</target></trans-unit>'
    '<trans-unit id="Close"><source>Close</source><target/></trans-unit>'
    '<trans-unit id="Brand" translate="no"><source>Acme</source></trans-unit></body></file></xliff>',
    "app.tmx": '<tmx version="1.4"><header srclang="en"/><body>'
    '<tu tuid="Save %s"><tuv xml:lang="en"><seg>Save %s</seg></tuv></tu>'
    '<tu tuid="Open"><tuv xml:lang="en"><seg>Open</seg></tuv><tuv xml:lang="de"><seg>Öffnen</seg></tuv></tu>'
    '<tu tuid="Close"><tuv xml:lang="en"><seg>Close</seg></tuv><tuv xml:lang="de"><seg/></tuv></tu>'
    '<tu tuid="No source"><tuv xml:lang="de"><seg>Hilfe</seg></tuv></tu></body></tmx>',
}


@pytest.mark.parametrize("name", UNTRANSLATED_FILES)
@pytest.mark.parametrize("options", ["", "-l de", "-l en-de --table"])
def test_untranslated_unit_fails_the_gate(run, tmp_path, name, options):
    (path := tmp_path / name).write_text(UNTRANSLATED_FILES[name], "utf-8")
    result = run("check", *options.split(), path, "-f", "json", "--fail-on", "critical")
    findings = json.loads(result.stdout)["findings"]
    assert [(item["seg_id"], item["check"]) for item in findings] == [("Save %s", "empty"), ("Close", "empty")]
    assert (result.exit_code, len({item["lang"] for item in findings})) == (1, 1)
    assert run("check", *options.split(), path, "--fail-on", "minor", "--skip", "empty").exit_code == 0


def test_unit_that_no_system_translated_is_empty_in_each(run, tmp_path):
    for name in ("a.po", "b.po"):
        (tmp_path / name).write_text(UNTRANSLATED_FILES["app.po"], "utf-8")
    document = json.loads(run("check", tmp_path / "a.po", tmp_path / "b.po", "-f", "json").stdout)
    assert [counts["empty"] for counts in document["counts"].values()] == [2, 2]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.pot", 'msgid "Open"\nmsgstr ""\n'),
        ("app.tmx", '<tmx><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>Open</seg></tuv></tu></body></tmx>'),
    ],
)
def test_file_without_any_translation_fails_the_gate(run, tmp_path, name, content):
    (path := tmp_path / name).write_text(content, "utf-8")
    assert run("check", path, "--fail-on", "major").exit_code == 1


@pytest.mark.parametrize("id_template", ["%lld files|==|plural.{}", "/files:dict/n:dict/{}:dict/:string"])
def test_only_an_xcode_singular_may_omit_its_count(run, tmp_path, id_template):
    units = "".join(
        f'<trans-unit id="{id_template.format(form)}"><source>%lld files</source><target>Datei</target></trans-unit>'
        for form in ("one", "other")
    )
    (path := tmp_path / "de.xliff").write_text(f'<xliff><file target-language="de">{units}</file></xliff>', "utf-8")
    findings = json.loads(run("check", path, "-f", "json").stdout)["findings"]
    assert [finding["seg_id"] for finding in findings] == [id_template.format("other")]


def test_work_list_has_the_segments_with_findings(run_check, tmp_path):
    run_check("--segments", tmp_path / "work.tsv")
    _, row = (tmp_path / "work.tsv").read_text("utf-8").splitlines()
    assert "Warten Sie 20 Minuten" in row
