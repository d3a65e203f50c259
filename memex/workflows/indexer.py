"""During a long load, index on another core what has been committed so far."""

import gc
from concurrent.futures import Future
from contextlib import closing

from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.config import Home
from memex.files.locks import is_locked
from memex.workers.pool import Pool, worker_count


class Indexer:
    """Only a head start: whatever it leaves undone, the writer's own process does at the end."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._pool = Pool(home.settings.limits, home.staging, size=1)
        self._is_long = False
        self._rounds: list[Future[None]] = []

    def wake(self) -> None:
        """A full group has been committed."""
        self._is_long = True
        if worker_count(self._home.settings.limits) > 1:
            self._add_round()

    def keep_pace(self) -> None:
        """Before a commit. Beside a daemon, a new drop must not wait behind a whole load."""
        if self._is_long and is_locked(self._home.daemon_lock):
            self._add_round()
            self.finish()

    def finish(self) -> None:
        for each in self._rounds:
            each.exception()

    def close(self) -> None:
        self._pool.close()

    def _add_round(self) -> None:
        """Unless one is yet to begin, which will see all that is committed."""
        self._rounds = [each for each in self._rounds if not each.done()]
        if len(self._rounds) < 2:
            self._rounds.append(self._pool.submit(index, self._home))


def index(home: Home) -> None:
    """Runs in a worker."""
    from memex.search.embedded import EmbeddedSearch

    # Documents hold no cycles, and looking for some would take a tenth of the time.
    gc.disable()
    with closing(Store(home)) as store:
        engine = EmbeddedSearch(home.index / "search", store.archive.text)
        # Larger segments, which need no merging.
        engine.records_per_file = 15
        Following(store, engine).catch_up()
