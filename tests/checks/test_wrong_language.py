import pytest

from mtgauge.checks.wrong_language import (
    find_wrong_language,
    identify_dominant_wrong_language,
    identify_wrong_languages,
)
from mtgauge.text.language_id import is_identifiable

GERMAN = "Der Ausschuss vertagte seine Entscheidung bis zum Ende des nächsten Monats."
FRENCH = "Le comité a reporté sa décision à la fin du mois prochain."
MALAY = "Jawatankuasa itu menangguhkan keputusannya kerana beberapa ahli tidak dapat menghadiri mesyuarat tersebut."
RUSSIAN = "Комитет отложил своё решение до конца следующего месяца."
LATIN = "Gallia est omnis divisa in partes tres, quarum unam incolunt Belgae, aliam Aquitani."


@pytest.mark.parametrize("strict", [False, True])
def test_find_wrong_language_flags_other_language(strict):
    assert find_wrong_language([GERMAN, FRENCH], "de", strict=strict) == [False, True]


def test_find_wrong_language_accepts_text_whose_reference_is_in_another_language():
    assert find_wrong_language([FRENCH] * 3, "de", [[GERMAN], [GERMAN, FRENCH], []]) == [True, False, True]


@pytest.mark.parametrize(("text", "lang"), [(MALAY, "id"), (LATIN, "de")])
def test_find_wrong_language_flags_confusable_language_only_if_strict(text, lang):
    assert find_wrong_language([text], lang) == [False]
    assert find_wrong_language([text], lang, strict=True) == [True]


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        (RUSSIAN, "uk", "ru"),
        (RUSSIAN.upper(), "bg", "ru"),
        ("Výbor odložil svoje rozhodnutie až do konca budúceho mesiaca.", "cs", "sk"),
        ("El comité aplazó su decisión hasta finales del próximo mes.", "it", "es"),
        ("Udvalget har udskudt sin afgørelse til slutningen af næste måned, fordi nogle var syge.", "nb", "da"),
        ("委员会把决定推迟到了下个月底。", "ja", "zh"),
        ("Cliquez sur <b>Enregistrer</b> pour conserver vos modifications.", "de", "fr"),
        (FRENCH, "mas", "fr"),
        (RUSSIAN, "mas", "ru"),
        ("The committee postponed its decision until the end of next month.", "hi-Latn", "en"),
    ],
)
def test_identify_wrong_languages_names_related_or_confident_language(text, lang, expected):
    assert identify_wrong_languages([text], lang) == [expected]


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("", "de"),
        ("Microsoft Teams", "ru"),
        ("Adobe Creative Cloud Express for Windows", "ja"),
        ("Visual Studio Code und Google Cloud Platform Console öffnen", "de"),
        ('См. <a href="https://example.com/help/getting-started" title="read this page first">{page_title}</a>', "ru"),
        ("Führen Sie git commit --amend --no-edit aus", "de"),
        ("第三四半期連結決算短信発表予定日", "ja"),
        ("Odbor je odložio svoju odluku do kraja sledećeg meseca.", "sr-Latn"),
        ("mujhe aaj bazaar jana hai kyunki ghar mein sabzi nahi hai", "hi-Latn"),
        ("El comité aplazó la so decisión hasta finales del mes que vien.", "ast"),
        ("Jopuonj ne ochako puonjo nyithindo e skul kawuono gokinyi.", "luo"),
        ("ᱥᱟᱱᱛᱟᱲᱤ ᱯᱟᱹᱨᱥᱤ ᱫᱚ ᱥᱟᱱᱛᱟᱲ ᱦᱚᱲ ᱠᱚᱣᱟᱜ ᱯᱟᱹᱨᱥᱤ ᱠᱟᱱᱟ", "sat"),
        ("हमनी के काल्ह बजार जाए के बा आउर उहाँ से तरकारी ले आवे के बा।", "bho"),
    ],
)
def test_find_wrong_language_accepts_correct_text(text, lang):
    assert find_wrong_language([text], lang) == [False]


def test_identify_dominant_wrong_language_joins_short_texts():
    labels = ["Speichern", "Abbrechen", "Einstellungen", "Datei öffnen", "Benutzer löschen", "Zurück", "Hilfe"]
    assert find_wrong_language(labels, "en") == [False] * len(labels)
    assert identify_dominant_wrong_language(labels, "en") == "de"
    assert identify_dominant_wrong_language(labels, "de") is None
    assert identify_dominant_wrong_language(labels, "en", min_passage_count=3) is None


@pytest.mark.parametrize("lang", ["fil", "ki"])
def test_find_wrong_language_maps_identifier_labels_to_language_codes(lang):
    assert is_identifiable(lang)
    assert find_wrong_language([FRENCH], lang) == [True]
