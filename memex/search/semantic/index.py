"""A vector for each document, kept by a follower of low priority."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import msgspec

from memex.catalog.database import is_damage
from memex.catalog.follower import Change, Follower, Position
from memex.config import Home
from memex.errors import UnavailableError
from memex.search.entry import text_or_nothing
from memex.workers.pool import Pool

_PASSAGES, _PASSAGE_LENGTH = 4, 700
_TABLES = """
CREATE TABLE IF NOT EXISTS vectors (id TEXT PRIMARY KEY, made_from BLOB, vector BLOB);
CREATE TABLE IF NOT EXISTS state (model TEXT, position BLOB);
"""


class SemanticIndex(Follower):
    name = "semantic"
    is_disposable = True
    # A turn is short, so that a purge or a query never waits long for its lock.
    batch_size = 8

    def __init__(self, home: Home, text: Callable[[str], str]) -> None:
        self._home, self._text = home, text
        self._path = home.index / "semantic.sqlite"
        model = home.settings.semantic.model
        is_folder = model.startswith(("/", "~", ".")) or home.resolve(model).is_dir()
        self._model = str(home.resolve(model)) if is_folder else model
        self._lock, self._held = threading.Lock(), ExitStack()
        self._pools: dict[int, Pool] = {}
        self._loaded: tuple[Position | None, list[str], Any] = (None, [], None)

    def nearest(self, query: str, limit: int) -> dict[str, float]:
        """The documents closest to a query in meaning, with the cosine of each."""
        return self._closest(self._embed([[query]], niceness=0)[0], limit)

    def nearest_to(self, id: str, limit: int) -> dict[str, float]:
        with self._database() as db:
            row = db.execute("SELECT vector FROM vectors WHERE id = ?", (id,)).fetchone()
        return self._closest(row[0], limit + 1) if row else {}

    def position(self) -> Position | None:
        with self._database() as db:
            row = db.execute(
                "SELECT position FROM state WHERE model = ?", (self._model,)
            ).fetchone()
        return msgspec.json.decode(row[0], type=Position) if row else None

    def ids(self) -> list[str]:
        with self._database() as db:
            return [id for (id,) in db.execute("SELECT id FROM vectors")]

    def apply(self, changes: Sequence[Change], position: Position) -> dict[str, str]:
        shown = [each.document for each in changes if each.document and each.document.visible]
        inputs = {d.id: self._passages(d.id, str(d.fields()["title"])) for d in shown}
        marks = {id: _fingerprint(self._model, passages) for id, passages in inputs.items()}
        with self._database() as db:
            # A new tag or a rebuilt catalog changes nothing that the model sees.
            sql = "SELECT 1 FROM vectors WHERE id = ? AND made_from = ?"
            new = [id for id in marks if not db.execute(sql, (id, marks[id])).fetchone()]
        vectors = self._embed([inputs[id] for id in new], niceness=19) if new else []
        with self._database() as db, db:
            gone = [(each.id,) for each in changes if each.id not in marks]
            db.executemany("DELETE FROM vectors WHERE id = ?", gone)
            rows = zip(new, map(marks.get, new), vectors, strict=True)
            db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            if db.execute("SELECT 1 FROM state WHERE model != ?", (self._model,)).fetchone():
                db.execute("DELETE FROM vectors")
            db.execute("DELETE FROM state")
            db.execute(
                "INSERT INTO state VALUES (?, ?)", (self._model, msgspec.json.encode(position))
            )
        return {}

    def close(self) -> None:
        with self._lock:
            self._held.close()
            self._pools = {}

    def _passages(self, id: str, title: str) -> list[str]:
        """The title with the opening, and a few stretches from the rest."""
        text = text_or_nothing(self._text, id)
        starts = range(0, len(text) or 1, max(_PASSAGE_LENGTH, len(text) // _PASSAGES + 1))
        first, *rest = (text[start : start + _PASSAGE_LENGTH] for start in starts)
        return [f"{title}\n{first}", *(each for each in rest if len(each.strip()) > 100)]

    def _embed(self, texts: list[list[str]], niceness: int) -> list[bytes]:
        with self._lock:
            if niceness not in self._pools:
                pool = Pool(
                    self._home.settings.limits, self._home.staging, size=1, niceness=niceness
                )
                self._pools[niceness] = self._held.enter_context(pool)
            pool = self._pools[niceness]
        return pool.run(_embed_in_worker, self._model, texts)

    def _closest(self, vector: bytes, limit: int) -> dict[str, float]:
        import numpy as np

        position, ids, matrix = self._loaded
        if position != (now := self.position()):
            with self._database() as db:
                rows = db.execute("SELECT id, vector FROM vectors ORDER BY id").fetchall()
            ids, packed = [id for id, _ in rows], b"".join(each for _, each in rows)
            matrix = np.frombuffer(packed, np.float16).astype(np.float32)
            self._loaded = now, ids, matrix
        if not now or not ids:
            return {}
        cosines = matrix.reshape(len(ids), -1) @ np.frombuffer(vector, np.float16).astype(
            np.float32
        )
        return {ids[at]: float(cosines[at]) for at in np.argsort(-cosines, kind="stable")[:limit]}

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as db:
                # A vector tells of its text, so a purge must leave none.
                db.executescript(f"PRAGMA secure_delete = ON; {_TABLES}")
                yield db
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self._path.unlink(missing_ok=True)
            raise UnavailableError(f"The vectors could not be used: {error}.") from None


def _fingerprint(model: str, passages: list[str]) -> bytes:
    return hashlib.sha256(msgspec.json.encode([model, passages])).digest()


def _embed_in_worker(model: str, texts: list[list[str]]) -> list[bytes]:
    from memex.search.semantic.model import embed

    return embed(model, texts)
