"""Look documents up, and record their changes. Writers hold the archive's lock."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import starmap
from pathlib import Path
from typing import Any, Literal

import msgspec

from memex.archive.layout import Tombstone
from memex.catalog.database import AMONG, Database, is_damage, listed, parse_body
from memex.catalog.follower import Change, Position
from memex.catalog.known_files import KnownFiles
from memex.catalog.records import Filed, RecordTable
from memex.catalog.ties import Tie, ties_of
from memex.catalog.view_table import ViewTable
from memex.catalog.work import WorkQueue
from memex.document import Document, Status
from memex.errors import NotFoundError, UsageError

State = Literal["visible", "trashed", "superseded", "purged", "dropped"]

_TIED = "SELECT id FROM ties WHERE kind = ? AND value = ? LIMIT ?"
_UNTIE = "DELETE FROM ties WHERE kind = ? AND value = ? AND id = ?"
# The view rows of more records than this wait until a view is asked for.
_FEW_RECORDS = 20
# Of records, in one portion of the change feed.
_FEED_BYTES = 32 << 20


class _Meta(dict[str, str]):
    def __missing__(self, name: str) -> str:
        # Another process has just thrown a damaged catalog away. As damage, the call is repeated.
        raise sqlite3.DatabaseError("the catalog is being built anew")


class Catalog:
    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.execute = self.database.execute
        self.views = ViewTable(self.database)
        self.files = KnownFiles(self.database)
        self.work = WorkQueue(self.database)
        self.records = RecordTable(self.database)

    def meta(self) -> dict[str, str]:
        """What this build was made from; empty if there is no usable build."""
        self.database.notice_replacement()
        try:
            return _Meta(self.execute("SELECT name, value FROM meta"))
        except sqlite3.DatabaseError as error:
            # SQLITE_ERROR: the table is not there.
            if is_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                return _Meta()
            raise

    def set_meta(self, **values: str) -> None:
        self.database.connection.executemany("REPLACE INTO meta VALUES (?, ?)", values.items())

    def get(self, id: str) -> Document | None:
        return next(self._documents("id = ?", id), None)

    def get_all(self, ids: Iterable[str]) -> dict[str, Document]:
        """Those that exist, in the order given."""
        wanted = list(ids)
        found = {each.id: each for each in self._documents(AMONG, listed(wanted))}
        return {id: found[id] for id in wanted if id in found}

    def state(self, id: str) -> State | None:
        row = self.execute("SELECT state FROM documents WHERE id = ?", id).fetchone()
        return row[0] if row else None

    def status(self, id: str) -> Status | None:
        row = self.execute("SELECT status FROM documents WHERE id = ?", id).fetchone()
        return row[0] if row else None

    def ids(self, *states: State) -> set[str]:
        marks = ", ".join("?" * len(states))
        rows = self.execute(f"SELECT id FROM documents WHERE state IN ({marks})", *states)
        return {id for (id,) in rows}

    def starting_with(self, prefix: str, limit: int) -> list[Document]:
        start = prefix.lower().encode(errors="replace").decode()
        where = "id >= ? AND id < ? ORDER BY id LIMIT ?"
        return list(self._documents(where, start, start + "g", limit))

    def resolve(self, prefix: str) -> Document:
        """The one document whose id starts so."""
        found = self.starting_with(prefix.strip(), 2)
        if not found or not prefix.strip():
            raise NotFoundError(
                f"No document has an id that starts with {prefix!r}.", "`memex search` shows ids."
            )
        if len(found) > 1:
            raise UsageError(f"Several ids start with {prefix!r}.", "Give more of it.")
        return found[0]

    def all(self) -> Iterator[Document]:
        return self._documents("1")

    def with_status(self, status: Status, limit: int = -1) -> list[Document]:
        return list(self._documents("status = ? AND state = 'visible' LIMIT ?", status, limit))

    def trashed(self, limit: int = -1) -> list[Document]:
        # Naming every status lets the index serve.
        statuses = "status IN ('ok', 'pending', 'locked', 'failed')"
        latest = f"SELECT seq FROM documents WHERE {statuses} AND state = 'trashed'"
        where = f"seq IN ({latest} ORDER BY seq DESC LIMIT ?) ORDER BY seq DESC"
        return list(self._documents(where, limit))

    def tied(self, kind: Tie, value: str, limit: int = -1) -> list[Document]:
        return list(self._documents(f"id IN ({_TIED}) ORDER BY seq", kind, value, limit))

    def other_versions(self, document: Document) -> list[Document]:
        lineages = {source.lineage for source in document.sources if source.lineage}
        found = {each.id: each for lineage in lineages for each in self.tied("lineage", lineage)}
        return [each for each in found.values() if each.id != document.id]

    def tied_ids(self, kind: Tie, value: str, limit: int = -1) -> list[str]:
        return [id for (id,) in self.execute(_TIED, kind, value, limit)]

    def children(self, id: str) -> list[str]:
        return self.tied_ids("parent", id)

    def with_members(self, ids: Iterable[str]) -> list[str]:
        """These documents, and all members, at any depth, that have no other source."""
        found = dict.fromkeys(ids)
        parents = "SELECT value AS id FROM ties WHERE kind = 'parent'"
        sql = f"SELECT DISTINCT id FROM ({parents}) WHERE {AMONG}"
        containers = [id for (id,) in self.execute(sql, listed(found))]
        while containers:
            for child in filter(None, map(self.get, self.children(containers.pop()))):
                if child.id not in found and all(each.parent in found for each in child.sources):
                    found[child.id] = None
                    containers.append(child.id)
        return list(found)

    def with_identity(self, identity: str) -> str | None:
        row = self.execute("SELECT id FROM documents WHERE identity = ?", identity).fetchone()
        return row[0] if row else None

    def counts(self) -> dict[tuple[Status, State], tuple[int, int]]:
        """How many documents, and how many bytes, there are of each status and state."""
        rows = self.execute(
            "SELECT status, state, count(*), sum(size) FROM documents"
            " WHERE status IS NOT NULL GROUP BY status, state"
        )
        return {(status, state): (count, size) for status, state, count, size in rows}

    def position(self) -> Position:
        """The end of the change feed."""
        meta = self.meta()
        return Position(meta["archive"], meta["epoch"], self._last_seq())

    def changes(
        self, after: int, limit: int, records_per_file: int = 1
    ) -> tuple[list[Change], int]:
        """The next changes, and the seq of the last. A negative limit gives all."""
        changes, room, size = [], limit * records_per_file, 0
        sql = "SELECT seq, id, state, body, batch FROM documents WHERE seq > ? ORDER BY seq"
        with closing(self.execute(sql, after)) as rows:
            for seq, id, state, body, batch in rows:
                document = body and parse_body(body, batch)
                changes.append(Change(id, document, state == "purged"))
                after, room = seq, room - (1 if batch else records_per_file)
                size += len(body) if batch else 0
                if limit >= 0 and (room <= 0 or size > _FEED_BYTES):
                    break
        return changes, after

    def lag(self, position: Position | None) -> int:
        """How many documents a follower at `position` has yet to see."""
        after = position.seq if position and position.epoch == self.meta()["epoch"] else 0
        return int(
            self.execute("SELECT count(*) FROM documents WHERE seq > ?", after).fetchone()[0]
        )

    def put(self, document: Document) -> State | None:
        """List a file, but for its view rows. Returns the state that it had before."""
        if before := self.state(document.id):
            self._unlist([document.id])
        state = "trashed" if document.trashed else "visible" if document.visible else "superseded"
        identity = document.layers.extracted.get("identity")
        self.execute(
            "REPLACE INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)",
            *(document.id, state, document.status, document.size, identity),
            msgspec.json.encode(document),
        )
        self.database.insert_all("ties", _ties([document]))
        if document.status == "pending":
            self.work.enqueue(document)
        return before

    def put_records(self, records: Sequence[Filed], number: int, replaced: Collection[str]) -> None:
        """List records of one batch. `replaced` names at least those that are listed already."""
        if replaced:
            self._unlist(replaced)
        if len(records) > _FEW_RECORDS:
            self.views.open_gaps(self._last_seq() + 1)
        else:
            self.views.insert_records(parse_body(line, number) for _, line in records)
        self.records.insert(records, number)
        edited = (document for document, _ in records if document.layers.user)
        self.database.insert_all("ties", _ties(edited))

    def remove(self, stones: Mapping[str, Tombstone | None]) -> None:
        """The identity of a purged message keeps other copies of it out too."""
        self._unlist(stones)
        rows = [
            (id, "purged" if stone and stone.purged else "dropped", stone and stone.identity)
            for id, stone in stones.items()
        ]
        sql = "REPLACE INTO documents (id, state, identity) VALUES (?, ?, ?)"
        self.database.connection.executemany(sql, rows)
        self.execute(f"DELETE FROM work WHERE {AMONG}", listed(stones))
        if any(state == "purged" for _, state, _ in rows):
            self.set_meta(scrub="due")

    def _unlist(self, ids: Collection[str]) -> None:
        """Delete all rows that are derived from these documents."""
        sql = f"SELECT seq, body, batch FROM documents WHERE body NOT NULL AND {AMONG}"
        rows = self.execute(sql, listed(ids))
        earlier = {seq: parse_body(body, batch) for seq, body, batch in rows}
        self.database.connection.executemany(_UNTIE, _ties(earlier.values()))
        self.views.delete(earlier)
        self.records.unlink(earlier.values())

    def _last_seq(self) -> int:
        return int(self.execute("SELECT coalesce(max(seq), 0) FROM documents").fetchone()[0])

    def _documents(self, where: str, *values: Any) -> Iterator[Document]:
        sql = f"SELECT body, batch FROM documents WHERE body NOT NULL AND {where}"
        return starmap(parse_body, self.execute(sql, *values))


def _ties(documents: Iterable[Document]) -> list[tuple[Tie, str, str]]:
    return [(kind, value, each.id) for each in documents for kind, value in ties_of(each)]
