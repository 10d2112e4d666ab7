import gzip
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from rapidfuzz.distance import Levenshtein

import mtgauge
from mtgauge.filtering import selection
from mtgauge.io import input_file

NOISY = [
    ("The cat sleeps.", "猫在睡觉。", "kept"),
    ("", "空的。", "empty"),
    ("Nothing there.", " \u200b ... ", "empty"),
    ("Copied as it is.", "Copied as it is.", "copy"),
    ("Copied, but louder.", "COPIED BUT LOUDER!", "copy"),
    ("A long sentence that was copied with one slip.", "A long sentence that was copied with one slop.", "copy"),
    ("Good morning.", "Доброе утро.", "wrong_script"),
    ("两边反了。", "The sides are swapped.", "swapped"),
    ("The cat sleeps.", "猫在睡觉。", "duplicate"),
    ("the  CAT sleeps.", "猫 在 睡觉 。", "duplicate"),
    ("The cat sleeps?", "猫在睡觉？", "kept"),
    ("The cat sleeps.", "小猫睡着了。", "kept"),
    ("I use Microsoft Windows.", "我用Microsoft Windows。", "kept"),
    ("It costs 1.5.", "价格是1.5。", "kept"),
    ("It costs 15.", "价格是15。", "kept"),
]
SOURCES, TARGETS, OUTCOMES = map(list, zip(*NOISY, strict=True))

# The round trips have 1, 0, 2 and 0 of 4 tokens wrong.
ENGLISH = ["a b c d", "e f g h", "i j k l", "m n o p"]
RUSSIAN = ["один", "два", "три", "четыре"]
BACK = ["a b c x", "e f g h", "i j x x", "m n o p"]


@pytest.fixture
def write(tmp_path):
    def write_lines(name, texts):
        (tmp_path / name).write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
        return tmp_path / name

    return write_lines


@pytest.mark.parametrize("lang", ["en-zh", "eng_Latn-zho_Hans", None])
def test_filter_gives_each_pair_its_outcome(lang):
    assert mtgauge.filter(SOURCES, TARGETS, lang=lang).outcome_names == OUTCOMES


def test_filter_normalizes_accents_for_duplicates():
    assert mtgauge.filter(["café", "cafe\u0301"], ["咖啡", "咖啡"]).outcome_names == ["kept", "duplicate"]


def test_filter_reports_swapped_files():
    with pytest.warns(mtgauge.Notice, match="same order"):
        assert mtgauge.filter(RUSSIAN, ENGLISH, lang="en-ru").counts["wrong_script"] == 4


def test_filter_keeps_text_in_a_rare_script():
    assert mtgauge.filter(["Hello", "Thanks"], ["ᎣᏏᏲ", "ᏩᏙ"], lang="en-chr").outcome_names == ["kept", "kept"]


def test_filter_excludes_sentences_in_any_spelling_on_either_side_and_inside_lines(write):
    held_out = write("dev.txt", ["I saw Tom.", "", "Prices rose sharply. Nobody knows why.", "谢谢你。"])
    pairs = [
        ("i saw TOM", "甲", "excluded"),
        ("I saw Tom. He waved.", "乙", "excluded"),
        ("Nobody knows why!", "丙", "excluded"),
        ("Thank you.", "谢谢你!", "excluded"),
        ("I saw Tom yesterday.", "丁", "kept"),
    ]
    sources, targets, expected = zip(*pairs, strict=True)
    assert mtgauge.filter(sources, targets, lang="en-zh", exclude=[held_out]).outcome_names == list(expected)


@pytest.mark.parametrize(
    ("kwargs", "rows", "cutoff"),
    [
        ({"keep": 3}, [0, 1, 3], 0.75),
        ({"keep": 1}, [1], 1.0),
        ({"keep": 99}, [0, 1, 2, 3], 0.5),
        ({"threshold": 0.75}, [0, 1, 3], 0.75),
        ({"threshold": 0.8, "keep": 3}, [1, 3], 1.0),
        ({"metric": "ter", "keep": 3}, [0, 1, 3], 25.0),
        ({"metric": "ter", "threshold": 10}, [1, 3], 0.0),
    ],
)
def test_filter_ranks_by_round_trip(kwargs, rows, cutoff):
    result = mtgauge.filter(ENGLISH, RUSSIAN, lang="en-ru", round_trips=BACK, **kwargs)
    assert (result.rows.tolist(), result.cutoff) == (rows, cutoff)


def test_filter_drops_a_copy_before_ranking():
    sources = ["we are here", "they are gone"]
    back = ["we are here", "they are away"]
    result = mtgauge.filter(sources, ["we are here", "sie sind weg"], lang="en-de", round_trips=back, keep=1)
    assert result.outcome_names == ["copy", "kept"]


def test_filter_tokenizes_a_round_trip_for_the_source_language():
    result = mtgauge.filter(["我们今天去北京"], ["We go today"], lang="zh-en", round_trips=["我们今天去上海"])
    assert 0.4 < result.cutoff < 1


def test_filter_back_translates_only_kept_pairs(write):
    translator = f"file:{write('ru', RUSSIAN)},{write('en', BACK)}"  # It refuses any other text.
    result = mtgauge.filter([*ENGLISH, "copy"], [*RUSSIAN, "copy"], lang="en-ru", back_translator=translator, keep=2)
    assert result.rows.tolist() == [1, 3]


def test_filter_with_references_equals_score():
    result = mtgauge.filter(RUSSIAN, BACK, lang="ru-en", references=ENGLISH, metric="chrf", keep=3)
    assert result.cutoff == mtgauge.score(BACK, ENGLISH, "chrf")["chrf"].segments[0]


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 70), st.integers(1, 9))
def test_filter_equals_sorting_in_memory_for_any_chunk_size(seed, keep, block):
    rng = random.Random(seed)
    sources, back = ([" ".join(rng.choices("ab", k=3)) for _ in range(90)] for _ in range(2))
    targets = rng.choices(RUSSIAN + ["пять", "шесть"], k=90)  # noqa: RUF005
    first_rows = {pair: row for row, pair in reversed(list(enumerate(zip(sources, targets, strict=True))))}
    similarities = {
        row: Levenshtein.normalized_similarity(sources[row].split(), back[row].split()) for row in first_rows.values()
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "_BLOCK_ROWS", block)
        patch.setattr("mtgauge.filtering.inputs.CHUNK_LINES", 7 * block)
        result = mtgauge.filter(sources, targets, lang="en-ru", round_trips=back, keep=keep)
    assert result.rows.tolist() == sorted(sorted(similarities, key=lambda row: (-similarities[row], row))[:keep])
    assert result.counts["duplicate"] == 90 - len(first_rows)


def test_filter_command_writes_pairs_scores_and_counts(run, write, tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "CHUNK_LINES", 1)
    files = [write(name, texts * 10) for name, texts in {"en": ENGLISH, "ru": RUSSIAN, "back": BACK}.items()]
    outputs, scores = [tmp_path / "out.en", tmp_path / "out.ru.gz"], tmp_path / "scores.tsv"
    options = ["--round-trips", files[2], "-n", 2, "--threshold", 0.6, "--output", *outputs, "--scores", scores]
    report = json.loads(run("filter", *files[:2], "-l", "en-ru", *options, "-f", "json").stdout)
    assert outputs[0].read_text() == "e f g h\nm n o p\n"
    assert gzip.decompress(outputs[1].read_bytes()).decode() == "два\nчетыре\n"
    counts = {name: count for name, count in report["counts"].items() if count}
    assert counts == {"kept": 2, "duplicate": 36, "below_threshold": 1, "outside_top": 1}
    assert scores.read_text().splitlines()[:6] == [
        "line\toutcome\tscore",
        "1\toutside_top\t0.75",
        "2\tkept\t1.0",
        "3\tbelow_threshold\t0.5",
        "4\tkept\t1.0",
        "5\tduplicate\t",
    ]


def test_filter_command_reads_windows_text_from_standard_input(run, write, tmp_path):
    piped = "\ufeff" + "".join(f"{text}\r\n" for text in SOURCES)
    result = run("filter", "-", write("zh", TARGETS), "--output", tmp_path / "a", tmp_path / "b", stdin=piped.encode())
    kept = [source for source, _, outcome in NOISY if outcome == "kept"]
    assert (tmp_path / "a").read_bytes().decode() == "".join(f"{text}\n" for text in kept)
    assert "wrong script" in result.stdout


def test_filter_keeps_output_aligned_with_a_line_break_in_a_segment(tmp_path):
    mtgauge.filter(["two\nlines", "next"], ["两行", "下一个"], [tmp_path / "a", tmp_path / "b"])
    assert (tmp_path / "a").read_text() == "two lines\nnext\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("en short --output a b", "has 4 lines but"),
        ("en ru --output en b", "would be overwritten"),
        ("en ru --output a ./a", "Name two files"),
        ("en ru --keep 2", "Ranking needs a metric"),
        ("en ru -m chrf --keep 2", "one language"),
        ("en ru -m lexical --round-trips en", "one metric"),
        ("en ru --round-trips en --threshold 80", "runs from 0 to 1"),
        ("en ru --round-trips en --keep 0", "above 0"),
        ("en ru --round-trips en -r ru", "only one of"),
        ("en ru --round-trips en -o nonsense=1 --output a b", "Unknown option"),
        ("en ru -o nonsense=1 --output a b", "names none"),
        ("en ru --skip nmber", "'number'"),
        ("en ru --checks term", "needs glossary"),
        ("en ru --max-length-ratio 1", "above 1"),
        ("en ru --output a", "or be two files"),
        ("en ru --output a.tmx", "or be two files"),
        ("en ru --output a.csv b.csv", "name one"),
        ("en ru --output a.csv -l en-ru -l en-de", "given 2 times"),
        ("en ru --dropped ru", "must end in"),
        ("en ru --only comet", "no column of scores"),
        ("en ru --only comet -m chrf", "only one of"),
        ("en ru --lower-is-better", "need only"),
        ("en ru --column src=a", "apply to a table"),
        ("en", "give targets (TGT) too"),
        ("--keep 2", "Give SRC and TGT"),
    ],
)
def test_filter_command_rejects_invalid_arguments_and_writes_no_file(
    run, write, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write("en", ENGLISH), write("ru", RUSSIAN), write("short", RUSSIAN[:3])
    result = run("filter", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["en", "ru", "short"]


def test_filter_keeps_human_translations_in_every_script(shared):
    texts = {
        path.name[:3]: input_file.read_lines(path) for path in (shared / "multiway/flores200-dev").glob("*.txt.gz")
    }
    english = texts.pop("eng")
    assert len(texts) >= 20
    kept_shares = []
    for lang, targets in texts.items():
        result = mtgauge.filter(english, targets, lang=f"en-{lang}")
        is_other_check = np.isin(result.outcome_names, ["encoding", "number"])  # The references have such errors.
        assert np.mean((result.outcomes == 0) | is_other_check) > 0.995, lang
        kept_shares.append(np.mean(result.outcomes == 0))
    assert np.mean(kept_shares) > 0.99


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
def test_filter_ranks_targets_by_their_sources_with_a_model_metric(tmp_path):
    from tiny_models import save_tiny_model

    targets, options = ["the cat", "a dog runs", "sat on it", "good day"], {"model": save_tiny_model(tmp_path, "bert")}
    scores = mtgauge.score(targets, None, "semantic", ENGLISH, options=options)["semantic"].segments
    result = mtgauge.filter(ENGLISH, targets, metric="semantic", options=options, keep=2)
    assert result.rows.tolist() == sorted(np.argsort(scores)[2:])
