"""A real CouchDB on loopback, and a user's way into one of its databases."""

import functools
import os
import socket

import couchdb

from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.config import Home
from memex.stack.couchdb import CouchDBServer
from memex.sync.couchdb import CouchDB
from tests.support import servers

PASSWORD = "s3cr@t/ü:#word"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class CouchServer(CouchDBServer):
    """With a password that needs escaping everywhere."""

    secret = PASSWORD
    kill = servers.kill

    @functools.cached_property
    def api(self):
        api = couchdb.Server(self.url)
        api.resource.credentials = ("admin", PASSWORD)
        api.resource.session.cache.put = lambda *_: None
        return api


class Couch:
    """A home that follows into a database of its own."""

    def __init__(self, home, server=None, database=None, **settings):
        self.server = server or servers.shared_server(CouchServer)
        self.name = database or f"memex-{os.urandom(6).hex()}"
        login = {"url": self.server.url, "user": "admin", "password": PASSWORD}
        self.store = Store(Home(home, {"couchdb": login | {"database": self.name}, **settings}))
        self.db = couchdb.Database(self.server.api.resource(self.name), self.name)
        self.restart()

    def restart(self):
        """Forget all that a new process would not know."""
        self.follower = CouchDB(self.store)
        self.following = Following(self.store, self.follower)

    def sync(self):
        self.following.catch_up()

    def fields(self, id):
        return self.store.catalog.get(id).fields()

    def edit_there(self, id, *removed, **changes):
        stored = self.db[id]
        for name in removed:
            del stored[name]
        self.db.save({**stored, **changes})

    def edit_here(self, id, **changes):
        self.store.edit([id], lambda document: document.layers.user.update(changes))

    def tag_here(self, id, add=(), remove=()):
        self.store.edit([id], lambda document: document.retag(add, remove))

    def agrees(self):
        """Whether the server holds exactly the archive's documents, and no conflict."""
        rows = self.db.view("_all_docs", include_docs=True, conflicts=True)
        there = {
            row.id: {k: v for k, v in row.doc.items() if k not in ("_rev", "memex_base")}
            for row in rows
            if len(row.id) == 64
        }
        return there == {each.id: each.fields() for each in self.store.catalog.all()}

    def copy(self, source, target):
        """Replicate between two databases of this server."""
        ends = [self.endpoint(name) for name in (source, target)]
        self.server.api.replicate(*ends, create_target=True)

    def endpoint(self, name):
        login = couchdb.http.basic_auth(("admin", PASSWORD)).decode()
        return {"url": f"{self.server.url}/{name}", "headers": {"Authorization": login}}

    def wipe(self):
        self.server.api.delete(self.name)
