"""Views, declared once by their key fields, for both SQLite and CouchDB."""

import itertools
import re
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from memex.config import Settings
from memex.document import Fields
from memex.errors import SettingsError, UsageError

Row = dict[str, Any]

_BUILT_IN = {
    "by_date": ("year", "month", "day"),
    "by_added": ("added.year", "added.month", "added.day"),
    "by_type": ("content_type",),
    "by_tag": ("tags",),
    "by_name": ("file_name",),
    "by_author": ("authors",),
    "by_status": ("status",),
}
_DATE = re.compile(r"(?P<year>[0-9]{4})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})")

# The twin of `View.keys`; the contract tests hold the two together.
_JAVASCRIPT = """function (doc) {
  if (!doc.sources || doc.trashed || doc.superseded) return;
  function child(value, step) {
    if (typeof value === "string") {
      var date = /^([0-9]{4})-([0-9]{2})-([0-9]{2})/.exec(value);
      var part = ["year", "month", "day"].indexOf(step);
      return date && part >= 0 ? Number(date[part + 1]) : null;
    }
    var has = typeof value === "object" && !Array.isArray(value)
      && Object.prototype.hasOwnProperty.call(value, step);
    return has ? value[step] : null;
  }
  function values(path) {
    return path.split(".").reduce(function (found, step) {
      return found.reduce(function (all, value) { return all.concat(child(value, step)); }, [])
        .filter(function (value) { return value !== null; });
    }, [doc]);
  }
  var seen = {};
  FIELDS.reduce(function (keys, path) {
    var longer = [];
    keys.forEach(function (key) {
      values(path).forEach(function (value) { longer.push(key.concat([value])); });
    });
    return longer;
  }, [[]]).forEach(function (key) {
    var text = JSON.stringify(key);
    if (!seen[text]) emit(key.length === 1 ? key[0] : key, doc.file_name);
    seen[text] = true;
  });
}"""


class View(Struct, frozen=True):
    """Rows of the visible documents, with the file name as value; the reduction counts them.

    One field gives a plain key, several an array. A list gives a row for each item, and a
    missing field none. `a.b` reaches into an object, and `a.year` into a date.
    """

    name: str
    fields: tuple[str, ...]

    def keys(self, document: Fields) -> list[Any]:
        if len(self.fields) == 1:
            return _values(document, self.fields[0])
        return list(itertools.product(*[_values(document, path) for path in self.fields]))

    def javascript(self) -> str:
        """The map function for CouchDB."""
        import json

        return _JAVASCRIPT.replace("FIELDS", json.dumps(self.fields))


class ViewQuery(Struct, frozen=True, kw_only=True):
    """CouchDB's view parameters. Keys are JSON values, and null is a key like any other."""

    key: Any = UNSET
    start_key: Any = UNSET
    end_key: Any = UNSET
    group: bool = False
    group_level: int | None = None
    reduce: bool = True
    include_docs: bool = False
    descending: bool = False
    limit: int | None = None
    skip: int = 0

    def __post_init__(self) -> None:
        if (self.group or self.group_level) and not self.reduces:
            raise UsageError("Grouping counts rows, so it cannot list them or their documents too.")
        if min(self.group_level or 0, self.limit or 0, self.skip) < 0:
            raise UsageError("A group level, limit or skip cannot be negative.")

    @property
    def reduces(self) -> bool:
        """CouchDB refuses `include_docs` on a reduction; here it turns the reduction off."""
        return self.reduce and not self.include_docs


def declared_views(settings: Settings) -> dict[str, View]:
    views = {name: View(name, fields) for name, fields in _BUILT_IN.items()}
    for name, declared in settings.views.items():
        fields = (declared,) if isinstance(declared, str) else declared
        if name in views or not re.fullmatch(r"[^\W_][\w-]*", name):
            raise SettingsError(
                f"`{name}` cannot name a view.",
                "Use letters, digits, - and _, and not the name of a built-in view.",
            )
        if not fields or not all(fields):
            raise SettingsError(f"The view `{name}` needs the names of its key fields.")
        views[name] = View(name, fields)
    return views


def _values(document: Fields, path: str) -> list[Any]:
    found: list[Any] = [document]
    for step in path.split("."):
        parents, found = found, []
        for parent in parents:
            child = parent.get(step) if isinstance(parent, dict) else _date_part(parent, step)
            if isinstance(child, list):
                found += [item for item in child if item is not None]
            elif child is not None:
                found.append(child)
    return found


def _date_part(value: Any, step: str) -> int | None:
    date = _DATE.match(value) if isinstance(value, str) else None
    return int(date[step]) if date and step in ("year", "month", "day") else None


def parse_key(text: str) -> Any:
    """A key as typed: JSON, or else the text itself, which spares the quotes around a word."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        if text.startswith(("[", "{", '"')):
            raise UsageError(f"The key {text} is not valid JSON: {error}.") from None
        return text
