import pytest
from tiny_wordnets import save_tiny_wordnets


@pytest.fixture(scope="session")
def wordnet_directory(tmp_path_factory):
    return save_tiny_wordnets(tmp_path_factory.mktemp("wordnets"))
