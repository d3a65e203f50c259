import pytest

from memex.config import Home
from memex.stack import Stack
from memex.stack.couchdb import CouchDBServer
from memex.stack.meilisearch import MeilisearchServer
from tests.support.servers import kill, need


@pytest.fixture
def new_home(tmp_path):
    """Makes homes, and ends whatever servers they leave running."""
    need(CouchDBServer, MeilisearchServer)
    stacks = []

    def make(name="home", settings=""):
        home = tmp_path / name
        stacks.append(Stack(Home(home)))
        (home / "memex.toml").write_text(settings)
        return home

    yield make
    for stack in stacks:
        for server in stack.servers():
            kill(server)
