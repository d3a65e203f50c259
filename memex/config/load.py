"""Read settings from their files and the environment."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_origin

import msgspec

from memex.config.schedule import Schedule
from memex.config.section import Section
from memex.config.settings import Settings
from memex.errors import SettingsError, nearest

T = TypeVar("T")

_PREFIX = "MEMEX_"
_SECRETS = ("password", "key")
_TYPE_NAMES = {
    "`array`": "a list",
    "`object`": "a section",
    "`str`": "a text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
}
_URL_CREDENTIALS = re.compile(r"(?<=://).*@")


def load_settings(
    file: Path, stack_file: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Merge the file, the environment and `overrides`; later ones win.

    The stack's file fills in the servers that none of them names.
    """
    merged: dict[str, Any] = {}
    layers = [(str(file), _read(file)), *_environment(), ("the given settings", overrides or {})]
    for origin, values in layers:
        _refuse_unknown(values, origin)
        merged = _overlaid(merged, values)
    for name, server in (_stack_servers(stack_file) if stack_file else {}).items():
        # Whole or not at all, so that its secret never goes to another server.
        if isinstance(own := merged.get(name, {}), dict) and not own.get("url"):
            merged[name] = own | server
    # One by one first, since msgspec does not say which entry of a table is wrong.
    for name, schedule in _schedules(merged).items():
        _converted(schedule, Schedule, f"The schedule `{name}` is wrong")
    return _converted(merged, Settings, "A setting has a wrong value")


def _stack_servers(file: Path) -> dict[str, Any]:
    return {
        name: server | {"stack_folder": str(file.parent / name)}
        for name, server in _read(file).items()
    }


def _converted(values: object, kind: type[T], complaint: str) -> T:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        remedy = 'Write a list, also for one item: ["…"].' if "Expected `array`" in problem else ""
        problem = re.sub("|".join(_TYPE_NAMES), lambda found: _TYPE_NAMES[found[0]], problem)
        raise SettingsError(f"{complaint}: {problem}.", remedy) from None


def _overlaid(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, Mapping) and isinstance(later, Mapping)):
        return later
    return {**earlier, **{name: _overlaid(earlier.get(name), later[name]) for name in later}}


def _schedules(values: Mapping[str, Any]) -> dict[str, Any]:
    schedules = values.get("schedules")
    return schedules if isinstance(schedules, dict) else {}


def without_secrets(path: Path) -> dict[str, Any]:
    """What a settings file says, fit to store beside the documents."""
    values = _read(path)
    for section in (values.get(name, {}) for name in ("tika", "couchdb", "meilisearch")):
        if "url" in section:
            section["url"] = _URL_CREDENTIALS.sub("", section["url"])
        for secret in _SECRETS:
            section.pop(secret, None)
    # Any variable may be a token, or a URL that holds one.
    for schedule in _schedules(values).values():
        if isinstance(schedule, dict) and isinstance(schedule.get("variables"), dict):
            schedule["variables"] = dict.fromkeys(schedule["variables"], "")
    return values


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeError:
        raise SettingsError(f"{path} is not in UTF-8.", "Save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        is_value = str(error).startswith("Invalid value")
        remedy = 'Put text and paths in straight quotes: "~/Notes".' if is_value else ""
        raise SettingsError(f"{path} is not valid TOML: {error}.", remedy) from None


def _known() -> dict[str, Any]:
    """Each setting's dotted name, with its type."""
    known = {}
    for top in msgspec.structs.fields(Settings):
        known[top.name] = top.type
        if isinstance(top.default, Section):
            for inner in msgspec.structs.fields(top.default):
                known[f"{top.name}.{inner.name}"] = inner.type
    return known


def _refuse_unknown(values: Mapping[str, Any], origin: str) -> None:
    if not values:
        return
    known = _known()
    tables = {top: value for top, value in values.items() if top != "schedules"}
    for name, schedule in _schedules(values).items():
        known |= dict.fromkeys(f"schedules.{name}.{each}" for each in Schedule.__struct_fields__)
        tables[f"schedules.{name}"] = schedule
    for top, value in tables.items():
        is_section = isinstance(value, dict) and top != "views"
        for name in [f"{top}.{inner}" for inner in value] if is_section else [top]:
            if name not in known:
                cause = f"Unknown setting `{name}` in {origin}."
                raise SettingsError(cause, _what_was_meant(name, known, origin))


def _what_was_meant(name: str, known: Mapping[str, Any], origin: str) -> str:
    section, _, last = name.rpartition(".")
    # A line added at the end of a file falls into the last section.
    if last in ("inbox", "processed", "keep", "exclude") and origin.endswith(".toml"):
        return f"Move `{last}` to the top of the file, above [{section}] and every other section."
    meant = nearest(name, known)
    if origin.startswith(_PREFIX):
        return f"Did you mean `{meant}`, as `{_PREFIX}{meant.upper().replace('.', '__')}`?"
    return f"Did you mean `{meant}`?"


def _environment() -> Iterator[tuple[str, dict[str, Any]]]:
    for variable, text in os.environ.items():
        if not variable.startswith(_PREFIX) or variable == "MEMEX_HOME":
            continue
        top, _, inner = variable.removeprefix(_PREFIX).lower().partition("__")
        value: Any = text
        if top == "views" or get_origin(_known().get(f"{top}.{inner}".rstrip("."))) is tuple:
            value = _list(variable, text)
        if top == "schedules" and inner:
            inner, *path = inner.split("__", 2)
            value = _list(variable, text) if path == ["days"] else text
            for step in reversed(path):
                value = {step: value}
        yield variable, {top: {inner: value} if inner else value}


def _list(variable: str, text: str) -> list[str]:
    if not text.startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.MsgspecError as error:
        raise SettingsError(f"{variable} is not a JSON list of strings: {error}.") from None
