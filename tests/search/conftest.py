import pytest

from memex.config.settings import Meilisearch
from memex.search.embedded import EmbeddedSearch
from memex.search.meilisearch import MeilisearchSearch
from memex.stack.meilisearch import MeilisearchServer
from tests.support.search import Shelf
from tests.support.servers import fresh_settings, shared_server


@pytest.fixture(scope="session")
def meilisearch_folder():
    return shared_server(MeilisearchServer).folder


@pytest.fixture(scope="session")
def meilisearch_settings():
    """A real server. Each call gives the settings for a new index on it."""
    return lambda: Meilisearch(**fresh_settings(shared_server(MeilisearchServer)))


@pytest.fixture(scope="module", params=["embedded", "meilisearch"])
def new_shelf(request, tmp_path_factory):
    def engine(text):
        if request.param == "embedded":
            return EmbeddedSearch(tmp_path_factory.mktemp("index"), text)
        return MeilisearchSearch(request.getfixturevalue("meilisearch_settings")(), text)

    return lambda: Shelf(engine)


@pytest.fixture
def shelf(new_shelf):
    return new_shelf()
