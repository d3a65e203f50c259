"""The catalog's SQLite file: its tables, and a connection for each thread."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Raise it with any change to the tables; the catalog is then built anew.
SCHEMA_VERSION = "1"

_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;

-- Also the change feed: each write takes the next seq, and a removal leaves a row without body.
CREATE TABLE documents (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL,
    status TEXT,
    size INTEGER,
    identity TEXT,
    body BLOB
);
CREATE INDEX documents_by_status ON documents (status, state, size);
CREATE INDEX documents_by_identity ON documents (identity) WHERE identity IS NOT NULL;

-- Finds documents by a source's path, lineage or parent.
CREATE TABLE ties (kind TEXT, value TEXT, id TEXT, PRIMARY KEY (kind, value, id)) WITHOUT ROWID;

CREATE TABLE view_rows (
    view TEXT, sort BLOB, id TEXT, key BLOB, PRIMARY KEY (view, sort, id)
) WITHOUT ROWID;

-- Watched files as they were when last read, so that an unchanged one is not read again.
CREATE TABLE files (path BLOB PRIMARY KEY, signature TEXT, id TEXT) WITHOUT ROWID;

-- The queue of slow reading. `pages` is for telling the time left.
CREATE TABLE work (
    id TEXT PRIMARY KEY,
    pages INTEGER NOT NULL DEFAULT 1,
    urgent INTEGER NOT NULL DEFAULT 0,
    strikes INTEGER NOT NULL DEFAULT 0,
    delays INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL DEFAULT 0,
    languages TEXT,
    members_done INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX work_in_order ON work (urgent, pages);

-- What has been unpacked from each outermost container.
CREATE TABLE expansion (id TEXT PRIMARY KEY, bytes INTEGER, members INTEGER) WITHOUT ROWID
"""


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    @property
    def connection(self) -> sqlite3.Connection:
        try:
            return self._local.connection  # type: ignore[no-any-return]
        except AttributeError:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            connection = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            connection.execute("PRAGMA synchronous = FULL")
            # Spilled pages would put document text outside the home.
            connection.execute("PRAGMA temp_store = MEMORY")
            self._local.connection, self._local.inode = connection, self._inode()
            return connection

    def notice_replacement(self) -> None:
        """Drop this thread's connection if its file has been deleted or replaced."""
        if getattr(self._local, "inode", None) != self._inode():
            self.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        connection = self.connection
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection

    def create(self) -> None:
        """Start again with empty tables."""
        self.discard()
        self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.executescript(f"BEGIN; {_TABLES}; COMMIT;")

    def is_sound(self) -> bool:
        self.close()
        try:
            return bool(self.connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            return False

    def discard(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def scrub(self) -> None:
        """Leave no bytes of deleted rows in the files."""
        self.connection.execute("VACUUM")
        self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if hasattr(self._local, "connection"):
            self._local.connection.close()
            del self._local.connection

    def _inode(self) -> int | None:
        with suppress(FileNotFoundError):
            return os.stat(self.path).st_ino
        return None
