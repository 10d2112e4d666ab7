import pytest

import mtgauge

GERMAN = [
    "Die Regierung hat am Montag neue Maßnahmen gegen steigende Mieten angekündigt.",
    "Wegen des starken Regens bleibt die Brücke bis zum Wochenende geschlossen.",
    "Viele Eltern wünschen sich kleinere Klassen und mehr Lehrer an den Schulen.",
    "Der Zug nach Hamburg fährt heute von einem anderen Gleis ab.",
]
ENGLISH = "Because of heavy rainfall the bridge will remain closed until the weekend."


@pytest.mark.parametrize("lang", ["en-de", None])
def test_score_counts_empty_and_off_target_output(lang):
    systems = {"good": GERMAN, "bad": [GERMAN[0], ENGLISH, "", ""]}
    with pytest.warns(mtgauge.Notice) as notices:
        results = mtgauge.score(systems, GERMAN, "chrf", lang=lang)
    assert results.output_counts == {"good": (0, 0), "bad": (2, 1)}
    assert [str(notice.message) for notice in notices] == [
        "bad: 2 of 4 hypotheses are empty.",
        "bad: 1 of 4 hypotheses are not in the target language. mtgauge check lists them.",
    ]


def test_score_does_not_load_identifier_for_plausible_output(monkeypatch):
    monkeypatch.delattr("mtgauge.checks.wrong_language.find_wrong_language")
    hypotheses = [" ".join(text.split()[::-1]) for text in GERMAN]
    assert mtgauge.score({"a": hypotheses}, GERMAN, "chrf", lang="de").output_counts == {"a": (0, 0)}
