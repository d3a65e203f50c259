import os
import shutil
import socket
import subprocess
import uuid

import pytest

from memex.config.settings import Meilisearch
from memex.search.embedded import EmbeddedSearch
from memex.search.meilisearch import MeilisearchSearch
from tests.support.couch import free_port
from tests.support.running import eventually
from tests.support.search import Shelf


@pytest.fixture(scope="session")
def meilisearch_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("meilisearch")


@pytest.fixture(scope="session")
def meilisearch_settings(meilisearch_folder):
    """A real server. Each call gives the settings for a new index on it."""
    program = shutil.which("meilisearch") or pytest.skip("needs Meilisearch on PATH")
    port, key = free_port(), uuid.uuid4().hex

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [program, "--no-analytics", "--env", "production", "--http-addr", f"127.0.0.1:{port}"],
        cwd=meilisearch_folder,
        env=os.environ | {"MEILI_MASTER_KEY": key},
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            eventually(listens)
            url = f"http://127.0.0.1:{port}"
            yield lambda: Meilisearch(url=url, key=key, index=uuid.uuid4().hex)
        finally:
            server.kill()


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
