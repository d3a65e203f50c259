"""Files as they were when last read, so that an unchanged one is not read again."""

import os

import msgspec

from memex.catalog.database import Database
from memex.document import Via


class KnownFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    def id_of(self, via: Via, path: str, signature: str) -> str | None:
        """What the file held, if it has not changed since."""
        row = self._database.connection.execute(
            "SELECT id FROM files WHERE path = ? AND signature = ?", (_key(via, path), signature)
        ).fetchone()
        return row[0] if row else None

    def remember(self, via: Via, path: str, signature: str, id: str) -> None:
        self._database.connection.execute(
            "REPLACE INTO files VALUES (?, ?, ?)", (_key(via, path), signature, id)
        )

    def forget(self, via: Via, path: str) -> None:
        self._database.connection.execute("DELETE FROM files WHERE path = ?", (_key(via, path),))

    def forget_documents(self, ids: list[str]) -> None:
        self._database.connection.execute(
            "DELETE FROM files WHERE id IN (SELECT value FROM json_each(?))",
            (msgspec.json.encode(ids).decode(),),
        )


def _key(via: Via, path: str) -> bytes:
    return os.fsencode(f"{via}:{path}")
