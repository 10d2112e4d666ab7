import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from sacrebleu import sentence_chrf
from scipy.stats import pearsonr

import mtgauge
from mtgauge.studies.robustness.challenges import CHALLENGES, ChallengeInput, infer_negation_language
from mtgauge.studies.robustness.noise import NOISE_TYPES, add_noise
from mtgauge.studies.verdicts.robustness import build_robustness_verdict

RATED_TABLE = Path(__file__).parents[2] / "examples" / "rated.csv"
WORDS = [hashlib.sha256(bytes(number)).hexdigest()[:10] for number in range(2000)]


def perturb_text(text, level, *settings):
    return add_noise(text, [0.05, level], *settings)[1]


@pytest.mark.parametrize("text", ["", "...", " “Quoted,” he said -- twice. ", "今天下雨了。", "ฝนตกหนักวันนี้"])
def test_add_noise_at_level_zero_changes_nothing(text):
    assert perturb_text(text, 0, NOISE_TYPES, ["x"], 0) == text


@pytest.mark.parametrize("noise_type", ["typo", "drop", "replace"])
def test_add_noise_perturbs_nested_fractions_of_the_words(noise_type):
    low_level_words, high_level_words = (
        {word for word in WORDS if word not in noisy}
        for noisy in (set(perturb_text(" ".join(WORDS), level, [noise_type], ["x"], 0).split()) for level in (0.1, 0.3))
    )
    assert low_level_words < high_level_words
    assert len(high_level_words) / len(WORDS) == pytest.approx(0.3, abs=0.04)


def test_add_noise_preserves_words_in_swaps_and_repeats():
    assert perturb_text("a b c.", 1, ["repeat"], [], 0) == "a a b b c c."
    swapped = perturb_text(" ".join(WORDS), 0.2, ["swap"], [], 0).split()
    assert swapped != WORDS
    assert sorted(swapped) == sorted(WORDS)
    assert perturb_text(" ".join(WORDS), 0.2, ["swap"], [], 1).split() != swapped


@pytest.mark.parametrize(
    ("error", "lang", "clean", "expected"),
    [
        ("negation", "en", "It is safe.", "It is not safe."),
        ("negation", "en", "It isn't safe.", "It is safe."),
        ("negation", "de", "Das ist kein Problem.", "Das ist ein Problem."),
        ("negation", "ru", "Он работает дома.", "Он не работает дома."),
        ("negation", "zh", "这是真的。", "这不是真的。"),
        ("negation", "km", "is", None),
        ("number", "zh", "他有12本书。", "他有21本书。"),
        ("name", "en", "We saw Anna there.", "We saw Okonkwo there."),
        ("name", "de", "Im Garten saß Anna.", "Im Garten saß Lindqvist."),
        ("omission", "en", "We went home early, since it was raining.", "We went home early."),
        ("addition", "en", "We left.", "We left. It rained."),
    ],
)
def test_challenges_equal_worked_examples(error, lang, clean, expected):
    assert (
        CHALLENGES[error](ChallengeInput(clean, "Anna sat in the garden.", "", "It rained, all day.", lang)) == expected
    )


def test_infer_negation_language_selects_matching_rules():
    assert infer_negation_language(["Das ist gut.", "Wir sind hier.", "Er was will."]) == "de"
    assert infer_negation_language(["ខ្ញុំទៅផ្ទះ"]) is None


def test_robustness_equals_sacrebleu_and_scipy():
    references = ["The bus is at stop 12 in Oslo today.", "We will meet Anna at 9, if it stays dry.", "Good night."]
    hypotheses = ["The bus is at stop 12 in Oslo now.", "We will see Anna at 9, when it is dry.", "Night."]
    human = [-1, -2, -7]
    result = mtgauge.robustness(
        hypotheses, references, "chrf,ter", lang="en", human=human, noise=["drop"], levels=[0, 0.5]
    )
    for level, actual in zip(result.levels, result.curves["chrf"], strict=True):
        noisy = [perturb_text(text, level, ["drop"], [], 0) for text in hypotheses]
        scores = [sentence_chrf(text, [reference]).score for text, reference in zip(noisy, references, strict=True)]
        assert actual == pytest.approx(pearsonr(human, scores)[0])
    # Lower is better in TER, so it catches an error when it increases.
    assert result.challenges["number"] == (2, {"chrf": 1, "ter": 1})
    assert result.challenges["empty output"] == (3, {"chrf": 1, "ter": 1})
    assert result.challenges["copied source"].cases == 0


def test_robustness_counts_a_tie_as_a_miss():
    result = mtgauge.robustness(["It costs 5."], ["It costs a lot."], "leven", wrong_language=["Es kostet 5."])
    assert result.challenges["number"].caught == {"leven": 0}
    assert result.challenges["wrong language"].caught == {"leven": 1}
    assert result.curves == {}


def test_robustness_command_writes_json_and_report(run, tmp_path):
    result = run("robustness", "--table", RATED_TABLE, "-l", "en-de", "-f", "json", "--report", tmp_path / "noise.html")
    document = json.loads(result.stdout)
    meta = mtgauge.meta(mtgauge.TableFile(RATED_TABLE, lang="en-de", scores=True).read(), test="none")
    np.testing.assert_allclose(document["metrics"]["chrf"]["agreement"][0], meta.metrics["chrf"]["seg_acc_eq"])
    assert document["metrics"]["chrf"]["caught"]["wrong language"] is None
    assert (tmp_path / "noise.html").read_text().count("<polyline") == 3


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--levels", "0,5", "levels must be in [0, 1]"),
        ("--levels", "ten", "--levels must be numbers"),
        ("--noise", "typos", "Did you mean 'typo'"),
        ("--measure", "sys_sp", "Did you mean 'sys_spa'"),
    ],
)
def test_robustness_command_rejects_invalid_options(run, flag, value, message):
    result = run("robustness", "--table", RATED_TABLE, flag, value)
    assert result.exit_code == 2
    assert message in result.stderr


def test_robustness_headline_is_fraction_of_all_cases():
    result = mtgauge.robustness(["It costs 5.", "Good day.", "Thank you."], ["It costs a lot.", "Good day.", "Thanks."])
    challenges = [challenge for challenge in result.challenges.values() if challenge.cases]
    case_count = sum(challenge.cases for challenge in challenges)
    caught_count = max(sum(item.caught[name] * item.cases for item in challenges) for name in result.metrics)
    assert f"{caught_count / case_count:.0%} of the {case_count} inserted errors" in build_robustness_verdict(result)[0]


def test_robustness_refuses_several_language_pairs():
    with pytest.raises(mtgauge.InputError, match="one language pair, got en-de, en-fr"):
        mtgauge.robustness(["ja", "oui"], ["ja", "oui"], lang=["en-de", "en-fr"])
