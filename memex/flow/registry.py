"""Find a module by its name, importing no more than that one needs."""

from importlib import import_module
from typing import TYPE_CHECKING

from memex.errors import describe
from memex.flow.errors import ScriptError, suggestion
from memex.flow.module import Module

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINTS = "memex.flow"

_BUILT_IN = {
    "fix.command": "fix",
}
_HOMES = {name: home for home, names in _BUILT_IN.items() for name in names.split()}


def _entry_points() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def names() -> list[str]:
    return list(dict.fromkeys([*_HOMES, *sorted(_entry_points().names)]))


def find(name: str) -> Module:
    if name in _HOMES:
        for value in vars(import_module(f"memex.flow.{_HOMES[name]}")).values():
            declaration = getattr(value, "declaration", None)
            if isinstance(declaration, Module) and declaration.name == name:
                return declaration
    for entry in _entry_points().select(name=name):
        try:
            added: Module = entry.load().declaration
        except Exception as error:
            raise ScriptError(f"{name} ({entry.value}) does not load: {describe(error)}") from error
        return added
    raise ScriptError(f"There is no command {name}.", suggestion(name, names()))
