"""The followers that the settings ask for, and the threads that drive them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.catalog.survivor import Survivor
from memex.errors import MemexError, describe
from memex.files.locks import is_locked

if TYPE_CHECKING:
    from memex.search.embedded import EmbeddedSearch
    from memex.search.meilisearch import MeilisearchSearch
    from memex.search.semantic.index import SemanticIndex

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 10.0


class Followers:
    """Each is made on first use, since its client library is slow to import."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._settings = store.home.settings

    @cached_property
    def embedded_search(self) -> "EmbeddedSearch":
        from memex.search.embedded import EmbeddedSearch

        return EmbeddedSearch(self._store.home.index / "search", self._store.archive.text)

    @cached_property
    def meilisearch_search(self) -> "MeilisearchSearch":
        from memex.search.meilisearch import MeilisearchSearch

        return MeilisearchSearch(self._settings.meilisearch, self._store.archive.text)

    @cached_property
    def semantic_index(self) -> "SemanticIndex":
        from memex.search.semantic.index import SemanticIndex

        return SemanticIndex(self._store.home, self._store.archive.text)

    @cached_property
    def semantic(self) -> Following | None:
        is_on = self._settings.semantic.enabled
        return Following(self._store, self.semantic_index) if is_on else None

    @cached_property
    def embedded(self) -> Following:
        return Following(self._store, self.embedded_search)

    @cached_property
    def meilisearch(self) -> Following | None:
        is_set = self._settings.meilisearch.url
        return Following(self._store, self.meilisearch_search) if is_set else None

    @cached_property
    def couchdb(self) -> Following | None:
        if not self._settings.couchdb.url:
            return None
        from memex.sync.couchdb import CouchDB

        return Following(self._store, CouchDB(self._store))

    @cached_property
    def mirrors(self) -> list[Following]:
        if not self._settings.rsync.mirrors:
            return []
        from memex.sync.mirror import Mirror

        targets = dict.fromkeys(self._settings.rsync.mirrors)
        return [Following(self._store, Mirror(self._store, target)) for target in targets]

    @property
    def outside(self) -> list[Following]:
        # CouchDB first: what it brings back is news for the others.
        return [each for each in (self.couchdb, self.meilisearch, *self.mirrors) if each]

    @property
    def all(self) -> list[Following]:
        return [*self.outside, self.embedded, *filter(None, [self.semantic])]

    @property
    def has_daemon(self) -> bool:
        return is_locked(self._store.home.daemon_lock)

    @property
    def ours(self) -> list[Following]:
        """Those that a command has to bring up to date itself. None waits for the vectors."""
        return [self.embedded] if self.has_daemon else [*self.outside, self.embedded]

    def close(self) -> None:
        if self.semantic:
            self.semantic_index.close()

    def catch_up(self, followings: list[Following], *, retry_refused: bool = False) -> list[str]:
        """Bring each up to date, and say which could not be. A change is safe without them."""
        problems = []
        for following in followings:
            try:
                following.catch_up(retry_refused=retry_refused)
            except (MemexError, OSError) as error:
                problems.append(f"{following.follower.name} is behind: {describe(error)}")
        return problems

    def settle(self, followings: list[Following] | None = None) -> None:
        """After a change: make searches show it."""
        for problem in self.catch_up(followings or self.ours):
            log.warning("%s", problem)

    @contextmanager
    def running(self, followings: list[Following], *, quiet: bool = False) -> Iterator[None]:
        """Follow in the background, each in its own thread so that none holds up another."""
        stop = threading.Event()
        wakes = [threading.Event() for _ in followings]
        threads = [
            threading.Thread(target=self._follow, args=(each, wake, stop, quiet), daemon=True)
            for each, wake in zip(followings, wakes, strict=True)
        ]
        self._store.listeners += [wake.set for wake in wakes]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for wake in wakes:
                self._store.listeners.remove(wake.set)
                wake.set()
            # One that waits for a dead server is left behind; its cursor has not moved.
            deadline = time.monotonic() + 1.5
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))

    def _follow(
        self, following: Following, wake: threading.Event, stop: threading.Event, quiet: bool
    ) -> None:
        survive, pause = Survivor(self._store, following.follower.name, quiet=quiet), 0.0
        while not stop.is_set():
            wake.clear()
            with survive:
                following.catch_up(stop)
            pause = min(2 * pause + 0.25, _LONGEST_PAUSE) if survive.failed else 0
            if pause:
                stop.wait(pause)
            else:
                wake.wait(following.follower.poll_seconds)
