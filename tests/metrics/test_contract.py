"""What every metric in the registry must do."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from context_models import train_tiny_model
from local_service import reply_as_judge, run_mock_server
from tiny_metricx import save_tiny_metricx
from tiny_models import save_tiny_comet, save_tiny_model

import mtgauge
from mtgauge.metrics.options import get_option_fields
from mtgauge.metrics.registry import BUILT_IN, get_metric_class

pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice")

ROWS = [  # hypothesis, references, source
    ("the cat sat on a mat", ["the cat sat on the mat"], "die Katze und das"),
    ("a dog is not the café", ["the dog is not a café", "a dog sat"], "der Hund ist nicht"),
    ("", ["the mat is a cat"], "das ist die Katze"),
    ("the cat sat on a mat", ["the cat sat on the mat"], "die Katze und das"),
    ("on on on", ["a cat sat on a dog"], "Katze und Hund"),
]


@pytest.fixture(scope="module")
def small_models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("contract")
    model = save_tiny_model(directory / "encoder", num_layers=3)
    return {
        "default": {"model": model},
        "comet": {"model": save_tiny_comet(directory / "comet"), "empty": "zero"},
        "xcomet": {"model": save_tiny_comet(directory / "xcomet", "xcomet_metric")},
        "metricx": {"model": save_tiny_metricx(directory)},
        "bivert": {"model": model, "lexicon": "none"},
        "context": {"weights": train_tiny_model(directory, model, epochs=1).path},
    }


@pytest.fixture(params=BUILT_IN)
def score(request, small_models):
    name = request.param
    options = (
        small_models.get(name, small_models["default"]) if "model" in get_option_fields(get_metric_class(name)) else {}
    )

    def score_rows(rows):
        hypotheses, references, sources = zip(*rows, strict=True)
        return mtgauge.score(hypotheses, references, name, sources, "de-en", options)[name]

    with run_mock_server(reply_as_judge) if name == "judge" else nullcontext() as server:
        options = {"model": f"m@{server.url}"} if server else options
        yield score_rows


def test_statistics_are_independent_additive_and_in_range(score):
    whole, parts = score(ROWS), [score([row]) for row in ROWS]
    metric = whole.metric
    np.testing.assert_allclose(whole.segments, [part.segments[0] for part in parts], atol=1e-5)
    assert whole.score == pytest.approx(metric.score(sum(part.totals for part in parts)), abs=1e-5)
    assert metric.score(np.tile(whole.totals, (2, 3, 1))).tolist() == [[whole.score] * 3] * 2
    assert whole.segments[0] == whole.segments[3]
    assert ((metric.scale[0] <= whole.segments) & (whole.segments <= metric.scale[1])).all()
    # These two give an empty hypothesis the published model's own score, which their own tests assert.
    if metric.name not in ("xcomet", "metricx"):
        assert whole.segments[2] == metric.scale[not metric.higher_is_better]


def test_metric_normalizes_accents(score):
    hypothesis, references, source = ROWS[1]
    assert score([(hypothesis.replace("é", "e\u0301"), references, source)]).score == score([ROWS[1]]).score


def test_metric_has_a_description_and_signature_and_pickles(score):
    metric = score(ROWS).metric
    assert metric.title
    assert metric.summary
    assert metric.signature.startswith("nrefs:var|")
    assert pickle.loads(pickle.dumps(metric)).signature == metric.signature
