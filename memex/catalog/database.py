"""The catalog's SQLite file: its tables, and a connection for each thread."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from memex.archive import batches
from memex.document import Document

# Raise it with any change to the tables; the catalog is then built anew.
SCHEMA_VERSION = "3"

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
    body BLOB,
    -- For a record, the number of the batch that holds this state; the body is its line there.
    batch INTEGER
);
CREATE INDEX documents_by_status ON documents (status, state, size);
CREATE INDEX documents_by_identity ON documents (identity) WHERE identity IS NOT NULL;

-- Finds documents by a source's path, lineage or parent.
CREATE TABLE ties (kind TEXT, value TEXT, id TEXT, PRIMARY KEY (kind, value, id)) WITHOUT ROWID;

-- `whole` is false for a batch that was damaged before the catalog had read it.
CREATE TABLE batches (name TEXT PRIMARY KEY, whole INTEGER) WITHOUT ROWID;

-- References between records, by the first 15 digits of their ids.
CREATE TABLE refs (target INTEGER, source INTEGER, PRIMARY KEY (target, source)) WITHOUT ROWID;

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
    members_done INTEGER NOT NULL DEFAULT 0,
    revived INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX work_in_order ON work (urgent, pages);

-- What has been unpacked from each outermost container.
CREATE TABLE expansion (id TEXT PRIMARY KEY, bytes INTEGER, members INTEGER) WITHOUT ROWID
"""

_TROUBLE_AROUND = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_NOMEM),
)
_WAIT_SECONDS = 60
_ROOMY_KILOBYTES = 64_000
_ROWS_AT_ONCE = 100


def is_damage(error: BaseException) -> bool:
    """Whether a damaged catalog could be the cause. Garbled bytes show in many ways."""
    code = getattr(error, "sqlite_errorcode", 0)
    if isinstance(error, sqlite3.DatabaseError):
        return code == sqlite3.SQLITE_IOERR_SHORT_READ or code & 0xFF not in _TROUBLE_AROUND
    return isinstance(error, msgspec.DecodeError | UnicodeDecodeError)


def insert_all(db: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
    """Many rows to a statement: each step lets go of the GIL, which is slow to get back."""
    rest = iter(rows)
    while some := list(islice(rest, _ROWS_AT_ONCE)):
        marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"INSERT OR IGNORE INTO {table} VALUES {marks}", list(chain.from_iterable(some)))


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
            connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)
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

    @contextmanager
    def roomy(self) -> Iterator[None]:
        """For a large transaction, whose pages would else be written many times over."""
        db = self.connection
        (usual,) = db.execute("PRAGMA cache_size").fetchone()
        db.execute(f"PRAGMA cache_size = -{_ROOMY_KILOBYTES}")
        try:
            yield
        finally:
            with suppress(sqlite3.Error):
                db.execute(f"PRAGMA cache_size = {usual}")

    def create(self) -> None:
        """Start again with empty tables."""
        # An empty file stays: a reader that has it open would delete its successor's log.
        if self.path.exists() and self.path.stat().st_size:
            self.discard()
        self.close()
        self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.executescript(f"BEGIN; {_TABLES}; COMMIT;")

    def is_sound(self) -> bool:
        """Check the file, its tables and every stored value. It takes a while."""
        self.close()
        schema = "SELECT sql FROM sqlite_master ORDER BY name"
        try:
            with closing(sqlite3.connect(":memory:")) as model:
                model.executescript(_TABLES)
                expected = model.execute(schema).fetchall()
            db = self.connection
            if db.execute(schema).fetchall() != expected:
                return False
            for body, batch in db.execute("SELECT body, batch FROM documents WHERE body NOT NULL"):
                if not (batches.is_whole(body) if batch else Document.parse(body)):
                    return False
            for (key,) in db.execute("SELECT DISTINCT key FROM view_rows"):
                msgspec.json.decode(key)
            return bool(db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))
        except Exception as error:
            if not is_damage(error):
                raise
            return False

    def discard(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def scrub(self) -> bool:
        """Leave no bytes of deleted rows in the files. False if a reader is in the way."""
        db = self.connection
        db.execute("VACUUM")
        db.execute("PRAGMA busy_timeout = 5000")
        try:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    def close(self) -> None:
        if hasattr(self._local, "connection"):
            self._local.connection.close()
            del self._local.connection

    def _inode(self) -> int | None:
        with suppress(FileNotFoundError):
            return os.stat(self.path).st_ino
        return None
