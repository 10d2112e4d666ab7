from pathlib import Path

import pytest
from span_metric import install_digit_metric

import mtgauge

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

SYSTEMS = {"old": ["1 2 3", "a", "b 4", "c"], "new": ["x", "a", "b 4", "e\u0301 <i>56</i>"]}


@pytest.fixture(autouse=True)
def digit_metric(monkeypatch):
    install_digit_metric(monkeypatch)


def test_explain_divides_lead_among_segments_and_categories():
    difference = mtgauge.explain(SYSTEMS, list("wxyz"), metric="digits").difference
    assert (difference.better, difference.worse, difference.points) == ("new", "old", pytest.approx(0.5))
    assert [(segment.seg_id, segment.points) for segment in difference.segments] == [(1, 0.75), (4, -0.25)]
    assert sum(difference.error_types.values()) == pytest.approx(0.5)


def test_explain_weights_language_pairs_equally():
    result = mtgauge.explain(SYSTEMS, list("wxyz"), lang=["en-de", "en-fr", "en-fr", "en-fr"], metric="digits")
    scores = [result.results[name]["digits"].score for name in ("new", "old")]
    assert result.difference.points == pytest.approx(scores[0] - scores[1]) == pytest.approx(3 / 2 - 1 / 6)
    assert sum(error["points"] for error in result.profiles["old"].values()) == pytest.approx(1 - scores[1])


def test_explain_command_gives_offsets_into_unnormalized_hypothesis(run, run_json, write_lines):
    arguments = [*(write_lines(f"{name}.txt", texts) for name, texts in SYSTEMS.items()), "-m", "digits"]
    arguments += ["-r", write_lines("ref.txt", list("wxyz"))]
    document = run_json("explain", *arguments, "--report", "why.html", "--title", "Release 2")
    segment = document["segments"][-1]
    assert [segment["hypothesis"][span["start"] : span["end"]] for span in segment["spans"]] == ["56"]
    assert document["difference"]["segments"][0]["seg_id"] == 1
    page = Path("why.html").read_text()
    assert '&lt;i&gt;<mark class="major" title="major">56</mark>' in page
    assert all(text in page for text in ("<h2>old</h2>", "<h2>new</h2>", "Release 2"))
    assert all(f'<section id="system-{number}"' in page for number in (1, 2))  # The page links each section.
    assert "in the order of the input" in page
    assert "new leads old by 0.5000 Digits" in run("explain", *arguments).stdout


def test_explain_refuses_metric_without_spans():
    with pytest.raises(mtgauge.InputError, match=r"'chrf' \(-m\) does not mark errors.*bivert"):
        mtgauge.explain(["a"], ["a"], metric="chrf")
