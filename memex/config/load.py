"""Read settings from their files and the environment."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_origin

import msgspec

from memex.config.section import Section
from memex.config.settings import Settings
from memex.errors import SettingsError, nearest

_PREFIX = "MEMEX_"
_SECRETS = ("password", "key")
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
        for name, value in values.items():
            earlier = merged.get(name)
            both_tables = isinstance(earlier, dict) and isinstance(value, dict)
            merged[name] = {**merged[name], **value} if both_tables else value
    for name, server in (_read(stack_file) if stack_file else {}).items():
        # Whole or not at all, so that its secret never goes to another server.
        if isinstance(own := merged.get(name, {}), dict) and not own.get("url"):
            merged[name] = own | server
    try:
        return msgspec.convert(merged, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise SettingsError(f"A setting has a wrong value: {problem}.") from None


def without_secrets(path: Path) -> dict[str, Any]:
    """What a settings file says, fit to store beside the documents."""
    values = _read(path)
    for section in (values.get(name, {}) for name in ("tika", "couchdb", "meilisearch")):
        if "url" in section:
            section["url"] = _URL_CREDENTIALS.sub("", section["url"])
        for secret in _SECRETS:
            section.pop(secret, None)
    return values


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.") from None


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
    for top, value in values.items():
        is_section = isinstance(value, dict) and top != "views"
        for name in [f"{top}.{inner}" for inner in value] if is_section else [top]:
            if name not in known:
                meant = nearest(name, known)
                if origin.startswith(_PREFIX):
                    meant = f"{meant}`, as `{_PREFIX}{meant.upper().replace('.', '__')}"
                raise SettingsError(
                    f"Unknown setting `{name}` in {origin}.", f"Did you mean `{meant}`?"
                )


def _environment() -> Iterator[tuple[str, dict[str, Any]]]:
    for variable, text in os.environ.items():
        if not variable.startswith(_PREFIX) or variable == "MEMEX_HOME":
            continue
        top, _, inner = variable.removeprefix(_PREFIX).lower().partition("__")
        value: Any = text
        if top == "views" or get_origin(_known().get(f"{top}.{inner}".rstrip("."))) is tuple:
            value = _list(variable, text)
        yield variable, {top: {inner: value} if inner else value}


def _list(variable: str, text: str) -> list[str]:
    if not text.startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.MsgspecError as error:
        raise SettingsError(f"{variable} is not a JSON list of strings: {error}.") from None
