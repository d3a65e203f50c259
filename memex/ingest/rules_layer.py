"""From what the rules made of a document's fields to its `rules` layer, less any bad value."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from math import isfinite
from typing import Any

import msgspec

from memex.document import FIXED_FIELDS, Fields
from memex.errors import UsageError
from memex.flow.record import text_of
from memex.ingest.rules import ERROR_FIELD, Verdict

_RESERVED = FIXED_FIELDS | {"date_source", "removed_tags", "conflicts", "components", ERROR_FIELD}
_LARGEST_BYTES, _DEEPEST, _MOST_FIELDS = 64 << 10, 16, 200
_LONGEST_LINE, _LONGEST_NAME, _MOST_NAMES = 1000, 200, 1000
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_CONTENT_TYPE = re.compile(r"[a-z0-9][\w.+-]*/[a-z0-9][\w.+-]*", re.ASCII)


def verdict_on(before: Fields, changes: Fields, date_order: str) -> Verdict:
    layer: Fields = {}
    verdict = Verdict(layer)
    checks: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("title", "language", "file_type"), _line),
        "content_type": _content_type,
        "note": _text,
        "date": lambda value: _day(value, date_order),
        "pages": _count,
        "authors": _names,
    }
    for name, value in changes.items():
        earlier = before.get(name)
        try:
            if name in _RESERVED or name.startswith("_"):
                advice = " Set date instead." * (name in ("year", "month", "day"))
                verdict.notes.append(f"Rules cannot change {name}.{advice}")
            elif name == "tags":
                layer |= _tag_changes(before["tags"], _names(value))
            elif len(layer) >= _MOST_FIELDS:
                verdict.errors.append(f"Rules can set at most {_MOST_FIELDS} fields.")
                break
            else:
                _require_storable(name, value)
                layer[name] = checks[name](value) if name in checks else _like(earlier, value)
        except (ValueError, UsageError) as error:
            verdict.errors.append(f"{name[:_LONGEST_NAME]} is not set: {error}")
    return verdict


def _require_storable(name: str, value: Any) -> None:
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise ValueError("That is no name for a field.")
    if any(isinstance(leaf, float) and not isfinite(leaf) for leaf in _leaves(value)):
        raise ValueError("It holds a number that JSON has not.")
    if len(msgspec.json.encode(value)) > _LARGEST_BYTES:
        raise ValueError(f"It is larger than {_LARGEST_BYTES >> 10} KB.")


def _leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    if depth > _DEEPEST:
        raise ValueError(f"It is nested over {_DEEPEST} deep.")
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member, depth + 1)
    else:
        yield value


def _like(earlier: Any, value: Any) -> Any:
    """A field that held a number still does, if its new text is one."""
    if type(earlier) in (int, float) and isinstance(value, str) and _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return value


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("It must be one text, not several.")
    return unicodedata.normalize("NFC", text_of(value)).replace("\0", "")


def _line(value: Any, longest: int = _LONGEST_LINE) -> str:
    line = " ".join(_text(value).split())
    if not 0 < len(line) <= longest:
        raise ValueError(f"It must have 1 to {longest:,} characters, not {len(line):,}.")
    return line


def _names(value: Any) -> list[str]:
    """`tags.$append`, without its `[]`, makes a list in the list; the meaning is plain."""
    if isinstance(value, dict) or (isinstance(value, list) and dict in map(type, value)):
        raise ValueError("It must be a list of texts.")
    names = [_line(leaf, _LONGEST_NAME) for leaf in _leaves(value) if _text(leaf).strip()]
    if len(names) > _MOST_NAMES:
        raise ValueError(f"It has more than {_MOST_NAMES:,} entries.")
    return list(dict.fromkeys(names))


def _tag_changes(before: list[str], after: list[str]) -> Fields:
    kept = set(before).intersection(after)
    # `Tax` and `tax` are one tag, in the spelling that the document has.
    held = {tag.casefold(): tag for tag in kept}
    new = filter(None, (tag.removeprefix("#") for tag in after if tag not in kept))
    added = {held.setdefault(tag.casefold(), tag) for tag in new} - kept
    changes = {"tags": added, "removed_tags": set(before) - kept - added}
    return {name: sorted(tags) for name, tags in changes.items() if tags}


def _content_type(value: Any) -> str:
    if not _CONTENT_TYPE.fullmatch(line := _line(value).lower()):
        raise ValueError(f"{line!r} is no type such as text/plain.")
    return line


def _count(value: Any) -> int:
    if not re.fullmatch("[0-9]{1,6}", line := _line(value)):
        raise ValueError(f"{line!r} is no count.")
    return int(line)


def _day(value: Any, order: str) -> str:
    line = _line(value, 100)
    # This form is for any year, also those too unlikely to be looked for in a text.
    with suppress(ValueError):
        return date.fromisoformat(re.split("(?<=[0-9])[T ](?=[0-9]{2}:)", line)[0]).isoformat()
    from memex.text.dates import typed_date

    return typed_date(line, order).isoformat()
