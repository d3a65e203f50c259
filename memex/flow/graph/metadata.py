"""Apply an edge's metadata: select, rename, type, trim and size fields."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

from memex.errors import MemexError
from memex.flow.errors import Place, suggestion
from memex.flow.graph.batch import Batch, Table
from memex.flow.graph.lookup import Lookup
from memex.flow.graph.model import Field, Metadata, refusal
from memex.flow.graph.values import CONVERTERS, SYNONYMS, as_text


class _Column:
    def __init__(self, field: Field) -> None:
        self.field, self.lookup = field, Lookup(field.name)
        self.name = field.rename or self.lookup.name
        self._type = SYNONYMS.get(field.type.lower(), field.type.lower())
        if not self.lookup.name:
            raise refusal(field.place, "A DataField needs a name.")
        if self._type and self._type not in CONVERTERS:
            cause = f"Unknown field type `{field.type}`."
            raise refusal(field.place, cause, f"The types are {', '.join(CONVERTERS)}.")
        if field.size is not None and field.size < 1:
            raise refusal(field.place, "`size` must be at least 1.")
        if field.decimal not in ("", ".", ","):
            raise refusal(field.place, "`decimal` must be a point or a comma.")
        for option, types in (("format", ["date"]), ("decimal", ["number", "integer"])):
            if getattr(field, option) and self._type not in types:
                raise refusal(field.place, f'`{option}` goes with type="{types[0]}".')

        self._convert = CONVERTERS[self._type or "string"](field)

    def values(self, records: Batch, passed: int) -> Sequence[Any]:
        values = self.lookup.column(records)
        if self._type == "string":
            values = [v if type(v) is str or v is None else as_text(v) for v in values]
        elif self._type:
            if self._type in ("integer", "number"):
                # Mostly a column is nothing but digits.
                with suppress(TypeError, ValueError):
                    if "".join(values).isdecimal():
                        return list(map(int, values))
            return list(self._converted(values, passed))
        if self.field.trim:
            values = _texts_changed(str.strip, values)
        if self.field.size:
            values = _texts_changed(itemgetter(slice(self.field.size)), values)
        return values

    def _converted(self, values: Sequence[Any], passed: int) -> Iterator[Any]:
        convert = self._convert
        for number, value in enumerate(values, passed + 1):
            try:
                is_empty = value is None or (type(value) is str and not value.strip())
                yield None if is_empty else convert(value)
            except MemexError as error:
                cause = f"Record {number:,}, field `{self.lookup.name}`: {error.cause}"
                raise MemexError(cause, error.remedy) from None


def _texts_changed(change: Callable[[str], str], values: Sequence[Any]) -> list[Any]:
    if set(map(type, values)) == {str}:
        return list(map(change, values))
    return [change(value) if type(value) is str else value for value in values]


class Shape:
    """Metadata at work on one edge."""

    def __init__(self, metadata: Metadata) -> None:
        self._columns = [_Column(field) for field in metadata.fields]
        self.names = [column.name for column in self._columns]
        self._passed = 0
        if not self._columns:
            raise refusal(metadata.place, f"The DataRecord `{metadata.name}` has no DataField.")
        seen: set[str] = set()
        for column in self._columns:
            if column.name in seen:
                cause = f"Two fields of `{metadata.name}` are called `{column.name}`."
                raise refusal(column.field.place, cause, "Give one of them a `rename`.")
            seen.add(column.name)

    def apply(self, records: Batch) -> Table:
        columns = {each.name: each.values(records, self._passed) for each in self._columns}
        self._passed += len(records)
        return Table(columns)

    @property
    def complaints(self) -> list[str]:
        return [
            str(refusal(column.field.place, column.lookup.complaint))
            for column in self._columns
            if column.lookup.complaint
        ]


def shape_for(name: str, known: dict[str, Metadata], place: Place | None) -> Shape:
    if name not in known:
        raise refusal(place, f"No DataRecord is named `{name}`.", suggestion(name, known))
    return Shape(known[name])
