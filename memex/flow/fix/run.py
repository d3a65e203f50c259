"""What a script keeps from one statement, and one record, to the next."""

import posixpath
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Protocol, TextIO

from memex.flow.context import Context
from memex.flow.fix.paths import Path
from memex.flow.fix.segments import Segment
from memex.flow.fix.values import Hash, ProcessError, Step

ID = "_id"


class Map(Protocol):
    def get(self, key: str, /) -> str | None: ...


@dataclass
class Scope:
    """The variables of a macro or an included file, and the text around it."""

    outer: "Scope | None"
    variables: Mapping[str, str]

    def value(self, name: str) -> str:
        scope: Scope | None = self
        while scope:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.outer
        raise ProcessError(f"The variable {name} is not set.")


@dataclass
class Block:
    run: Step
    scope: Scope

    def run_with(self, record: Hash, variables: Mapping[str, str]) -> None:
        scope = self.scope
        before, scope.variables = scope.variables, variables
        try:
            self.run(record)
        finally:
            scope.variables = before


@dataclass
class Run:
    context: Context
    variables: dict[str, str]
    main_file: str | None
    load: Callable[[str], Block] = field(init=False)
    """Compiles an included file, once."""
    record_id: str | None = None
    rejected: bool = False
    printed: int = 0
    maps: dict[str, Map] = field(default_factory=dict)
    macros: dict[str, tuple[Block, dict[str, str]]] = field(default_factory=dict)
    done_once: set[str | None] = field(default_factory=set)
    outputs: dict[str, TextIO] = field(default_factory=dict)
    open_files: ExitStack = field(default_factory=ExitStack)
    roots: dict[str, Segment] | None = field(default_factory=dict)
    """The top-level fields that the script can reach; None for any."""
    vacuums: bool = False

    def path(self, text: str) -> Path:
        if text and not text.strip("."):
            raise ProcessError("There is no path for the whole record; name a field.")
        path = Path(text)
        if "$[" in text:
            self.roots = None
        elif self.roots is not None:
            self.roots[path.segments[0].text] = path.segments[0]
            self.roots[text] = path.whole
        if text == ID:
            path.read = lambda record: record.get(ID, self.record_id)
        return path

    def locate(self, name: str) -> str:
        """A name that starts with a dot lies beside the main Fix file."""
        if not name.startswith("."):
            return name
        if self.main_file is None:
            raise ProcessError(f"Inline Fix has no folder in which to look for {name}.")
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.main_file), name))

    def close_outputs(self) -> None:
        self.outputs.clear()
        self.open_files.close()
