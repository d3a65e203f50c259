"""The catalog's side of records: which batch holds each, and who refers to whom."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from memex.archive import batches
from memex.catalog.database import AMONG, Database, listed, parse_body
from memex.document import Document

# A record, and its line in a batch.
Filed = tuple[Document, bytes]


class RecordTable:
    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute

    def get(self, id: str) -> Document | None:
        """None also for a document that is a file."""
        sql = "SELECT body, batch FROM documents WHERE id = ? AND batch"
        row = self._execute(sql, id).fetchone()
        return parse_body(*row) if row else None

    def look_up(self, ids: Collection[str]) -> dict[str, Document | None]:
        """Those that the catalog knows, with None for one that was purged."""
        rows = self._execute(f"SELECT id, body, batch FROM documents WHERE {AMONG}", listed(ids))
        return {id: parse_body(body, batch) if body else None for id, body, batch in rows}

    def shown_lines(self, ids: Collection[str]) -> dict[str, bytes | None]:
        """The line of each that the catalog knows, with None for one that is trashed or purged."""
        sql = f"SELECT id, iif(state = 'visible', body, NULL) FROM documents WHERE {AMONG}"
        return dict(self._execute(sql, listed(ids)))

    def ids(self, number: int | None = None) -> set[str]:
        """Of all records, or of those whose latest state lies in one batch."""
        sql = "SELECT id FROM documents WHERE batch = coalesce(?, batch)"
        return {id for (id,) in self._execute(sql, number)}

    def numbers(self, ids: Collection[str]) -> dict[str, int]:
        """The batch that holds the latest state of each."""
        sql = f"SELECT id, batch FROM documents WHERE batch AND {AMONG}"
        return dict(self._execute(sql, listed(ids)))

    def placed(self, ids: Collection[str]) -> dict[str, tuple[int, bytes | None]]:
        """The batch and line of each that is known; 0 and None for one that was purged."""
        sql = f"SELECT id, coalesce(batch, 0), body FROM documents WHERE {AMONG}"
        return {id: (number, line) for id, number, line in self._execute(sql, listed(ids))}

    def lines(self, number: int) -> list[bytes]:
        rows = self._execute("SELECT body FROM documents WHERE batch = ? ORDER BY seq", number)
        return [line for (line,) in rows]

    def batches(self) -> dict[str, bool]:
        """The names of the batch files, and whether the catalog has read each in full."""
        return {name: bool(whole) for name, whole in self._execute("SELECT * FROM batches")}

    def last_number(self) -> int:
        (name,) = self._execute("SELECT max(name) FROM batches").fetchone()
        return batches.number_of(name) if name else 0

    def note_batch(self, name: str, *, whole: bool = True) -> None:
        self._execute("REPLACE INTO batches VALUES (?, ?)", name, whole)

    def forget_batch(self, name: str) -> None:
        self._execute("DELETE FROM batches WHERE name = ?", name)

    def referring_to(self, id: str, limit: int) -> Iterator[Document]:
        sql = "SELECT source FROM refs WHERE target = ? LIMIT ?"
        for (source,) in self._execute(sql, _short(id), limit).fetchall():
            start = f"{source:015x}"
            sql = "SELECT body, batch FROM documents WHERE id > ? AND id < ? AND batch"
            yield from (parse_body(*row) for row in self._execute(sql, start, f"{start}g"))

    def insert(self, records: Sequence[Filed], number: int) -> None:
        # In order, neighbouring rows share the pages of the indexes.
        db, records = self._database.connection, sorted(records, key=lambda each: each[0].id)
        db.executemany(
            f"REPLACE INTO documents VALUES (NULL, ?, ?, 'ok', ?, NULL, ?, {number:d})",
            [(d.id, "trashed" if d.trashed else "visible", d.size, line) for d, line in records],
        )
        references = _references(document for document, _ in records)
        self._database.insert_all("refs", sorted(references))

    def unlink(self, documents: Iterable[Document]) -> None:
        sql = "DELETE FROM refs WHERE target = ? AND source = ?"
        self._database.connection.executemany(sql, _references(documents))


def _references(documents: Iterable[Document]) -> list[tuple[int, int]]:
    return [
        (_short(target), _short(each.id))
        for each in documents
        if each.record and each.record.references and not each.trashed
        for _, target in each.record.targets()
    ]


def _short(id: str) -> int:
    return int(id[:15], 16)
