"""A real CouchDB on loopback, and a user's way into one of its databases."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import couchdb
import pytest

from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.config import Home
from memex.sync.couchdb import CouchDB
from tests.support.running import eventually

PASSWORD = "s3cr@t/ü:#word"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class CouchServer:
    def __init__(self, folder, compression="deflate_6"):
        self.program = shutil.which("couchdb") or pytest.skip("needs CouchDB on PATH")
        self.folder, self.data, self.port = folder, folder / "data", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.compression = compression
        self.api = couchdb.Server(self.url)
        self.api.resource.credentials = ("admin", PASSWORD)
        self.api.resource.session.cache.put = lambda *_: None
        folder.mkdir(exist_ok=True)
        self.start()

    def start(self):
        arguments, own = self.folder / "vm.args", self.folder / "own.ini"
        arguments.write_text("+Bd -noinput +sbwt none +sbwtdcpu none +sbwtdio none\n")
        own.write_text(
            f"[couchdb]\nsingle_node=true\nfile_compression={self.compression}\n"
            f"database_dir={self.data}\nview_index_dir={self.data}\n"
            f"[smoosh]\nstate_dir={self.data}\n[admins]\nadmin={PASSWORD}\n"
            f"[chttpd]\nbind_address=127.0.0.1\nport={self.port}\n[log]\nlevel=error\n"
        )
        default = Path(self.program).resolve().parents[1] / "etc/default.ini"
        files = {"COUCHDB_INI_FILES": f"{default} {own}", "COUCHDB_ARGS_FILE": str(arguments)}
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [self.program], env=os.environ | files, cwd=self.folder, stdout=log, stderr=log
            )
        eventually(lambda: "_users" in self.api)

    def kill(self):
        self.process.kill()
        self.process.wait()


@functools.cache
def shared_server():
    """One for the tests that neither stop it nor change its settings."""
    folder = Path(tempfile.mkdtemp(prefix="couchdb-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server = CouchServer(folder)
    atexit.register(server.kill)
    return server


class Couch:
    """A home that follows into a database of its own."""

    def __init__(self, home, server=None, database=None, **settings):
        self.server = server or shared_server()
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
