"""Find a field in records by the name that a graph gives it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from memex.flow.errors import suggestion
from memex.flow.graph.batch import Batch
from memex.flow.record import Fields

_ABSENT = object()


class Lookup:
    """Takes the exact name; else one in another letter case; else a dotted path."""

    def __init__(self, name: str) -> None:
        name = name.strip()
        self.name = name[2:-1] if name.startswith("@{") and name.endswith("}") else name
        self._was_found = False
        self._names_seen: list[str] | None = None

    def column(self, records: Batch) -> Sequence[Any]:
        """Its value in each record; None where there is none."""
        name = self.name
        try:
            if isinstance(records, list):
                values: Sequence[Any] = [record[name] for record in records]
            else:
                values = records.columns[_spelling(name, tuple(records.columns))]
        except KeyError:
            return [self._search(record) for record in records]
        self._was_found |= bool(values)
        return values

    @property
    def complaint(self) -> str:
        """Something to say if there were records, and none had the field."""
        if self._was_found or self._names_seen is None:
            return ""
        meant = suggestion(self.name, self._names_seen)
        return f"No record has the field `{self.name}`. {meant}".strip()

    def _search(self, record: Fields) -> Any:
        value = _child(record, self.name)
        if value is _ABSENT and "." in self.name:
            value = _descend(record, self.name.split("."))
        if value is _ABSENT:
            self._names_seen = self._names_seen or list(record)
            return None
        self._was_found = True
        return value


def _child(record: Fields, name: str) -> Any:
    if name in record:
        return record[name]
    return record.get(_spelling(name, tuple(record)), _ABSENT)


@lru_cache(256)
def _spelling(name: str, known: tuple[str, ...]) -> str:
    alike = (each for each in known if each.casefold() == name.casefold())
    return name if name in known else next(alike, name)


def _descend(value: Any, steps: list[str]) -> Any:
    for done, step in enumerate(steps):
        if isinstance(value, dict):
            value = _child(value, step)
        elif not isinstance(value, list):
            return _ABSENT
        elif step.isdecimal():
            value = value[int(step) - 1] if 0 < int(step) <= len(value) else _ABSENT
        else:
            found = (_descend(item, steps[done:]) for item in value)
            return [each for each in found if each is not _ABSENT] or _ABSENT
    return value
