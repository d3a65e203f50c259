"""Real servers for tests, installed and run by the code behind `memex stack`."""

import atexit
import functools
import json
import shutil
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from memex.config import Home
from memex.errors import UnavailableError
from memex.stack import Stack
from memex.stack.couchdb import CouchDBServer
from memex.stack.meilisearch import MeilisearchServer
from tests.support.running import run


def need(*kinds):
    """Install these servers, or skip the test with the reason."""
    try:
        for kind in kinds:
            kind.install()
    except UnavailableError as error:
        pytest.skip(str(error))


def kill(server):
    """`server.start()` brings it back, with the same port, secret and data."""
    server.stop(patience=0)


def wipe(server):
    kill(server)
    shutil.rmtree(server.data)
    server.start()


def fresh_settings(server):
    """Its section of the settings, with a database or index that nothing has used."""
    key = {CouchDBServer: "database", MeilisearchServer: "index"}[type(server)]
    return server.settings() | {key: f"memex-{uuid.uuid4().hex}"}


def stack(home, command, *options):
    """What `memex stack COMMAND --json` prints."""
    return json.loads(run(home, "stack", command, "--json", *options).stdout)


def servers_of(home):
    return {server.name: server for server in Stack(Home(home)).servers()}


@functools.cache
def shared_server(kind):
    """One of a kind, for the tests that neither stop it nor change its settings."""
    need(kind)
    server = kind(Path(tempfile.mkdtemp(prefix=f"{kind.name}-")))
    atexit.register(shutil.rmtree, server.folder, ignore_errors=True)
    atexit.register(kill, server)
    server.start()
    return server


@pytest.fixture
def own_server(tmp_path_factory):
    """Starts servers that the test may kill, as `own_server(kind, **attributes)`."""
    with ExitStack() as ending:

        def start(kind, **attributes):
            need(kind)
            server = kind(tmp_path_factory.mktemp(kind.name))
            vars(server).update(attributes)
            ending.callback(kill, server)
            server.start()
            return server

        yield start
