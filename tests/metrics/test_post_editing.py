import re

import pytest
import sacrebleu

import mtgauge

POST_EDITED = "one two three four five six seven eight nine ten"
# Unedited, one changed case (10%), only spacing changed, two words (20%), five words (50%), empty.
HYPOTHESES = [
    f"{POST_EDITED} ",
    POST_EDITED.capitalize(),
    POST_EDITED.replace(" ", "  ", 1),
    "x y three four five six seven eight nine ten",
    "one two three four five",
    "",
]


@pytest.mark.filterwarnings("ignore::mtgauge.Notice")
def test_post_editing_counts_segments_and_words_per_band():
    result = mtgauge.score(HYPOTHESES, [POST_EDITED] * 6, "postedit")["postedit"]
    expected = sacrebleu.corpus_ter(HYPOTHESES, [[POST_EDITED] * 6], case_sensitive=True).score
    assert result.score == pytest.approx(expected) == 30
    assert [(band["segments"], band["words"]) for band in result.details["bands"]] == [
        (1, 10),
        (2, 20),
        (1, 10),
        (1, 10),
        (1, 10),
    ]
    assert result.details["unedited_share"] == 1 / 6


def test_score_command_prints_the_bands(run, tmp_path):
    (tmp_path / "mt").write_text("a b\nc d e f\n")
    (tmp_path / "pe").write_text("a b\nC d e f\n")
    lines = run("score", tmp_path / "mt", "-r", tmp_path / "pe", "-m", "postedit").stdout.splitlines()
    assert ["mt", "unedited", "1", "50.0", "2", "33.3"] in [line.split() for line in lines]


def test_bands_are_listed_per_language_pair_in_the_output_and_the_report(run, tmp_path):
    (tmp_path / "t.csv").write_text("lang,mt,ref\nen-de,a b,a b\nen-fr,c d e,c d x\n")
    result = run("score", "--table", tmp_path / "t.csv", "-m", "postedit", "--report", tmp_path / "r.html")
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    report_text = " ".join(re.sub("<[^>]*>", " ", (tmp_path / "r.html").read_text(encoding="utf-8")).split())
    for expected in ["en-de system unedited 1 100.0 2 100.0", "en-fr system 25% to 50% 1 100.0 3 100.0"]:
        assert expected in rows
        assert expected in report_text
