"""Gather what goes to a mirror: checked, and out of reach of later commits."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname

from memex.archive import batches, layout, marks, rsync
from memex.archive.reader import ArchiveReader
from memex.catalog.store import Store
from memex.document import Document
from memex.sync.mirror_places import ARRIVING, Place, Step


class _Damage(Exception):
    """A file is not what its document says."""


class Parcel:
    """Files in a staging folder, laid out as in the archive."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self.refused: dict[str, str] = {}
        self.ids: list[str] = []
        self._pieces: list[str] = []
        self._marks: list[str] = []
        self._last: list[str] = []
        self._linked: list[str] = []

    def add_document(self, document: Document) -> None:
        """Add it as it is now, or refuse it if any of its files is damaged."""
        try:
            *derived, (mark_name, mark) = _checked_files(self._store.archive, document).items()
        except _Damage as damage:
            # A commit may have come between. An empty change waits for it to end.
            with self._store.change():
                current = self._store.catalog.get(document.id)
            if current == document:
                self.refused[document.id] = f"{damage} Run `memex verify --repair`."
            elif current:
                self.add_document(current)
            return
        self._link(layout.piece(document.id), self._pieces)
        for name, content in derived:
            self.add_file(name, content)
        self._path(mark_name).write_bytes(mark)
        self._marks.append(mark_name)
        self.ids.append(document.id)

    def add_batches(self, ids: Sequence[str], mirrored: Sequence[str]) -> None:
        """Add the batches of these records, and all others that the mirror lacks."""
        archive = self._store.archive
        # No commit may come between the catalog's word and the folder's.
        with self._store.change():
            numbers, names = self._store.catalog.records.numbers(ids), archive.batch_names()
        wanted, there, sent = set(numbers.values()), set(mirrored), set()
        for name in names:
            if name not in there or batches.number_of(name) in wanted:
                if batches.is_sound(name, archive.batch(name)):
                    self._link(batches.relative(name), self._marks)
                    sent.add(batches.number_of(name))
                elif name not in archive.batch_names():
                    # A purge has replaced it, and the next change brings its successor.
                    sent.add(batches.number_of(name))
        for id, number in numbers.items():
            if number in sent:
                self.ids.append(id)
            else:
                self.refused[id] = f"Batch {number} is damaged. Run `memex verify --repair`."

    def add_file(self, name: str, content: bytes, *, last: bool = False) -> None:
        self._path(name).write_bytes(content)
        (self._last if last else self._pieces).append(name)

    def is_whole(self) -> bool:
        """False if a commit has since removed one of the originals or batches."""
        return all(os.path.exists(self._store.archive.path(name)) for name in self._linked)

    def send(self, place: Place, leaving: Sequence[str]) -> None:
        groups = (self._pieces, self._marks, self._last)
        place.clear_arriving()
        arrived = set(
            rsync.copy(
                *(str(self._folder), f"{place.location}/{ARRIVING}"),
                [name for group in groups for name in group],
                *("--compare-dest=..", "--chmod=Fgo-rwx"),
            )
        )
        # Also sync the folders of what was there already: an earlier run may not have.
        place.carry_out(
            [
                Step([n for n in group if n in arrived], gone, set(map(dirname, [*group, *gone])))
                for group, gone in zip(groups, ((), leaving, ()), strict=True)
                if group
            ]
        )

    def _link(self, name: str, step: list[str]) -> None:
        """No commit changes an original or a batch, so a link spares the copy."""
        os.symlink(self._store.archive.path(name), self._path(name))
        self._linked.append(name)
        step.append(name)

    def _path(self, name: str) -> Path:
        path = self._folder / name
        if not path.parent.is_dir():
            path.parent.mkdir()
        return path


def is_sound(archive: ArchiveReader, document: Document) -> bool:
    try:
        _checked_files(archive, document)
    except _Damage:
        return False
    return True


def _checked_files(archive: ArchiveReader, document: Document) -> dict[str, bytes]:
    """Check all its files. Returns the derived pieces and, last, the mark."""

    def read(name: str) -> bytes:
        try:
            return Path(archive.path(name)).read_bytes()
        except OSError as error:
            raise _Damage(f"{name} cannot be read: {error.strerror}.") from None

    files = {}
    for suffix, digest in document.pieces.items():
        name = layout.piece(document.id, suffix)
        files[name] = read(name)
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise _Damage(f"{name} is damaged.")
    name = layout.piece(document.id, layout.MARK)
    files[name] = read(name)
    if marks.parse(files[name]) != document:
        raise _Damage(f"{name} is damaged.")
    if not archive.is_intact(document.id):
        raise _Damage(f"The original {layout.piece(document.id)} is damaged or missing.")
    return files
