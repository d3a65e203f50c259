"""The queue of documents that wait for slow reading."""

import time

import msgspec
from msgspec import Struct

from memex.catalog.database import Database
from memex.document import Document

# Hidden documents wait until they are seen again, and those that lack language data until
# the installed languages change.
_DUE = (
    "work CROSS JOIN documents USING (id)"
    " WHERE state = 'visible' AND languages IS NOT ? AND due <= ?"
)


class Work(Struct):
    id: str
    pages: int = 1
    urgent: bool = False
    # Counted before each attempt, so that no file can bring memex down for ever.
    strikes: int = 0
    # How often it has been put off, and until when.
    delays: int = 0
    due: float = 0
    # The OCR languages that were not enough.
    languages: str | None = None
    members_done: int = 0
    # A purged container that was handed over again: its members may come back with it.
    revived: bool = False


class WorkQueue:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def enqueue(self, document: Document) -> None:
        pages = document.layers.extracted.get("pages") or 1
        self._execute("INSERT OR IGNORE INTO work (id, pages) VALUES (?, ?)", document.id, pages)

    def get(self, id: str) -> Work | None:
        row = self._execute("SELECT * FROM work WHERE id = ?", id).fetchone()
        return Work(*row) if row else None

    def save(self, work: Work) -> None:
        sql = "REPLACE INTO work VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._execute(sql, *msgspec.structs.astuple(work))

    def finish(self, id: str) -> None:
        self._execute("DELETE FROM work WHERE id = ?", id)

    def ids(self) -> list[str]:
        return [id for (id,) in self._execute("SELECT id FROM work")]

    def is_empty(self) -> bool:
        return not self._execute("SELECT 1 FROM work LIMIT 1").fetchone()

    def due(self, languages: str, *, urgent: bool, limit: int) -> list[str]:
        """What can be read now, the shortest first."""
        sql = f"SELECT id FROM {_DUE} AND urgent = ? ORDER BY pages LIMIT ?"
        return [id for (id,) in self._execute(sql, languages, time.time(), urgent, limit)]

    def pages_due(self, languages: str) -> int:
        sql = f"SELECT coalesce(sum(pages), 0) FROM {_DUE}"
        return int(self._execute(sql, languages, time.time()).fetchone()[0])

    def unpacked(self, id: str) -> tuple[int, int]:
        """The bytes and members that have come out of an outermost container."""
        sql = "SELECT bytes, members FROM expansion WHERE id = ?"
        return self._execute(sql, id).fetchone() or (0, 0)

    def set_unpacked(self, id: str, size: int, members: int) -> None:
        self._execute("REPLACE INTO expansion VALUES (?, ?, ?)", id, size, members)
