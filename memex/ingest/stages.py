"""What happens to each arriving file, in order: copy, read, judge, commit."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from memex.catalog.store import Store
from memex.files.staging import sweep
from memex.ingest.arrival import Changed, Outcome
from memex.ingest.copying import Copier
from memex.ingest.item import Item
from memex.ingest.publish import case_of, publish
from memex.ingest.quick_read import QuickReader
from memex.ingest.rules import Rules
from memex.workers.pool import Pool


class Stages:
    """Each stage yields the items that go on, and gives the others their `error`."""

    def __init__(
        self, store: Store, pool: Pool, folder: Path, check_stop: Callable[[], None]
    ) -> None:
        self._store, self._pool = store, pool
        suspects = {name[:64] for name in sweep(store.home.staging)}
        self.rules = Rules(store, pool)
        self._before_commit = (
            Copier(store, folder, check_stop).copy,
            QuickReader(store, pool, suspects).read,
            self._judge,
        )

    def prepare(self, items: Iterable[Item]) -> Iterable[Item]:
        """All that needs no lock. Any number of threads may be at it."""
        self._store.refresh()
        for stage in self._before_commit:
            items = stage(items)
        return items

    def commit(self, items: list[Item]) -> list[Outcome | Exception]:
        """Make prepared items durable, all in one change of the archive."""
        results: list[Outcome | Exception] = []
        try:
            with self._store.change() as transaction:
                for item in items:
                    try:
                        results.append(publish(transaction, item))
                    except Changed as error:
                        results.append(error)
        except Exception as error:
            return [error] * len(items)
        return results

    def _judge(self, items: Iterable[Item]) -> Iterator[Item]:
        if book := self.rules.current():
            # A lane has one worker, so the rules wait until it has read all.
            items = list(items)
            cases = [(item, case) for item in items if (case := case_of(self._store.catalog, item))]
            verdicts = self.rules.verdicts(book, [case for _, case in cases], self._pool)
            for (item, _), verdict in zip(cases, verdicts, strict=True):
                item.verdict = verdict
        yield from items
