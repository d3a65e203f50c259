"""How a module declares itself. Checks, help and the reference page all come from this."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from memex.flow.errors import ScriptError, suggestion

Function = TypeVar("Function", bound=Callable[..., Iterator[Any]])

REQUIRED = inspect.Parameter.empty


class Kind(Enum):
    """What passes from one module to the next."""

    STRING = "strings"
    READER = "readers"
    XML = "XML"
    RECORD = "records"
    TRIPLE = "triples"
    OBJECT = "objects"  # to take: strings or triples
    ANY = "anything"  # to take
    SAME = "the same"  # to give: what it took
    NOTHING = "nothing"  # to give


@dataclass(frozen=True)
class Option:
    parameter: str
    type: Any
    default: Any
    help: str

    @property
    def name(self) -> str:
        first, *others = self.parameter.split("_")
        return first + "".join(word.capitalize() for word in others)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    def read(self, text: str) -> object:
        """The value that a script's text stands for."""
        if self.type is bool:
            return text.lower() == "true"
        if self.type in (int, float):
            try:
                return self.type(text)
            except ValueError:
                raise ScriptError(f"{self.name} must be a number, not {text!r}.") from None
        if self.choices and text.lower() not in self.choices:
            cause = f"{self.name} must be one of {', '.join(self.choices)}, not {text!r}."
            raise ScriptError(cause, suggestion(text.lower(), self.choices))
        return text.lower() if self.choices else text


@dataclass(frozen=True)
class Module:
    name: str
    takes: Kind
    gives: Kind
    function: Callable[..., Iterator[Any]]
    keeps_order: bool
    reads_ahead: bool

    @property
    def help(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function, eval_str=True).parameters.values())[2:]

    @cached_property
    def options(self) -> list[Option]:
        return [_option(parameter) for parameter in self._parameters]

    @property
    def argument(self) -> Option | None:
        """The option that may also be given first, without its name."""
        if self._parameters and self._parameters[0].kind is not inspect.Parameter.KEYWORD_ONLY:
            return self.options[0]
        return None

    def option(self, name: str) -> Option:
        for option in self.options:
            if option.name.lower() == name.lower():
                return option
        remedy = suggestion(name, (option.name for option in self.options)) or "It has none."
        raise ScriptError(f"{self.name} has no option {name}.", remedy)


def _option(parameter: inspect.Parameter) -> Option:
    kind, help = parameter.annotation, ""
    if get_origin(kind) is Annotated:
        kind, help = get_args(kind)[:2]
    return Option(parameter.name, kind, parameter.default, help)


def module(
    name: str, takes: Kind, gives: Kind, *, keeps_order: bool = False, reads_ahead: bool = False
) -> Callable[[Function], Function]:
    """Declare `function(items, context, [argument], *, options)`, which returns an iterator.

    The docstring is the help. An option is a `str`, `bool`, `int`, `float` or `Literal`, and
    `Annotated` adds its help. The function is called before anything runs, and must not read
    `items` until its iterator is read.

    Only a module that `keeps_order` is sent records that `record.in_order` made. A decoder
    that `reads_ahead` says by `context.ahead` which part of its work a second process may do.
    """

    def declare(function: Function) -> Function:
        function.__dict__["declaration"] = Module(
            name, takes, gives, function, keeps_order, reads_ahead
        )
        return function

    return declare
