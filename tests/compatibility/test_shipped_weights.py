"""The shipped `context` and BiVert weights give the scores that they gave in mtgauge 0.1.0.

The encoders (LaBSE and multilingual MiniLM) are downloaded by name on the first run, so these tests never skip.
"""

import pytest

import mtgauge

SOURCES = [
    "The museum opens at nine and closes early on Sundays.",
    "My brother repaired the old bicycle in the garage yesterday.",
    "The doctor said that the patient should not drink coffee.",
    "We ordered twelve chairs for the new meeting room.",
]
REFERENCES = [
    "Das Museum öffnet um neun Uhr und schließt sonntags früher.",
    "Mein Bruder hat gestern das alte Fahrrad in der Garage repariert.",
    "Der Arzt sagte, dass der Patient keinen Kaffee trinken soll.",
    "Wir haben zwölf Stühle für den neuen Besprechungsraum bestellt.",
]
HYPOTHESES = [
    "Das Museum macht um neun Uhr auf und schließt am Sonntag früh.",
    "Mein Bruder hat das alte Auto in der Küche repariert.",
    "Der Arzt sagte, dass der Patient Kaffee trinken soll.",
    "Wir haben zwanzig Tische für das neue Sitzungszimmer bestellt.",
]
BACK_TRANSLATIONS = [
    "The museum opens at nine o'clock and closes early on Sunday.",
    "My brother has repaired the old car in the kitchen.",
    "The doctor said that the patient should drink coffee.",
    "We have ordered twenty tables for the new conference room.",
]
# LaBSE gives [CLS], [SEP] and the final full stop nearly equal states, so float32 rounding decides which of them a
# token is aligned to. That moves `context` scores by up to about 1e-3 between CPUs and matrix kernels.
CONTEXT_TOLERANCE = 3e-3
BIVERT_TOLERANCE = 2e-4


@pytest.mark.parametrize(
    ("references", "sources", "expected"),
    [
        pytest.param(REFERENCES, SOURCES, [0.98908, 0.87324, 0.9209, 0.98041], id="reference and source"),
        pytest.param(REFERENCES, None, [0.98078, 0.93664, 0.97798, 0.95062], id="reference"),
        pytest.param(None, SOURCES, [0.98543, 0.86339, 0.88744, 0.99096], id="source"),
    ],
)
def test_score_with_shipped_context_weights(references, sources, expected):
    actual = mtgauge.score(HYPOTHESES, references, "context", sources, "en-de")["context"].segments
    assert list(actual) == pytest.approx(expected, abs=CONTEXT_TOLERANCE)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("reference", [0.85396, 0.77911, 0.49659, 0.42995]),
        ("direct", [0.83403, 0.78137, 0.45756, 0.01418]),
        ("back", [0.96269, 0.81005, 0.21875, 0.43454]),
    ],
)
def test_score_with_shipped_bivert_weights(tmp_path, mode, expected):
    options = {"bivert.mode": mode, "bivert.lexicon": "none"}
    if mode == "back":
        for name, lines in [("texts.de", HYPOTHESES), ("translations.en", BACK_TRANSLATIONS)]:
            (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        options["bivert.translator"] = f"file:{tmp_path / 'texts.de'},{tmp_path / 'translations.en'}"
    actual = mtgauge.score(HYPOTHESES, REFERENCES, "bivert", SOURCES, "en-de", options)["bivert"].segments
    assert list(actual) == pytest.approx(expected, abs=BIVERT_TOLERANCE)
