import subprocess
import sys

import pytest

from mtgauge import InputError
from mtgauge.text import languages
from mtgauge.text.languages import parse_language_tag, parse_tag_pair

NLLB_TOKENS = [
    "ace_Arab",
    "ace_Latn",
    "kas_Arab",
    "kas_Deva",
    "zho_Hans",
    "zho_Hant",
    "yue_Hant",
    "swh_Latn",
    "lvs_Latn",
    "ltg_Latn",
    "npi_Deva",
    "nno_Latn",
    "nob_Latn",
    "azb_Arab",
    "azj_Latn",
    "arb_Arab",
    "arb_Latn",
    "arz_Arab",
    "srp_Cyrl",
    "zsm_Latn",
    "ind_Latn",
    "quy_Latn",
    "<unk>",
]


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("en-pt_pt", "en", "pt-PT"),
        ("EN-PT-PT", "en", "pt-PT"),
        ("en-pt_br", "en", "pt-BR"),
        ("en-fr_ca", "en", "fr-CA"),
        ("en-fr-ca", "en", "fr-CA"),
        ("fr-ca-en", "fr-CA", "en"),
        ("fr-ca-de", "fr-CA", "de"),
        ("en-es-ar", "en", "es-AR"),
        ("en-us-fr-ca", "en-US", "fr-CA"),
        ("de-ch-fr-ch", "de-CH", "fr-CH"),
        ("ca_es-en", "ca-ES", "en"),
        ("eng_Latn-srp_Cyrl", "en-Latn", "sr-Cyrl"),
        ("en-zh-hant-hk", "en", "zh-Hant-HK"),
        ("en-cht", "en", "zh-Hant"),
        ("en-sr@latin", "en", "sr-Latn"),
        ("en-ca-ES-valencia", "en", "ca-ES"),
        ("ger-swh", "de", "sw"),
        ("wmt19.en-zh", "en", "zh"),
        ("fr-ca", "fr", "ca"),
        ("es-ar", "es", "ar"),
        ("en-DE", "None", "en-DE"),
        ("es-419", "None", "es-419"),
        ("zho_Hans-twi_Latn", "zh-Hans", "tw-Latn"),
    ],
)
def test_parse_tag_pair_keeps_script_and_region(text, source, target):
    pair = parse_tag_pair(text)
    assert (str(pair.source), str(pair.target)) == (source, target)
    assert parse_tag_pair(str(pair)) == pair


@pytest.mark.parametrize("text", ["en-de-fr", "en-ca-es", "en-german", "en-", "en-de-fr-it-es", "1-2"])
def test_parse_tag_pair_rejects_malformed_and_ambiguous_text(text):
    with pytest.raises(InputError, match="en-fr_CA"):
        parse_tag_pair(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("fr-ca", "fr-CA"), ("sr_RS.UTF-8@latin", "sr-Latn-RS"), ("zh-yue", "yue"), ("de-x-ch", "de"), ("iw", "he")],
)
def test_parse_language_tag_reads_one_tag(text, expected):
    assert str(parse_language_tag(text)) == expected


def test_normalize_language_pair_drops_only_redundant_scripts():
    assert {languages.normalize_language_pair(text) for text in ("EN-DE", "eng_Latn-deu_Latn", "en:de")} == {"en-de"}
    assert languages.normalize_language_pair("wmt19.eng-srp_Cyrl") == "wmt19.en-sr_Cyrl"


def test_matches_language_pair_compares_parts_given_on_both_sides():
    assert languages.matches_language_pair("de", "en-de")
    assert languages.matches_language_pair("en-pt", "en-pt_BR")
    assert not languages.matches_language_pair("en-pt_PT", "en-pt_BR")
    assert not languages.matches_language_pair("fr-de", "en-de")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fr-ca", "source French, target Catalan. For French (Canada), write fr_CA."),
        ("en-DE", "target English (Germany), with no source. For a translation into German, write en-de."),
        ("en-sr_Latn", "source English, target Serbian (Latin)."),
        ("es-419", "target Spanish (Latin America), with no source."),
    ],
)
def test_describe_language_pair_names_both_readings(text, expected):
    assert languages.describe_language_pair(text) == f"lang={text!r} (-l) was parsed as {expected}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((token, token) for token in ("ace_Latn", "ace_Arab", "kas_Deva", "zho_Hant", "arb_Latn")),
        *zip(["sw", "lv", "ne", "no", "az"], ["swh_Latn", "lvs_Latn", "npi_Deva", "nob_Latn", "azj_Latn"], strict=True),
        *zip(
            ["zh", "zh-TW", "ms", "ar", "qu"], ["zho_Hans", "zho_Hant", "zsm_Latn", "arb_Arab", "quy_Latn"], strict=True
        ),
        ("az-Arab", "azb_Arab"),
        ("sr-Latn", None),
        ("de", None),
    ],
)
def test_select_closest_tag_finds_model_token(text, expected):
    assert languages.select_closest_tag(parse_language_tag(text), NLLB_TOKENS) == expected


def test_select_closest_tag_falls_back_to_macrolanguage():
    assert languages.select_closest_tag(parse_language_tag("nb"), ["da", "nn", "no"]) == "no"


def test_lexical_scoring_does_not_import_language_data():
    code = (
        "import sys, mtgauge; mtgauge.score(['a'], ['a'], 'bleu,chrf,ter', lang='en-de');"
        "print({'langcodes', 'language_data', 'fontTools'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
