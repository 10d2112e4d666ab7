"""Tests on inputs for which other tools silently return a wrong score."""

import random
import re
import unicodedata
import warnings

import numpy as np
import pytest

import mtgauge
from mtgauge.io.input_file import read_lines
from mtgauge.io.limits import MAX_SEGMENT_CHARACTERS
from mtgauge.kernels.strings import normalize_nfc
from mtgauge.text.languages import parse_language_pair

TEN_WORDS = "one two three four five six seven eight nine ten"
UNSPACED = {
    "tha": "วันนี้อากาศดีมากเราจะไปเที่ยวทะเลกัน",
    "khm": "ថ្ងៃនេះអាកាសធាតុល្អណាស់យើងនឹងទៅលេងសមុទ្រ",
    "lao": "ມື້ນີ້ອາກາດດີຫຼາຍພວກເຮົາຈະໄປທ່ຽວທະເລ",
    "mya": "ဒီနေ့ရာသီဥတုကောင်းလို့ကျွန်တော်တို့ပင်လယ်ကိုသွားမယ်",
    "zho": "今天天气很好我们要去海边",
}


def test_score_reports_unequal_lengths():
    with pytest.raises(mtgauge.InputError, match="3 hypotheses but 2 references"):
        mtgauge.score(["a", "b", "c"], ["a", "b"])


def test_score_reports_transposed_references():
    with pytest.raises(mtgauge.InputError, match=r"3 hypotheses but 1 references.*transposed"):
        mtgauge.score(["a", "b", "c"], [["a", "b", "c"]])


@pytest.mark.parametrize("blank", ["", "  ", None, float("nan")])
@pytest.mark.parametrize("order", [1, -1])
def test_score_treats_blank_reference_as_missing(blank, order):
    result = mtgauge.score(["one two three four"], [[TEN_WORDS, blank][::order]])
    assert result["bleu"].score == pytest.approx(22.31, abs=0.005)
    assert result["ter"].score == pytest.approx(60)
    assert result["bleu"].signature.startswith("nrefs:1|")


def test_signature_marks_variable_reference_count():
    assert mtgauge.score(["a", "b"], [["a", "c"], "b"])["chrf"].signature.startswith("nrefs:var|")


def test_score_is_worst_for_empty_hypothesis():
    result = mtgauge.score([TEN_WORDS, ""], [TEN_WORDS] * 2, "lexical")
    assert {name: score.segments[1] for name, score in result.items()} == dict.fromkeys(result, 0) | {"ter": 100}
    assert result["ter"].score == 50


def test_score_normalizes_accents_and_byte_order_marks():
    text = "Tiếng Việt có rất nhiều dấu"
    decomposed = unicodedata.normalize("NFD", text)
    result = mtgauge.score([decomposed, f"\ufeff{text}"], [text, text], "bleu")["bleu"]
    assert result.score == 100
    assert "unicode:nfc" in result.signature
    raw = mtgauge.score(decomposed, text, "bleu", options={"unicode": "none"})["bleu"]
    assert raw.score < 10
    assert "unicode:none" in raw.signature


def test_normalize_nfc_fast_path_matches_unicodedata():
    texts = [f"{before}{chr(code)}" for code in range(0x10000) if code != 0xFEFF for before in "eиか"]
    assert normalize_nfc(texts) == [unicodedata.normalize("NFC", text) for text in texts]


@pytest.mark.parametrize("language", UNSPACED)
@pytest.mark.parametrize("tagged", [True, False])
def test_score_segments_unspaced_scripts(language, tagged):
    text, lang = UNSPACED[language], language if tagged else None
    assert mtgauge.score(text, text, lang=lang)["bleu"].score == 100
    for name, score in mtgauge.score(f"{text[:-2]}x", text, "lexical,chrf++", lang=lang).items():
        fraction = score.score / score.metric.scale[1]
        assert 0.5 < (1 - fraction if name == "ter" else fraction) < 1, name


def test_score_ignores_stray_spaces_in_chinese():
    hypotheses = ["今天天气很好，我们去海边。", "今天天气很好 ， 我们 去海边。"]
    for score in mtgauge.score(hypotheses, ["今天天气不错，我们去海边。"] * 2, "lexical,chrf++").values():
        assert score.segments[0] == score.segments[1]


def test_score_ignores_zero_width_spaces():
    text = UNSPACED["khm"]
    assert mtgauge.score(f"{text[:4]}\u200b{text[4:]}", text)["bleu"].score == 100


@pytest.mark.parametrize("lang", [None, "zh", "zho", "zh_CN", "zho_Hans", "zh-TW", "en-zh", "eng_Latn-cmn_Hans", "ZH"])
def test_score_selects_zh_tokenizer_for_chinese_tags(lang):
    result = mtgauge.score("今天天气很坏", "今天天气很好", lang=lang)
    assert "tok:zh" in result["bleu"].signature
    assert result["ter"].score == pytest.approx(16.67, abs=0.005)


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("我喜欢 iPhone 和 MacBook Pro", "zh"),
        ("The word 中国 means China", "13a"),
        ("Это «книга».", "13a"),
        ("12", "13a"),
    ],
)
def test_score_selects_tokenizer_by_main_script(text, tokenizer):
    assert f"tok:{tokenizer}|" in mtgauge.score(text, text)["bleu"].signature


@pytest.mark.parametrize(
    ("tag", "pair"),
    [
        ("en-de", ("en", "de")),
        ("EN-DE", ("en", "de")),
        ("de-DE", (None, "de")),
        ("zh-cn", (None, "zh")),
        ("en-zh-CN", ("en", "zh")),
        ("zh-Hans-en", ("zh", "en")),
        ("en_US-pt_BR", ("en", "pt")),
        ("en_th", ("en", "th")),
        ("eng-khm", ("en", "km")),
        ("tgl_Latn-zsm_Latn", ("fil", "ms")),
        ("es-419", (None, "es")),
    ],
)
def test_parse_language_pair_normalizes_tags(tag, pair):
    assert parse_language_pair(tag) == pair


def test_parse_language_pair_rejects_language_name():
    with pytest.raises(mtgauge.InputError, match=r"'chinese'.*en-zh"):
        parse_language_pair("chinese")


def test_score_warns_on_reversed_language_pair():
    with pytest.warns(mtgauge.Notice, match="source-target"):
        mtgauge.score(UNSPACED["zho"], UNSPACED["zho"], lang="zh-en")


def test_score_defaults_match_with_and_without_lang(shared):
    paths = list((shared / "multiway" / "flores200-devtest").iterdir())
    assert paths
    for path in paths:
        lines = read_lines(path)[:30]
        tagged, untagged = (mtgauge.score(lines, lines, "lexical", lang=lang) for lang in (path.name[:3], None))
        assert [score.signature for score in tagged.values()] == [score.signature for score in untagged.values()]
        assert tagged["ter"].details["reference_length"] > 30 * 12, path.name


def test_normalized_ter_is_zero_for_identical_texts():
    assert mtgauge.score("it is john's.", "it is john's.", "ter", options={"ter.normalized": True})["ter"].score == 0


def generate_sentences(count):
    rng = random.Random(5)
    vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=5)) for _ in range(500)]
    return [" ".join(rng.choices(vocabulary, k=12)) for _ in range(count)]


def test_score_is_independent_of_order_batches_and_threads(monkeypatch):
    references = generate_sentences(6000)
    hypotheses = [text[7:] + other[:11] for text, other in zip(references, references[::-1], strict=True)]
    expected = mtgauge.score(hypotheses, references, "lexical")
    monkeypatch.setenv("MTGAUGE_THREADS", "1")
    rows = np.random.default_rng(0).integers(6000, size=900)
    for name, score in mtgauge.score(np.array(hypotheses)[rows], np.array(references)[rows], "lexical").items():
        np.testing.assert_array_equal(score.segments, expected[name].segments[rows])


@pytest.mark.parametrize(("count", "first", "last"), [(20, 6, 14), (300, 101, 107), (5000, 3001, 3030)])
def test_score_reports_misaligned_range(count, first, last):
    references = generate_sentences(count)
    hypotheses = [*references[: first - 1], *references[first : last + 1], "extra", *references[last + 1 :]]
    with pytest.warns(mtgauge.Notice, match=f"from line {first} to line {last}, .* 1 line later"):
        mtgauge.score(hypotheses, references, "bleu")


def test_score_reports_no_misalignment_on_real_outputs(shared):
    for pair in ("wmt22.en-zh", "wmt22.ru-en", "wmt19.en-kk"):
        directory = shared / "outputs" / pair
        corpus = mtgauge.TextFiles(sorted((directory / "sys").iterdir()), directory / "ref.txt.gz").read()
        with warnings.catch_warnings(record=True, action="always") as records:
            mtgauge.score(corpus, metrics="bleu")
        assert not [record.message for record in records if re.search(r"lines? (later|earlier)", str(record.message))]


def test_score_accepts_document_and_enforces_length_limit():
    words = " ".join(generate_sentences(3000)).split()
    swapped = [*words[:5000], words[5001], words[5000], *words[5002:]]
    result = mtgauge.score(" ".join(swapped), " ".join(words), "ter,leven")
    assert result["ter"].details["edits"] == 1
    assert result["leven"].score == pytest.approx(1 - 2 / len(words))
    with pytest.raises(mtgauge.InputError, match=r"Segment 2: .* 250,001 characters"):
        mtgauge.score(["a", "b"], ["a", "b" * (MAX_SEGMENT_CHARACTERS + 1)])
