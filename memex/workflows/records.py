"""Write records into a memex, many to a commit."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Literal, Protocol

from msgspec import Struct

from memex.archive import batches
from memex.catalog.records import RecordTable
from memex.catalog.store import Store
from memex.config import Home
from memex.document import (
    Document,
    Fields,
    Record,
    record_id,
    timestamp,
)
from memex.workflows.indexer import Indexer
from memex.workflows.record_rules import RecordRules, Verdicts
from memex.workflows.sealing import LONGEST_NAME, Sealed, checked_collection, seal

# The first group is small, so that indexing can start early.
_FIRST_GROUP, _GROUP_RECORDS, _GROUP_BYTES = 2500, 10_000, 16 << 20
_ERRORS_KEPT, _TRIES = 100, 4

State = Literal["new", "changed", "unchanged", "refused"]


class Outcome(Struct, gc=False):
    key: str
    # Empty if the key is not valid.
    id: str
    state: State
    reason: str | None = None
    # Refused only because the user has trashed or purged it, which is no failure.
    removed: bool = False


class Written(Struct):
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    refused: int = 0
    removed: int = 0
    # The first few that were refused.
    errors: list[Outcome] = []


# Given the stored record and the incoming one, returns what to store.
Merge = Callable[[Record, Record], Record]
# Told the outcomes of each commit, once that is durable.
Report = Callable[[list[Outcome]], None]


class RecordWriter:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        collection: str,
        merge: Merge | None = None,
        revive: bool = False,
        report: Report | None = None,
    ) -> None:
        self.collection = checked_collection(collection)
        self.written = Written()
        self._store, self._merge, self._revive, self._report = store, merge, revive, report
        self._indexer, self._rules = indexer, RecordRules(store)
        self._date_order = store.home.settings.dates.order
        self._outcomes: list[Outcome] = []
        self._waiting: list[Sealed] = []
        self._bytes, self._group = 0, min(_FIRST_GROUP, _GROUP_RECORDS)

    def write(self, record: Record) -> None:
        """It is durable after the next `flush`, which comes by itself when enough has gathered."""
        collection, key = self.collection, record.key
        try:
            sealed = seal(collection, key, record, self._date_order)
        except ValueError as error:
            shown = str(key)[:LONGEST_NAME].encode(errors="replace").decode()
            self._outcomes.append(Outcome(shown, "", "refused", str(error)))
        else:
            self._outcomes.append(Outcome(key, record_id(collection, key), "new"))
            self._waiting.append(sealed)
            self._bytes += len(sealed.fields)
        if len(self._outcomes) >= self._group or self._bytes >= _GROUP_BYTES:
            self._group = _GROUP_RECORDS
            self.flush()
            self._indexer.wake()

    def flush(self) -> None:
        outcomes, waiting = self._outcomes, self._waiting
        self._outcomes, self._waiting, self._bytes = [], [], 0
        if valid := [outcome for outcome in outcomes if outcome.id]:
            try:
                self._commit(valid, waiting)
            except Exception as error:
                if not self._store.notice_damage(error):
                    raise
                self._commit(valid, waiting)
        self._count(outcomes)
        if outcomes and self._report:
            self._report(outcomes)

    def close(self) -> None:
        """End its workers. What is not flushed is dropped."""
        self._rules.close()
        self._indexer.close()

    def _commit(self, outcomes: list[Outcome], waiting: list[Sealed]) -> None:
        store, rules = self._store, self._rules
        store.refresh()
        has_rules, verdicts = rules.in_force(), Verdicts()
        self._indexer.keep_pace()
        for tries_left in reversed(range(_TRIES)):
            with store.change() as transaction:
                documents, stored = self._plan(transaction.catalog.records, outcomes, waiting)
                unjudged = rules.apply(verdicts, documents) if has_rules else []
                if not (unjudged and tries_left):
                    return transaction.put_records(documents, stored)
            # Rules may be slow, so they run without the lock, and the plan is then made again.
            verdicts |= rules.judge(unjudged)
        return None

    def _plan(
        self, table: RecordTable, outcomes: list[Outcome], waiting: list[Sealed]
    ) -> tuple[list[Document], dict[str, Document | None]]:
        """Set the outcomes. Returns the documents to store, and those that they replace."""
        lines = table.shown_lines([outcome.id for outcome in outcomes])
        pairs = list(zip(outcomes, waiting, strict=True))
        differing = {o.id for o, each in pairs if o.id in lines and not _has(lines[o.id], each)}
        stored, latest = table.look_up(differing), dict[str, Sealed]()
        for outcome, sealed in pairs:
            id = outcome.id
            outcome.state, outcome.reason, outcome.removed = "new", None, False
            if id not in lines and id not in latest:
                latest[id] = sealed
            elif id in lines and id not in differing:
                outcome.state = "unchanged"
            elif later := self._successor(outcome, sealed, stored.get(id), latest.get(id)):
                latest[id] = later
        return list(_documents(latest, stored)), stored

    def _successor(
        self, outcome: Outcome, incoming: Sealed, stored: Document | None, pending: Sealed | None
    ) -> Sealed | None:
        """What to store for a key that is known, if anything."""
        is_removed = pending is None and (stored is None or stored.trashed)
        if is_removed and not self._revive:
            outcome.state, outcome.removed = "refused", True
            outcome.reason = "It is in the trash." if stored else "It was purged."
            return None
        earlier = pending.record() if pending else stored.record if stored else None
        if earlier is None:
            return incoming
        is_same = incoming.equals(earlier)
        if self._merge and not is_same:
            try:
                merged = self._merge(earlier, incoming.record())
                incoming = seal(self.collection, outcome.key, merged, self._date_order)
            except ValueError as error:
                outcome.state, outcome.reason = "refused", str(error)
                return None
            is_same = incoming.equals(earlier)
        outcome.state = "unchanged" if is_same and not is_removed else "changed"
        return incoming if outcome.state == "changed" else None

    def _count(self, outcomes: list[Outcome]) -> None:
        written, states = self.written, [outcome.state for outcome in outcomes]
        written.new += states.count("new")
        written.changed += states.count("changed")
        written.unchanged += states.count("unchanged")
        refused = [each for each in outcomes if each.state == "refused" and not each.removed]
        written.refused += len(refused)
        written.removed += states.count("refused") - len(refused)
        written.errors += refused[: _ERRORS_KEPT - len(written.errors)]


def _has(line: bytes | None, sealed: Sealed) -> bool:
    return line is not None and batches.holds(line, sealed.packed())


def _documents(latest: dict[str, Sealed], stored: dict[str, Document | None]) -> Iterator[Document]:
    now = timestamp()
    for id, sealed in latest.items():
        document = sealed.document(id, now)
        if earlier := stored.get(id):
            # A key that came twice may have ended as it began.
            if earlier.record and not earlier.trashed and sealed.equals(earlier.record):
                continue
            document.added, document.pulled = earlier.added, earlier.pulled
            document.layers.rules, document.layers.user = earlier.layers.rules, earlier.layers.user
        yield document


class Library(Protocol):
    """What workflows need of `Memex`, which lies above them."""

    home: Home
    store: Store

    def record_writer(
        self,
        collection: str,
        *,
        merge: Merge | None = None,
        revive: bool = False,
        report: Report | None = None,
    ) -> AbstractContextManager[RecordWriter]: ...

    def select(self, query: str) -> list[str]: ...

    def get(self, id: str) -> Fields: ...

    def text(self, id: str) -> str: ...
