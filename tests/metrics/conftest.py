import json
from pathlib import Path

import pytest
from tiny_models import save_tiny_model


@pytest.fixture(scope="session")
def golden():
    """Load the peers' scores, from make_golden.py."""
    return json.loads(Path(__file__).with_name("golden.json").read_text())


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Save a four-layer sentence-transformers model, and return its directory."""
    directory = tmp_path_factory.mktemp("tiny")
    (directory / "modules.json").write_text('[{"type": "sentence_transformers.models.Transformer", "path": ""}]')
    return save_tiny_model(directory, num_layers=4)
