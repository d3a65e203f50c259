"""In a worker: compile the rules, and run them on documents."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from memex.errors import MemexError, describe
from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.fix.script import Script
from memex.ingest.arrival import file_state
from memex.ingest.rules import Case, Rulebook, Verdict
from memex.ingest.rules_layer import verdict_on
from memex.text.decode import decode

_NOTES, _NOTE_LENGTH = 50, 10_000


@dataclass
class _RulesContext(Context):
    """Notes which includes and maps were read, and writes nothing."""

    files_read: dict[Path, object] = field(default_factory=dict)

    def open(self, name: str | Path) -> IO[bytes]:
        self.files_read[self.path(name)] = file_state(self.path(name))
        return super().open(name)

    def create(self, name: str | Path, append: bool = False) -> IO[bytes]:
        raise FlowError("Rules cannot write files.")


class _Compiled:
    def __init__(self, book: Rulebook) -> None:
        self.book, self._printed = book, io.StringIO()
        folder = Path(book.path).parent
        self._context = _RulesContext(folder, out=self._printed, log=self._printed)
        self.script = Script(decode(book.content), self._context, file=book.path)

    def is_outdated(self) -> bool:
        return any(file_state(path) != state for path, state in self._context.files_read.items())

    def verdict(self, case: Case) -> Verdict:
        seen = case.fields | {"text": case.text, "metadata": case.metadata}
        try:
            changes = self.script.changes(seen)
            if changes is None:
                verdict = Verdict({}, rejected=True)
            else:
                changes.pop("text", None)
                changes.pop("metadata", None)
                verdict = verdict_on(case.fields, changes, self.book.date_order)
        except Exception as error:
            verdict = Verdict(errors=[describe(error)])
        printed = self._printed.getvalue().splitlines()[:_NOTES]
        self._printed.seek(0)
        self._printed.truncate()
        verdict.notes += [line[:_NOTE_LENGTH] for line in printed]
        verdict.errors = [text.encode(errors="replace").decode() for text in verdict.errors]
        return verdict


_compiled: _Compiled | None = None


def _compile(book: Rulebook) -> _Compiled:
    global _compiled
    if _compiled is None or _compiled.book != book or _compiled.is_outdated():
        _compiled = _Compiled(book)
    return _compiled


def check(book: Rulebook) -> str | None:
    """What is wrong with the rules, as far as that shows without a document."""
    try:
        return next(map(str, _compile(book).script.faults), None)
    except MemexError as error:
        return str(error)


def reached(book: Rulebook, names: list[str]) -> list[str]:
    return list(filter(_compile(book).script.reaches, names))


def judge(book: Rulebook, cases: list[Case]) -> Iterator[Verdict]:
    try:
        return map(_compile(book).verdict, cases)
    except MemexError as error:
        return iter([Verdict(errors=[str(error)]) for _ in cases])
