"""What became of each record, and of a load as a whole."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Literal

from msgspec import Struct

State = Literal["new", "changed", "unchanged", "removed", "sent", "failed"]
_LISTED_ERRORS = 100
_REASON_CHARACTERS = 400


class LoadEvent(Struct, gc=False, omit_defaults=True):
    """One record's fate. Input that could not be read has a line instead of a key."""

    state: State
    key: str = ""
    id: str = ""
    line: int = 0
    reason: str = ""

    @property
    def ok(self) -> bool:
        return self.state != "failed"


class LoadReport(Struct):
    ingested: int = 0
    failed: int = 0
    unchanged: int = 0
    removed: int = 0
    statements: int = 0
    seconds: float = 0.0
    rejects: str | None = None
    errors: list[LoadEvent] = []


class Rejects:
    """Saves what failed, to be mended and loaded in its turn. The file is made on first use."""

    def __init__(self, folder: Path, ending: str) -> None:
        self._folder, self._ending = folder, ending
        self._file: IO[bytes] | None = None

    def save(self, event: LoadEvent, text: bytes | Iterator[bytes]) -> str:
        """Returns the file's path."""
        if self._file is None:
            self._folder.mkdir(0o700, exist_ok=True)
            start = time.strftime("%Y-%m-%d-%H%M%S-")
            descriptor, self._path = tempfile.mkstemp(f".{self._ending}", start, self._folder)
            self._file = os.fdopen(descriptor, "wb")
        note = f"# line {event.line}: {event.reason}\n" if event.line else f"# {event.reason}\n"
        self._file.write(note.encode(errors="replace"))
        self._file.writelines(text if isinstance(text, Iterator) else (text.rstrip(b"\n"), b"\n"))
        return self._path

    def close(self) -> None:
        if self._file:
            with self._file:
                self._file.flush()
                # It may be the only copy of what came from a pipe.
                os.fsync(self._file.fileno())


class Tally:
    """Counts, and tells the caller."""

    def __init__(
        self,
        rejects: Rejects | None = None,
        on_event: Callable[[LoadEvent], None] | None = None,
        progress: Callable[[LoadReport], None] | None = None,
    ) -> None:
        self.report = LoadReport()
        self._rejects, self._on_event, self._progress = rejects, on_event, progress
        self._started = time.monotonic()

    def succeed(self, state: State, key: str, id: str = "") -> None:
        if state == "removed":
            self.report.removed += 1
        else:
            self.report.ingested += 1
            self.report.unchanged += state == "unchanged"
        if self._on_event:
            self._on_event(LoadEvent(state, key, id))

    def fail(
        self, reason: str, text: bytes | Iterator[bytes], *, key: str = "", line: int = 0
    ) -> None:
        reason = " ".join(reason[:_REASON_CHARACTERS].split())
        event = LoadEvent("failed", key, line=line, reason=reason)
        self.report.failed += 1
        if len(self.report.errors) < _LISTED_ERRORS:
            self.report.errors.append(event)
        if self._rejects:
            self.report.rejects = self._rejects.save(event, text)
        if self._on_event:
            self._on_event(event)

    def tick(self) -> None:
        self.report.seconds = round(time.monotonic() - self._started, 3)
        if self._progress:
            self._progress(self.report)
