"""What became of each record, and of a load as a whole."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Literal

from msgspec import Struct

from memex.flow.loader.formats import ENDINGS

State = Literal["new", "changed", "unchanged", "removed", "sent", "failed"]
_LISTED_ERRORS = 100
_REASON_CHARACTERS = 400
# A whole subject is in canonical N-Quads, which the parsers of these do not read.
_UNLIKE_NQUADS = ("trig", "rdfxml", "jsonld")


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
    rejects: list[str] = []
    errors: list[LoadEvent] = []


class Rejects:
    """Saves what failed, to be mended and loaded in its turn. Files are made on first use."""

    def __init__(self, folder: Path, format: str) -> None:
        self._folder, self._format = folder, format
        self._files: dict[str, IO[bytes]] = {}
        self.paths: list[str] = []

    def save(self, event: LoadEvent, text: bytes | Iterator[bytes]) -> None:
        format = "nquads" if event.key and self._format in _UNLIKE_NQUADS else self._format
        if format not in self._files:
            self._folder.mkdir(0o700, exist_ok=True)
            start = time.strftime("%Y-%m-%d-%H%M%S-")
            descriptor, path = tempfile.mkstemp(f".{ENDINGS[format][0]}", start, self._folder)
            self._files[format] = os.fdopen(descriptor, "wb")
            self.paths.append(path)
        file = self._files[format]
        note = f"# line {event.line}: {event.reason}\n" if event.line else f"# {event.reason}\n"
        file.write(note.encode(errors="replace"))
        file.writelines(text if isinstance(text, Iterator) else (text.rstrip(b"\n"), b"\n"))

    def close(self) -> None:
        for file in self._files.values():
            with file:
                file.flush()
                # It may be the only copy of what came from a pipe.
                os.fsync(file.fileno())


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
            self._rejects.save(event, text)
            self.report.rejects = self._rejects.paths
        if self._on_event:
            self._on_event(event)

    def tick(self) -> None:
        self.report.seconds = round(time.monotonic() - self._started, 3)
        if self._progress:
            self._progress(self.report)
