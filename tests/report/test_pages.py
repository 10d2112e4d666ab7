"""The shared parts of the reports, in Chromium."""

import csv

import pytest

import mtgauge
from mtgauge.report import segment_browser
from mtgauge.report.html import write_score_report

MARKUP = '</script><img src=x onerror="document.title=1"><script>document.title=1</script><!--'
SEGMENTS = [  # reference, old hypothesis, new hypothesis, old human score, new human score
    ("the cat sat on the mat", "the dog sat on the mat", "the cat sat on the mat", -5, 0),
    ("a storm closed the harbour today", "a storm closed the harbour today", "bad weather shut the port", 0, -1),
    ("my cat likes fresh fish", "my hound enjoys old bones", "my cat likes fresh fish", -25, 0),
    *((f"line {n} is filler text", f"line {n} is filler", f"line {n} is filler", -1, -1) for n in range(12)),
    ("plain words", MARKUP, "=SUM(A1)", -25, -25),
]


@pytest.fixture
def write_report(run, tmp_path):
    def run_command(command, baseline="old", label="news"):
        with (tmp_path / "table.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["system", "seg_id", "src", "ref", "mt", "human", "domain", f"{label} score"])
            for n, (reference, *columns) in enumerate(SEGMENTS, 1):
                for system, text, human in zip((baseline, "new"), columns[:2], columns[2:], strict=True):
                    writer.writerow([system, n, f"source {reference}", reference, text, human, label, human + n % 3])
        result = run(command, "--table", tmp_path / "table.csv", "--report", tmp_path / "page.html")
        assert result.exit_code == 0, result.stderr
        return tmp_path / "page.html"

    return run_command


def test_browser_sorts_and_searches_segments(open_page, write_report):
    page = open_page(write_report("compare"))
    assert page.segment_ids[:2] == [3, 1]
    assert page.map_elements("#segments li:nth-child(2) mark") == ["cat", "dog"]
    page.select_option("sort", "Largest losses")
    assert page.segment_ids[0] == 2
    page.select_option("score", "TER")
    assert page.segment_ids[0] == 2, "lower is better in TER, so the same segment is still the largest loss"
    page.select_option("sort", "Original order")
    page.find_element("#more").click()
    assert page.segment_ids == list(range(1, 17))
    page.find_element("[name=query]").send_keys("CAT")
    assert page.segment_ids == [1, 3]
    page.find_element("[name=query]").send_keys("(")
    assert page.map_elements("#count") == ["No segment matches."]


def test_browser_lists_words_that_one_system_matches(open_page, write_report):
    page = open_page(write_report("compare"))
    assert page.map_elements("#words figure:first-child button")[0] == "cat2 to 0"
    assert "harbour1 to 0" in page.map_elements("#words figure:last-child button")
    page.find_element("#words .good button").click()
    assert sorted(page.segment_ids) == [1, 3]


def test_page_sorts_tables_and_switches_tabs(open_page, write_report):
    page = open_page(write_report("meta"))
    for descending in (True, False):
        page.find_element("#measures th:nth-child(4) button").click()
        values = [float(text) for text in page.map_elements("#measures td:nth-child(4)")]
        assert values == sorted(values, reverse=descending)
    page = open_page(write_report("correlate"))
    page.find_element("#matrix .tab-list button:nth-child(2)").click()
    assert page.map_elements("#matrix .panel:not([hidden]) figcaption bdi") == ["Kendall, table"]


def test_browser_sorts_by_disagreement_with_human_scores(open_page, write_report):
    page = open_page(write_report("meta"))
    for control, label in {"system": "new", "score": "BLEU", "sort": "Underrated"}.items():
        page.select_option(control, label)
    assert page.segment_ids[0] == 2


@pytest.mark.parametrize("command", ["score", "compare", "correlate", "meta"])
def test_page_escapes_user_text_and_fits_narrow_viewport(open_page, write_report, command):
    page = open_page(write_report(command, baseline=MARKUP, label=MARKUP), width=360, scheme="dark")
    page.select_option("system", MARKUP)
    page.find_element("[name=query]").send_keys("plain")
    assert MARKUP in page.map_elements("#segments p")
    assert (page.map_elements("img"), len(page.map_elements("script"))) == ([], 2)
    assert page.driver.title.endswith("mtgauge")
    assert page.map_elements("html", "node.scrollWidth - node.clientWidth") == [0]
    assert page.map_elements("body", "getComputedStyle(node).backgroundColor") == ["rgb(17, 21, 27)"]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "direction", "marks"),
    [
        ("NASA أطلقت صاروخا جديدا", "NASA أطلقت قمرا جديدا", "rtl", ["صاروخا", "قمرا"]),
        ("แมวกินปลา", "แมวกินข้าว", "ltr", ["ปลา", "ข้าว"]),
        ("我们喜欢音乐", "我们喜欢电影", "ltr", ["音乐", "电影"]),
    ],
)
def test_browser_detects_direction_and_word_boundaries(open_page, tmp_path, reference, hypothesis, direction, marks):
    write_score_report(mtgauge.score({"one": [hypothesis]}, [reference]), tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert page.map_elements("#segments p", "getComputedStyle(node).direction") == [direction] * 2
    assert page.map_elements("#segments mark") == marks
    assert page.map_elements("#words bdi") == marks[:1]


def test_build_browser_data_samples_large_corpus(monkeypatch):
    references = [f"segment number {n}" for n in range(1000)]
    hypotheses = [*references[:776], "nonsense", *references[777:]]
    results = mtgauge.score({"a": references, "b": hypotheses}, references, "chrf")
    monkeypatch.setattr(segment_browser, "MAX_PAGE_CHARACTERS", 3000)
    data = segment_browser.build_browser_data({"": results})
    ids = [int(seg_id) for seg_id in data["datasets"][0]["ids"]]
    assert f"includes {len(ids)} of the 1,000 segments" in data["selection"]
    assert 777 in ids
    assert len(ids) < 60
    assert {seg_id // 100 for seg_id in ids} >= set(range(10))
