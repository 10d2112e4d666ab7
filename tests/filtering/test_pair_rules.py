"""Which pairs `filter` drops, and for which reason."""

import pytest

import mtgauge
from mtgauge.io.input_file import read_lines

PAIRS = {
    "kept": ("The shop opens at 9 and closes at 5 PM.", "Der Laden öffnet um 9 und schließt um 17 Uhr."),
    "empty": ("Nothing was written here.", " … "),
    "copy": ("We have never seen such a large garden.", "We have never seen such a large garden."),
    "encoding": ("The bridge is closed to cyclists.", "Die BrÃ¼cke ist fÃ¼r Radfahrer gesperrt."),
    "refusal": ("He picked the lock with a wire.", "I'm sorry, but I can't assist with that request."),
    "swapped": ("Wir haben den ganzen Abend über das Wetter geredet.", "We talked about the weather all evening long."),
    "wrong_script": ("Good evening.", "Добрый вечер."),
    "wrong_language": ("The market is closed on Sunday mornings.", "Le marché est fermé le dimanche matin."),
    "commentary": ("The soup is too cold.", "Hier ist die Übersetzung: Die Suppe ist zu kalt."),
    "repetition": (
        "It rained all day and all night.",
        "Es regnete und regnete und regnete und regnete und regnete und",
    ),
    "truncation": ("The council has decided to close the old library next spring.", "Der Rat hat beschlossen, die"),
    "length_ratio": ("Yes.", "Ja, wir kommen morgen mit den Kindern vorbei und bringen auch den Kuchen mit."),
    "placeholder": ("Delete %(count)d files?", "Dateien löschen?"),
    "tag": ("Press <b>Save</b> now.", "Jetzt <b>Speichern drücken."),
    "url": ("See https://example.com/help", "Siehe https://example.com/hilfe"),
    "number": ("We bought 34 new tables.", "Wir haben 43 neue Tische gekauft."),
    "term": ("Open the invoice.", "Öffne die Quittung."),
    "duplicate": ("The shop opens at 9 and closes at 5 PM.", "Der Laden öffnet um 9 und schließt um 17 Uhr."),
}
GLOSSARY = {"invoice": "Rechnung"}


def classify_pairs(pairs, lang, **kwargs):
    return mtgauge.filter(*zip(*pairs, strict=True), lang=lang, **kwargs).outcome_names


def test_filter_drops_each_pair_for_its_reason():
    assert classify_pairs(PAIRS.values(), "en-de", glossary=GLOSSARY) == list(PAIRS)


@pytest.mark.parametrize("name", list(PAIRS)[1:])
def test_each_check_has_a_switch(name):
    index, glossary = list(PAIRS).index(name), GLOSSARY if name == "term" else None
    outcomes = classify_pairs(PAIRS.values(), "en-de", checks=name, glossary=glossary)
    assert (outcomes[index], set(outcomes)) == (name, {"kept", name})
    assert name not in classify_pairs(PAIRS.values(), "en-de", skip=name, glossary=GLOSSARY)


def test_untranslated_selects_the_outcome_copy():
    assert classify_pairs([PAIRS["copy"], PAIRS["number"]], "en-de", checks="untranslated") == ["copy", "kept"]


def test_max_length_ratio_sets_the_limit():
    assert classify_pairs([PAIRS["length_ratio"]], "en-de", max_length_ratio=6) == ["kept"]


@pytest.mark.parametrize("name", ["encoding", "wrong_language", "length_ratio"])
def test_filter_checks_the_sources_too(name):
    assert classify_pairs([PAIRS["kept"][::-1], PAIRS[name][::-1]], "de-en") == ["kept", name]


@pytest.mark.parametrize(
    ("lang", "source", "target"),
    [
        ("en-de", "Server", "Server"),
        ("en-de", "Google Cloud Platform", "Google Cloud Platform"),
        ("en-de", "Email Marketing", "E-Mail-Marketing"),
        ("en-de", "2,500.75 EUR", "2.500,75 EUR"),
        ("en-ru", "2,500.75 EUR", "2 500,75 EUR"),
        ("en-ru", "Remove {user_name} {group_name}?", "Удалить {user_name} {group_name}?"),
        ("en-ru", "Visit https://example.org/docs/setup/linux", "См. https://example.org/docs/setup/linux"),
        ("en-ru", "Install Adobe Creative Cloud Desktop", "Установите Adobe Creative Cloud Desktop"),
        ("en-ja", "Microsoft Teams", "Microsoft Teams"),
    ],
)
def test_filter_keeps_names_and_markup_that_a_translation_shares(lang, source, target):
    assert classify_pairs([(source, target)], lang) == ["kept"]


@pytest.mark.parametrize(
    ("lang", "expected_text", "other_text"),
    [
        ("en-hi_Latn", "Aaj mausam bahut achchha hai.", "आज मौसम बहुत अच्छा है।"),
        ("en-srp_Cyrl", "Данас је време веома лепо.", "Danas je vreme veoma lepo."),
        ("en-sat", "ᱛᱮᱦᱮᱧ ᱦᱚᱭ ᱦᱤᱥᱤᱫ ᱟᱹᱰᱤ ᱱᱟᱯᱟᱭ ᱜᱮᱭᱟ", "Something else entirely."),
        ("en-zgh", "ⴰⵙⵙ ⴰⴷ ⵉⴼⵓⵍⴽⵉ ⵡⴰⵏⵣⵡⵉ ⴱⴰⵀⵔⴰ", "Something else entirely."),
    ],
)
def test_the_tag_determines_the_script(lang, expected_text, other_text):
    pairs = [("The weather is very nice today.", text) for text in (expected_text, other_text)]
    assert classify_pairs(pairs, lang) == ["kept", "wrong_script"]


def test_filter_detects_the_languages_without_lang():
    pairs = [PAIRS[name] for name in ("kept", "number", "encoding", "truncation", "wrong_language")]
    result = mtgauge.filter(*zip(*pairs, strict=True))
    assert (result.languages, result.outcome_names[-1]) == ([("en",), ("de",)], "wrong_language")


def test_each_row_has_its_own_language_pair():
    pairs = [PAIRS["wrong_language"]] * 2 + [("Status", "Status")] * 3
    result = mtgauge.filter(*zip(*pairs, strict=True), lang=["en-fr", "en-de", "en-de", "en-nl", "en-de"])
    assert result.outcome_names == ["kept", "wrong_language", "kept", "kept", "duplicate"]
    assert {lang: counts["kept"] for lang, counts in result.counts_by_lang.items()} == {
        "en-fr": 1,
        "en-de": 1,
        "en-nl": 1,
    }


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
@pytest.mark.parametrize(("lang", "other"), [("ukr", "rus"), ("ces", "slk"), ("ita", "spa")])
def test_filter_drops_a_related_language(shared, lang, other):
    sources, targets = (read_lines(shared / f"multiway/flores200-dev/{name}.txt.gz")[:300] for name in ("eng", other))
    assert mtgauge.filter(sources, targets, lang=f"en-{lang}").counts["wrong_language"] >= 0.95 * len(sources)


def test_filter_keeps_software_translations(shared):
    results = [mtgauge.filter(path, skip="duplicate") for path in (shared / "formats/po").glob("*.po")]
    names = [name for result in results for name in result.outcome_names]
    assert names.count("kept") >= 0.99 * len(names) > 1000
    assert not {"copy", "wrong_script", "wrong_language"}.intersection(names)
