import io
import time

import pytest
import sacrebleu

import mtgauge
from mtgauge.metrics.lexical import base

PERFECT_SCORES = {"bleu": 100, "chrf": 100, "chrf++": 100, "ter": 0, "leven": 1, "jaccard": 1, "dice": 1, "cosine": 1}
AMHARIC = "ሰው፡ሁሉ፡ነጻ፡ሆኖ፡ይወለዳል፣በክብርም፡እኩል፡ነው።"


def score_pair(hypothesis, reference, metric, lang=None, **options):
    return mtgauge.score([hypothesis], [reference], metric, lang=lang, options=options)[metric]


@pytest.mark.parametrize("lang", [None, "am", "eng-amh"])
def test_wordspace_gives_the_scores_of_spaces(lang):
    assert score_pair(AMHARIC, AMHARIC, "bleu", lang).score == 100
    hypothesis, reference = "ሰው ሁሉ ነጻ ሆኖ ይኖራል፣ በክብርም እኩል ነው።", "ሰው ሁሉ ነጻ ሆኖ ይወለዳል፣ በክብርም እኩል ነው።"
    for actual, expected in [
        (score_pair(hypothesis, AMHARIC, "bleu", lang), sacrebleu.corpus_bleu([hypothesis], [[reference]])),
        (score_pair(AMHARIC, hypothesis, "ter", lang), sacrebleu.corpus_ter([reference], [[hypothesis]])),
    ]:
        assert actual.score == pytest.approx(expected.score)
        assert "+sep|" in actual.signature


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [("ᚠᚢ᛫ᚦᚨ᛫ᚱᚲ᛫ᚷᚹ", "ᚠᚢ᛫ᚦᚨ᛫ᚱᚲ᛫ᚺᚾ"), ("𐎀𐎁𐎟𐎂𐎃𐎟𐎄𐎅𐎟𐎆", "𐎀𐎁𐎟𐎂𐎃𐎟𐎄𐎅𐎟𐎇"), ("ꆈꌠꁱꂷ", "ꆈꌠꁱꉙ"), ("ꦲꦶꦤꦕꦸꦫ", "ꦲꦶꦤꦕꦸꦏ")],
)
def test_other_unseparated_words_count_separately(hypothesis, reference):
    assert score_pair(hypothesis, reference, "ter").score == 25
    assert score_pair(hypothesis, reference, "leven").score == 0.75
    assert "tok:chrf+sep" in score_pair(hypothesis, reference, "chrf++").signature


def test_word_separation_needs_a_divider_and_the_default_tokenizer():
    assert "tok:13a|" in score_pair("ሰው ሁሉ", "ሰው ሁሉ", "bleu", "am").signature
    assert score_pair(AMHARIC, AMHARIC, "bleu", "am", tokenize="13a").score == 0


@pytest.mark.parametrize("metric", PERFECT_SCORES)
@pytest.mark.parametrize(
    ("lang", "hypothesis", "reference", "case"),
    [
        ("tr", "İki ışık", "iki Işık", "lc-tr"),
        ("en-azj_Latn", "İKİ İŞIQ", "iki işıq", "lc-tr"),
        ("lt", "ÌR Į̃ Í", "i\u0307\u0300r į\u0307\u0303 í", "lc-lt"),
        ("lt", "IR ĮĖJO", "ir įėjo", "lc"),
        ("el", "ΦΩΣ ΤΗΣ", "φως της", "lc"),
        ("az-Cyrl", "ИКИ IT", "ики it", "lc"),
    ],
)
def test_lowercasing_follows_the_target_language(metric, lang, hypothesis, reference, case):
    options = {} if metric == "ter" else {"lowercase": True}
    result = score_pair(f"{hypothesis} a b", f"{reference} a b", metric, lang, **options)
    assert result.score == pytest.approx(PERFECT_SCORES[metric])
    assert f"case:{case}|" in result.signature


def test_turkish_lowercasing_keeps_the_two_letters_apart():
    assert score_pair("SIR", "sir", "ter", "tr").score == 100
    assert "case:mixed|" in score_pair("SIR", "sir", "bleu", "tr").signature


@pytest.mark.parametrize("option", ["asian_support", "normalized"])
@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [("私は猫が好き", "私は犬が好き"), ("これはペンだ", "これはパンだ"), ("東京都港区内", "東京都北区内")],
)
def test_ter_with_one_tercom_option_counts_japanese_characters(option, hypothesis, reference):
    result = score_pair(hypothesis, reference, "ter", "ja", **{option: True})
    assert result.score == pytest.approx(100 / 6)
    assert "tok:tercom+kana|norm:yes" in result.signature


def test_ter_with_both_tercom_options_matches_sacrebleu():
    options = {"normalized": True, "asian_support": True}
    expected = sacrebleu.corpus_ter(["猫はペンだ"], [["猫はパンだ"]], **options)
    assert score_pair("猫はペンだ", "猫はパンだ", "ter", "ja", **options).score == expected.score == 50


def test_ter_with_asian_support_still_segments_thai():
    texts = "วันนี้อากาศดีมาก", "วันนี้อากาศร้อนมาก"
    assert score_pair(*texts, "ter", "th", asian_support=True).score == score_pair(*texts, "ter", "th").score < 50


def test_script_subtag_selects_the_tokenizer():
    assert "tok:13a|" in score_pair("kyou wa", "kyou wa", "bleu", "en-ja_Latn").signature


@pytest.mark.parametrize("name", ["flores101", "flores200", "spBLEU-1K"])
def test_spbleu_tokenizer_by_name_matches_sacrebleu(name, tmp_path, monkeypatch, request):
    sentencepiece = pytest.importorskip("sentencepiece")
    from sacrebleu.tokenizers import tokenizer_spm

    lines = ["the cats sat on the mats", "the cat sits on that mat", "those hats are not the cat's"]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=24, hard_vocab_limit=False, minloglevel=2
    )
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / tokenizer_spm.SPM_MODELS[name]["url"].rpartition("/")[2]).write_bytes(model.getvalue())
    for module in (sacrebleu.utils, tokenizer_spm):
        monkeypatch.setattr(module, "SACREBLEU_DIR", str(tmp_path))
    request.addfinalizer(base._load_spbleu_tokenizer.cache_clear)
    result = score_pair(lines[0], lines[1], "bleu", tokenize=name)
    assert result.score == pytest.approx(sacrebleu.corpus_bleu(lines[:1], [lines[1:2]], tokenize=name).score)
    assert f"tok:{name}|" in result.signature


@pytest.mark.parametrize("lang", ["de", "th", "ja"])
def test_long_run_of_combining_marks_is_scored_quickly(lang):
    if lang == "ja":
        pytest.importorskip("ipadic")
    text = "a" + "\u0301" * 124_000 + "\u0323" * 124_000
    start = time.process_time()
    assert score_pair(text, text, "leven", lang).score == 1
    assert time.process_time() - start < 15
