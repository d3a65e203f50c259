"""Turn statements into functions of a record, and decide what their errors lead to."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from memex.errors import MemexError, describe
from memex.flow.errors import FlowError, ScriptError, suggestion
from memex.flow.fix import vocabulary
from memex.flow.fix import words as _registered  # noqa: F401
from memex.flow.fix.java_regex import PatternError
from memex.flow.fix.run import Block, Run, Scope
from memex.flow.fix.syntax import Bind, Call, Choice, Statement, parse
from memex.flow.fix.values import ExecutionError, Hash, ProcessError, Step, as_string
from memex.flow.fix.vocabulary import Vocabulary

Strictness = Literal["process", "record", "expression"]

MAX_DEPTH = 100
_VARIABLE = re.compile(r"\$\[([^\]]*)\]")
# How many sets of values a statement with variables stays compiled for.
_VARIANTS = 512


class StatementError(FlowError):
    """A statement failed, and that stops the run."""


class Compiler:
    def __init__(self, run: Run, strictness: Strictness, handles_process_errors: bool) -> None:
        self._run, self._strictness = run, strictness
        self._handled = Exception if handles_process_errors else ExecutionError
        self._globals = Scope(None, run.variables)
        self._included: dict[str, Block] = {}
        self.faults: list[ScriptError] = []
        """Statements that fail whenever they are reached, such as those with a bad pattern."""
        run.load = self._include

    def script(self, statements: list[Statement]) -> Block:
        scope = Scope(self._globals, {})
        return Block(self._block(statements, scope, 0), scope)

    def condition(self, call: Call) -> Step:
        test = self._call(call, vocabulary.conditional, self._globals)

        def checked(record: Hash) -> object:
            try:
                return test(record)
            except Exception as error:
                self._fail(error, call)
                return False

        return checked

    def _include(self, file: str) -> Block:
        if file not in self._included:
            self._included[file] = self.script(parse(read_script(self._run, file), file))
        return self._included[file]

    def _block(self, statements: list[Statement], scope: Scope, depth: int) -> Step:
        steps = [self._statement(statement, scope, depth) for statement in statements]
        fail = self._fail

        def block(record: Hash) -> None:
            for step, call in steps:
                try:
                    step(record)
                except Exception as error:
                    fail(error, call)

        if len(steps) != 1:
            return block
        ((only_step, only_call),) = steps

        def single(record: Hash) -> None:
            try:
                only_step(record)
            except Exception as error:
                fail(error, only_call)

        return single

    def _statement(self, statement: Statement, scope: Scope, depth: int) -> tuple[Step, Call]:
        if isinstance(statement, Call):
            return self._call(statement, vocabulary.function, scope), statement
        call = statement.call if isinstance(statement, Bind) else statement.branches[0][0]
        if depth >= MAX_DEPTH:
            raise ScriptError(f"Blocks are nested over {MAX_DEPTH} deep.", place=call.place)
        if isinstance(statement, Choice):
            return self._choice(statement, scope, depth + 1), call
        inner = Scope(scope, {}) if call.name == "put_macro" else scope
        body = Block(self._block(statement.body, inner, depth + 1), inner)
        return self._call(call, vocabulary.bind, scope, body), call

    def _choice(self, choice: Choice, scope: Scope, depth: int) -> Step:
        branches = [
            (self._call(call, vocabulary.conditional, scope), self._block(body, scope, depth), call)
            for call, body in choice.branches
        ]
        otherwise, fail = self._block(choice.otherwise, scope, depth), self._fail
        only_test, only_body, _ = branches[0]

        def when(record: Hash) -> None:
            if only_test(record):
                only_body(record)

        def choose(record: Hash) -> None:
            for test, body, call in branches:
                try:
                    if not test(record):
                        continue
                except Exception as error:
                    fail(error, call)
                else:
                    body(record)
                return
            otherwise(record)

        return choose if choice.otherwise or len(branches) > 1 else when

    def _call(self, call: Call, words: Vocabulary, scope: Scope, body: Block | None = None) -> Step:
        if call.name not in words:
            raise _unknown(call, words)

        def make(resolve: Callable[[str], str]) -> Step:
            options = {resolve(key): resolve(value) for key, value in call.options}
            parameters = [resolve(parameter) for parameter in call.parameters]
            return vocabulary.make(words[call.name], parameters, options, self._run, body)

        texts = [*call.parameters, *(text for option in call.options for text in option)]
        if names := [name for text in texts for name in _VARIABLE.findall(text)]:
            try:
                # This tells the run which fields the statement can reach.
                make(as_string)
            except (ExecutionError, ProcessError, PatternError):
                self._run.roots = None
            if any("$[" in key for key, _ in call.options):
                self._run.roots = None
            return _with_variables(make, names, scope)
        try:
            return make(as_string)
        except (ExecutionError, ProcessError, PatternError) as error:
            self.faults.append(ScriptError(f"{call.text}: {error}", place=call.place))
            # Metafacture minds this only on reaching the statement, so let it fail again then.
            return lambda record: make(as_string)

    def _fail(self, error: Exception, call: Call) -> None:
        if isinstance(error, StatementError | ScriptError) and error.place:
            raise error
        if isinstance(error, BrokenPipeError | MemoryError):
            raise error
        is_endless = isinstance(error, RecursionError)
        if is_endless:
            cause = "A macro, an include or a value contains itself."
        elif isinstance(error, ExecutionError | ProcessError | PatternError | MemexError):
            cause = str(error)
        else:
            cause = describe(error)
        record = f" in record {self._run.record_id}" if self._run.record_id else ""
        failure = StatementError(f"{call.text} failed{record}: {cause}", place=call.place)
        if self._strictness == "process" or is_endless or not isinstance(error, self._handled):
            raise failure from error
        print(failure, file=self._run.context.log)
        self._run.rejected |= self._strictness == "record"


def _with_variables(
    make: Callable[[Callable[[str], str]], Step], names: list[str], scope: Scope
) -> Step:
    @lru_cache(_VARIANTS)
    def compiled(*values: str) -> Step:
        known = dict(zip(names, values, strict=True))
        return make(lambda text: _VARIABLE.sub(lambda match: known[match[1]], text))

    value, first = scope.value, names[0]
    if len(names) == 1:
        return lambda record: compiled(value(first))(record)
    return lambda record: compiled(*map(value, names))(record)


def _unknown(call: Call, words: Vocabulary) -> ScriptError:
    if call.name in vocabulary.conditional:
        remedy = "It is a conditional: put if or unless before it."
    elif call.name in vocabulary.bind:
        remedy = "It is a bind: put do before it."
    elif call.name in vocabulary.function:
        remedy = "It is a function, which stands alone."
    elif "." in call.name:
        remedy = "Java classes are out of scope."
    else:
        remedy = suggestion(call.name, words)
    cause = f"{call.text}: There is no {words.kind} {call.name[:100]}."
    return ScriptError(cause, remedy, call.place)


def read_script(run: Run, file: str) -> str:
    from memex.flow.source import open_file

    with open_file(run.context, file) as source:
        return source.read()
