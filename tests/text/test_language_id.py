import numpy as np
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from mtgauge.text import language_id
from mtgauge.text.language_id import compute_language_scores, detect_language, is_identifiable

TEXTS = ["Das ist ein Satz, ein Satz, ein Satz.", "Це речення.", "这是一个句子。", "هذه جملة"]


def test_compute_language_scores_equals_py3langid_without_priors():
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    encoded_texts = [f" {text} ".encode() for text in TEXTS]
    expected = [(identifier._raw_score(text) - identifier.nb_pc) / len(text) ** 0.5 for text in encoded_texts]
    np.testing.assert_allclose(compute_language_scores(TEXTS), expected, rtol=1e-4)


def test_detect_language_combines_texts():
    assert detect_language(["OK", "", "\ud800", "Datei öffnen", "Einstellungen speichern"]) == "de"


@pytest.mark.parametrize(
    ("lang", "expected"), [("nb", True), ("sr-Latn", True), ("zh-Hant", True), ("hi-Latn", False), ("mas", False)]
)
def test_is_identifiable_depends_on_script(lang, expected):
    assert is_identifiable(lang) == expected


def test_model_loads_from_new_warm_truncated_and_unwritable_cache(tmp_path, monkeypatch):
    expected = compute_language_scores(TEXTS)
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    load_model = language_id._load_model.__wrapped__
    monkeypatch.setattr(language_id, "_load_model", load_model)
    for _ in range(2):
        np.testing.assert_array_equal(compute_language_scores(TEXTS), expected)
    (weights_path,) = tmp_path.glob("*/*.weights.npy")
    weights_path.write_bytes(weights_path.read_bytes()[:1000])
    np.testing.assert_array_equal(compute_language_scores(TEXTS), expected)
    monkeypatch.setenv("MTGAUGE_CACHE", str(weights_path))
    np.testing.assert_array_equal(compute_language_scores(TEXTS), expected)
