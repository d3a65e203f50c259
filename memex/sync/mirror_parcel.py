"""Gather what goes to a mirror: checked, and out of reach of later commits."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname

from memex.archive import layout, marks, rsync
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
        # No commit changes an original, so a link spares the copy.
        original = layout.piece(document.id)
        os.symlink(self._store.archive.path(original), self._path(original))
        self._pieces.append(original)
        for name, content in derived:
            self.add_file(name, content)
        self._path(mark_name).write_bytes(mark)
        self._marks.append(mark_name)
        self.ids.append(document.id)

    def add_file(self, name: str, content: bytes, *, last: bool = False) -> None:
        self._path(name).write_bytes(content)
        (self._last if last else self._pieces).append(name)

    def is_whole(self) -> bool:
        """False if a commit has since removed one of the originals."""
        return all(self._store.archive.original(id).exists() for id in self.ids)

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
