"""The front matter, tags and links of a Markdown note."""

import re
from typing import Any
from urllib.parse import unquote

from memex.document import Fields
from memex.extract.facts.language import detect_language
from memex.text.dates import find_dates

_MAX_FRONT_MATTER = 20_000
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"\n[ \t]{0,8}(?:```|~~~)")
_CODE_SPAN = re.compile(r"`[^`\n]*+`")
_HEADING = re.compile(r"\s*+(?:# ++(.+)|(.++)\n={3,})")
_TAG = re.compile(r"#(?<!\S#)(\w[\w/-]{0,99}+)")
_COLOUR = re.compile(r"(?=.*\d)[0-9a-fA-F]{6}|\d+|include|define|ifn?def|endif")
_WIKI_LINK = re.compile(r"\[\[([^\[\]\n|#]++)[^\[\]\n]*+\]\]")
_LINK = re.compile(r"\](?:\(|: )(?:<([^<>\n]++)>|([^\s()\[\]]++)(?=[)\s]|\Z))")


def note_facts(text: str, order: str) -> Fields:
    header, body = {}, text
    if front := _FRONT_MATTER.match(text, 0, _MAX_FRONT_MATTER):
        header, body = _parse(front[2], toml=front[1] == "+++"), text[front.end() :]
    prose = _CODE_SPAN.sub("", "\n".join(_FENCE.split("\n" + body)[::2]))
    heading = _HEADING.match(body)
    declared = [*_values(header, "tags", "tag"), *_values(header, "keywords")]
    tags = [tag.strip("# ") for value in declared for tag in re.split(r",| (?=#)", value)]
    tags += (tag.rstrip("/-") for tag in _TAG.findall(prose) if not _COLOUR.fullmatch(tag))
    fields: Fields = {
        "title": next(
            iter(_values(header, "title")), heading and (heading[1] or heading[2]).strip("# ")
        ),
        "authors": [name.strip("[]") for name in _values(header, "authors", "author")],
        "aliases": _values(header, "aliases", "alias"),
        "tags": list(dict.fromkeys(filter(None, tags))),
        "links": _links((front[2] if front else "") + prose),
    }
    stated = " ; ".join(_values(header, "date", "created", "published"))
    if stated and (dates := find_dates(stated, order, detect_language(body))):
        fields |= {"date": dates[0].day.isoformat(), "date_source": "front matter"}
    return fields


def _parse(source: str, *, toml: bool) -> dict[str, Any]:
    import tomllib

    import yaml

    try:
        # The base loader leaves every value a string, so `no` and `1.10` stay as typed.
        header = tomllib.loads(source) if toml else yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        # People write `title: Plan: part two`, which is not YAML.
        pairs = (line.partition(":") for line in source.splitlines())
        header = {key: value.strip(" []\"'") for key, _, value in pairs}
    return {str(k).lower(): v for k, v in header.items()} if isinstance(header, dict) else {}


def _values(header: dict[str, Any], *keys: str) -> list[str]:
    """The plain values under the first of `keys` that has any."""
    value: Any = next(filter(None, map(header.get, keys)), [])
    items = value if isinstance(value, list) else [value]
    named = (item.get("name") if isinstance(item, dict) else item for item in items)
    return [str(item) for item in named if item and not isinstance(item, list | dict)]


def _links(prose: str) -> list[str]:
    """Targets as written, without heading or alias. Web addresses are identifiers instead."""
    targets = [target.rstrip("\\") for target in _WIKI_LINK.findall(prose)]
    for bracketed, bare in _LINK.findall(re.sub(r"\[\^[^\[\]\n]*+\]", "", prose)):
        if not re.match(r"[a-zA-Z][\w+.-]*:|//", bracketed or bare):
            targets.append(unquote((bracketed or bare).partition("#")[0]))
    return list(dict.fromkeys(filter(None, map(str.strip, targets))))
