import json

import numpy as np
import pytest

import mtgauge
from mtgauge.metrics.bivert.categories import CATEGORIES
from mtgauge.metrics.bivert.weights import load_weights

VERSION_1_CATEGORIES = "extra missing stop inflection derivation sense name negation antonym number"
VERSION_1_DOCUMENT = {
    "format": "mtgauge-bivert-weights",
    "version": 1,
    "fitted_with": {},
    "slopes": dict.fromkeys(VERSION_1_CATEGORIES.split(), 2),
    "curves": {"sense": [[0, 0], [0.5, 1]]},
}


def test_load_weights_reads_version_1_with_a_byte_order_mark(tmp_path):
    (tmp_path / "weights.json").write_text("\ufeff" + json.dumps(VERSION_1_DOCUMENT), encoding="utf-8")
    (losses,) = load_weights(tmp_path / "weights.json").compute_losses(np.full((1, len(CATEGORIES)), 0.25))
    assert dict(zip(CATEGORIES, losses, strict=True)) == dict.fromkeys(VERSION_1_CATEGORIES.split(), 0.5) | {"sense": 1}


def test_load_weights_rejects_truncated_json(tmp_path):
    (tmp_path / "weights.json").write_text('{"format": "mtgauge-bivert-w')
    with pytest.raises(mtgauge.InputError, match="not a weights file"):
        load_weights(tmp_path / "weights.json")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"version": 2, "slopes": None}, "version 2"),
        ({"format": "other"}, "`format` must be 'mtgauge-bivert-weights', got 'other'"),
        ({"slopes": {}}, "damaged.*`slopes` lacks extra, missing"),
        ({"slopes": VERSION_1_DOCUMENT["slopes"] | {"stop": -1}}, ">= 0"),
        ({"slopes": VERSION_1_DOCUMENT["slopes"] | {"stop": float("inf")}}, "damaged"),
        ({"curves": {"sense": []}}, r"`curves\.sense` must"),
        ({"curves": {"sense": [[0, 0], [1, 2], [2, 1]]}}, r"`curves\.sense` must"),
        ({"curves": {"style": [[0, 0]]}}, r"`curves\.style` must"),
    ],
)
def test_load_weights_names_the_invalid_key(tmp_path, overrides, message):
    (tmp_path / "weights.json").write_text(json.dumps(VERSION_1_DOCUMENT | overrides))
    with pytest.raises(mtgauge.InputError, match=message):
        load_weights(tmp_path / "weights.json")
