"""Remember more keys than memory holds."""

import hashlib
from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3

_DIGEST_BYTES = 16
KEYS_IN_MEMORY = 500_000


def _digest(key: bytes) -> bytes:
    return hashlib.blake2b(key, digest_size=_DIGEST_BYTES).digest()


class Seen:
    """A set of keys that moves into a temporary database when it grows large."""

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources
        self._recent: set[bytes] = set()
        self._database: sqlite3.Connection | None = None

    def are_new(self, keys: Iterable[str]) -> list[bool]:
        """Add the keys, and tell of each whether this was its first time."""
        digests = [
            key if len(key) < _DIGEST_BYTES else _digest(key) for key in map(str.encode, keys)
        ]
        recent, stored, verdicts = self._recent, self._stored(digests), []
        for digest in digests:
            verdicts.append(digest not in recent and digest not in stored)
            recent.add(digest)
        if len(recent) >= KEYS_IN_MEMORY:
            self._store()
        return verdicts

    def _stored(self, digests: list[bytes]) -> set[bytes]:
        if not self._database:
            return set()
        query = f"SELECT key FROM seen WHERE key IN ({','.join('?' * len(digests))})"
        return {key for (key,) in self._database.execute(query, digests)}

    def _store(self) -> None:
        import sqlite3

        if not self._database:
            self._database = self._resources.enter_context(closing(sqlite3.connect("")))
            self._database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000;"
                "CREATE TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID"
            )
        with self._database as database:
            database.executemany("INSERT OR IGNORE INTO seen VALUES (?)", zip(sorted(self._recent)))
        self._recent.clear()
