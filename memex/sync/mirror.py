"""Keep a second copy of the archive, from which a whole memex can be restored."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from memex.archive import batches, layout, rsync
from memex.archive.reader import Identity
from memex.catalog.follower import Change, Follower, Position
from memex.catalog.store import Store
from memex.document import refuse_newer
from memex.errors import ArchiveError, UnavailableError
from memex.files.staging import Workspace
from memex.sync.mirror_parcel import Parcel, is_sound
from memex.sync.mirror_places import place_of

PROGRESS = "mirror.json"
_LOOSE_FILES = (layout.SETTINGS, layout.SEARCHES, layout.FEEDS, layout.RULES)

_T = TypeVar("_T")


class _Progress(msgspec.Struct):
    position: Position | None = None
    # The state of the files that change without the feed, when they were last sent.
    extras: list[int] = []


class Mirror(Follower):
    poll_seconds = 60
    records_per_file = 40

    def __init__(self, store: Store, target: str) -> None:
        self.name = f"mirror {target}"
        self._store, self._target = store, target
        self._place = place_of(target, store.home, store.archive.disk)
        # Says that this mirror was started. It lies outside index/, which users may delete.
        label = hashlib.sha256(os.fsencode(self._place.location)).hexdigest()[:16]
        self._memory = store.home.path / "mirrors" / label

    def position(self) -> Position | None:
        progress = self._open()
        if progress is None:
            self._start()
            progress = _Progress()
        if progress.extras != self._extras_state():
            self._send([], progress, progress.position)
        self._remember()
        return progress.position

    def ids(self) -> set[str]:
        self._open()
        names = self._place.names(layout.SHARDS)
        marked = {name[:64] for name in names if name[64:] == layout.MARK}
        return set(filter(layout.ID.fullmatch, marked)) - set(self._place.names([layout.REMOVED]))

    def apply(self, changes: Sequence[Change], position: Position) -> dict[str, str]:
        progress = self._open()
        if progress is None:
            raise self._missing()
        return self._send(changes, progress, position)

    def holds(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids that the mirror has any file of, even if they were removed."""
        wanted = set(ids)
        if not wanted or self._open() is None:
            return set()
        held = wanted & {name[:64] for name in self._place.names({id[:2] for id in wanted})}
        if records := self._store.catalog.records.numbers(wanted).keys():
            archive, numbers = self._store.archive, set(map(batches.number_of, self.batch_names()))
            for name in archive.batch_names():
                if batches.number_of(name) in numbers:
                    held |= records & map(batches.id_in, batches.lines_in(archive.batch(name)))
        return held

    def batch_names(self) -> list[str]:
        return list(filter(batches.is_name, self._place.names([batches.FOLDER])))

    def fetch(self, names: Iterable[str], folder: Path) -> None:
        """Copy those of the archive's files that the mirror has into a folder, unchecked."""
        if self._open():
            rsync.copy(self._place.location, str(folder), names, "--ignore-missing-args")

    def audit(self, visible: set[str]) -> set[str]:
        """The documents that are sound here, but missing there or different by checksum."""
        archive, catalog = self._store.archive, self._store.catalog
        progress = self._open()
        names: Iterable[str] = (
            layout.piece(document.id, suffix)
            for document in catalog.all()
            if not document.record
            for suffix in ("", *document.pieces, layout.MARK)
        )
        names = itertools.chain(names, map(batches.relative, archive.batch_names()))
        differing = rsync.copy(
            str(archive.root), self._place.location, names, "--dry-run", "--ignore-missing-args"
        )
        suspects = {os.path.basename(name)[:64] for name in differing}
        for name in filter(batches.is_name, map(os.path.basename, differing)):
            if batches.is_sound(name, archive.batch(name)):
                suspects |= catalog.records.ids(batches.number_of(name))
        if progress:
            # No finding could name the files that belong to no document, so they just go again.
            self._send([], _Progress(), progress.position)
        suspects.update(self._place.names([layout.REMOVED]))
        documents = filter(None, map(catalog.get, suspects))
        return {each.id for each in documents if each.record or is_sound(archive, each)}

    def _open(self) -> _Progress | None:
        """Make sure that the mirror is there and ours. None if it is yet to be started."""
        stored_identity, stored_progress = self._place.read(layout.IDENTITY, PROGRESS)
        identity = _decoded(stored_identity, Identity)
        progress = _decoded(stored_progress, _Progress) or _Progress()
        if identity:
            refuse_newer(identity.format)
            owner = identity.uuid
        elif progress.position:
            # The identity is lost or damaged; it goes out again with the extras.
            owner, progress.extras = progress.position.archive, []
        elif self._memory.exists():
            raise self._missing()
        else:
            return None
        if owner != self._store.archive.uuid:
            raise ArchiveError(
                f"The mirror {self._target} holds another archive.", "Choose an empty folder."
            )
        return progress

    def _start(self) -> None:
        names = self._place.names([""])
        if any(name != "lost+found" and name[0] not in ".@#" for name in names):
            raise ArchiveError(
                f"The mirror {self._target} holds files, but no archive.", "Choose an empty folder."
            )
        self._place.create()

    def _remember(self) -> None:
        if not self._memory.exists():
            disk = self._store.archive.disk
            with suppress(FileExistsError):
                disk.mkdir(self._memory.parent)
            disk.sync([self._store.home.path])
            disk.replace(self._memory, os.fsencode(self._place.location))

    def _missing(self) -> UnavailableError:
        return UnavailableError(
            f"The mirror is not at {self._target}. Is its disk mounted?",
            f"Mount it. To start a new mirror there instead, delete {self._memory}.",
        )

    def _send(
        self, changes: Sequence[Change], progress: _Progress, position: Position | None
    ) -> dict[str, str]:
        removed = self._tombstones(changes)
        buried = set(self._place.names([layout.REMOVED])) if changes else set()
        while True:
            with Workspace(self._store.home.staging) as folder:
                parcel = Parcel(self._store, folder)
                documents = [change.document for change in changes if change.document]
                for document in (each for each in documents if not each.record):
                    parcel.add_document(document)
                for id, purged in removed.items():
                    stone = self._store.archive.tombstone(id)
                    sent = layout.new_tombstone(
                        purged=purged, identity=stone.identity if stone else None
                    )
                    parcel.add_file(layout.tombstone(id), msgspec.json.encode(sent))
                extras = self._extras_state()
                if extras != progress.extras:
                    self._add_extras(parcel)
                records = [each.id for each in documents if each.record]
                if records or (extras != progress.extras and self._store.archive.batch_names()):
                    parcel.add_batches(records, mirrored=self.batch_names())
                parcel.add_file(
                    PROGRESS, msgspec.json.encode(_Progress(position, extras)), last=True
                )
                # A document that is back must not be outranked by its old tombstone.
                leaving = [layout.tombstone(id) for id in buried.intersection(parcel.ids)]
                try:
                    parcel.send(self._place, leaving)
                except UnavailableError:
                    if parcel.is_whole():
                        raise
                else:
                    return parcel.refused

    def _tombstones(self, changes: Sequence[Change]) -> dict[str, bool]:
        """The ids that were removed on purpose, and whether each was purged.

        One that the catalog merely lacks may have been lost to damage, and the mirror's copy
        is then the only one.
        """
        catalog, archive = self._store.catalog, self._store.archive
        gone = [change for change in changes if change.document is None]
        dropped = self.holds(
            change.id
            for change in gone
            if catalog.state(change.id) == "dropped" and not archive.original(change.id).exists()
        )
        return {each.id: each.purged for each in gone if each.purged or each.id in dropped}

    def _extras_state(self) -> list[int]:
        # Files there are replaced by renames, which change their folder's time.
        names = (*_LOOSE_FILES, layout.COUCHDB, batches.FOLDER)
        paths = (self._store.archive.root / name for name in names)
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]

    def _add_extras(self, parcel: Parcel) -> None:
        archive = self._store.archive
        own = (f"{layout.COUCHDB}/{n}" for n in archive.names(layout.COUCHDB) if n[0] != ".")
        for name in itertools.chain([layout.IDENTITY], _LOOSE_FILES, own):
            # What no longer parses must not replace the mirror's copy.
            with suppress(FileNotFoundError, UnicodeError, msgspec.MsgspecError):
                content = (archive.root / name).read_bytes()
                if name.endswith(".json"):
                    msgspec.json.decode(content)
                parcel.add_file(name, content)


def _decoded(stored: bytes, kind: type[_T]) -> _T | None:
    try:
        return msgspec.json.decode(stored, type=kind)
    except (msgspec.MsgspecError, UnicodeError):
        return None
