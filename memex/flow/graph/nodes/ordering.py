"""SORT and UNIQUE."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, repeat
from operator import add, itemgetter
from typing import Any

from memex.errors import MemexError, UsageError
from memex.flow.graph.lookup import Lookup
from memex.flow.graph.nodes.base import Component, Context, Given, listed
from memex.flow.graph.seen import Seen
from memex.flow.graph.values import as_text, as_texts
from memex.flow.record import Fields
from memex.flow.sorting import Spool, sort_items

_BYTES_PER_VALUE = 80
_NUMBER = re.compile(r"[-+]?[0-9]{1,300}(\.[0-9]+)?")
_INVERSE = bytes(range(255, -1, -1))
_NUMBERS, _TEXT, _EMPTY = 0, 1, (2, 0)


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
        self._orders = orders * (len(self._lookups) // len(orders))
        self._spool = Spool(context.resources)

    def take(self, records: list[Fields], context: Context) -> list[Fields]:
        self._spool.add(records)
        return []

    def rest(self, context: Context) -> Iterator[Fields]:
        yield from map(
            itemgetter(1), sort_items(self._keyed(context), itemgetter(0), size=itemgetter(2))
        )

    def _keyed(self, context: Context) -> Iterator[tuple[Any, Fields, int]]:
        """Each record's key, the record, and about the memory that both take."""
        rankings = [_ranking(descending=order == "DESC") for order in self._orders]
        for records in self._spool.lists():
            context.stop_if_aborted()
            keys, *others = (
                map(rank, lookup.column(records))
                for rank, lookup in zip(rankings, self._lookups, strict=True)
            )
            for column in others:
                keys = map(add, keys, column)
            values = sum(map(len, records)) / len(records) + 3 + len(rankings)
            size = int(len(pickle.dumps(records)) / len(records) + values * _BYTES_PER_VALUE)
            yield from zip(keys, records, repeat(size))
        _require_found(self._lookups)


def _ranking(*, descending: bool) -> Callable[[Any], tuple[Any, ...]]:
    """Numbers, then text as in a dictionary, or the reverse; empty values last either way."""
    import icu

    text_key = icu.Collator.createInstance(icu.Locale.getRoot()).getSortKey

    def rank(value: Any) -> tuple[Any, ...]:
        if type(value) is not int and not isinstance(value, float):
            if not (text := value if type(value) is str else as_text(value)):
                return _EMPTY
            if not (match := _NUMBER.fullmatch(text)):
                # ICU ends a key with its only zero byte, so inverting it reverses the order.
                key = text_key(text)
                return (-_TEXT, key.translate(_INVERSE)) if descending else (_TEXT, key)
            value = float(text) if match[1] else int(text)
        return (_NUMBERS, -value if descending else value)

    return rank


class Unique(Component, kw_only=True):
    """Lets the first record with each key through, and all whose key is empty."""

    key: str = ""

    def prepare(self, context: Context) -> None:
        self._lookups = [Lookup(name) for name in listed(self.key)]
        self._seen = Seen(context.resources)

    def take(self, records: list[Fields], context: Context) -> list[Fields]:
        if not self._lookups:
            wholes = (sorted(zip(each, map(as_text, each.values()))) for each in records)  # noqa: B905
            return list(compress(records, self._seen.are_new(map(repr, wholes))))
        keys, *others = (as_texts(each.column(records)) for each in self._lookups)
        if others:
            keys = [repr(parts) if any(parts) else "" for parts in zip(keys, *others, strict=True)]
        verdicts = zip(records, keys, self._seen.are_new(keys), strict=True)
        return [record for record, key, is_new in verdicts if is_new or not key]

    def rest(self, context: Context) -> Iterable[Fields]:
        _require_found(self._lookups)
        return ()


def _require_found(lookups: list[Lookup]) -> None:
    for lookup in lookups:
        if lookup.complaint:
            raise MemexError(lookup.complaint)
