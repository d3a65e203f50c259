"""The user's `rules.fix`. It is compiled and run only in workers, since a rule may hang."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec import Struct

from memex.catalog.ties import is_trail
from memex.document import PAGE_BREAK, Document, Fields, Layers
from memex.errors import Interrupted, MemexError, UsageError, WorkerCrash, WorkerError, describe
from memex.extract.model import Extraction
from memex.ingest import rules_copy
from memex.ingest.arrival import file_state

# Each worker that runs the rules imports this module.
if TYPE_CHECKING:
    from memex.catalog.store import Store
    from memex.workers.pool import Pool

log = logging.getLogger(__name__)

ERROR_FIELD = "rules_error"

SECONDS, _COMPILE_SECONDS = 10.0, 30.0
_CHARACTERS_A_SECOND = 1_000_000
# Rules that hang on every file would otherwise hold each up for the whole limit.
_HANGS_BEFORE_A_REST, _REST_SECONDS = 3, 600.0
_LARGEST_BYTES = 4 << 20


class Case(Struct):
    """What the rules see of a document."""

    fields: Fields
    text: str
    metadata: dict[str, Any]

    @classmethod
    def of(cls, document: Document, text: str, metadata: dict[str, Any]) -> Self:
        """Without what rules did before, so that running them twice is like running them once."""
        layers = Layers(extracted=document.layers.extracted, user=document.layers.user)
        return cls(msgspec.structs.replace(document, layers=layers).fields(), text, metadata)

    @classmethod
    def of_reading(cls, document: Document, extraction: Extraction) -> Self:
        layers = Layers(extracted=extraction.fields, user=document.layers.user)
        read = msgspec.structs.replace(
            document, layers=layers, status=extraction.status, reason=extraction.reason
        )
        return cls(read.fields(), PAGE_BREAK.join(extraction.pages), extraction.metadata)


class Verdict(Struct):
    # None if the rules failed, which leaves what they did earlier.
    layer: Fields | None = None
    rejected: bool = False
    errors: list[str] = []
    # What they logged or printed, and changes that have no effect.
    notes: list[str] = []

    def layer_after(self, earlier: Fields) -> Fields:
        error = {ERROR_FIELD: " ".join(self.errors)[:1000]} if self.errors else {}
        return (earlier if self.layer is None else self.layer) | error

    def apply_to(self, document: Document) -> None:
        if not is_trail(document):
            document.layers.rules = self.layer_after(document.layers.rules)


class Rulebook(Struct, frozen=True):
    """All that a worker needs to run the rules."""

    path: str
    content: bytes
    date_order: str


class Rules:
    """Follows the file as it changes. Any number of threads may share it."""

    def __init__(self, store: "Store", pool: "Pool") -> None:
        self._store, self._pool = store, pool
        self.path = store.home.rules
        self._lock = threading.Lock()
        self._seen: object = "nothing yet"
        self._book: Rulebook | None = None
        self._hangs, self._rest_until = 0, 0.0
        self._noted: set[str] = set()

    def current(self) -> Rulebook | None:
        """The last good version; None if the user has no rules."""
        state = file_state(self.path)
        with self._lock:
            if state != self._seen:
                self._reload()
                self._seen, self._hangs, self._rest_until = state, 0, 0.0
                self._noted.clear()
            return self._book

    def checked(self) -> Rulebook | None:
        """The file as it is now. Raises what is wrong with it."""
        try:
            with self.path.open("rb") as file:
                content = file.read(_LARGEST_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UsageError(describe(error)) from error
        if len(content) > _LARGEST_BYTES:
            raise UsageError(f"{self.path} is larger than {_LARGEST_BYTES >> 20} MB.")
        book = self._book_of(content)
        # Only what has passed this check is ever copied.
        is_copied = content == rules_copy.read(self._store.home)
        if not is_copied and (fault := self._pool.run(_check, book, seconds=_COMPILE_SECONDS)):
            raise UsageError(fault)
        return book

    def reached(self, book: Rulebook, names: list[str]) -> list[str]:
        """Those of the fields that the rules might read."""
        return self._pool.run(_reached, book, names, seconds=_COMPILE_SECONDS)

    def judge(self, book: Rulebook, cases: Sequence[Case], pool: "Pool") -> Iterator[Verdict]:
        """A verdict for each case, until the rules have hung so often that they rest."""
        left, retried = list(cases), None
        while left and time.monotonic() >= self._rest_until:
            seconds = SECONDS + max(len(case.text) for case in left) // _CHARACTERS_A_SECOND
            try:
                for verdict in pool.stream(_judge, book, left[:], seconds=seconds):
                    self._hangs = 0
                    del left[0]
                    yield verdict
            except WorkerError as error:
                # Anything can kill a process, so a crash counts only the second time.
                if isinstance(error, WorkerCrash) and retried != len(left):
                    retried = len(left)
                    continue
                self._hangs += 1
                if self._hangs >= _HANGS_BEFORE_A_REST:
                    self._rest_until = time.monotonic() + _REST_SECONDS
                if left:
                    del left[0]
                    yield Verdict(errors=[_stopped(error)])

    def verdicts(self, book: Rulebook, cases: Sequence[Case], pool: "Pool") -> list[Verdict]:
        """One for each case, whatever the rules do. The log hears what went wrong."""
        verdicts = list(self.judge(book, cases, pool))
        left_out = Verdict(errors=["The rules were left out, as they hung on the files before."])
        verdicts += [left_out] * (len(cases) - len(verdicts))
        for case, verdict in zip(cases, verdicts, strict=True):
            for error in verdict.errors:
                log.warning("Rules on %s: %s", case.fields["file_name"], error)
            for note in verdict.notes:
                if note not in self._noted and len(self._noted) < 1000:
                    self._noted.add(note)
                    log.info("Rules on %s: %s", case.fields["file_name"], note)
        return verdicts

    def keep_copy(self, book: Rulebook | None) -> None:
        rules_copy.save(self._store.home, self._store.archive, book.content if book else None)

    def _reload(self) -> None:
        try:
            self._book = self.checked()
        except Interrupted:
            raise
        except (MemexError, OSError) as error:
            if self._book is None and (copied := rules_copy.read(self._store.home)):
                self._book = self._book_of(copied)
            cause = _stopped(error) if isinstance(error, WorkerError) else describe(error)
            log.warning("%s %s", cause, what_runs_instead(self._book is not None))
        else:
            self.keep_copy(self._book)

    def _book_of(self, content: bytes) -> Rulebook:
        return Rulebook(str(self.path), content, self._store.home.settings.dates.order)


def what_runs_instead(has_good_rules: bool) -> str:
    return "The last good rules stay in force." if has_good_rules else "No rules are run."


def _stopped(error: WorkerError) -> str:
    if isinstance(error, WorkerCrash):
        return "The rules crashed their process."
    return "The rules were stopped. " + error.cause.replace("Reading it", "They")


def _check(book: Rulebook) -> str | None:
    from memex.ingest.rules_running import check

    return check(book)


def _reached(book: Rulebook, names: list[str]) -> list[str]:
    from memex.ingest.rules_running import reached

    return reached(book, names)


def _judge(book: Rulebook, cases: list[Case]) -> Iterator[Verdict]:
    from memex.ingest.rules_running import judge

    return judge(book, cases)
