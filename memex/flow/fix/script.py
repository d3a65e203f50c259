"""Compile a Fix script, or a lone conditional, and run it on the engine's records."""

from collections.abc import Callable, Mapping
from typing import Self

from memex.flow.context import Context
from memex.flow.errors import FlowError, Place, ScriptError
from memex.flow.fix.compiler import Compiler, Strictness, read_script
from memex.flow.fix.java_text import format_java
from memex.flow.fix.marking import Unmarker, is_settled, mark, mark_whole_names
from memex.flow.fix.run import Run
from memex.flow.fix.segments import by_key
from memex.flow.fix.syntax import Call, parse
from memex.flow.fix.values import Hash, Test
from memex.flow.record import LIST_MARKER, Fields, Record, id_of, plain


class Script:
    """Call it on each record, from one thread. Close it to finish the files it printed to."""

    def __init__(
        self,
        text: str | None,
        context: Context | None = None,
        *,
        file: str | None = None,
        name: str = "Fix",
        variables: Mapping[str, str] | None = None,
        strictness: Strictness = "process",
        handles_process_errors: bool = False,
        member_name: str | None = None,
    ) -> None:
        """Without `text`, read `file`. Errors go by the file's name, or else by `name`.

        With `member_name`, repeats of a field leave as one entity with members so named.
        """
        self._run = run = _new_run(context, variables, file)
        self._name = file or name
        statements = parse(read_script(run, self._name) if text is None else text, self._name)
        compiler = Compiler(run, strictness, handles_process_errors)
        self._transform = compiler.script(statements).run
        self.faults = compiler.faults
        self._drops_others = any(isinstance(s, Call) and s.name == "retain" for s in statements)
        changes_others = run.vacuums or member_name is not None
        self._reaches = None if changes_others and not self._drops_others else _reach(run)
        self._unmarker = Unmarker(
            None if member_name is None else lambda number: format_java(member_name, [number])
        )

    @property
    def needs(self) -> Callable[[str], bool] | None:
        """If set, tells whether a top-level field of that name can matter."""
        return self._reaches if self._drops_others else None

    def reaches(self, name: str) -> bool:
        """Whether the script might read or change a top-level field of that name."""
        return self._reaches is None or self._reaches(name)

    def __call__(self, fields: Fields) -> Record | None:
        """The new record, or None if it is rejected. `fields` stays as it is."""
        run, reaches = self._run, self._reaches
        result = Record()
        result.id = run.record_id = id_of(fields)
        run.rejected = False
        try:
            passed: Fields = {}
            if reaches is None or self._drops_others:
                record = mark(fields, reaches)
            else:
                record = _mark_reached(fields, reaches, passed)
            self._transform(record)
            if run.rejected:
                return None
            self._unmarker.fields(record, result, passed.__contains__ if passed else None)
        except RecursionError:
            raise self._too_deep() from None
        return result

    def changes(self, fields: Fields) -> Fields | None:
        """The top-level fields of plain JSON that it sets or changes; None if it rejects them.

        What Fix does to any record that it reads, such as dropping nulls, is no change.
        """
        self._run.record_id, self._run.rejected = "", False
        try:
            record = mark_whole_names({key: fields[key] for key in filter(self.reaches, fields)})
            before = plain(self._unmarker.fields(record, {}))
            self._transform(record)
            after = plain(self._unmarker.fields(record, {}))
        except RecursionError:
            raise self._too_deep() from None
        if self._run.rejected:
            return None
        return {
            key: value
            for key, value in after.items()
            if type(value) is not type(before.get(key)) or value != before[key]
        }

    def _too_deep(self) -> FlowError:
        record = f"Record {self._run.record_id}" if self._run.record_id else "The record"
        cause = f"{record} is nested too deeply, or a field was copied into itself."
        return FlowError(cause, place=Place(self._name))

    def close(self) -> None:
        self._run.close_outputs()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Condition:
    """Call it on a record, which it does not change."""

    def __init__(self, test: Test, run: Run) -> None:
        self._test, self._run = test, run
        self.reaches = _reach(run) or (lambda name: True)
        """Whether it might read a top-level field of that name."""

    def __call__(self, fields: Fields) -> bool:
        self._run.record_id = id_of(fields)
        return bool(self._test(mark(fields, self.reaches)))


def compile_condition(
    text: str,
    context: Context | None = None,
    *,
    name: str = "Fix",
    variables: Mapping[str, str] | None = None,
) -> Condition:
    """One conditional, such as `any_contain(title, "memex")`."""
    statements, run = parse(text, name), _new_run(context, variables, None)
    if len(statements) != 1 or not isinstance(statements[0], Call):
        remedy = 'An example: any_contain("title", "memex").'
        raise ScriptError("Give one conditional, without if.", remedy, Place(name, 1, 1))
    compiler = Compiler(run, "process", False)
    test = compiler.condition(statements[0])
    if compiler.faults:
        raise compiler.faults[0]
    return Condition(test, run)


def _new_run(context: Context | None, variables: Mapping[str, str] | None, file: str | None) -> Run:
    context = context or Context()
    return Run(context, dict(context.variables if variables is None else variables), file)


def _reach(run: Run) -> Callable[[str], bool] | None:
    """Tells whether the script can reach a top-level field; None if it can reach any."""
    if run.roots is None:
        return None
    roots = list(run.roots.values())

    def reaches(key: str) -> bool:
        if "." in key or type(key) is not str or key.endswith(LIST_MARKER):
            return True
        return any(root.matches(key) or root.matches(key + LIST_MARKER) for root in roots)

    return by_key(reaches)


def _mark_reached(fields: Fields, reaches: Callable[[str], bool], passed: Fields) -> Hash:
    """What the script cannot reach only keeps its place, and is noted in `passed`."""
    record: Hash = {}
    for key, value in fields.items():
        if not reaches(key):
            if type(value) is str:
                record[key] = value
                continue
            if is_settled(value):
                record[key] = passed[key] = value
                continue
        elif "." in key or type(key) is not str:
            passed.clear()
            return mark(fields)
        record.update(mark({key: value}))
    return record
