"""The embedded index as a follower of the catalog and as a search engine."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec import MsgspecError

from memex.catalog.follower import Change, Follower, Position
from memex.errors import UnavailableError
from memex.search.embedded.folder import Folder
from memex.search.embedded.snapshot import Snapshot
from memex.search.embedded.writing import Writing
from memex.search.model import DamagedIndexError, Request, Results
from memex.search.query import EVERYTHING, parse, tree_of

T = TypeVar("T")


class EmbeddedSearch(Follower):
    name = "embedded"
    is_disposable = True
    # Each batch is a segment, and the fewer there are, the less is merged.
    batch_size = 2000

    def __init__(self, directory: Path, text: Callable[[str], str]) -> None:
        self._folder = Folder(directory)
        self._text = text
        self._writing: Writing | None = None
        self._latest: tuple[bytes, Snapshot] | None = None
        self._opened = b""
        self._opening = threading.Lock()

    def search(self, request: Request) -> Results:
        tree = tree_of(request)
        total, hits, facets = self.read(lambda now: now.search(tree, request, self._text))
        return Results(total, hits, facets, self.name)

    def matching(self, query: str) -> list[str]:
        tree = parse(query, exact=True)
        return self.read(lambda now: now.ids(tree))

    def ids(self) -> list[str]:
        return self.read(lambda now: now.ids(EVERYTHING))

    def position(self) -> Position | None:
        try:
            with _as_damage():
                # An idle daemon asks often, so each commit is opened only once.
                if (stamp := self._folder.stamp()) != self._opened:
                    self._folder.open()
                    self._opened = stamp
                return self._folder.position()
        except DamagedIndexError:
            self.clear()
            return None

    def apply(self, changes: Sequence[Change], position: Position) -> dict[str, str]:
        try:
            with _as_damage():
                if changes:
                    self._writing = self._writing or Writing(self._folder, self._text)
                    self._writing.apply(changes)
                self._folder.set_position(position)
        except BaseException as error:
            # What was not committed must not ride along with a later batch.
            self.release()
            if isinstance(error, DamagedIndexError) and self.check():
                cause = f"The search index cannot be written: {error.__cause__}."
                raise UnavailableError(cause, "Check that its disk has room.") from error
            raise
        return {}

    def release(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            # A merge that fails loses nothing.
            with suppress(DamagedIndexError), _as_damage():
                writing.close()

    def check(self) -> bool:
        """Whether the index opens and every file has its checksum. Hold the follower's lock."""
        try:
            with _as_damage():
                self._folder.open()
                return self._folder.checksums_hold()
        except DamagedIndexError:
            return False

    def clear(self) -> None:
        """Empty the index, so that following refills it. Hold the follower's lock."""
        self.release()
        self._latest = None
        self._folder.start_afresh()

    def read(self, question: Callable[[Snapshot], T]) -> T:
        """Put a question to the latest committed state."""
        with _as_damage():
            with self._opening:
                stamp = self._folder.stamp()
                latest = self._latest
                if latest is None or latest[0] != stamp:
                    latest = self._latest = stamp, Snapshot(self._folder.open().searcher())
            return question(latest[1])


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # On some damage Tantivy panics, and that exception's class cannot be imported.
        panic = type(error).__name__ == "PanicException"
        if not (panic or isinstance(error, OSError | ValueError | MsgspecError)):
            raise
        cause = f"The search index cannot be read: {error}."
        raise DamagedIndexError(cause, "Run `memex reindex`.") from error
