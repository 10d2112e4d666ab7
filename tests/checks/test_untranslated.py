import pytest

from mtgauge.checks.untranslated import find_copies

SENTENCE = "The committee postponed its decision until the end of next month."


def compute_fraction(hypothesis, source, reference=None, **languages):
    (copy,) = find_copies([hypothesis], [source], reference and [[reference]], **languages)
    return copy.fraction if copy else 0


@pytest.mark.parametrize(
    ("hypothesis", "source", "reference", "expected"),
    [
        ("Good morning, everyone!", "good morning, everyone", "Guten Morgen zusammen", 1),
        ("Michael Jackson cantaba", "Michael Jackson sang", "Michael Jackson cantó", 0),
        ("uno dos tres four five six seven eight nine", "one two three four five six seven eight nine", "x", 2 / 3),
        ("Es spielen Ann Lee, Bo Wu, Cy Young", "Playing are Ann Lee, Bo Wu, Cy Young", "Ann, Bo und Cy spielen", 0),
        ("The New York Times miente", "The New York Times lies", "The New York Times no dice la verdad", 0),
        ("我们明天去北京看朋友", "我们明天去北京看朋友。", "We visit friends", 1),
        ("啊我们明天去北京看朋友", "我们明天去北京看朋友。", "We visit friends", 10 / 11),
        ("明日北京へ友達に会いに行く", "我们明天去北京看朋友", "明日は北京に行きます", 0),
        ("ཀཁགངཅཆཇཉཏཐདནཔཕ", "ཁགངཅཆཇཉཏཐདནཔཕ", "Tibetan letters count as words", 13 / 14),
        ("", "", "", 0),
    ],
)
def test_copied_fraction_equals_worked_examples(hypothesis, source, reference, expected):
    assert compute_fraction(hypothesis, source, reference) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "OK",
        "Good morning!",
        "Microsoft Teams",
        "Adobe Acrobat Reader DC",
        "Universally Unique Identifier",
        "The Lord of the Rings",
        "%s: %s",
        "10 MB",
        "{first_name} {middle_name} {last_name} {user_name}",
        "https://example.com/help/getting-started/how-to-install",
        '<a href="/help" class="link large blue">PDF</a>',
        "git commit --amend --no-edit",
        "user_name, file_size, config.yaml, /usr/local/bin",
        "Яндекс Карты",
        "東京大学",
        "नरेंद्र दामोदरदास मोदी",
    ],
)
def test_names_markup_and_short_texts_are_not_copies(text):
    assert compute_fraction(text, text) == 0


@pytest.mark.parametrize(
    "text",
    [
        SENTENCE,
        SENTENCE.upper(),
        SENTENCE.title(),
        "Could not open %s for writing.",
        "Die Datei konnte nicht geöffnet werden.",
        "Комитет отложил решение до конца следующего месяца.",
        "أجلت اللجنة قرارها حتى نهاية الشهر المقبل",
        "समिति ने अपना फ़ैसला अगले महीने तक टाल दिया।",
        "위원회는 다음 달 말까지 결정을 연기했다.",
        "委員会は決定を来月末まで延期した。",
        "คณะกรรมการเลื่อนการตัดสินใจไปจนถึงสิ้นเดือนหน้า",
    ],
)
def test_copied_sentence_is_found_in_every_script(text):
    assert compute_fraction(text, text) == compute_fraction(text, text, "Otra cosa") == 1
    assert compute_fraction(text, text, text) == 0


def test_spans_cover_copied_sentence_of_long_paragraph():
    translated = "Wir haben lange darüber gesprochen, aber niemand wollte etwas dazu sagen oder auch nur zuhören. " * 3
    hypothesis = f"<b>{translated}</b>{SENTENCE}"
    (copy,) = find_copies([hypothesis], [f"We talked for a long time. {SENTENCE}"])
    assert [hypothesis[start:end] for start, end in copy.spans] == [SENTENCE.removesuffix(".")]
    assert 0 < copy.fraction < 1 / 3


@pytest.mark.parametrize("languages", [{}, {"target_lang": "ms"}, {"source_lang": "id", "target_lang": "ms"}])
def test_only_exact_copy_counts_between_close_languages(languages):
    source = "Mereka akan datang ke rumah kami pada hari itu karena ingin bertemu."
    assert compute_fraction(source.replace("karena", "kerana"), source, **languages) == 0
    assert compute_fraction(source, source, **languages) == 1
    assert compute_fraction(source.replace("karena", "because"), source, source_lang="id", target_lang="en") == 0.75
