"""Tests that BLEU, chrF, TER and the tokenizers equal sacreBLEU's, on Unicode edge cases and under every option."""

import random
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sacrebleu import BLEU, CHRF, TER
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

import mtgauge
from mtgauge.io.input_file import read_lines
from mtgauge.text import external_tokenizers
from mtgauge.text.tokenizers import get_tercom_tokenizer, get_tokenizer, remove_punctuation

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

FRAGMENTS = [
    *"ab sS's 19..,,--()\"!?$/",
    *["the ", "cat ", "sat ", "'s", "'s ", "&amp;", "&quot;", "&lt;", "&gt;", "&", "<skipped>", "-\n", "\n-", "\n"],
    *"\t\r\x1c\x85\xa0\u2003\u2028\u3000\u200b\x00",
    *"中文。，、（「あカ한ก\u2014\u2026€٣½Σςİßẞé\u0301\U0001f600\U00020000\ud800",
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)
nonblank_texts = texts.filter(str.strip)
corpora = st.lists(st.tuples(texts, st.lists(nonblank_texts, min_size=1, max_size=3)), min_size=1, max_size=4)


def assert_matches_peer(name, options, peer, rows):
    hypotheses, references = zip(*rows, strict=True)
    settings = {f"{name}.{key}": value for key, value in {**options, "unicode": "none"}.items()}
    actual = mtgauge.score(hypotheses, references, [name], lang="de", options=settings)[name]
    width = max(map(len, references))
    streams = [[row[column] if column < len(row) else None for row in references] for column in range(width)]
    statistics = peer._extract_corpus_statistics(hypotheses, streams)
    np.testing.assert_allclose(actual.statistics, statistics, rtol=0, atol=1e-9)
    assert actual.score == pytest.approx(peer._aggregate_and_compute([list(row) for row in statistics]).score, abs=1e-9)
    expected = [peer._aggregate_and_compute([list(row)]).score for row in statistics]
    np.testing.assert_allclose(actual.segments, expected, rtol=0, atol=1e-9)


def build_ter_peer(**options):
    """Build sacreBLEU's TER without its second tokenization of the references."""
    peer = TER(**options)
    peer._extract_reference_info = lambda references: {"ref_words": [text.split() for text in references]}
    return peer


@pytest.mark.parametrize("name", ["13a", "intl", "zh", "char", "none"])
def test_split_text_matches_sacrebleu_on_random_text(name):
    peer, tokenizer, rng = BLEU(tokenize=name), get_tokenizer(name), random.Random(1)
    for _ in range(4000):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randrange(12)))
        assert tokenizer.split_text(text) == peer._preprocess_segment(text).split(), repr(text)


@pytest.mark.parametrize("name", ["intl", "zh", "none"])
def test_split_text_matches_sacrebleu_on_every_character(name):
    characters = [chr(code) for code in range(sys.maxunicode + 1) if code < 0x20100 or code % 97 == 0]
    text = "a".join(characters) + ".".join(characters[:0x3400]) + "."
    assert get_tokenizer(name).split_text(text) == BLEU(tokenize=name).tokenizer(text).split()


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("no_punct", [False, True])
@pytest.mark.parametrize("asian", [False, True])
def test_tercom_tokenizer_matches_sacrebleu(normalized, no_punct, asian):
    peer, tokenizer, rng = (
        TercomTokenizer(normalized, no_punct, asian, True),
        get_tercom_tokenizer(normalized, asian),
        random.Random(2),
    )
    tokenizer = remove_punctuation(tokenizer, asian) if no_punct else tokenizer
    samples = ["".join(rng.choices(FRAGMENTS, k=rng.randrange(12))) for _ in range(2000)]
    for text in [*samples, "a".join(map(chr, range(0x2E00, 0x10000)))]:
        assert tokenizer.split_text(text) == peer(text.rstrip()).split(), repr(text)


@settings(max_examples=200)
@given(
    corpora,
    st.fixed_dictionaries(
        {
            "tokenize": st.sampled_from(["13a", "intl", "zh", "char", "none"]),
            "lowercase": st.booleans(),
            "smooth_method": st.sampled_from(["exp", "floor", "add-k", "none"]),
            "smooth_value": st.sampled_from([None, 0.0, 0.01, 2.0]),
            "max_ngram_order": st.integers(1, 6),
            "effective_order": st.booleans(),
        }
    ),
)
def test_bleu_matches_sacrebleu(rows, options):
    assert_matches_peer("bleu", options, BLEU(**options), rows)


@settings(max_examples=200)
@given(
    corpora,
    st.fixed_dictionaries(
        {
            "char_order": st.integers(1, 8),
            "word_order": st.integers(0, 3),
            "beta": st.integers(0, 3),
            **dict.fromkeys(["lowercase", "whitespace", "eps_smoothing"], st.booleans()),
        }
    ),
)
def test_chrf_matches_sacrebleu(rows, options):
    assert_matches_peer("chrf", options, CHRF(**options), rows)


@settings(max_examples=150)
@given(
    corpora,
    st.fixed_dictionaries(dict.fromkeys(["normalized", "no_punct", "asian_support", "case_sensitive"], st.booleans())),
)
def test_ter_matches_sacrebleu(rows, options):
    assert_matches_peer("ter", options, build_ter_peer(**options), rows)


def test_ter_matches_sacrebleu_at_search_limits():
    """Lengths and orders that reach the beam's edge, the widened beam, the shift distance and the candidate cap."""
    rng, rows = random.Random(3), []
    for length, vocabulary in [(8, 3), (14, 4), (22, 5), (30, 25), (60, 300), (110, 2000)] * 3:
        reference = [str(rng.randrange(vocabulary)) for _ in range(length)]
        start, size = rng.randrange(length), rng.randrange(1, 13)
        shifted = reference[:start] + reference[start + size :]
        shifted.insert(rng.randrange(len(shifted) + 1), " ".join(reference[start : start + size]))
        for hypothesis in (
            shifted,
            reference[length // 2 :],
            reference[-2:],
            reference[:1],
            ["x"] * 28 + reference[:9],
        ):
            rows += [(" ".join(hypothesis), [" ".join(reference)]), (" ".join(reference), [" ".join(hypothesis)])]
    assert_matches_peer("ter", {}, TER(), rows)


@pytest.mark.parametrize(
    ("name", "text"), [("ja-mecab", "今日は 3.5 キロ走りました。"), ("ko-mecab", "오늘은 학교에 가지 않았습니다.")]
)
def test_mecab_tokenizer_matches_sacrebleu_and_is_default(name, text):
    if name == "ja-mecab":
        pytest.importorskip("MeCab", reason="sacreBLEU needs mecab-python3")
    peer = BLEU(tokenize=name)
    assert get_tokenizer(name).split_text(text) == peer.tokenizer(text).split()
    for lang in (name[:2], None):
        assert f"tok:{peer.tokenizer_signature}|" in mtgauge.score(text, text, "bleu", lang=lang)["bleu"].signature


@pytest.mark.parametrize("engine", ["MeCab", "mecab_ko"])
def test_load_mecab_gives_same_japanese_tokens_with_either_engine(engine, monkeypatch):
    pytest.importorskip(engine)
    monkeypatch.setitem(external_tokenizers._MECAB, "ja", ("Japanese", engine, "ipadic", "IPA"))
    signature, insert_spaces = external_tokenizers.load_mecab("ja")
    assert signature == "ja-mecab-0.996-IPA"
    assert " ".join(insert_spaces("今日は 3.5 キロ走りました。").split()) == "今日 は 3 . 5 キロ 走り まし た 。"


def test_bleu_tokenizes_with_sentencepiece(tmp_path):
    import sentencepiece

    lines = ["the cat sat on the mat", "a dog ran in the park", "the dog sat in a hat"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix=str(tmp_path / "m"), vocab_size=20, minloglevel=2
    )
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "m.model"))
    pieces = [" ".join(model.encode(line, out_type=str)) for line in lines]
    actual = mtgauge.score(lines[:2], lines[1:], "bleu", options={"bleu.tokenize": f"spm:{tmp_path}/m.model"})["bleu"]
    assert actual.score == pytest.approx(BLEU(tokenize="none").corpus_score(pieces[:2], [pieces[1:]]).score)
    assert "tok:spm-" in actual.signature


@pytest.mark.parametrize("pair", ["wmt22.en-zh", "wmt22.uk-en", "wmt22.de-fr", "flores200-devtest.eng-ara"])
def test_default_settings_match_sacrebleu_on_real_outputs(shared, pair):
    """A sample; `benchmarks/parity.py` checks every line of every system."""
    directory, chinese = shared / "outputs" / pair, pair.endswith("zh")
    references, hypotheses = (
        [unicodedata.normalize("NFC", line) for line in read_lines(path)[::40]]
        for path in (directory / "ref.txt.gz", min((directory / "sys").iterdir()))
    )
    actual = mtgauge.score(hypotheses, references)
    peers = {"bleu": BLEU(trg_lang=pair[-2:]), "chrf": CHRF(), "ter": TER(normalized=chinese, asian_support=chinese)}
    for name, peer in peers.items():
        assert actual[name].score == pytest.approx(peer.corpus_score(hypotheses, [references]).score, abs=1e-9)
