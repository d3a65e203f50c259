"""The local servers of one home."""

import logging
import shutil
import threading
import tomllib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import tomli_w

from memex.archive.disk import Disk
from memex.config import Home
from memex.config.load import load_settings
from memex.errors import MemexError, describe
from memex.files.locks import locked
from memex.stack.couchdb import CouchDBServer
from memex.stack.meilisearch import MeilisearchServer
from memex.stack.server import Server
from memex.stack.tika import TikaServer

log = logging.getLogger(__name__)

_CHECK_SECONDS = 5
_HEADER = "# `memex stack` writes this file. Your own settings belong in memex.toml.\n"


class Stack:
    """Runs CouchDB, Meilisearch and Tika on loopback, and points the home at them.

    A server for which the user has set a URL is left to the user.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._own_settings = load_settings(home.settings_file)

    def up(self, with_tika: bool = False) -> list[Server]:
        """Start those that do not run, and return them. If one fails, the others stop again."""
        with self._lock():
            with_tika = with_tika or self._own_settings.tika.all_files
            wanted = [
                server
                for server in self.servers()
                if not self._is_external(server) and (with_tika or _is_needed(server))
            ]
            new = [server for server in wanted if not server.processes()]
            try:
                for server in new:
                    server.launch()
                for server in wanted:
                    server.wait_until_ready()
                self._point_at(wanted)
            except BaseException:
                _stop(new)
                raise
        return new

    def down(self) -> None:
        """Stop them all. Their data stays, and they catch up after the next `up`."""
        self._down(self.servers())

    def remove(self) -> None:
        """Stop them and point the home away. Their data goes, since no purge would reach it."""
        with self._lock():
            servers = self.servers()
            _stop(servers)
            self._point_at([])
            for server in servers:
                if server.folder.exists():
                    shutil.rmtree(server.folder)

    @contextmanager
    def running(self, with_tika: bool = False) -> Iterator[None]:
        """Keep them up for a while, through crashes too. Those that ran before go on running."""
        started, ending = self.up(with_tika), threading.Event()
        keeper = threading.Thread(target=self._keep, args=(started, ending), daemon=True)
        try:
            keeper.start()
            yield
        finally:
            ending.set()
            self._down(started)

    def status(self, *, secrets: bool = False) -> dict[str, dict[str, Any]]:
        """`running` and `url` for each server that this home has run."""
        return {
            server.name: {
                "running": bool(server.processes()),
                **(server.login() if secrets else {"url": server.url}),
            }
            for server in self.servers()
            if server.port
        }

    def servers(self) -> list[Server]:
        kinds = (CouchDBServer, MeilisearchServer, TikaServer)
        return [kind(self._home.stack / kind.name) for kind in kinds]

    def _keep(self, servers: list[Server], ending: threading.Event) -> None:
        while not ending.wait(_CHECK_SECONDS):
            for server in servers:
                try:
                    with self._lock():
                        if not ending.is_set() and server.has_crashed():
                            log.warning("%s has ended; starting it again.", server.title)
                            server.start()
                            self._point_at(self._pointed_at())
                except (MemexError, OSError) as error:
                    log.warning("%s", describe(error))

    def _down(self, servers: list[Server]) -> None:
        with self._lock():
            _stop(servers)
            self._point_at([each for each in self._pointed_at() if _is_needed(each)])

    def _is_external(self, server: Server) -> bool:
        return bool(getattr(self._own_settings, server.name).url)

    def _written_settings(self) -> dict[str, Any]:
        file = self._home.stack_settings_file
        return tomllib.loads(file.read_text()) if file.exists() else {}

    def _pointed_at(self) -> list[Server]:
        return [server for server in self.servers() if server.name in self._written_settings()]

    def _point_at(self, servers: list[Server]) -> None:
        settings = {server.name: server.settings() for server in servers}
        if settings != self._written_settings():
            text = _HEADER + tomli_w.dumps(settings)
            Disk().replace(self._home.stack_settings_file, text.encode())

    def _lock(self) -> AbstractContextManager[bool]:
        return locked(self._home.locks / "stack")


def _is_needed(server: Server) -> bool:
    """Followers wait for their servers, but files need not: memex has a Tika of its own."""
    return not isinstance(server, TikaServer) or bool(server.processes()) or server.has_crashed()


def _stop(servers: list[Server]) -> None:
    for server in servers:
        server.stop()
