"""The `bivert` metric, with the default encoder and a small wordnet."""

import json
import pickle
import shutil
from importlib import resources

import pytest

import mtgauge
from mtgauge.metrics.bivert import metric as metric_module

SOURCE, REFERENCE = "The car is good.", "Das Auto ist gut."


@pytest.mark.parametrize("mode", ["reference", "direct", "back"])
@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
def test_score_is_low_for_critical_errors_in_every_mode(wordnet_directory, tmp_path, mode):
    source = "The food in this hotel is good and costs 15 euros."
    back_translations = {
        "Das Essen in diesem Hotel ist gut und kostet 15 Euro.": source,
        "Das Essen in diesem Hotel ist nicht gut und kostet 15 Euro.": source.replace("is good", "is not good"),
        "Das Essen in diesem Hotel ist schlecht und kostet 15 Euro.": source.replace("good", "bad"),
        "Das Essen in diesem Hotel ist gut und kostet 50 Euro.": source.replace("15", "50"),
        "Am Montag regnete es lange, also blieben alle Kinder zu Hause.": "It rained on Monday, so all kids stayed in.",
        "La nourriture de cet hôtel est bonne et elle coûte 15 euros.": source,
        source: source,
        "": "",
    }
    lines = [
        json.dumps({"src": hypothesis, "mt": translation}) for hypothesis, translation in back_translations.items()
    ]
    (tmp_path / "back.jsonl").write_text("\n".join(lines))
    options = {"lexicon": wordnet_directory, "mode": mode}
    options |= {"translator": f"file:{tmp_path / 'back.jsonl'}"} if mode == "back" else {}
    references = ["Das Essen in diesem Hotel ist gut und kostet 15 Euro."] * len(back_translations)
    result = mtgauge.score(list(back_translations), references, "bivert", [source] * len(references), "en-de", options)
    correct_score, *error_scores = result["bivert"].segments
    assert max(error_scores) < 0.55 * correct_score
    assert error_scores[-3:] == [0, 0, 0]
    assert f"mode:{mode}" in result["bivert"].signature


def test_score_warns_when_ranking_systems_without_references(wordnet_directory):
    systems, options = {"a": [REFERENCE], "b": ["Der Wagen ist gut."]}, {"lexicon": wordnet_directory}
    with pytest.warns(mtgauge.Notice, match="literal"):
        result = mtgauge.score(systems, None, "bivert", [SOURCE], "en-de", options | {"mode": "direct"})
    assert not result.metrics["bivert"].ranks_systems
    assert not mtgauge.score(systems, [REFERENCE], "bivert", lang="de", options=options).notices


@pytest.mark.parametrize(
    ("references", "lang", "options", "message"),
    [
        (None, "en-de", {"mode": "reference"}, "bivert.mode=reference needs references"),
        (
            [REFERENCE],
            "en-de",
            {"mode": "direct", "translator": "x"},
            "only to bivert.mode=back, got bivert.mode=direct",
        ),
        (None, None, {"mode": "direct"}, "Without references, bivert needs the language pair"),
        ([REFERENCE], "en-de", {"weights": "back.json"}, "is for bivert.mode=back, got bivert.mode=reference"),
    ],
)
def test_score_rejects_inconsistent_options(tmp_path, monkeypatch, references, lang, options, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(resources.files("mtgauge.metrics.bivert") / "weights-back.json", "back.json")
    with pytest.raises(mtgauge.InputError, match=message):
        mtgauge.score([REFERENCE], references, "bivert", [SOURCE], lang, {"lexicon": "none"} | options)


def test_fit_reads_the_weights_once_and_pickling_keeps_them(tmp_path, monkeypatch):
    path = tmp_path / "weights.json"
    shutil.copy(resources.files("mtgauge.metrics.bivert") / "weights-reference.json", path)
    load_weights, loaded_paths = metric_module.load_weights, []
    monkeypatch.setattr(metric_module, "load_weights", lambda path: loaded_paths.append(path) or load_weights(path))
    reference = "Das Essen in diesem Hotel ist gut und kostet nicht viel."
    with pytest.warns(mtgauge.Notice, match="detected the language de"):
        result = mtgauge.score([reference], [reference], "bivert", options={"lexicon": "none", "weights": path})
    expected_digest = load_weights(path).digest
    path.unlink()
    assert pickle.loads(pickle.dumps(result["bivert"].metric)).settings()["weights"] == expected_digest
    assert loaded_paths == [str(path)]
