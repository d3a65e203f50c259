"""Records as they move along an edge: a few hundred at a time."""

from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from typing import Any

from msgspec import Struct

from memex.flow.record import Fields

SIZE = 256


class Table(Struct):
    """Records with the same fields, held by column. Most nodes then need no dict for each."""

    # At least one, and all of one length.
    columns: dict[str, Sequence[Any]]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[Fields]:
        return map(dict, map(zip, repeat(tuple(self.columns)), self.rows()))

    def __getitem__(self, part: slice) -> "Table":
        return Table({name: values[part] for name, values in self.columns.items()})

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.columns.values(), strict=True)


Batch = list[Fields] | Table


def table_of(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    return Table(dict(zip(names, zip(*rows, strict=True), strict=True)))


def kept(batch: Batch, verdicts: list[bool]) -> Batch:
    if isinstance(batch, list):
        return list(compress(batch, verdicts))
    return Table({name: list(compress(values, verdicts)) for name, values in batch.columns.items()})


def column(batch: Batch, name: str) -> Sequence[Any]:
    """None where a record lacks the field."""
    if isinstance(batch, list):
        return [record.get(name) for record in batch]
    return batch.columns.get(name) or [None] * len(batch)
