"""The order of SORT: numbers, then text as in a dictionary, or the reverse. Empty values last."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import neg
from typing import Any

from memex.flow.graph.values import as_text, number_in

_INVERSE = bytes(range(255, -1, -1))
_NUMBERS, _TEXT, _EMPTY = 0, 1, (2, 0)


class Ranking:
    """For one column. It must `observe` all values before it gives the `keys` of any."""

    def __init__(self, *, descending: bool) -> None:
        self._descending = descending
        self._has_only_numbers = True
        self._decimal_marks: set[str] = set()

    def observe(self, values: Sequence[Any]) -> None:
        if set(map(type, values)) <= {int, float}:
            return
        self._has_only_numbers = False
        for text in (each for each in values if type(each) is str and ("," in each or "." in each)):
            if len(marks := [mark for mark in ".," if number_in(text, mark) is not None]) == 1:
                self._decimal_marks.update(marks)

    def keys(self, values: Sequence[Any]) -> Iterable[Any]:
        if self._has_only_numbers:
            return map(neg, values) if self._descending else values
        return map(self._key, values)

    def _key(self, value: Any) -> tuple[int, Any]:
        if type(value) is not int and not isinstance(value, float):
            if not (text := as_text(value).strip()):
                return _EMPTY
            if (value := number_in(text, self._decimal_mark)) is None:
                # ICU ends a key with its only zero byte, so inverting it reverses the order.
                key = self._collator.getSortKey(text)
                return (-_TEXT, key.translate(_INVERSE)) if self._descending else (_TEXT, key)
        return (_NUMBERS, -value if self._descending else value)

    @cached_property
    def _decimal_mark(self) -> str:
        return "," if self._decimal_marks == {","} else "."

    @cached_property
    def _collator(self) -> Any:
        import icu

        return icu.Collator.createInstance(icu.Locale.getRoot())
