"""Each check on hand-written pairs: correct translations that must pass, and errors that must be marked."""

import pytest

import mtgauge

ICU = "{n, plural, one {# file in {dir}} other {# files in {dir}}}"
SOURCE = "The committee postponed the vote until next week because several members were absent."
GERMAN = "Der Ausschuss hat die Abstimmung auf nächste Woche verschoben, da mehrere Mitglieder fehlten."

CORRECT = [
    ("en-de", "Copy %s to %d", "Nach %2$d: %1$s kopieren"),
    ("en-de", "%-10s 100%% done", "%-14s zu 100 %% fertig"),
    ("en-de", "50% off", "50%iger Rabatt"),
    ("en-tr", "50% discount", "%50 indirim"),
    ("en-hu", "5% more", "5%-kal több"),
    ("en-de", "%b %d, %Y at %I:%M %p", "%d.%m.%Y um %H:%M"),
    ("en-de", "{} of {}", "{1} von {0}"),
    ("en-de", "%1 of %2", "%2 von %L1"),
    ("en-fr", "It costs $5.", "Il coûte 5 $US."),
    ("en-ru", ICU, "{n, plural, one {# файл в {dir}} few {# файла в {dir}} other {# файлов в {dir}}}"),
    ("en-ja", ICU, "{dir} に {n} 個のファイル"),
    ("en-de", "{g, select, male {He} other {They}} left", "{g, select, male {Er} other {Sie}} ging"),
    ("en-de", "&Save <file>", "<Datei> &speichern"),
    ("en-de", "If a < b and b > c", "Wenn a < b und b > c"),
    ("en-de", '<b>A</b> <img src="a.png" alt="Cat"><br>', "<img alt='Katze' src='a.png'/><br /> <b>A</b>"),
    ("en-de", "See https://example.com/en/help.", "Siehe „https://example.com/de-de/help“."),
    ("en-ja", "See https://en.example.org/a", "https://ja.example.org/aを参照"),
    ("en-de", "1,000.50 USD", "1.000,50 USD"),
    ("en-fr", "1,234,567 people", "1\u202f234\u202f567 personnes"),
    ("en-hi", "2,500,000 people and 300,000 cars", "25,00,000 लोग और ३ लाख कारें"),
    ("en-ar", "3.5 of 120", "٣٫٥ من ١٢٠"),
    ("en-de", "Opens at 5 PM", "Öffnet um 17 Uhr"),
    ("en-de", "From 9:00 am to 5:30 pm", "Von 9 bis 17.30 Uhr"),
    ("en-de", "Due 03/04/2025", "Fällig am 04.03.2025"),
    ("en-ja", "March 4, 2025", "2025年3月4日"),
    ("en-zh", "5 to 10 million, 1.2 billion, 15,000", "500万至1000万，12亿，1万5000"),
    ("en-es", "2.3 billion", "2300 millones"),
    ("en-de", "21 files, twelve users", "einundzwanzig Dateien, 12 Benutzer"),
    ("en-ru", "in the 19th century, with 5 ships", "в XIX веке, с пятью кораблями"),
    ("en-th", "in 2020", "ในปี 2563"),
    ("en-de", "100 miles at 90°F", "160 km bei 32 °C"),
    ("en-de", "the 1960s", "die 60er"),
    ("en-fr", "“Summer” is big", "« L'ÉTÉ\xa0» est passé\xa0»"),
    ("en-de", "It says “big”.", "Da steht „groß“."),
    (
        "en-de",
        "I'm sorry, but I can't translate this text.",
        "Es tut mir leid, aber ich kann diesen Text nicht übersetzen.",
    ),
    ("en-zh", "Could not translate the host name", "无法翻译主机名"),
    ("en-de", "Here is the translation: good morning", "Hier ist die Übersetzung: guten Morgen"),
    ("en-de", "Save first. Note that this is slow.", "Zuerst speichern. Hinweis: Das ist langsam."),
    ("en-de", "No, no, no, no, no!", "Nein, nein, nein, nein, nein!"),
    ("en-de", "Name ----------------", "Name --------------------"),
    ("en-zh", SOURCE, "由于多名成员缺席，委员会将投票推迟到下周。"),
    ("en-de", "Microsoft Teams", "Microsoft Teams"),
    ("en-de", " ", ""),
    ("en-de", "Hello {$name}", "Hallo { $name }"),
    ("en-de", "$1 {{PLURAL:$1|file|files}}", "$1 {{PLURAL:$1|Datei|Dateien}}"),
    ("en-de", "translator-credits", "Team <team@example.org>, 2020"),
    (
        "en-fr",
        "The name of a translation unit, for example, menu.",
        "Le nom d’une unité de traduction, par exemple : menu.",
    ),
    ("en-zh", "%s read, %s sent, %s kept", "有 %s 封已读邮件，有 %s 封邮件已经被发送，有 %s 封邮件已经被保留"),
]

DOUBTFUL = [
    ("number", "en-es", "Past 7 days", "La última semana"),
    (
        "url",
        "en-de",
        "The server, e.g. https://my-server.example.com",
        "Der Server, z. B. https://mein-server.example.com",
    ),
    ("truncation", "en-zh", "An account with this address exists already.", "此邮件地址已被占用"),
]

ERRORS = [
    ("placeholder", "en-de", "Hello {name}", "Hallo { name }", "{ name }"),
    ("placeholder", "en-de", "Hello {first-name}", "Hallo", ""),
    ("placeholder", "en-de", "Hello %(first name)s", "Hallo", ""),
    ("placeholder", "en-de", "Hello %user1%", "Hallo %user2%", "%user2%"),
    ("placeholder", "en-de", "Total %<sum>.2f", "Summe %<Summe>.2f", ""),
    ("placeholder", "en-de", "In ${HOME}", "In $ {HOME}", "{HOME}"),
    ("placeholder", "en-de", "%(n)d percent", "%(n)d %", "%"),
    ("placeholder", "en-de", "{{PLURAL:$1|file|files}}", "{{PLURAL:$2|Datei|Dateien}}", None),
    ("placeholder", "en-de", "Hello {name}", "Hallo {Name}", "{Name}"),
    ("placeholder", "en-de", "Hello {name}", "Hallo {name", ""),
    ("placeholder", "en-de", "Hello {name}", "Hallo {name}}", "}"),
    ("placeholder", "en-de", "Open %s", "% s öffnen", ""),
    ("placeholder", "en-de", "%s has %d", "%d hat %s", "%d"),
    ("placeholder", "en-de", "Deleted %d files", "Dateien gelöscht", ""),
    ("placeholder", "en-de", "Size %lu", "Größe %u", "%u"),
    ("placeholder", "en-de", "%d%% done", "%d% fertig", "%"),
    ("placeholder", "en-de", "Saved", "%s gespeichert", "%s"),
    ("placeholder", "en-de", "%1 of %2", "%1 von %3", "%3"),
    ("placeholder", "en-de", "Total {0:N2}", "Summe {1:N2}", "{1:N2}"),
    ("placeholder", "en-de", "In ${HOME}", "In ${HEIM}", "${HEIM}"),
    ("placeholder", "en-de", "Hi {{user}}", "Hallo {user}", "{user}"),
    ("placeholder", "en-de", ICU, "{n, plural, one {# Datei} other {# Dateien}}", ""),
    ("placeholder", "en-de", "{n, plural, other {#}}", "{n, plural, andere {#}}", "{n, plural, andere {#}}"),
    ("tag", "en-de", "<b>Save</b>", "<b>Speichern<b>", "<b>"),
    ("tag", "en-de", "<b><i>Save</i></b>", "<b><i>Speichern</b></i>", "</b>"),
    ("tag", "en-de", '<x id="1"/>Save', '<x id="2"/>Speichern', '<x id="2"/>'),
    ("tag", "en-de", '<a href="%(url)s">Save</a>', "Speichern", ""),
    ("url", "en-de", "See https://example.com/help.", "Siehe https://example.com/hilfe.", "https://example.com/hilfe"),
    ("url", "en-de", "Write to help@example.com", "Schreiben Sie uns", ""),
    ("number", "en-de", "10 MB", "100 MB", "100"),
    ("number", "en-de", "1,500 euros", "1,5 Euro", "1,5"),
    ("number", "en-de", "Version 3.5", "Version 5.3", "5.3"),
    ("number", "en-de", "Opens at 5 PM", "Öffnet um 18 Uhr", "18"),
    ("number", "en-de", "5 billion euros", "5 Billionen Euro", "5"),
    ("number", "en-zh", "5 million people", "5万人", "5"),
    ("number", "en-de", "Wait 1 day for a reply", "Warten Sie 7 Tage auf eine Antwort", "7"),
    ("number", "en-de", "Wait 30 days", "Warten Sie Tage", ""),
    ("empty", "en-de", "Save", " \u200b", ""),
    ("encoding", "en-de", "for you", "fÃ¼r dich", "Ã¼"),
    ("encoding", "en-de", "for you", "f\ufffdr dich", "\ufffd"),
    ("encoding", "en-ru", "Hello", "Привет".encode().decode("cp1251"), None),
    ("encoding", "en-ja", "File", "日本語".encode().decode("latin-1"), None),
    ("refusal", "en-de", SOURCE, "Es tut mir leid, aber ich kann diesen Text nicht übersetzen.", None),
    ("refusal", "en-de", SOURCE, "I can't help with that request.", None),
    ("refusal", "en-fr", "Do not go.", "Désolé, je ne peux pas vous aider avec cette demande.", None),
    ("refusal", "en-zh", SOURCE, "抱歉，我无法翻译这段内容。", None),
    ("refusal", "en-ja", SOURCE, "申し訳ありませんが、この文章は翻訳できません。", None),
    ("refusal", "en-ru", SOURCE, "Я не могу перевести этот текст.", None),
    ("commentary", "en-de", SOURCE, f"Hier ist die Übersetzung: {GERMAN}", "Hier ist die Übersetzung:"),
    ("commentary", "en-de", SOURCE, f"German: {GERMAN}", "German:"),
    ("commentary", "en-de", SOURCE, f"<think>ok</think> {GERMAN}", "<think>ok</think>"),
    ("commentary", "en-de", SOURCE, f"{GERMAN}\n\nNote: a formal register.", "Note: a formal register."),
    ("commentary", "en-es", "Good morning", "Buenos días (traducción informal)", "(traducción informal)"),
    ("commentary", "en-zh", "Good morning", "以下是翻译：早上好", "以下是翻译："),
    ("repetition", "en-de", SOURCE, f"{GERMAN} {GERMAN}", GERMAN),
    ("repetition", "en-de", SOURCE, GERMAN.replace("die ", "die " * 7), None),
    ("repetition", "en-zh", SOURCE, "委员会将投票推迟" + "到下周" * 9, None),
    ("truncation", "en-de", SOURCE, GERMAN[:45], ""),
    ("untranslated", "en-de", SOURCE, SOURCE, None),
    (
        "wrong_language",
        "en-de",
        SOURCE,
        "Le comité a reporté le vote parce que plusieurs membres étaient absents.",
        None,
    ),
]


@pytest.mark.parametrize(("lang", "source", "hypothesis"), CORRECT)
def test_correct_translation_has_no_finding(lang, source, hypothesis):
    assert mtgauge.check(hypothesis, source, lang=lang).findings == []


@pytest.mark.parametrize(("name", "lang", "source", "hypothesis"), DOUBTFUL)
def test_doubtful_translation_has_a_minor_finding(name, lang, source, hypothesis):
    findings = mtgauge.check(hypothesis, source, lang=lang).findings
    assert [(finding.check, finding.severity) for finding in findings] == [(name, "minor")]


@pytest.mark.parametrize(("name", "lang", "source", "hypothesis", "marked"), ERRORS)
def test_error_is_marked(name, lang, source, hypothesis, marked):
    findings = mtgauge.check(hypothesis, source, lang=lang, checks=name).findings
    assert findings
    assert findings[0].severity != "minor"
    assert marked in (None, hypothesis[findings[0].start : findings[0].end])
