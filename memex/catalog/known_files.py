"""Files as they were when last read, so that an unchanged one is not read again."""

import os

from memex.catalog.database import AMONG, Database, listed
from memex.document import Via


class KnownFiles:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def id_of(self, via: Via, path: str, signature: str) -> str | None:
        """What the file held, if it has not changed since."""
        sql = "SELECT id FROM files WHERE path = ? AND signature = ?"
        row = self._execute(sql, _key(via, path), signature).fetchone()
        return row[0] if row else None

    def remember(self, via: Via, path: str, signature: str, id: str) -> None:
        self._execute("REPLACE INTO files VALUES (?, ?, ?)", _key(via, path), signature, id)

    def forget(self, via: Via, path: str) -> None:
        self._execute("DELETE FROM files WHERE path = ?", _key(via, path))

    def forget_documents(self, ids: list[str]) -> None:
        self._execute(f"DELETE FROM files WHERE {AMONG}", listed(ids))


def _key(via: Via, path: str) -> bytes:
    return os.fsencode(f"{via}:{path}")
