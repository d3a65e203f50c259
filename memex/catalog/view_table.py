"""Keep the views' rows in step with the documents.

A file's rows are written with it. Those of records that come in bulk wait until their view is
asked for: the view then has a *gap*, the seq from which it may lack rows.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import chain

import msgspec

from memex.catalog.collation import icu_version, sort_key
from memex.catalog.database import Database, parse_body
from memex.catalog.views import View
from memex.document import Document

# The view's name, the key in sortable form, the document's id and the key as JSON.
_Row = tuple[str, bytes, str, bytes]
# The rows of the first documents in a gap, by seq.
Portion = dict[int, list[_Row]]

_GAP = "unviewed "
_PORTION = 20_000
_encode = msgspec.json.Encoder().encode


def version_of(views: Mapping[str, View]) -> str:
    """All that the rows depend on."""
    return _encode((icu_version(), views)).decode()


class ViewTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def declare(self, views: Mapping[str, View], *, gap: int | None) -> None:
        """Start again without rows."""
        execute = self._database.execute
        execute("DELETE FROM view_rows")
        execute("DELETE FROM meta WHERE name GLOB ?", f"{_GAP}*")
        execute("REPLACE INTO meta VALUES ('views', ?)", version_of(views))
        if gap:
            self.open_gaps(gap)

    def open_gaps(self, seq: int) -> None:
        self._database.insert_all("meta", [(_GAP + view.name, seq) for view in self._views()])

    def gap(self, view: View) -> int | None:
        sql = "SELECT value FROM meta WHERE name = ?"
        row = self._database.execute(sql, _GAP + view.name).fetchone()
        return int(row[0]) if row else None

    def insert_files(self, documents: Iterable[Document]) -> None:
        self._insert(_rows(self._views(), documents))

    def insert_records(self, documents: Iterable[Document]) -> None:
        self._insert(_rows([view for view in self._views() if not self.gap(view)], documents))

    def delete(self, documents: Mapping[int, Document]) -> None:
        """Take out the rows of these listed documents, given by seq."""
        gaps = [(view, self.gap(view)) for view in self._views()]
        rows = []
        for seq, document in documents.items():
            views = [view for view, gap in gaps if not (document.record and gap and seq >= gap)]
            rows += _rows(views, [document])
        self._database.connection.executemany(
            "DELETE FROM view_rows WHERE view = ? AND sort = ? AND id = ?",
            sorted(row[:3] for row in rows),
        )

    def portion(self, view: View, gap: int) -> Portion:
        """This takes most of the time of filling a gap, and needs no lock."""
        sql = "SELECT seq, body, batch FROM documents WHERE seq >= ? AND body NOT NULL"
        found = self._database.execute(f"{sql} ORDER BY seq LIMIT ?", gap, _PORTION)
        return {seq: _rows([view], [parse_body(body, batch)]) for seq, body, batch in found}

    def fill(self, view: View, gap: int, portion: Portion) -> None:
        """Add a portion's rows, but not those of documents that have changed since it was made."""
        execute, end = self._database.execute, max(portion, default=gap - 1) + 1
        unchanged = execute("SELECT seq FROM documents WHERE seq >= ? AND seq < ?", gap, end)
        self._insert(chain.from_iterable(portion.get(seq, ()) for (seq,) in unchanged))
        if len(portion) == _PORTION:
            execute("REPLACE INTO meta VALUES (?, ?)", _GAP + view.name, end)
        elif later := self.portion(view, end):
            # At once, or a steady writer would keep the gap open for ever.
            self.fill(view, end, later)
        else:
            execute("DELETE FROM meta WHERE name = ?", _GAP + view.name)

    def _views(self) -> Collection[View]:
        """Those that the catalog has, which a process with newer settings may have declared."""
        row = self._database.execute("SELECT value FROM meta WHERE name = 'views'").fetchone()
        return _views_in(row[0] if row else "")

    def _insert(self, rows: Iterable[_Row]) -> None:
        # In order, neighbouring rows share their pages.
        self._database.insert_all("view_rows", sorted(rows))


@lru_cache(maxsize=1)
def _views_in(version: str) -> Collection[View]:
    return msgspec.json.decode(version, type=tuple[str, dict[str, View]])[1].values()


def _rows(views: Collection[View], documents: Iterable[Document]) -> list[_Row]:
    rows = []
    for document in documents:
        if views and document.visible:
            fields = document.fields()
            for view in views:
                for key in map(_encode, view.keys(fields)):
                    rows.append((view.name, _sortable(key), document.id, key))
    return rows


@lru_cache(maxsize=4096)
def _sortable(key: bytes) -> bytes:
    return sort_key(msgspec.json.decode(key))
