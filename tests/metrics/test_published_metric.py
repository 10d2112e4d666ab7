"""The notices that COMET, XCOMET and MetricX share."""

from pathlib import Path

import pytest
from tiny_metricx import save_tiny_metricx
from tiny_models import save_tiny_comet

import mtgauge
from mtgauge.errors import record_notices

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.errors.Notice")

SOURCE = "der Hund ist nicht die Katze und das ist nicht der Hund"


def save_model(directory, name):
    if name == "metricx":
        return save_tiny_metricx(directory)
    return save_tiny_comet(directory, "xcomet_metric" if name == "xcomet" else "regression_metric")


def collect_notices(name, model, hypotheses, lang="de-en"):
    references, sources = ["the dog"] * len(hypotheses), [SOURCE] * len(hypotheses)
    with record_notices() as notices:
        mtgauge.score(hypotheses, references, name, sources, lang, {"model": model})
    return [notice for notice in notices if notice.startswith(f"{name}:")]


@pytest.mark.parametrize("name", ["comet", "xcomet", "metricx"])
def test_notices_count_copied_and_truncated_segments(tmp_path, name):
    model = save_model(tmp_path, name)
    copied, truncated = collect_notices(name, model, ["a dog", SOURCE, SOURCE, "the cat " * 800])
    assert "2 of 4 hypotheses copy the source" in copied
    assert "1 of 4 segments exceed" in truncated
    assert collect_notices(name, model, ["a dog", SOURCE], lang="de-de") == []


@pytest.mark.parametrize(
    ("name", "directory", "readme", "expected"),
    [
        ("xcomet", "XCOMET-XL", "", ["CC-BY-NC-SA-4.0"]),
        ("xcomet", "own", "", []),
        ("comet", "own", "---\r\nlanguage: en\r\nlicense:\r\n- cc-by-nc-4.0\r\n---\r\n", ["CC-BY-NC-4.0"]),
        ("metricx", "own", "---\nlicense: 'cc-by-nc-nd-3.0'\n---\n", ["CC-BY-NC-ND-3.0"]),
        ("metricx", "own", "---\nlicense: apache-2.0\n---\n", []),
    ],
)
def test_notices_name_non_commercial_license(tmp_path, name, directory, readme, expected):
    model = Path(save_model(tmp_path / directory, name))
    (model / "README.md").write_text(readme, newline="")
    assert collect_notices(name, str(model), ["a dog"]) == [
        f"{name}: {model.name} has the licence {license_name}, which allows only non-commercial use."
        for license_name in expected
    ]
