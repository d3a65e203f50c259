"""Answer a view query from the catalog's rows, as CouchDB would."""

import itertools
import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import UNSET

from memex.catalog.collation import sort_key
from memex.catalog.views import Row, View, ViewQuery
from memex.document import Document
from memex.errors import UsageError


def query_rows(db: sqlite3.Connection, view: View, query: ViewQuery) -> list[Row]:
    where, values = _range(view, query)
    order = "DESC" if query.descending else "ASC"
    if query.reduces:
        rows = _counts(db, where, values, order, query)
        end = None if query.limit is None else query.skip + query.limit
        return list(itertools.islice(rows, query.skip, end))
    found = db.execute(
        f"SELECT id, key, (SELECT body FROM documents WHERE documents.id = view_rows.id)"
        f" FROM view_rows WHERE {where} ORDER BY sort {order}, id {order} LIMIT ? OFFSET ?",
        [*values, -1 if query.limit is None else query.limit, query.skip],
    )
    listed = []
    for id, key, body in found:
        document = Document.parse(body)
        row = {"id": id, "key": msgspec.json.decode(key), "value": document.file_name}
        listed.append(row | {"doc": document.fields()} if query.include_docs else row)
    return listed


def _range(view: View, query: ViewQuery) -> tuple[str, list[Any]]:
    ends = (query.start_key, query.end_key) if query.key is UNSET else (query.key, query.key)
    low, high = (None if end is UNSET else sort_key(end) for end in ends)
    if query.descending:
        low, high = high, low
    if low and high and low > high:
        raise UsageError(
            "No rows can match: the start key comes after the end key.",
            "Swap them, or change --descending.",
        )
    return "view = ? AND sort BETWEEN ? AND ?", [view.name, low or b"", high or b"\xff"]


def _counts(
    db: sqlite3.Connection, where: str, values: list[Any], order: str, query: ViewQuery
) -> Iterator[Row]:
    level = query.group_level
    if level == 0 or (level is None and not query.group):
        (total,) = db.execute(f"SELECT count(*) FROM view_rows WHERE {where}", values).fetchone()
        if total:
            yield {"key": None, "value": total}
        return
    exact = db.execute(
        f"SELECT key, count(*) FROM view_rows WHERE {where} GROUP BY sort ORDER BY sort {order}",
        values,
    )
    keys = ((msgspec.json.decode(key), count) for key, count in exact)
    cut = ((key[:level] if isinstance(key, list) else key, count) for key, count in keys)
    for _, group in itertools.groupby(cut, lambda pair: sort_key(pair[0])):
        pairs = list(group)
        yield {"key": pairs[0][0], "value": sum(count for _, count in pairs)}
