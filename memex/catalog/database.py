"""The catalog's SQLite file: its tables, and a connection for each thread."""

import os
import shutil
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from memex.archive import batches
from memex.batched import batched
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

# A condition for any number of ids, which `listed` makes into its one value.
AMONG = "id IN (SELECT value FROM json_each(?))"

_TROUBLE_AROUND = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_NOMEM),
)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_WAIT_SECONDS = 60
_USUAL_KILOBYTES, _ROOMY_KILOBYTES = 2000, 64_000
_ROWS_AT_ONCE = 100


def is_damage(error: BaseException) -> bool:
    """Whether a damaged catalog could be the cause. Garbled bytes show in many ways."""
    code = getattr(error, "sqlite_errorcode", 0)
    if isinstance(error, sqlite3.DatabaseError):
        return code == sqlite3.SQLITE_IOERR_SHORT_READ or code & 0xFF not in _TROUBLE_AROUND
    return isinstance(error, msgspec.DecodeError | UnicodeDecodeError)


def listed(ids: Iterable[str]) -> str:
    return msgspec.json.encode(sorted(ids)).decode()


def checked(line: bytes) -> bytes:
    """The catalog's copy of a record goes back into the archive with each edit."""
    if not batches.is_whole(line):
        raise msgspec.DecodeError("A record in the catalog does not have its checksum")
    return line


def parse_body(body: bytes, batch: int | None) -> Document:
    return batches.parse_line(checked(body) if batch else body)


class _Link:
    """One thread's connection, which closes when the thread ends."""

    def __init__(self, path: Path, *, frozen: bool = False) -> None:
        self._path, self.is_frozen = path, frozen
        self.connection = sqlite3.connect(
            f"{path.as_uri()}?immutable={frozen:d}",
            timeout=_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        self.close = weakref.finalize(self, self.connection.close)
        # Other threads may still be at work then.
        self.close.atexit = threading.current_thread() is threading.main_thread()
        self._opened = self._stamp()
        try:
            self.connection.execute("PRAGMA synchronous = FULL")
            # Spilled pages would put document text outside the home.
            self.connection.execute("PRAGMA temp_store = MEMORY")
        except sqlite3.Error:
            self.close()
            raise

    def is_stale(self) -> bool:
        return self._stamp() != self._opened

    def _stamp(self) -> object:
        """Tells a file from its successor; for a frozen link, from any later state of itself."""
        with suppress(FileNotFoundError):
            stat = os.stat(self._path)
            return (stat.st_mtime_ns, _has_log(self._path)) if self.is_frozen else stat.st_ino
        return None


def _has_log(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.getsize(f"{path}-wal") > 0
    return False


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    @property
    def connection(self) -> sqlite3.Connection:
        if link := self._link():
            return link.connection
        try:
            return self._writable()
        except sqlite3.OperationalError as error:
            # Even a reader needs room for the index of the log, unless it takes the file as frozen.
            if error.sqlite_errorcode not in _NO_ROOM or _has_log(self.path):
                raise
        self._local.link = link = _Link(self.path, frozen=True)
        return link.connection

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def insert_all(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        """Many rows to a statement: each step lets go of the GIL, which is slow to get back."""
        for some in batched(rows, _ROWS_AT_ONCE):
            marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
            self.execute(f"INSERT OR IGNORE INTO {table} VALUES {marks}", *chain(*some))

    def notice_replacement(self) -> None:
        """Drop this thread's connection if its file has been deleted or replaced."""
        if (link := self._link()) and link.is_stale():
            self.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        db = self._writable()
        with self._roomy():
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield

    def create(self) -> None:
        """Start again with empty tables."""
        # An empty file stays: a reader that has it open would delete its successor's log.
        if self.path.exists() and self.path.stat().st_size:
            self.discard()
        self.close()
        self._writable().executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_TABLES}; COMMIT;")

    def is_sound(self) -> bool:
        """Check the file, its tables and every stored value. It takes a while."""
        self.close()
        schema = "SELECT sql FROM sqlite_master ORDER BY name"
        try:
            with closing(sqlite3.connect(":memory:")) as model:
                model.executescript(_TABLES)
                expected = model.execute(schema).fetchall()
            db = self._writable()
            if db.execute(schema).fetchall() != expected:
                return False
            for body, batch in db.execute("SELECT body, batch FROM documents WHERE body NOT NULL"):
                (checked if batch else Document.parse)(body)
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
        """Leave no bytes of deleted rows in the files. False if a reader or a full disk hinders it.

        `secure_delete` would not do: rows that move between pages leave copies that it never wipes.
        """
        # A try that fails would take all the room that a purge has just made.
        if shutil.disk_usage(self.path.parent).free < self.path.stat().st_size:
            return False
        db = self._writable()
        with self._roomy():
            db.execute("VACUUM")
        db.execute("PRAGMA busy_timeout = 5000")
        try:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    def close(self) -> None:
        if link := self._link():
            self._local.link = None
            link.close()

    def _link(self) -> _Link | None:
        return getattr(self._local, "link", None)

    def _writable(self) -> sqlite3.Connection:
        if not (link := self._link()) or link.is_frozen:
            self.close()
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            self._local.link = link = _Link(self.path)
        return link.connection

    @contextmanager
    def _roomy(self) -> Iterator[None]:
        """With the usual cache, a large transaction would write its pages many times over."""
        db = self.connection
        db.execute(f"PRAGMA cache_size = -{_ROOMY_KILOBYTES}")
        try:
            yield
        finally:
            with suppress(sqlite3.Error):
                db.execute(f"PRAGMA cache_size = -{_USUAL_KILOBYTES}")
