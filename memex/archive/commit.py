"""A group commit: many files enter and leave the archive, all or none.

The new files are gathered in `.incoming/` and synced. Then an intent that lists the steps
is synced beside them. From there on the commit has happened: whoever finds the intent
carries out its steps, each of which can be repeated.
"""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from memex.archive import batches, layout, marks
from memex.archive.disk import Disk
from memex.document import Document

_INTENT = "intent"


class Intent(msgspec.Struct):
    # Each commit names the one before, so a catalog can tell that it has missed none.
    token: str
    after: str
    ids: list[str] = []
    # Paths relative to the archive, in the order of the steps.
    pieces: list[str] = []
    marks: list[str] = []
    removed_marks: list[str] = []
    removed_pieces: list[str] = []


class Commit:
    """Gathers one commit in a staging folder."""

    def __init__(self, disk: Disk, folder: Path, after: str) -> None:
        self._disk, self.folder = disk, folder
        self.intent = Intent(os.urandom(16).hex(), after)
        self.digests: dict[str, str] = {}
        disk.mkdir(folder)

    def add_original(self, id: str, staged: str | Path) -> None:
        self._disk.rename(staged, f"{self.folder}/{id}")
        self.digests[id] = id
        self.intent.pieces.append(layout.piece(id))

    def add_document(self, document: Document, pieces: Mapping[str, bytes]) -> None:
        id = document.id
        for suffix, content in pieces.items():
            relative = layout.piece(id, suffix)
            self._write(relative, content, self.intent.pieces, document.pieces[suffix])
        self._write(layout.piece(id, layout.MARK), marks.encode(document), self.intent.marks)
        self.intent.ids.append(id)

    def add_batch(self, number: int, content: bytes) -> str:
        """A batch is its records' commit mark. Returns its name."""
        name = batches.name_for(number, content)
        if name not in self.digests:
            self._write(batches.relative(name), content, self.intent.marks, batches.digest_of(name))
        return name

    def remove_batch(self, name: str) -> None:
        self.intent.removed_pieces.append(batches.relative(name))

    def remove_document(self, id: str, stone: layout.Tombstone | None) -> None:
        if stone:
            self._write(layout.tombstone(id), msgspec.json.encode(stone), self.intent.pieces)
        self.intent.removed_marks.append(layout.piece(id, layout.MARK))
        self.intent.ids.append(id)

    def remove_pieces(self, id: str, suffixes: Iterable[str]) -> None:
        self.intent.removed_pieces += [layout.piece(id, suffix) for suffix in suffixes]

    def remove_tombstone(self, id: str) -> None:
        self.intent.removed_pieces.append(layout.tombstone(id))

    def _write(self, relative: str, content: bytes, step: list[str], digest: str = "") -> None:
        name = _incoming_name(relative)
        self._disk.write(f"{self.folder}/{name}", [content])
        step.append(relative)
        self.digests[name] = digest or hashlib.sha256(content).hexdigest()


class Journal:
    """Carries commits out. The caller holds the archive's lock."""

    def __init__(self, disk: Disk, root: Path, *, always_rsync: bool) -> None:
        self._disk, self._root, self._always_rsync = disk, root, always_rsync
        self._incoming = root / layout.INCOMING
        self._intent = self._incoming / _INTENT

    def head(self) -> str:
        """The token of the last finished commit."""
        with suppress(FileNotFoundError), open(self._root / layout.HEAD, "rb") as file:
            return file.readline().strip().decode(errors="replace")
        return ""

    def is_open(self) -> bool:
        return self._incoming.exists()

    def open_intent(self) -> Intent | None:
        """The commit that a crash cut short. One that never got its intent is thrown away."""
        if not self.is_open():
            return None
        with suppress(FileNotFoundError):
            _, _, rest = self._intent.read_bytes().partition(b"\n")
            body, _, checksum = rest.partition(b"\n")
            if checksum == _checksum(body):
                return msgspec.json.decode(body, type=Intent)
        self._clear()
        return None

    def begin(self, commit: Commit) -> None:
        """Bring the files onto the archive's file system, and note the intent after them."""
        try:
            self._deliver(commit)
            files = [f"{self._incoming}/{name}" for name in commit.digests]
            self._disk.sync([self._incoming, *files])
            body = msgspec.json.encode(commit.intent)
            lines = commit.intent.token.encode(), body, _checksum(body)
            self._disk.write(self._intent, [b"\n".join(lines)])
        except Exception:
            # Give the room back, as the disk may be full; but a whole intent keeps its files.
            with suppress(OSError):
                self.open_intent()
            raise

    def carry_out(self, intent: Intent) -> None:
        # A file that moves into a folder which is not durable yet could be lost with it.
        for missing in _folders([*intent.pieces, *intent.marks]) - set(os.listdir(self._root)):
            self._disk.mkdir(self._root / missing)
        self._disk.sync([self._intent, self._incoming, self._root])
        # A commit mark must never be there without its pieces, in either direction.
        self._step(intent.pieces, ())
        self._step(intent.marks, intent.removed_marks)
        self._step((), intent.removed_pieces)

    def finish(self) -> None:
        """Close the commit, once the catalog has it. If this is lost, it is only done again."""
        self._disk.rename(self._intent, self._root / layout.HEAD)
        self._clear()

    def _clear(self) -> None:
        for name in os.listdir(self._incoming):
            # A file server may have put a folder of its own there.
            if (path := self._incoming / name).is_dir():
                shutil.rmtree(path)
            else:
                self._disk.unlink(path)
        self._disk.rmdir(self._incoming)

    def _deliver(self, commit: Commit) -> None:
        if not self._always_rsync:
            try:
                return self._disk.rename(commit.folder, self._incoming)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
        from memex.archive.rsync import deliver

        deliver(commit.folder, self._incoming, commit.digests)
        return shutil.rmtree(commit.folder)

    def _step(self, arriving: Iterable[str], leaving: Iterable[str]) -> None:
        root = self._root
        for relative in arriving:
            # Gone from `.incoming` means that an earlier try has moved it.
            with suppress(FileNotFoundError):
                name = _incoming_name(relative)
                self._disk.rename(f"{self._incoming}/{name}", f"{root}/{relative}")
        for relative in leaving:
            with suppress(FileNotFoundError):
                self._disk.unlink(f"{root}/{relative}")
        folders = (f"{root}/{folder}" for folder in _folders([*arriving, *leaving]))
        self._disk.sync(list(filter(os.path.isdir, folders)))


def _folders(paths: Iterable[str]) -> set[str]:
    return {relative.partition("/")[0] for relative in paths}


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode() + b"\n"


def _incoming_name(relative: str) -> str:
    folder, _, name = relative.partition("/")
    return f"{name}.removed" if folder == layout.REMOVED else name
