"""Variables, macros, includes, and what a script prints."""

from collections.abc import Iterable

from memex.flow.errors import suggestion
from memex.flow.fix.java_text import format_java
from memex.flow.fix.paths import Path
from memex.flow.fix.run import ID, Run
from memex.flow.fix.values import Hash, ProcessError, Step, as_string, shown
from memex.flow.fix.vocabulary import Options, function
from memex.flow.fix.words.whole_values import json_text

_LEVELS = ("DEBUG", "INFO", "WARN", "ERROR")
_OPEN_FILES = 64


@function
def nothing() -> Step:
    return lambda record: None


@function
def log(run: Run, text: str, *, level: str = "INFO") -> Step:
    level = level.upper()
    if level not in _LEVELS:
        raise ProcessError(f"The level must be one of {', '.join(_LEVELS)}.")
    return lambda record: level == "DEBUG" or print(level, text, file=run.context.log)


@function
def include(run: Run, variables: Options, file: str) -> Step:
    if not file.endswith(".fix"):
        raise ProcessError("The name of an included file must end in .fix.")
    run.roots = None
    located = run.locate(file)
    return lambda record: run.load(located).run_with(record, variables)


@function
def call_macro(run: Run, variables: Options, name: str) -> Step:
    def step(record: Hash) -> None:
        if name not in run.macros:
            raise ProcessError(f"There is no macro {name}. {suggestion(name, run.macros)}".strip())
        body, defaults = run.macros[name]
        body.run_with(record, defaults | variables if defaults else variables)

    return step


@function
def put_var(run: Run, name: str, value: str) -> Step:
    return put_vars(run, Options({name: value}))


@function
def put_vars(run: Run, variables: Options) -> Step:
    return lambda record: run.variables.update(variables)


@function
def to_var(run: Run, path: Path, name: str, *, default: str = "") -> Step:
    def step(record: Hash) -> None:
        value = path.read(record)
        run.variables[name] = default if value is None else str(as_string(value))

    return step


@function
def print_record(
    run: Run,
    options: Options,
    prefix: str = "",
    *,
    pretty: bool = False,
    internal: bool = False,
    destination: str = "stdout",
    id: str = ID,
) -> Step:
    run.roots = None
    read_id = run.path(id).read

    def step(record: Hash) -> None:
        run.printed += 1
        arguments = [run.printed, shown(read_id(record) or "")]
        if internal and pretty:
            texts = [f"{key}={shown(value)}" for key, value in record.items()]
        else:
            texts = [shown(record) if internal else json_text(record, pretty)]
        start = format_java(prefix, arguments)
        write(run, format_java(destination, arguments), [start + text for text in texts], options)

    return step


def write(run: Run, destination: str, texts: Iterable[str], options: dict[str, str]) -> None:
    """Print with a header and a footer. A file that is appended to stays open."""
    from memex.flow.sink import open_output

    appends = options.get("append", "").lower() == "true"
    if destination not in run.outputs or not appends:
        if len(run.outputs) >= _OPEN_FILES or not appends:
            run.close_outputs()
        encoding, compression = options.get("encoding", "utf-8"), options.get("compression", "auto")
        output = open_output(run.context, destination, encoding, compression.lower(), appends)
        run.outputs[destination] = run.open_files.enter_context(output)
    body = options.get("separator", "\n").join(texts)
    run.outputs[destination].write(options.get("header", "") + body + options.get("footer", "\n"))
