"""Formeta, Metafacture's own notation: `id{name:value,entity{name:value}}`."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from memex.flow.errors import FlowError
from memex.flow.record import LIST_MARKER, Fields, Pairs, marked, text_of

Style = Literal["concise", "verbose", "multiline"]

_TEXT = r"\s*+(?:'((?>[^'\\]++|\\.)*+)'\s*+|(?!')((?>[^{}:,\\]++|\\.)*+))"
_ITEM = re.compile(rf"{_TEXT}(?:(\{{)|:{_TEXT}(?=[,}}]|\Z))", re.DOTALL)
_GAP = re.compile(r"[\s,]*")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_CODES = {"\n": "n", "\r": "r"}
_CHARACTERS = {"n": "\n", "r": "\r"}
_SPECIAL_BARE = re.compile(r"[\\'\n\r{},:]")
_SPECIAL_QUOTED = re.compile(r"[\\'\n\r]")
_NEEDS_QUOTES = re.compile(r"[\s\\'{},:]|^$")


def formeta_groups(text: str, build: Callable[[Pairs], Fields]) -> Iterator[tuple[str, Fields]]:
    """The name and the fields of each top-level group."""
    unfinished: list[tuple[str, list[tuple[str, Any]]]] = []
    position = 0
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        if text[position] == "}" and unfinished:
            position += 1
            name, pairs = unfinished.pop()
            if not unfinished:
                yield name, build(pairs)
            elif name.endswith(LIST_MARKER):
                unfinished[-1][1].append((name[:-2], [value for _, value in pairs]))
            else:
                unfinished[-1][1].append((name, build(pairs)))
            continue
        item = _ITEM.match(text, position)
        if not item or not (item[3] or unfinished):
            raise FlowError(f"This is not Formeta from `{text[position : position + 40]}` on.")
        name, position = _read(item[1], item[2]), item.end()
        if item[3]:
            unfinished.append((name, []))
        else:
            unfinished[-1][1].append((name, _read(item[4], item[5])))
    if unfinished:
        raise FlowError(f"The Formeta group {unfinished[-1][0]!r} is never closed.")


def _read(quoted: str | None, bare: str) -> str:
    text = bare.rstrip() if quoted is None else quoted
    if "\\" not in text:
        return text
    if (len(text) - len(text.rstrip("\\"))) % 2:
        # The space that was stripped was an escaped one.
        text = bare[: len(text) + 1]
    return _ESCAPE.sub(lambda found: _CHARACTERS.get(found[1], found[1]), text)


def _backslashed(found: re.Match[str]) -> str:
    return "\\" + _CODES.get(found[0], found[0])


def _spelt(text: str, style: Style) -> str:
    if style == "concise" and text == text.strip():
        return _SPECIAL_BARE.sub(_backslashed, text)
    if style == "verbose" and not _NEEDS_QUOTES.search(text):
        return text
    return f"'{_SPECIAL_QUOTED.sub(_backslashed, text)}'"


def to_formeta(name: str, group: Any, style: Style = "concise", margin: str = "\n") -> str:
    parts, separator = [], ""
    inner = margin + "\t"
    gap = {"concise": "", "verbose": " ", "multiline": inner}[style]
    for key, value in marked(group):
        if is_group := isinstance(value, dict | list):
            text = to_formeta(key, value, style, inner)
        else:
            text = f"{_spelt(key, style)}:{gap and ' '}{_spelt(text_of(value), style)}"
        parts.append(separator + gap + text)
        separator = "" if is_group and style == "concise" else ","
    if style == "multiline":
        return f"{_spelt(name, style)} {{{''.join(parts)}{margin}}}"
    return f"{_spelt(name, style)}{{{''.join(parts) or gap}{gap}}}"
