"""Move a follower along the change feed, and keep a note of how it fares."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from memex.archive.archive import LOST_TEXT, noting_lost_texts
from memex.batched import batched
from memex.catalog.follower import Change, Follower, Position
from memex.catalog.store import Store
from memex.document import Progress, no_progress
from memex.errors import ArchiveError, MemexError, describe
from memex.files.locks import locked
from memex.files.notes import read_note, write_note


class Note(Struct):
    """What was last seen of a target, so that `status` need not ask it."""

    position: Position | None = None
    # The furthest seq that may have reached it. A target beyond that has followed a future
    # that this home, restored from a backup, no longer has.
    sent: int = 0
    error: str | None = None
    refused: dict[str, str] = {}


class Following:
    def __init__(self, store: Store, follower: Follower) -> None:
        self.follower = follower
        self._store = store
        escaped = follower.name.replace("%", "%25").replace("/", "%2F")
        # A file's name is limited in bytes.
        label = escaped.encode(errors="replace")[-200:].decode(errors="ignore")
        self._lock = store.home.locks / f"follower-{label}"
        self._note = store.home.index / f"follower-{label}.json"

    def note(self) -> Note:
        return read_note(self._note, Note)

    def lag(self) -> int:
        return self._store.catalog.lag(self.note().position)

    def catch_up(
        self,
        stop: threading.Event | None = None,
        *,
        retry_refused: bool = False,
        wait: bool = True,
        progress: Progress = no_progress,
    ) -> None:
        """Bring the target up to all that is committed now.

        The lock is given up after each few batches, so that no process waits long for it.
        Without `wait`, the work is left to a process that is already at it.
        """
        self._store.refresh()
        goal = self._store.catalog.position()
        while not (stop and stop.is_set()):
            with self.turn(wait=wait) as note:
                if note is None:
                    return
                position = self._advance(note, stop, retry_refused)
            retry_refused = False
            progress("Indexing", position.seq, max(goal.seq, position.seq))
            if position.epoch != goal.epoch:
                goal = self._store.catalog.position()
            if position.seq >= goal.seq:
                return

    def resend(self, ids: Iterable[str]) -> None:
        """Send documents again that the target has lost or holds wrongly."""
        with self.turn() as note:
            if note and (position := self.follower.position()):
                for batch in batched(ids, self.follower.batch_size):
                    self._apply([self._change(id) for id in batch], position, note)

    @contextmanager
    def turn(self, *, wait: bool = True) -> Iterator[Note | None]:
        """Have the target to oneself; None if it is taken and `wait` is off."""
        with locked(self._lock, wait=wait) as held:
            if not held:
                yield None
                return
            note = self.note()
            try:
                yield note
                note.error = None
            except (MemexError, OSError) as error:
                note.error = describe(error)
                raise
            finally:
                self.follower.release()
                if note != self.note():
                    write_note(self._note, note)

    def _advance(self, note: Note, stop: threading.Event | None, retry_refused: bool) -> Position:
        catalog, follower = self._store.catalog, self.follower
        position = follower.position()
        end = catalog.position()
        if position and position.archive != end.archive and not follower.is_disposable:
            raise ArchiveError(
                f"The {follower.name} target belongs to another archive.",
                "Point the settings at an empty one.",
            )
        note.position = position
        follower.pull()
        if (
            position is None
            or position.epoch != end.epoch
            or position.seq > min(end.seq, note.sent)
        ):
            position = self._start_over(end, note)
        elif retry_refused and note.refused:
            self._apply([self._change(id) for id in note.refused], position, note)
        for _ in range(4):
            changes, seq = catalog.changes(
                position.seq, follower.batch_size, follower.records_per_file
            )
            if not changes or (stop and stop.is_set()):
                break
            position = Position(position.archive, position.epoch, seq)
            self._apply(changes, position, note)
        return position

    def _start_over(self, end: Position, note: Note) -> Position:
        """Remove what the catalog does not know; the feed from its start brings all the rest."""
        note.refused, note.sent = {}, 0
        unknown = [id for id in self.follower.ids() if self._store.catalog.state(id) is None]
        for batch in batched(unknown, self.follower.batch_size):
            # No epoch yet: a crash here must repeat the comparison.
            self._apply([Change(id, None) for id in batch], Position(end.archive, "", 0), note)
        start = Position(end.archive, end.epoch, 0)
        self._apply([], start, note)
        return start

    def _change(self, id: str) -> Change:
        catalog = self._store.catalog
        return Change(id, catalog.get(id), catalog.state(id) == "purged")

    def _apply(self, changes: list[Change], position: Position, note: Note) -> None:
        if position.seq > note.sent:
            note.sent = position.seq
            write_note(self._note, note)
        with noting_lost_texts() as lost:
            refused = self.follower.apply(changes, position)
        for change in changes:
            note.refused.pop(change.id, None)
            # The target has it by its name alone, so it counts as refused and is sent again.
            if change.id in lost:
                note.refused[change.id] = f"{LOST_TEXT}."
        note.refused.update(refused)
        note.position = position
