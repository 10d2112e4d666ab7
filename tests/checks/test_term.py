import pytest
import xlsxwriter

import mtgauge

SOURCES = ["Install the drivers.", "Open Creative Cloud.", "The leader signs in."]
SYSTEMS = {
    "good": ["Installieren Sie die Druckertreiber.", "Öffnen Sie Creative Cloud.", "Der Leiter meldet sich an."],
    "bad": ["Installieren Sie die Fahrer.", "Öffnen Sie die kreative Wolke.", "Der Leiter meldet sich an."],
}
ROWS = [
    ["English", "German", "Status", "Note"],
    ["driver", "Treiber", "preferred", "software"],
    ["driver", "Fahrer", "forbidden", ""],
    ["Creative Cloud", "", "do not translate", ""],
    ["lead", "Lead", "", ""],
]
TBX2 = """<martif xml:lang="en"><text><body>
<termEntry><langSet xml:lang="en-US"><tig><term>driver</term></tig></langSet>
<langSet xml:lang="fr"><tig><term>pilote</term></tig></langSet>
<langSet xml:lang="de-DE"><tig><term>Treiber</term></tig><ntig><termGrp><term>Fahrer</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termGrp></ntig></langSet></termEntry>
<termEntry><descrip type="translatable">no</descrip><langSet xml:lang="en-US"><tig><term>Creative Cloud</term></tig>
</langSet></termEntry></body></text></martif>"""
TBX3 = TBX2.replace("<martif", '<tbx xmlns="urn:iso:std:iso:30042:ed-2"').replace("martif", "tbx")
TBX3 = TBX3.replace("termEntry", "conceptEntry").replace("langSet", "langSec")
TBX3 = TBX3.replace("ntig>", "termSec>").replace("tig>", "termSec>")
FILES = {
    "status.csv": "\n".join(map(",".join, ROWS)),
    "reversed.csv": "\n".join(",".join(reversed(row)) for row in ROWS),
    "columns.csv": "source;target;forbidden;dnt\ndriver;Treiber|Gerätetreiber;Fahrer;\nCreative Cloud;;;yes\n",
    "version2.tbx": TBX2,
    "version3.tbx": TBX3,
    "sheet.xlsx": None,
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rules(tmp_path, name):
    path = tmp_path / name
    if FILES[name]:
        path.write_text(FILES[name], "utf-8")
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for index, row in enumerate(ROWS):
                sheet.write_row(index, 0, row)
    result = mtgauge.check(SYSTEMS, SOURCES, lang="en-de", glossary=path, checks="term")
    assert [(finding.system, finding.message) for finding in result.findings] == [
        ("bad", result.findings[0].message),
        ("bad", "“Creative Cloud” must not be translated."),
    ]
    assert result.findings[0].message.startswith("“Fahrer” is a forbidden translation of “drivers”; use “Treiber”")
    assert result.term_hits == {"good": (2, 2), "bad": (0, 2)}


@pytest.mark.parametrize(
    ("lang", "source_term", "target_term", "source", "inflected", "wrong"),
    [
        ("en-de", "account", "Konto", "Your accounts", "Ihre Benutzerkonten", "Ihre Accounts"),
        ("en-de", "house", "Haus", "in houses", "in Häusern", "in Gebäuden"),
        ("en-cs", "listing fee", "zalistovací poplatek", "the listing fee", "zalistovacího poplatku", "poplatku"),
        ("en-ru", "account", "учётная запись", "an account", "в учетной записи", "в аккаунте"),
        ("en-fi", "file", "tiedosto", "in files", "tiedostoissa", "kansioissa"),
        ("en-ar", "account", "حساب", "your account", "بحسابك", "ملفك"),
        ("en-ko", "account", "계정", "your account", "계정을", "계좌를"),
        ("zh-en", "政策", "policy", "新政策出台", "New policies", "New rules"),
        ("de-en", "Rechnung", "invoice", "Ihre Rechnungen", "Your invoices", "Your bills"),
    ],
)
def test_inflected_forms_match(lang, source_term, target_term, source, inflected, wrong):
    systems = {"inflected": inflected, "wrong": wrong}
    result = mtgauge.check(systems, source, lang=lang, glossary={source_term: target_term}, checks="term")
    assert result.term_hits == {"inflected": (1, 1), "wrong": (0, 1)}


def test_longest_source_term_wins():
    glossary = {"number": "Zahl", "tracking number": "Sendungsnummer"}
    result = mtgauge.check("Ihre Sendungsnummer", "Your tracking number", lang="en-de", glossary=glossary)
    assert (result.findings, result.term_hits["system"]) == ([], (1, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [("driver,Treiber\nprinter,Drucker\n", "must name the columns"), ("en,fr\ndriver,pilote\n", "languages en, fr")],
)
def test_unusable_glossary_is_an_error(tmp_path, text, message):
    (path := tmp_path / "terms.csv").write_text(text, "utf-8")
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.check(SYSTEMS, SOURCES, lang="en-de", glossary=path)
