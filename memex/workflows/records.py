"""Write records into a memex, many to a commit."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from memex.catalog.store import Store
from memex.catalog.transaction import Transaction
from memex.config import Home
from memex.document import Document, Fields, Layers, Record, Source, record_id, timestamp
from memex.errors import UsageError
from memex.workflows.record_facts import facts_of

_GROUP_RECORDS, _GROUP_BYTES = 10_000, 16 << 20
_LONGEST_NAME, _LONGEST_KEY, _LARGEST_BYTES, _DEEPEST = 200, 8000, 16 << 20, 64
_ERRORS_KEPT = 100

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode
_decode_references = msgspec.json.Decoder(
    list[Annotated[tuple[str, ...], Meta(min_length=2, max_length=3)]]
).decode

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
# A record in the form that it is stored in, and the size of its fields.
_Checked = tuple[Record, int]


class RecordWriter:
    def __init__(
        self,
        store: Store,
        collection: str,
        merge: Merge | None = None,
        revive: bool = False,
        report: Report | None = None,
    ) -> None:
        self.collection = checked_collection(collection)
        self.written = Written()
        self._store, self._merge, self._revive, self._report = store, merge, revive, report
        self._date_order = store.home.settings.dates.order
        self._outcomes: list[Outcome] = []
        self._waiting: list[tuple[Outcome, _Checked]] = []
        self._bytes = 0

    def write(self, record: Record) -> None:
        """It is durable after the next `flush`, which comes by itself when enough has gathered."""
        try:
            checked = self._checked(record.key, record)
        except ValueError as error:
            key = str(record.key)[:_LONGEST_NAME].encode(errors="replace").decode()
            self._outcomes.append(Outcome(key, "", "refused", str(error)))
        else:
            outcome = Outcome(record.key, record_id(self.collection, record.key), "new")
            self._outcomes.append(outcome)
            self._waiting.append((outcome, checked))
            self._bytes += checked[1]
        if len(self._outcomes) >= _GROUP_RECORDS or self._bytes >= _GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        outcomes, waiting = self._outcomes, self._waiting
        self._outcomes, self._waiting, self._bytes = [], [], 0
        if waiting:
            try:
                self._commit(waiting)
            except Exception as error:
                if not self._store.notice_damage(error):
                    raise
                self._commit(waiting)
        self._count(outcomes)
        if outcomes and self._report:
            self._report(outcomes)

    def _commit(self, waiting: list[tuple[Outcome, _Checked]]) -> None:
        self._store.refresh()
        with self._store.catalog.database.roomy(), self._store.change() as transaction:
            self._put(transaction, waiting)

    def _put(self, transaction: Transaction, waiting: list[tuple[Outcome, _Checked]]) -> None:
        stored = transaction.catalog.records.look_up([outcome.id for outcome, _ in waiting])
        changed: dict[str, Document] = {}
        now = timestamp()
        for outcome, checked in waiting:
            id = outcome.id
            earlier = changed.get(id) or stored.get(id)
            if earlier is None and id not in stored:
                changed[id] = self._document(id, checked, now)
            elif (earlier is None or earlier.trashed) and not self._revive:
                outcome.state, outcome.removed = "refused", True
                outcome.reason = "It is in the trash." if earlier else "It was purged."
            elif earlier is None:
                changed[id] = self._document(id, checked, now)
            elif later := self._successor(earlier, checked, outcome, now):
                changed[id] = later
        # A key that came twice may have ended as it began.
        for id in stored.keys() & changed.keys():
            if (
                (first := stored[id])
                and not first.trashed
                and _is_same(first.record, changed[id].record)
            ):
                del changed[id]
        known = stored.keys() & changed.keys()
        returning = {id for id in known if stored[id] is None}
        transaction.put_records(list(changed.values()), known - returning, returning)

    def _successor(
        self, earlier: Document, checked: _Checked, outcome: Outcome, now: str
    ) -> Document | None:
        """The document that takes the place of the earlier one, if any does."""
        if self._merge and earlier.record:
            try:
                checked = self._checked(outcome.key, self._merge(earlier.record, checked[0]))
            except ValueError as error:
                outcome.state, outcome.reason = "refused", str(error)
                return None
        if not earlier.trashed and _is_same(earlier.record, checked[0]):
            outcome.state = "unchanged"
            return None
        outcome.state = "changed"
        later = self._document(earlier.id, checked, now)
        later.added, later.pulled = earlier.added, earlier.pulled
        later.layers.rules, later.layers.user = earlier.layers.rules, earlier.layers.user
        return later

    def _document(self, id: str, checked: _Checked, now: str) -> Document:
        record, size = checked
        return Document(
            id=id,
            size=size,
            added=now,
            sources=[
                Source(name=record.key, path=self.collection, mtime=now, via="record", seen=now)
            ],
            status="ok",
            layers=Layers(extracted=facts_of(record.key, record.fields, self._date_order)),
            record=record,
        )

    def _checked(self, key: str, record: Record) -> _Checked:
        """A copy in plain JSON, out of the caller's reach. Raises ValueError if there is none."""
        if not isinstance(key, str) or not key or key.isspace():
            raise ValueError("Its key is empty, or is not text.")
        if len(key) > _LONGEST_KEY:
            raise ValueError(f"Its key is longer than {_LONGEST_KEY:,} characters.")
        try:
            key.encode()
            encoded = _encode(record.fields)
            if len(encoded) > _LARGEST_BYTES:
                raise ValueError(f"It is larger than {_LARGEST_BYTES >> 20} MB.")
            # JSON writes NaN as null, so only these two signs make a closer look worthwhile.
            if b"null" in encoded or encoded.count(b"{") + encoded.count(b"[") > _DEEPEST:
                _check_values(record.fields, _DEEPEST)
            references = _checked_references(record.references) if record.references else ()
            return Record(key, _decode_fields(encoded), references, self.collection), len(encoded)
        except RecursionError:
            raise ValueError(f"It is nested more than {_DEEPEST} deep.") from None
        except UnicodeError:
            raise ValueError("It holds half of a surrogate pair, which is no text.") from None
        except (TypeError, OverflowError, msgspec.MsgspecError) as error:
            raise ValueError(f"It cannot be stored as JSON: {error}.") from None

    def _count(self, outcomes: list[Outcome]) -> None:
        written, states = self.written, [outcome.state for outcome in outcomes]
        written.new += states.count("new")
        written.changed += states.count("changed")
        written.unchanged += states.count("unchanged")
        refused = [each for each in outcomes if each.state == "refused" and not each.removed]
        written.refused += len(refused)
        written.removed += states.count("refused") - len(refused)
        written.errors += refused[: _ERRORS_KEPT - len(written.errors)]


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


def checked_collection(name: str) -> str:
    if not (name := name.strip()) or not name.isprintable() or len(name) > _LONGEST_NAME:
        raise UsageError(
            f"{name[:_LONGEST_NAME]!r} cannot name a collection.",
            f"Use 1 to {_LONGEST_NAME} printable characters.",
        )
    return name


def _checked_references(references: Any) -> list[tuple[str, ...]]:
    found = _decode_references(_encode(references))
    return list(dict.fromkeys(found)) if len(found) > 1 else found


def _check_values(value: Any, depth: int) -> None:
    if isinstance(value, dict | list | tuple):
        if not depth:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"It holds {value}, which is no number in JSON.")


def _is_same(one: Record | None, other: Record | None) -> bool:
    """By their JSON, in which 1 is not true, and in any order of fields and references."""
    return _encode(one) == _encode(other) or _canonical(one) == _canonical(other)


def _canonical(record: Record | None) -> bytes:
    return _encode_sorted(record and (record.fields, sorted(record.references)))
