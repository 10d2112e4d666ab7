import json
from pathlib import Path

import numpy as np
import pytest

from mtgauge.metrics.bivert.categories import CATEGORIES
from mtgauge.metrics.bivert.weights import load_weights
from mtgauge.training.bivert import fit_weights

RATED_TABLE = Path(__file__).parents[2] / "examples" / "rated.csv"
SENSE, MISSING, STOP = map(CATEGORIES.index, ("sense", "missing", "stop"))


def generate_features():
    """Generate sources with large target offsets, which `stop` predicts without separating their translations."""
    rng = np.random.default_rng(0)
    source_indices, offsets = np.repeat(np.arange(500), 6), np.repeat(rng.random(500), 6)
    features = np.zeros((3000, len(CATEGORIES)))
    features[:, [SENSE, MISSING]], features[:, STOP] = rng.random((3000, 2)) / 5, offsets
    return features, 5 * offsets, source_indices


def test_fit_weights_linear_recovers_slopes_and_ignores_source_offsets():
    features, offsets, source_indices = generate_features()
    targets = offsets + 2 * features[:, SENSE] + features[:, MISSING]
    slopes = fit_weights(features, targets, source_indices, "linear", 0).slopes
    assert slopes["sense"] / slopes["missing"] == pytest.approx(2, rel=1e-4)
    assert slopes["stop"] == 0.1


def test_fit_weights_boosted_finds_a_step_and_is_monotonic():
    features, offsets, source_indices = generate_features()
    targets = offsets + np.where(features[:, SENSE] > 0.1, 1, 0) - features[:, MISSING]
    weights = fit_weights(features, targets, source_indices, "boosted", 0)
    probes = np.outer([0.02, 0.07, 0.13, 0.18], np.ones(len(CATEGORIES)))
    increments = np.diff(weights.compute_losses(probes), axis=0)
    assert (increments > 0).all()
    curve_increments = increments[:, SENSE] - weights.slopes["sense"] * np.diff(probes[:, SENSE])
    assert curve_increments[1] > 5 * max(curve_increments[0], curve_increments[2], 0)


@pytest.mark.parametrize("method", ["linear", "boosted"])
def test_train_command_saves_weights_that_score_uses(run, tmp_path, method):
    path = tmp_path / "weights.json"
    arguments = ["--table", RATED_TABLE, "-l", "en-de", "-o", "lexicon=none", "-f", "json"]
    training = json.loads(run("train", "bivert", *arguments, "--method", method, "--output", path).stdout)
    assert sum(training["importance"].values()) == pytest.approx(1)
    assert training["validation"][0]["measure"] == "acc_eq"
    scores = json.loads(run("score", *arguments, "-m", "bivert", "-o", f"weights={path}").stdout)
    assert f"weights:{load_weights(path).digest}" in scores["systems"][0]["scores"]["bivert"]["signature"]
