"""The queue of documents that wait for slow reading."""

import time

import msgspec
from msgspec import Struct

from memex.catalog.database import Database
from memex.document import Document

# Hidden documents wait until they are seen again, and those that lack language data until
# the installed languages change.
_WANTED = (
    "work CROSS JOIN documents USING (id) WHERE state = 'visible' AND languages IS NOT :languages"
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
        self._database = database

    def enqueue(self, document: Document) -> None:
        pages = document.layers.extracted.get("pages") or 1
        self._database.connection.execute(
            "INSERT OR IGNORE INTO work (id, pages) VALUES (?, ?)", (document.id, pages)
        )

    def get(self, id: str) -> Work | None:
        row = self._database.connection.execute("SELECT * FROM work WHERE id = ?", (id,)).fetchone()
        return Work(*row) if row else None

    def save(self, work: Work) -> None:
        self._database.connection.execute(
            "REPLACE INTO work VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", msgspec.structs.astuple(work)
        )

    def finish(self, id: str) -> None:
        self._database.connection.execute("DELETE FROM work WHERE id = ?", (id,))

    def ids(self) -> list[str]:
        return [id for (id,) in self._database.connection.execute("SELECT id FROM work")]

    def is_empty(self) -> bool:
        return not self._database.connection.execute("SELECT 1 FROM work LIMIT 1").fetchone()

    def due(self, languages: str, *, urgent: bool, limit: int) -> list[str]:
        """What can be read now, the shortest first."""
        rows = self._database.connection.execute(
            f"SELECT id FROM {_WANTED} AND urgent = :urgent AND due <= :now"
            " ORDER BY pages LIMIT :limit",
            {"languages": languages, "urgent": urgent, "now": time.time(), "limit": limit},
        )
        return [id for (id,) in rows]

    def pages_due(self, languages: str) -> int:
        (pages,) = self._database.connection.execute(
            f"SELECT coalesce(sum(pages), 0) FROM {_WANTED} AND due <= :now",
            {"languages": languages, "now": time.time()},
        ).fetchone()
        return int(pages)

    def unpacked(self, id: str) -> tuple[int, int]:
        """The bytes and members that have come out of an outermost container."""
        sql = "SELECT bytes, members FROM expansion WHERE id = ?"
        return self._database.connection.execute(sql, (id,)).fetchone() or (0, 0)

    def set_unpacked(self, id: str, size: int, members: int) -> None:
        sql = "REPLACE INTO expansion VALUES (?, ?, ?)"
        self._database.connection.execute(sql, (id, size, members))
