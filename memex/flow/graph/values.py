"""Turn a field's value into the type that the metadata asks for, or say why not."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache, partial
from typing import Any

import msgspec

from memex.errors import MemexError
from memex.flow.graph.model import Field
from memex.flow.record import plain, text_of

_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "on", "1", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", "falsch", "nein", "faux", "non"), False),
}
_SPACING = str.maketrans({"−": "-", "．": "."} | dict.fromkeys("\u00a0\u202f\u2009'’", " "))
_NUMBERS = {
    mark: re.compile(
        r"(?P<whole>[-+]?(?:[1-9]\d{0,2}"
        rf"(?:(?:\{group}\d\d\d?)*\{group}\d{{3}}|(?:\ \d{{3}})+)|\d*))"
        rf"(?:\{mark}(?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}
_DAY_AND_TIME = re.compile(r"(.+?)(?:,?\s+\d\d?:\d\d(?::\d\d)?(?:\s*[AP]M)?)?", re.IGNORECASE)
_LONGEST = 400


def as_text(value: Any) -> str:
    """A list of plain values is joined by commas; anything more nested is JSON."""
    if isinstance(value, str):
        return value
    if not isinstance(value, list | dict):
        return text_of(value)
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(map(as_text, value))
    return msgspec.json.encode(plain(value)).decode()


def as_texts(values: Sequence[Any]) -> list[str]:
    if set(map(type, values)) <= {str, int}:
        return list(map(str, values))
    return list(map(as_text, values))


def as_truth(value: Any) -> bool:
    if (truth := _TRUTH.get(as_text(value).strip().lower())) is None:
        raise MemexError(f"{_shown(value)} is neither true nor false.")
    return truth


class _Numbers:
    """Reads one column, and learns its decimal mark from the values that show it."""

    def __init__(self, field: Field, *, whole: bool) -> None:
        self._mark, self._whole = field.decimal, whole
        # A value such as 1.234, which was read with a point before anything showed the mark.
        self._taken_on_trust = ""

    def __call__(self, value: Any) -> int | float:
        if type(value) is int:
            return value
        if isinstance(value, float):
            number: int | float = float(value)
        elif (text := as_text(value)).isdecimal() and len(text) < _LONGEST:
            return int(text)
        else:
            number = self._read(text.strip())
        if self._whole and isinstance(number, float):
            if not number.is_integer():
                raise MemexError(f"{_shown(value)} is not a whole number.", 'Use type="number".')
            return int(number)
        return number

    def _read(self, text: str) -> int | float:
        if self._mark and (number := number_in(text, self._mark)) is not None:
            return number
        point, comma = number_in(text, "."), number_in(text, ",")
        if point is None and comma is None:
            raise MemexError(f"{_shown(text)} is not a number.")
        if self._mark:
            raise MemexError(f"{_shown(text)} does not have the decimal mark `{self._mark}`.")
        if point is None or comma is None:
            self._mark = "," if point is None else "."
            if self._mark == "," and self._taken_on_trust:
                raise _ambiguous(self._taken_on_trust)
            return self._read(text)
        if point != comma:
            if self._whole or "," in text:
                raise _ambiguous(text)
            self._taken_on_trust = text
        return point


def number_in(text: str, mark: str) -> int | float | None:
    """With `mark` as its decimal mark, and its digits grouped in any usual way."""
    if len(text) >= _LONGEST or text[:1].isalpha():
        return None
    if text.isdecimal():
        return int(text)
    if match := _NUMBERS[mark].fullmatch(text.strip().translate(_SPACING)):
        whole, fraction, exponent = match.groups()
        whole = whole.replace(",", "").replace(".", "").replace(" ", "")
        with suppress(ValueError):
            if fraction is None and not exponent:
                return int(whole)
            if math.isfinite(number := float(f"{whole}.{fraction or ''}{exponent or ''}")):
                return number
    return None


def _ambiguous(text: str) -> MemexError:
    return MemexError(
        f"{_shown(text)} may be {number_in(text, '.')} or {number_in(text, ',')}.",
        'Give the DataField decimal="." or decimal=",".',
    )


@lru_cache(4096)
def _day(pattern: str, text: str) -> str:
    if pattern:
        try:
            return datetime.strptime(text, pattern).date().isoformat()
        except (ValueError, re.error):
            raise MemexError(f"{_shown(text)} is not a date of the form {pattern}.") from None
    with suppress(ValueError):
        return datetime.fromisoformat(text).date().isoformat()
    from email.utils import parsedate

    if len(text) < _LONGEST and re.match(r"[A-Za-z]{3}, ", text) and (parts := parsedate(text)):
        with suppress(ValueError):
            return date(*parts[:3]).isoformat()
    from memex.text.dates import typed_date

    try:
        match = _DAY_AND_TIME.fullmatch(text[:_LONGEST])
        return typed_date(match[1] if match else text[:_LONGEST], "auto").isoformat()
    except MemexError as error:
        remedy = 'Give the DataField a format, such as format="%d/%m/%Y".'
        raise MemexError(error.cause, remedy) from None


def _shown(value: Any) -> str:
    return repr(as_text(value)[:60])


def _date(field: Field, value: Any) -> str:
    return _day(field.format, as_text(value).strip())


CONVERTERS: dict[str, Callable[[Field], Callable[[Any], Any]]] = {
    "string": lambda field: as_text,
    "integer": partial(_Numbers, whole=True),
    "number": partial(_Numbers, whole=False),
    "boolean": lambda field: as_truth,
    "date": lambda field: partial(_date, field),
}
SYNONYMS = {
    "text": "string",
    **dict.fromkeys(("int", "long"), "integer"),
    **dict.fromkeys(("float", "double", "decimal", "numeric"), "number"),
    "bool": "boolean",
}
