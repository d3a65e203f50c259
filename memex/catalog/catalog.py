"""Look documents up, and record their changes. Writers hold the archive's lock."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import msgspec

from memex.archive.batches import parse_line
from memex.catalog.database import Database, insert_all, is_damage
from memex.catalog.follower import Change, Position
from memex.catalog.known_files import KnownFiles
from memex.catalog.records import Filed, RecordTable
from memex.catalog.ties import Tie, ties_of
from memex.catalog.views import View
from memex.catalog.work import WorkQueue
from memex.document import Document, Status
from memex.errors import NotFoundError, UsageError

State = Literal["visible", "trashed", "superseded", "purged", "dropped"]

_TIED = "SELECT id FROM ties WHERE kind = ? AND value = ? LIMIT ?"
_UNTIE = "DELETE FROM ties WHERE kind = ? AND value = ? AND id = ?"
# The view rows of more records than this wait until a view is asked for.
_FEW_RECORDS = 20
_UNVIEWED = "unviewed "
# Of records, in one portion of the change feed.
_FEED_BYTES = 32 << 20


class _Meta(dict[str, str]):
    def __missing__(self, name: str) -> str:
        # Another process has just thrown a damaged catalog away. As damage, the call is repeated.
        raise sqlite3.DatabaseError("the catalog is being built anew")


class Catalog:
    def __init__(self, path: Path, views: dict[str, View]) -> None:
        self.database = Database(path)
        self.views = views
        self.files = KnownFiles(self.database)
        self.work = WorkQueue(self.database)
        self.records = RecordTable(self.database)

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self.database.connection.execute(sql, values)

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
        containers = list(found)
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
                document = body and (parse_line(body) if batch else Document.parse(body))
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
        """Returns the state that it had before."""
        before = self._unlist(document.id)
        state = "trashed" if document.trashed else "visible" if document.visible else "superseded"
        identity = document.layers.extracted.get("identity")
        self.execute(
            "REPLACE INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)",
            *(document.id, state, document.status, document.size, identity),
            msgspec.json.encode(document),
        )
        insert_all(self.database.connection, "ties", _ties(document))
        self._insert_view_rows(self.views.values(), [document])
        if document.status == "pending":
            self.work.enqueue(document)
        return before

    def put_records(self, records: Sequence[Filed], number: int, replaced: Collection[str]) -> None:
        """List records of one batch. `replaced` names at least those that are listed already."""
        db = self.database.connection
        if replaced:
            self._unlist_records(replaced)
        if len(records) > _FEW_RECORDS:
            first = self._last_seq() + 1
            marks = [(_UNVIEWED + name, first) for name in self.views]
            db.executemany("INSERT OR IGNORE INTO meta VALUES (?, ?)", marks)
        else:
            complete = [v for name, v in self.views.items() if self.first_unviewed(name) is None]
            self._insert_view_rows(complete, (parse_line(line) for _, line in records))
        self.records.insert(records, number)
        edited = (document for document, _ in records if document.layers.user)
        insert_all(db, "ties", (tie for document in edited for tie in _ties(document)))

    def first_unviewed(self, view: str) -> int | None:
        """The seq from which a view may lack rows."""
        row = self.execute("SELECT value FROM meta WHERE name = ?", _UNVIEWED + view).fetchone()
        return int(row[0]) if row else None

    def complete_view(self, view: View) -> None:
        if first := self.first_unviewed(view.name):
            self._insert_view_rows([view], self._documents("seq >= ?", first))
            self.execute("DELETE FROM meta WHERE name = ?", _UNVIEWED + view.name)

    def forget_view_rows(self) -> None:
        """Each view is made again when it is next asked for."""
        self.execute("DELETE FROM view_rows")
        self.execute("DELETE FROM meta WHERE name GLOB ?", f"{_UNVIEWED}*")
        self.set_meta(**{_UNVIEWED + name: "1" for name in self.views})

    def remove(self, id: str, *, purged: bool, identity: str | None = None) -> None:
        """The identity of a purged message keeps other copies of it out too."""
        self._unlist(id)
        state = "purged" if purged else "dropped"
        self.execute(
            "REPLACE INTO documents (id, state, identity) VALUES (?, ?, ?)", id, state, identity
        )
        self.work.finish(id)
        if purged:
            self.set_meta(scrub="due")

    def _unlist(self, id: str) -> State | None:
        from memex.catalog.view_rows import delete_rows

        row = self.execute("SELECT state, body FROM documents WHERE id = ?", id).fetchone()
        if row and row[1]:
            db, earlier = self.database.connection, Document.parse(row[1])
            db.executemany(_UNTIE, _ties(earlier))
            delete_rows(db, self.views.values(), earlier)
            if earlier.record:
                self.records.unlink([earlier])
        return row[0] if row else None

    def _unlist_records(self, ids: Collection[str]) -> None:
        from memex.catalog.view_rows import delete_rows

        db, earlier = self.database.connection, self.records.with_seqs(ids)
        firsts = [(view, self.first_unviewed(name)) for name, view in self.views.items()]
        self.records.unlink(earlier.values())
        for seq, document in earlier.items():
            if document.layers.user:
                db.executemany(_UNTIE, _ties(document))
            if views := [view for view, first in firsts if first is None or seq < first]:
                delete_rows(db, views, document)

    def _insert_view_rows(self, views: Collection[View], documents: Iterable[Document]) -> None:
        from memex.catalog.view_rows import insert_rows

        insert_rows(self.database.connection, views, documents)

    def _last_seq(self) -> int:
        return int(self.execute("SELECT coalesce(max(seq), 0) FROM documents").fetchone()[0])

    def _documents(self, where: str, *values: Any) -> Iterator[Document]:
        rows = self.execute(f"SELECT body FROM documents WHERE body NOT NULL AND {where}", *values)
        return (Document.parse(body) for (body,) in rows)


def _ties(document: Document) -> list[tuple[Tie, str, str]]:
    return [(kind, value, document.id) for kind, value in ties_of(document)]
