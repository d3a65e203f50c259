"""Register functions, binds and conditionals, and hand each the arguments it declares.

    @function
    def shout(path: Path, times: int = 1, *, mark: str = "!") -> Step:
        return change_strings(path, lambda text: text + mark * times)

It is called once for each statement, and returns what runs on each record. Parameters come before
the `*` and options after it; each is a `Path`, `str`, `int` or `bool`. One declared as `Run`,
`Block` or `Options` gets the run, the bind's body or all options.

Fields that no `Path` reaches are hidden from it, so one that reads the whole record must set
`run.roots = None`.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NewType, TypeVar, get_args

from memex.flow.fix.paths import Path
from memex.flow.fix.run import Block, Run
from memex.flow.fix.values import ProcessError, Step, as_integer, as_string

Options = NewType("Options", dict[str, str])
Maker = Callable[..., Step]
AnyMaker = TypeVar("AnyMaker", bound=Maker)


class Vocabulary(dict[str, Maker]):
    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __call__(self, maker: AnyMaker) -> AnyMaker:
        """Register under its own name, less a trailing underscore."""
        self[maker.__name__.removesuffix("_")] = maker
        return maker


function = Vocabulary("function")
bind = Vocabulary("bind")
conditional = Vocabulary("conditional")


@cache
def _declared(maker: Maker) -> list[inspect.Parameter]:
    return list(inspect.signature(maker).parameters.values())


def make(
    maker: Maker,
    parameters: Sequence[str],
    options: dict[str, str],
    run: Run,
    body: Block | None = None,
) -> Step:
    """Spare parameters and unknown options are ignored, as in Metafacture."""
    given: dict[Any, Any] = {Run: run, Block: body, Options: options}
    readers: dict[Any, Callable[[str], Any]] = {
        Path: run.path,
        int: as_integer,
        bool: lambda text: text.lower() == "true",
        str: as_string,
    }
    left, positional, named = iter(parameters), [], {}
    for declared in _declared(maker):
        if declared.annotation in given:
            positional.append(given[declared.annotation])
            continue
        read = readers[(get_args(declared.annotation) or [declared.annotation])[0]]
        if declared.kind is declared.VAR_POSITIONAL:
            positional += map(read, left)
            continue
        is_option = declared.kind is declared.KEYWORD_ONLY
        text = options.get(declared.name) if is_option else next(left, None)
        if text is None and declared.default is declared.empty:
            what = "option" if is_option else "parameter"
            raise ProcessError(f"The {what} {declared.name} is missing.")
        value = declared.default if text is None else read(text)
        if is_option:
            named[declared.name] = value
        else:
            positional.append(value)
    return maker(*positional, **named)
