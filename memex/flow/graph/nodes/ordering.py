"""SORT and UNIQUE."""

import pickle
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Any

from memex.batched import batched
from memex.errors import MemexError, UsageError
from memex.flow.graph import batch
from memex.flow.graph.batch import Batch, Table, kept, table_of
from memex.flow.graph.lookup import Lookup
from memex.flow.graph.nodes.base import Component, Context, Given, listed
from memex.flow.graph.ranking import Ranking
from memex.flow.graph.seen import Seen
from memex.flow.graph.values import as_text, as_texts
from memex.flow.record import Fields
from memex.flow.sorting import Spool, sort_items

_BYTES_PER_VALUE = 80
# What is sorted: a key; a table's row and its names, or a record and none; about their memory.
_Item = tuple[Any, Any, tuple[str, ...], int]
_key, _row, _names, _size = map(itemgetter, range(4))


class Sort(Component, kw_only=True):
    """Stable, and on disk when the input is large."""

    key: Given
    order: str = "ASC"

    def prepare(self, context: Context) -> None:
        self._lookups = [Lookup(name) for name in listed(self.key)]
        orders = listed(self.order.upper())
        if not self._lookups:
            raise UsageError("`key` names no field.")
        if not set(orders) <= {"ASC", "DESC"} or len(orders) not in (1, len(self._lookups)):
            raise UsageError("`order` is ASC or DESC, once or for each field of the key.")
        orders *= len(self._lookups) // len(orders)
        rankings = (Ranking(descending=order == "DESC") for order in orders)
        self._rankings = list(zip(self._lookups, rankings, strict=True))
        self._spool = Spool(context.resources)

    def take(self, records: Batch, context: Context) -> Batch:
        for lookup, ranking in self._rankings:
            ranking.observe(lookup.column(records))
        self._spool.add(records)
        return []

    def rest_in_batches(self, context: Context, wanted: int | None) -> Generator[Batch, None, None]:
        _require_found(self._lookups)
        items = chain.from_iterable(self._items(each, context) for each in self._spool.lists())
        for names, alike in groupby(sort_items(items, _key, size=_size), _names):
            for rows in batched(map(_row, alike), batch.SIZE):
                yield table_of(names, rows) if names else rows

    def _items(self, records: Batch, context: Context) -> Iterator[_Item]:
        context.stop_if_aborted()
        columns = [ranking.keys(lookup.column(records)) for lookup, ranking in self._rankings]
        keys = zip(*columns, strict=True) if len(columns) > 1 else columns[0]
        rows: list[Any]
        if isinstance(records, Table):
            rows, names = list(records.rows()), tuple(records.columns)
        else:
            rows, names = records, ()
        values = sum(map(len, rows)) / len(rows) + 2 + len(columns)
        size = int(len(pickle.dumps(records)) / len(rows) + values * _BYTES_PER_VALUE)
        return zip(keys, rows, repeat(names), repeat(size))


class Unique(Component, kw_only=True):
    """Lets the first record with each key through, and all whose key is empty."""

    key: str = ""

    def prepare(self, context: Context) -> None:
        self._lookups = [Lookup(name) for name in listed(self.key)]
        self._seen = Seen(context.resources)

    def take(self, records: Batch, context: Context) -> Batch:
        if not self._lookups:
            wholes = (sorted(zip(each, map(as_text, each.values()))) for each in records)  # noqa: B905
            return kept(records, self._seen.are_new(map(repr, wholes)))
        keys, *others = (as_texts(each.column(records)) for each in self._lookups)
        if others:
            keys = [repr(parts) if any(parts) else "" for parts in zip(keys, *others, strict=True)]
        verdicts = zip(keys, self._seen.are_new(keys), strict=True)
        return kept(records, [is_new or not key for key, is_new in verdicts])

    def rest(self, context: Context) -> Iterable[Fields]:
        _require_found(self._lookups)
        return ()


def _require_found(lookups: list[Lookup]) -> None:
    for lookup in lookups:
        if lookup.complaint:
            raise MemexError(lookup.complaint)
