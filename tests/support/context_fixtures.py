import pytest
from context_models import train_tiny_model
from tiny_models import save_tiny_model


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("encoder"), num_layers=3)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    return train_tiny_model(
        tmp_path_factory.mktemp("trained"), encoder, sources=300, parts=["adapter", "fields", "ensemble"], epochs=5
    )
