"""Find a record's title, date, authors and tags among its fields, by their names."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

from memex.archive.record_pieces import values_in
from memex.document import Fields
from memex.errors import UsageError

# The best first. Numbers are MARC 21's fields, and 021A, 011@ and 028A PICA's.
_NAMES = {
    "title": "title preflabel label name headline fullname titel titre subject 245 021a",
    "date": "date published datepublished pubdate publicationdate issued created datecreated"
    " createdat datum updated modified datemodified updatedat timestamp year jahr 011@",
    "authors": "authors author creator creators autor 100 028a",
    "tags": "tags",
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
_MARC_TAG = re.compile(r"(\d{3})[\d ]{2}")
_ISO_START = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?!\d)|$)|$)")
_LONGEST_TITLE, _LONGEST_DATE, _MOST_NAMES = 300, 40, 100


def facts_of(key: str, fields: Fields, date_order: str) -> Fields:
    """The extracted layer."""
    facts: Fields = {}
    for role, name in _candidates(tuple(fields)):
        if role in facts:
            continue
        value = fields[name]
        if role == "title":
            if title := " ".join(_first(value).split()):
                facts["title"] = title[:_LONGEST_TITLE]
        elif role == "date":
            if day := _day(_first(value)[:_LONGEST_DATE], date_order):
                facts["date"], facts["date_source"] = day, "field"
        elif names := _names(value, role):
            facts[role] = names
    if "title" not in facts:
        facts["title"] = key[:_LONGEST_TITLE]
    return facts


@lru_cache(maxsize=1024)
def _candidates(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each role with the fields that may fill it. Most records of a load have the same names."""
    ranked = sorted(
        (role, place, name)
        for place, name in enumerate(names)
        if isinstance(name, str) and (role := _role(name))
    )
    return [(role[0], name) for role, _, name in ranked]


@lru_cache(maxsize=4096)
def _role(name: str) -> tuple[str, int, bool] | None:
    """With its rank. Of `title` and `series.title`, the first is the record's own."""
    if marc := _MARC_TAG.fullmatch(name):
        name = marc[1]
    local = re.split("[/#:]", name)[-1]
    found = _ROLES.get(re.sub(r"[\s_-]", "", local.rpartition(".")[2]).lower())
    return found and (*found, "." in local)


def _first(value: Any) -> str:
    """Of a MARC or PICA field its main subfield, and of a person their name."""
    if type(value) is str:
        return value
    if type(value) is dict and type(text := value.get("@value")) is str:
        return text
    while value and isinstance(value, list | tuple):
        value = value[0]
    if isinstance(value, dict):
        if "@id" in value and "name" not in value:
            return ""
        value = value.get("a") or value.get("name") or value
    return next(iter(values_in(value)), "")


def _names(value: Any, role: str) -> list[str]:
    if type(value) is str and role == "authors":
        return [" ".join(value.split())[:_LONGEST_TITLE]] if value.strip() else []
    texts = map(_first, value if isinstance(value, list | tuple) else [value])
    if role == "tags":
        texts = map(str.strip, ",".join(texts).split(","))
    names = (" ".join(text.split()).removeprefix("#")[:_LONGEST_TITLE] for text in texts)
    return list(dict.fromkeys(filter(None, names)))[:_MOST_NAMES]


@lru_cache(maxsize=65536)
def _day(text: str, order: str) -> str | None:
    """A year or a month stands for its first day. One that can be read in two ways is none."""
    text = text.strip()
    with suppress(ValueError, OverflowError, UsageError):
        if iso := _ISO_START.match(text):
            return date(int(iso[1]), int(iso[2] or 1), int(iso[3] or 1)).isoformat()
        if not text or text.isalpha() or (text.isdecimal() and len(text) != len("YYYYMMDD")):
            return None
        if text.isdecimal():
            return date.fromisoformat(text).isoformat()
        from memex.text.dates import typed_date

        return typed_date(_without_time(text), order).isoformat()
    return None


def _without_time(text: str) -> str:
    """Also without the weekday that mail and feeds put first."""
    return re.sub(r"^\w{3}, |,?\s+\d\d?:\d\d.*", "", text)
