import csv

import pytest

import mtgauge
from mtgauge.checks.untranslated import find_copies
from mtgauge.checks.wrong_language import find_wrong_language
from mtgauge.io.input_file import read_lines
from mtgauge.metrics.base import parse_signature
from mtgauge.metrics.bivert.lexicon import normalize_word

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

ENGLISH = [
    "The committee postponed its decision until the end of next month, because several members were ill that week.",
    "We have not yet received an answer from the company, although we wrote to them twice during the last summer.",
    "The weather will be fine tomorrow, but it stays cold in the mountains and there may be some snow at night.",
    "She told the reporters that the new bridge would be opened before the winter, if nothing else goes wrong.",
]
GERMAN = [
    "Der Ausschuss vertagte seine Entscheidung bis Ende nächsten Monats, weil mehrere Mitglieder krank waren.",
    "Wir haben noch keine Antwort von der Firma erhalten, obwohl wir ihr im letzten Sommer zweimal geschrieben haben.",
    "Morgen wird das Wetter schön, aber in den Bergen bleibt es kalt, und in der Nacht kann es etwas schneien.",
    "Sie sagte den Reportern, dass die neue Brücke vor dem Winter eröffnet werde, wenn nichts mehr schiefgeht.",
]
FRENCH = "Il fera beau demain, mais il fera toujours froid dans les montagnes et il pourrait neiger la nuit."
MIXED = [GERMAN[0], ENGLISH[1], FRENCH, GERMAN[3]]


@pytest.fixture(params=["semantic", "bertscore", "context", "bivert"])
def score(request, tiny_model):
    """Return a function that scores with one penalized metric on a tiny model."""
    metric = request.param

    def score_texts(hypotheses, references, sources, lang, **options):
        if metric == "context":
            options["weights"] = request.getfixturevalue("trained").path
        else:
            options["model"] = tiny_model
        if metric == "bivert":
            options |= {"lexicon": "none", "mode": "reference" if references else "direct"}
        results = mtgauge.score(hypotheses, references, metric, sources, lang, options)
        return results[metric]

    return score_texts


@pytest.mark.parametrize("references", [GERMAN, None])
def test_penalties_are_applied_counted_and_signed(score, references):
    with pytest.warns(mtgauge.Notice) as notices:
        result = score(MIXED, references, ENGLISH, "en-de")
    assert (result.segments > 0).tolist() == [True, False, False, True]
    messages = " ".join(str(notice.message) for notice in notices)
    assert "1 of 4 hypotheses as untranslated" in messages
    assert "1 of 4 hypotheses that are not in German" in messages
    fields = parse_signature(result.signature)
    assert (fields["copies"], fields["wrong_language"], fields["penalties"]) == ("penalise", "penalise", "v2")


@pytest.mark.parametrize("metric", ["semantic", "bivert"])
def test_reason_is_written_beside_each_segment(metric, tiny_model, tmp_path):
    for name, lines in {"hyp": MIXED, "ref": GERMAN, "src": ENGLISH}.items():
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    options = {"model": tiny_model} | ({"lexicon": "none"} if metric == "bivert" else {})
    files = mtgauge.TextFiles([tmp_path / "hyp"], [tmp_path / "ref"], tmp_path / "src", lang="en-de")
    mtgauge.score_files(files, metric, options, segments=tmp_path / "scores.csv")
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig") as file:
        assert [row[f"{metric}_penalty"] for row in csv.DictReader(file)] == ["", "untranslated", "wrong_language", ""]


def test_options_turn_penalties_off(score):
    result = score(MIXED, GERMAN, ENGLISH, "en-de", copies="ignore", wrong_language="ignore")
    assert (result.segments > 0).all()
    assert "penalties" not in parse_signature(result.signature)


def test_kept_names_and_markup_are_not_penalized(score):
    texts = ["OK", "Status", "Microsoft Teams", "%s: %s", "10 MB", "https://example.com/help/getting-started"]
    expected = score(texts, None, texts, "en-de", copies="ignore", wrong_language="ignore").segments
    assert score(texts, None, texts, "en-de").segments == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lang", "message"),
    [
        ("de-en", "source German, target English.*sources are in English and the hypotheses are in German"),
        ("fr-ca", "source French, target Catalan.*fr_CA.*sources are in English"),
        ("es-ar", "source Spanish, target Arabic.*hypotheses are in German"),
    ],
)
def test_pair_that_contradicts_sources_is_an_error(score, lang, message):
    with pytest.raises(mtgauge.InputError, match=message):
        score(GERMAN[:1], None, ENGLISH[:1], lang)


def test_region_mistaken_for_target_is_an_error(score):
    with pytest.raises(mtgauge.InputError, match=r"English \(Germany\).*write en-de.*hypotheses are in German"):
        score(GERMAN, None, ENGLISH, "en-DE")


def test_pair_that_contradicts_references_is_an_error(score):
    with pytest.raises(mtgauge.InputError, match="references are in German"):
        score(GERMAN, GERMAN[::-1], None, "de-en")


@pytest.mark.parametrize("hypotheses", [[FRENCH], [FRENCH] * 4, ENGLISH])
def test_bad_system_is_penalized_without_error(score, hypotheses):
    assert score(hypotheses, None, ENGLISH[: len(hypotheses)], "en-de").score == 0


@pytest.mark.parametrize(("vocalized", "plain"), [("كِتَابٌ", "كتاب"), ("مَدْرَسَـة", "مدرسة"), ("שָׁלוֹם", "שלום")])
def test_normalize_word_strips_arabic_and_hebrew_vowel_marks(vocalized, plain):
    assert normalize_word(vocalized) == plain


def test_correct_ui_strings_are_not_penalized(shared):
    corpus = mtgauge.TableFile(shared / "formats" / "po" / "django-conf.de.po").read()
    assert not any(find_copies(corpus.hypotheses, corpus.sources, source_lang="en", target_lang="de"))
    assert not any(find_wrong_language(corpus.hypotheses, "de"))


def test_malay_references_are_rarely_copies_of_indonesian(shared):
    sources, references = (read_lines(shared / f"multiway/flores200-devtest/{code}.txt.gz") for code in ("ind", "msa"))
    assert sum(map(bool, find_copies(references, sources, source_lang="id", target_lang="ms"))) <= 5
    assert sum(map(bool, find_copies(references, sources))) <= 5
