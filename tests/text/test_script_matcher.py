import pytest

from mtgauge.text.script_matcher import select_script_matcher

ENGLISH, OL_CHIKI, TIFINAGH = "This is English", "ᱥᱟᱱᱛᱟᱲᱤ ᱯᱟᱹᱨᱥᱤ", "ⵜⴰⵎⴰⵣⵉⵖⵜ ⵜⴰⵏⴰⵡⴰⵢⵜ"


@pytest.mark.parametrize(
    ("tag", "expected_text", "other_text"),
    [
        ("hi_Latn", "main ghar ja raha hoon", "मैं घर जा रहा हूँ"),
        ("srp_Cyrl", "Добар дан свима", "Dobar dan svima"),
        ("zh-Hant", "今天天氣很好", ENGLISH),
        ("ja", "きょうはテストの日", ENGLISH),
        ("sat", OL_CHIKI, ENGLISH),
        ("zgh", TIFINAGH, ENGLISH),
        ("tzm", TIFINAGH, ENGLISH),
        ("iu", "ᐃᓄᒃᑎᑐᑦ ᐅᖃᐅᓯᖅ", ENGLISH),
        ("ff-Adlm", "𞤀𞤣𞤤𞤢𞤥 𞤆𞤵𞤤𞤢𞤪", ENGLISH),
        ("nqo", "ߒߞߏ ߞߊ߲", ENGLISH),
        (None, OL_CHIKI, ENGLISH),
        (None, "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ", ENGLISH),
    ],
)
def test_select_script_matcher_flags_only_the_other_script(tag, expected_text, other_text):
    texts = [expected_text, expected_text, other_text]
    assert select_script_matcher(tag, texts).scan_texts(texts).is_wrong_script.tolist() == [False, False, True]


def test_select_script_matcher_accepts_all_scripts_of_a_language():
    texts = ["Добар дан", "Добро вече", "Dobar dan", "Καλή μέρα"]
    assert select_script_matcher("sr", texts).scan_texts(texts).is_wrong_script.tolist() == [False, False, False, True]


def test_select_script_matcher_prefers_the_language_to_the_majority():
    assert select_script_matcher("sat", [ENGLISH, ENGLISH, OL_CHIKI]).scripts == ("Ol Chiki",)
