"""The pages of `score` and `compare` and their segment browser, in Chromium."""

import datetime
from dataclasses import dataclass

import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.precomputed import PrecomputedMetric
from mtgauge.report.comparison_page import write_compare_report
from mtgauge.report.html import write_score_report
from mtgauge.scoring.score_columns import add_column

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

REFERENCES = ["the cat sat down", "a long catalogue", "كَتَبَ الولد", "كتب المعلم", "my cat sleeps"]
SYSTEMS = {
    "a": REFERENCES,
    "b": ["the dog sat down", "a long list", "كَتَبَ الولد", "كتب المعلم", "my dog sleeps"],
    "c": ["one two three four five six seven eight", *REFERENCES[1:]],
}
# The canvas converts any CSS color to sRGB.
CONTRAST_RATIO = """(() => {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const [low, high] = ["color", "backgroundColor"].map((key) => {
    context.fillStyle = getComputedStyle(node)[key];
    context.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }).sort((a, b) => a - b);
  return high / low;
})()"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture
def score_page(open_page, path):
    write_score_report(mtgauge.score(SYSTEMS, REFERENCES, "chrf,ter,postedit"), path, title="Q3 \x1b[31m<review>")
    return open_page(path)


def enter_query(page, query):
    page.find_element("[name=query]").clear()
    page.find_element("[name=query]").send_keys(query)
    return sorted(page.segment_ids)


def test_score_page_has_title_date_glossary_and_labeled_outliers(score_page):
    assert score_page.map_elements("h1") == ["Q3 \ufffd[31m<review>"]
    assert datetime.date.fromisoformat(score_page.map_elements("time")[0]).year > 2000
    assert "letter sequences" in score_page.map_elements("#glossary dd")[0]
    assert "unedited" in score_page.map_elements("#bands td")
    assert score_page.map_elements("#distribution figure:nth-child(2) i:last-child", "node.title") == ["95 to 200: 1"]


def test_browser_searches_ids_words_and_unvowelled_text(score_page):
    assert enter_query(score_page, "#4") == [4]
    assert enter_query(score_page, "كتب") == enter_query(score_page, "كَتَبَ") == [3, 4]
    assert set(score_page.map_elements(".match")) == {"كتب", "كَتَبَ"}
    assert enter_query(score_page, "CAT") == [1, 2, 5]
    score_page.select_option("system", "b")
    score_page.select_option("other", "No other system")
    assert score_page.map_elements("#words button")[0] == "catmissed 2 of 2"
    score_page.find_element("#words button").click()
    assert sorted(score_page.segment_ids) == [1, 5]
    score_page.driver.refresh()
    assert score_page.map_elements("[name=system], [name=other], [name=query]", "node.value") == ["1", "none", '"cat"']
    assert sorted(score_page.segment_ids) == [1, 5]


def test_browser_swaps_systems_and_marks_the_winner_as_good(score_page):
    score_page.select_option("system", "b")
    score_page.select_option("other", "c")
    score_page.select_option("system", "c")
    assert score_page.map_elements("[name=system], [name=other]", "node.selectedOptions[0].text") == ["c", "b"]
    enter_query(score_page, "#1")
    assert score_page.map_elements("#segments .line.good > bdi") == ["b"]
    assert score_page.map_elements("#segments .line.bad > bdi") == ["c"]
    assert "scores better" in score_page.map_elements("#mark-key .good")[0]


def test_browser_shows_penalty_reasons(open_page, path):
    @dataclass(frozen=True, kw_only=True)
    class PenalizingMetric(PrecomputedMetric):
        def get_segment_penalties(self, statistics):
            return ["" if value else "untranslated" for value in statistics[:, 0]]

    results = mtgauge.score({"a": REFERENCES}, REFERENCES, "chrf")
    write_score_report(add_column(results, PenalizingMetric(name="x", title="X"), np.array([1.0, 0, 1, 1, 1])), path)
    page = open_page(path)
    assert page.map_elements(".penalty") == ["Penalty in X: untranslated."]
    assert page.map_elements("li:has(.penalty) .segment-header") == ["#2"]


def test_compare_page_names_too_few_documents(open_page, path):
    write_compare_report(mtgauge.compare(SYSTEMS, REFERENCES, "chrf", documents=range(5)), path)
    page = open_page(path)
    assert "With 5 documents" in page.map_elements("h1")[0]
    assert any("--by-segment" in notice for notice in page.map_elements(".notice"))


@pytest.mark.parametrize(("width", "scheme"), [(390, "light"), (1280, "dark")])
def test_compare_page_with_several_langs_is_readable(open_page, path, width, scheme):
    rng = np.random.default_rng(0)
    words = rng.integers(1000, size=(120, 10)).astype(str)
    references = list(map(" ".join, words))
    systems = {
        f"system {rate}": list(map(" ".join, np.where(rng.random(words.shape) < rate, "x", words)))
        for rate in (0.4, 0.1, 0.7)
    }
    corpus = mtgauge.score(systems, references, "chrf", lang=["en-de", "en-fr"] * 60).corpus
    corpus = corpus.select_rows([*range(240), *range(240, 360, 2)])
    write_compare_report(mtgauge.compare(corpus, all_pairs=True), path)
    page = open_page(path, width, scheme)
    assert page.map_elements("#langs .panel:not([hidden]) thead th") == ["Average", "Mean rank", "en-de", "en-fr"]
    average, mean_rank, _, french = page.map_elements("#langs .panel:not([hidden]) tbody tr:last-child td")
    assert (average, mean_rank, french) == ("n/a", "n/a", "-")
    assert min(page.map_elements(".heat tbody td:not(.blank)", CONTRAST_RATIO)) >= 4.5
    assert page.map_elements("html", "node.scrollWidth - node.clientWidth") == [0]
    page.find_element("#intervals .tab-list button:nth-child(2)").click()
    panel = "#intervals .panel:not([hidden])"
    assert page.map_elements(f"{panel} .tag")[:3] == ["rank 1 (1)", "rank 2 (2)", "rank 3 (3)"]
    assert "best and the worst position" in page.map_elements(f"{panel} > .note")[0]
    assert min(page.map_elements(f"{panel} .track s", "node.offsetWidth - node.nextElementSibling.offsetWidth")) > 2
    label_gap = "node.getBoundingClientRect().left - node.previousElementSibling.getBoundingClientRect().right"
    assert min(page.map_elements(f"{panel} .axis span + span", f"node.offsetWidth ? {label_gap} : 0")) >= 0
    page.find_element(f"{panel} summary").click()
    page.map_elements(f"{panel} .scroll", "node.scrollLeft = 200")
    offset = "node.getBoundingClientRect().left - node.closest('.scroll').getBoundingClientRect().left"
    assert max(map(abs, page.map_elements(f"{panel} td:first-child", offset))) < 1
    page.select_option("system", "en-fr · system 0.1")
    assert all(seg_id % 2 == 0 for seg_id in page.segment_ids)
