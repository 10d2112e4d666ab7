"""Tiny models with random weights, against transformers' own `generate`."""

import json

import pytest
import torch
from tiny_translators import TEXTS, save_tiny_translator

from mtgauge.errors import InputError, Notice
from mtgauge.models.hub import resolve_model_files
from mtgauge.text.languages import parse_tag_pair
from mtgauge.translation import engines, seq2seq
from mtgauge.translation.api import build_pair_translator
from mtgauge.translation.model_languages import check_model_files
from mtgauge.translation.prompts import build_prompt
from mtgauge.translation.registry import build_translator

pytestmark = pytest.mark.filterwarnings("ignore:The translator reached its length limit", "ignore:.*sacremoses")


@pytest.fixture(autouse=True)
def _temporary_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))


def generate_expected(model, tokenizer, text, family):
    prefix = {"marian": ">>eng<< ", "t5": "translate German to English: "}.get(family, "")
    inputs = tokenizer(prefix + text, return_tensors="pt")
    language = {"m2m100": "__en__", "nllb": "eng_Latn", "mbart": "eng_Latn"}.get(family)
    bos_id = language and tokenizer.convert_tokens_to_ids(language)
    max_length = min(3 * inputs.input_ids.shape[1] + 16, getattr(model.config, "max_position_embeddings", 512) - 1)
    output = model.generate(**inputs, forced_bos_token_id=bos_id, max_new_tokens=max_length, min_new_tokens=1)
    return tokenizer.decode(output[0], skip_special_tokens=True).removeprefix("__en__").strip()


@pytest.mark.parametrize("family", ["marian", "m2m100", "nllb", "t5", "mbart"])
def test_translate_matches_generate_for_each_family(family, tmp_path, capfd):
    model, tokenizer = save_tiny_translator(tmp_path, family)
    expected = [generate_expected(model, tokenizer, text, family) for text in TEXTS]
    assert len(set(expected)) > 1
    capfd.readouterr()
    assert build_translator(str(tmp_path), "de", "en", precision="exact").translate(TEXTS) == expected
    assert capfd.readouterr() == ("", "")
    assert (tmp_path / "cache").exists() == (family != "mbart")  # mBART does not run on CTranslate2.


def test_translate_does_not_truncate_long_segment(tmp_path):
    save_tiny_translator(tmp_path, "marian")
    translator = build_translator(str(tmp_path), "de", "en", precision="exact")
    first, second, both = translator.translate(["Die Katze!", "Der Hund!", "Die Katze! Der Hund!"])
    assert both == f"{first} {second}"
    prefix = "die Katze ist hier " * 40
    first, second = translator.translate([prefix + "der Hund", prefix + "das Haus ist gross"])
    assert first != second


def test_translate_reloads_model_saved_again(tmp_path):
    results = []
    for seed in (0, 1):
        save_tiny_translator(tmp_path, "marian", seed)
        translator = build_translator(str(tmp_path), "de", "en")
        results.append((translator.get_signature(), translator.translate(TEXTS)))
    assert all(before != after for before, after in zip(*results, strict=True))


def test_translate_rejects_decoder_only_model(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(InputError, match="not a sequence-to-sequence model"):
        build_translator(str(tmp_path), "de", "en").translate(["Hund"])


NLLB = "eng_Latn zho_Hant zho_Hans arb_Latn arb_Arab ary_Arab khm_Khmr ace_Arab ace_Latn kas_Arab kas_Deva swh_Latn "
NLLB += "lvs_Latn ltg_Latn npi_Deva nno_Latn nob_Latn azb_Arab azj_Latn tgl_Latn srp_Cyrl pes_Arab prs_Arab ▁the"
M2M100 = "__en__ __no__ __zh__ __tl__ __pt__ __ns__ __sr__"
MARIAN = ">>yue<< >>cmn<< >>cmn_Hant<< >>cmn_Hans<< >>por<< >>pob<<"


@pytest.mark.parametrize(
    ("vocabulary", "lang", "expected"),
    [
        (NLLB, "ar-zh", "arb_Arab zho_Hans"),
        (NLLB, "km-zh-TW", "khm_Khmr zho_Hant"),
        (NLLB, "zho_Hant-ace_Latn", "zho_Hant ace_Latn"),
        (NLLB, "ace_Arab-kas_Deva", "ace_Arab kas_Deva"),
        (NLLB, "sw-lv", "swh_Latn lvs_Latn"),
        (NLLB, "ne-no", "npi_Deva nob_Latn"),
        (NLLB, "az-fil", "azj_Latn tgl_Latn"),
        (NLLB, "fa-az_Arab", "pes_Arab azb_Arab"),
        (M2M100, "zh_Hant-nb", "__zh__ __no__"),
        (M2M100, "nso-pt_BR", "__ns__ __pt__"),
        (MARIAN, "en-zh", ">>cmn_Hans<<"),
        (MARIAN, "en-zh_HK", ">>cmn_Hant<<"),
        (MARIAN, "en-pt_BR", ">>pob<<"),
        (MARIAN, "en-pt", ">>por<<"),
        ("<2de> <2fr>", "en-de", "<2de>"),
    ],
)
def test_build_prompt_selects_language_tokens(vocabulary, lang, expected):
    model_type = "m2m_100" if vocabulary in (NLLB, M2M100) else "t5"
    prompt = build_prompt("m", model_type, vocabulary.split(), *parse_tag_pair(lang))
    assert [*prompt.source_tokens, *prompt.target_tokens] == expected.split()


@pytest.mark.parametrize(("vocabulary", "lang"), [(NLLB, "de-zh"), (NLLB, "en-sr_Latn"), (M2M100, "en-zh_TW")])
def test_build_prompt_rejects_missing_language_or_script(vocabulary, lang):
    with pytest.raises(InputError, match="does not support the language"):
        build_prompt("m", "m2m_100", vocabulary.split(), *parse_tag_pair(lang))


def test_signature_tells_scripts_apart_and_accepts_equivalent_stored_ones(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("model")
    save_tiny_translator(tmp_path, "nllb")
    files = resolve_model_files(str(tmp_path))
    assert files.compute_v1_revision() != files.compute_revision()
    langs = ["en-ace_Latn", "en-ace_Arab", "zho_Hant-en", "zho_Hans-en", "en-swh_Latn", "en-pt_BR", "en-zh_TW"]
    translators = [build_pair_translator(str(tmp_path), lang) for lang in langs]
    assert len({translator.get_signature() for translator in translators}) == len(langs)
    stored_pairs = ["en-ace", "en-ace", "zh-en", "zh-en", "en-swh", "en-pt", "en-zh-Hant"]
    stored = [f"{tmp_path.name}@{files.compute_v1_revision()},{pair},beam=1,fast" for pair in stored_pairs]
    matches = [translator.matches_signature(text) for translator, text in zip(translators, stored, strict=True)]
    assert matches == [False, True, False, True, True, True, True]
    assert not translators[1].matches_signature(stored[1].replace("beam=1", "beam=2"))
    assert not translators[1].matches_signature(stored[1].replace(files.compute_v1_revision(), "00000000"))


@pytest.mark.parametrize(
    ("name", "lang", "message"),
    [
        ("en-de", "en-fr", "en-de, not lang='en-fr'"),
        ("en-de", "fr-de", "en-de, not lang='fr-de'"),
        ("en-de@main", "de-en", "opposite direction"),
        ("tc-big-en-pt", "en-es", "en-pt, not"),
        ("en-ceb", "en-fil", "en-ceb, not"),
        ("en-ROMANCE", "de-fr", "en-ROMANCE, not"),
    ],
)
def test_build_translator_rejects_opus_model_of_another_pair(name, lang, message):
    with pytest.raises(InputError, match=message):
        build_pair_translator(f"Helsinki-NLP/opus-mt-{name}", lang)


@pytest.mark.parametrize(
    ("name", "lang"),
    [("ROMANCE-en", "fr-en"), ("mul-en", "km-en"), ("en-roa", "en-pt"), ("no-de", "nb-de"), ("tl-en", "fil-en"),
     ("en-jap", "en-ja"), ("tc-big-sh-en", "hr-en"), ("tc-big-zle-en", "uk-en"), ("en-zh", "en-zh_TW")],
)  # fmt: skip
def test_build_translator_accepts_opus_model_that_covers_pair(name, lang):
    assert build_pair_translator(f"Helsinki-NLP/opus-mt-{name}", lang).model.endswith(name)


T5 = {"model_type": "t5", "task_specific_params": {"summarization": {}, "translation_en_to_de": {}}}


@pytest.mark.parametrize(
    ("config", "accepted_lang", "rejected_lang"),
    [
        (T5, "en-de_AT", "en-zh"),
        (T5, "en-de", "de-en"),
        (T5 | {"feed_forward_proj": "gated-gelu"}, "de-en", "en-zh"),
        ({"model_type": "marian"}, "en-hi", "en-fr"),
        ({"model_type": "marian"}, "en-hi_IN", "en-hi_Latn"),
    ],
)
def test_check_model_files_reads_declared_languages(config, accepted_lang, rejected_lang, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer_config.json").write_text('{"source_lang": "eng", "target_lang": "hin"}')
    files = resolve_model_files(str(tmp_path))
    check_model_files(files, *parse_tag_pair(accepted_lang), has_target_token=False)
    with pytest.raises(InputError, match=r"translates|no token"):
        check_model_files(files, *parse_tag_pair(rejected_lang), has_target_token=False)


def test_translate_rejects_pair_that_t5_lacks(tmp_path):
    model, _ = save_tiny_translator(tmp_path, "t5")
    (tmp_path / "config.json").write_text(json.dumps(model.config.to_dict() | T5))
    with pytest.raises(InputError, match="translates only en-de"):
        build_translator(str(tmp_path), "en", "zh").translate(["Hello"])


def test_missing_default_model_error_names_multilingual_models(monkeypatch):
    def raise_unknown_model(name):
        raise InputError(f"Model {name!r} does not exist.")

    monkeypatch.setattr(seq2seq, "resolve_model_files", raise_unknown_model)
    with pytest.raises(InputError, match=r"opus-mt-en-ja.*--translator.*facebook/m2m100_418M"):
        build_translator(None, "en", "ja").translate(["Hello"])


def test_translate_falls_back_to_transformers_if_ctranslate2_lacks_cublas(tmp_path, monkeypatch):
    model, tokenizer = save_tiny_translator(tmp_path, "marian")

    class BrokenTranslator:
        def __init__(self, *_, **__):
            pass

        def translate_batch(self, *_, **__):
            raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    monkeypatch.setattr(engines.ctranslate2, "Translator", BrokenTranslator)
    monkeypatch.setattr("mtgauge.models.device.select_device", lambda _: torch.device("cuda:0"))
    monkeypatch.setattr(type(model), "to", lambda self, *_: self)
    with pytest.warns(Notice, match="libcublas.so.12"):
        translations = build_translator(str(tmp_path), "de", "en").translate(TEXTS)
    assert translations == [generate_expected(model, tokenizer, text, "marian") for text in TEXTS]


def test_translate_preserves_pytorch_thread_count(tmp_path):
    save_tiny_translator(tmp_path, "marian")
    original_count = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        build_translator(str(tmp_path), "de", "en").translate(TEXTS)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(original_count)
