"""Classification of word pairs, with the default encoder and a small wordnet."""

import json

import pytest

import mtgauge
from mtgauge.metrics.bivert.numbers import parse_digits


@pytest.fixture(scope="module")
def explain(wordnet_directory):
    def explain_segment(hypothesis, reference=None, source=None, lang="en", **options):
        options = {"lexicon": wordnet_directory} | options
        return mtgauge.explain([hypothesis], reference and [reference], source and [source], lang, options).segments[0]

    return explain_segment


def get_changed_pairs(segment):
    return {(pair.left, pair.right): pair.category for pair in segment.pairs if pair.category != "same"}


@pytest.mark.parametrize(
    ("lang", "template", "left", "right", "category"),
    [
        ("en", "She bought {} car.", "a", "the", "stop"),
        ("de", "Sie kaufte {} Auto.", "ein", "das", "stop"),
        ("ru", "Она была {} работе.", "на", "в", "stop"),
        ("zh", "我 {} 他 去 学校。", "和", "与", "stop"),
        ("en", "The {} played outside.", "children", "child", "inflection"),
        ("de", "Wir sehen {} im Garten.", "Häuser", "Haus", "inflection"),
        ("ru", "Мы читаем {} дома.", "книги", "книгу", "inflection"),
        ("en", "They spoke of {} today.", "happiness", "happy", "derivation"),
        ("de", "Er sprach heute {} weiter.", "glücklich", "Glück", "derivation"),
        ("ru", "Он сказал {} вчера.", "счастье", "счастливый", "derivation"),
        ("en", "She drives a {} to work.", "car", "sedan", "sense"),
        ("de", "Ihr {} steht draußen.", "Auto", "Fahrzeug", "sense"),
        ("ru", "Там стоит {} брата.", "автомобиль", "седан", "sense"),
        ("zh", "他 买 了 {}。", "汽车", "轿车", "sense"),
        ("en", "The food was {} there.", "good", "bad", "antonym"),
        ("en", "That is {} today.", "possible", "impossible", "antonym"),
        ("de", "Das Essen war {} dort.", "gut", "schlecht", "antonym"),
        ("ru", "Это был {} день.", "хороший", "плохой", "antonym"),
        ("zh", "天气 很 {}。", "好", "坏", "antonym"),
        ("en", "It costs {} euros.", "15", "50", "number"),
        ("de", "Wir haben {} Kinder.", "zwei", "drei", "number"),
        ("ru", "Там было {} человек.", "20", "30", "number"),
        ("zh", "他 有 {} 本 书。", "12", "21", "number"),
        ("en", "We meet on {} again.", "Monday", "Tuesday", "name"),
        ("en", "We met {} in the park.", "Peter", "Hassan", "name"),
        ("ru", "Мы видели {} вчера.", "Петра", "Хасана", "name"),
    ],
)
def test_explain_assigns_category(explain, lang, template, left, right, category):
    assert get_changed_pairs(explain(template.format(right), template.format(left), lang=lang)) == {
        (left, right): category
    }


@pytest.mark.parametrize(
    ("lang", "template", "word", "negation"),
    [
        ("en", "The shop is {}open today.", "really", "not"),
        ("de", "Der Laden ist heute {}geöffnet.", "wirklich", "nicht"),
        ("ru", "Магазин сегодня {}работает.", "правда", "не"),
        ("zh", "商店 今天 {}营业。", "确实", "不"),
    ],
)
def test_explain_classifies_unaligned_words(explain, lang, template, word, negation):
    original, extended, negated = (template.format(text and f"{text} ") for text in ("", word, negation))
    assert get_changed_pairs(explain(original, original, lang=lang)) == {}
    assert get_changed_pairs(explain(extended, original, lang=lang)) == {(None, word): "extra"}
    assert get_changed_pairs(explain(original, extended, lang=lang)) == {(word, None): "missing"}
    assert get_changed_pairs(explain(negated, original, lang=lang)) == {(None, negation): "negation"}


@pytest.mark.parametrize("alignment", ["words", "subwords"])
def test_explain_reproduces_the_example_of_the_paper(explain, tmp_path, alignment):
    source = "Public debt will balloon, creating financial challenges around the world."
    hypothesis = "Государственный долг будет расти, создавая финансовые проблемы по всему миру."
    back_translation = "Public debt will grow, creating financial problems around the world."
    (tmp_path / "back.jsonl").write_text(json.dumps({"src": hypothesis, "mt": back_translation}))
    translator = f"file:{tmp_path / 'back.jsonl'}"
    segment = explain(hypothesis, source=source, lang="en-ru", translator=translator, alignment=alignment)
    assert get_changed_pairs(segment) == {("balloon", "grow"): "sense", ("challenges", "problems"): "sense"}
    paths = [pair.path for pair in segment.pairs if pair.path]
    assert paths == [("balloon", "grow"), ("challenge", "situation", "state", "difficulty", "problem")]
    # One edge of weight 1 costs 1 / (1 + 2).
    assert next(pair.cost for pair in segment.pairs if pair.left == "balloon") == pytest.approx(1 / 3)
    assert sum(pair.points for pair in segment.pairs) == pytest.approx(1 - segment.score)


def test_explain_matches_numbers_across_spellings(explain):
    segment = explain("It cost 2 million dollars.", "It cost 2,000,000 dollars.")
    assert "number" not in get_changed_pairs(segment).values()
    assert get_changed_pairs(explain("We have 3 cats.", "We have three cats.")) == {}
    assert parse_digits("1,500") == {1.5, 1500}


def test_explain_limits_only_the_product_of_word_counts(explain):
    segment = explain("The car is red" + "." * 3000, "The car is red.")
    assert [pair.category for pair in segment.pairs].count("extra") == 2999
    assert segment.score < 0.01
    with pytest.raises(mtgauge.InputError, match="2,001 words against 2,001"):
        explain("car " * 2001, "sedan " * 2001)
