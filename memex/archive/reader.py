"""Read an archive folder: the live one, or a mirror of it."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from memex.archive import batches, layout, marks
from memex.document import FORMAT, Document, refuse_newer
from memex.errors import ArchiveError

# How a file fails that is missing or lies on a bad sector. Other errors may pass.
LOST = (errno.ENOENT, errno.EIO)


class Identity(msgspec.Struct):
    format: int
    uuid: str


class ArchiveReader:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, relative: str) -> str:
        return f"{self.root}/{relative}"

    def identity(self) -> Identity | None:
        """None where there is no archive."""
        try:
            identity = msgspec.json.decode(self._read(layout.IDENTITY), type=Identity)
        except FileNotFoundError:
            return None
        except msgspec.MsgspecError as error:
            raise ArchiveError(
                f"{self.path(layout.IDENTITY)} is damaged: {error}.",
                "Delete it, and memex writes it again.",
            ) from None
        refuse_newer(identity.format)
        return identity

    def original(self, id: str) -> Path:
        return Path(self.path(layout.piece(id)))

    def is_intact(self, id: str) -> bool:
        """Hash the original again."""
        return layout.digest(self.path(layout.piece(id))) == id

    def mark(self, id: str) -> bytes:
        """The bytes of a commit mark; none if it is missing or lies on a bad sector."""
        return self._read_or_nothing(layout.piece(id, layout.MARK))

    def document(self, id: str, *, salvage: bool = False) -> Document | None:
        """The stored document; None if its commit mark is missing or damaged."""
        document = (marks.salvage if salvage else marks.parse)(self.mark(id))
        return document if document and document.id == id else None

    def text(self, id: str) -> str:
        return self._read(layout.piece(id, layout.TEXT)).decode(errors="replace")

    def metadata(self, id: str) -> dict[str, Any]:
        name = layout.piece(id, layout.METADATA)
        try:
            return msgspec.json.decode(self._read(name), type=dict)
        except (msgspec.MsgspecError, UnicodeError):
            cause = f"{self.path(name)} is damaged."
            raise ArchiveError(cause, "Run `memex verify --repair`.") from None

    def words(self, id: str) -> bytes | None:
        """Word positions, for a document that went through OCR."""
        with suppress(FileNotFoundError):
            return self._read(layout.piece(id, layout.WORDS))
        return None

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(os.listdir(self.path(folder)))
        return []

    def ids(self) -> Iterator[str]:
        """The id of every commit mark."""
        for shard in layout.SHARDS:
            for name in self.names(shard):
                if name[64:] == layout.MARK and layout.ID.match(name):
                    yield name[:64]

    def batch_names(self) -> list[str]:
        """The lowest number first."""
        return list(filter(batches.is_name, self.names(batches.FOLDER)))

    def batch(self, name: str) -> bytes:
        """The bytes of a batch, unchecked; none if it is missing or lies on a bad sector."""
        return self._read_or_nothing(batches.relative(name))

    def tombstone(self, id: str) -> layout.Tombstone | None:
        try:
            return msgspec.json.decode(self._read(layout.tombstone(id)), type=layout.Tombstone)
        except FileNotFoundError:
            return None
        except (msgspec.MsgspecError, UnicodeError):
            # A damaged one still keeps the content out, but is too old to outrank any mark.
            return layout.Tombstone(FORMAT, datetime.fromtimestamp(0, UTC), purged=True)

    def tombstones(self) -> dict[str, layout.Tombstone]:
        ids = filter(layout.ID.fullmatch, self.names(layout.REMOVED))
        return {id: stone for id in ids if (stone := self.tombstone(id))}

    def _read_or_nothing(self, relative: str) -> bytes:
        try:
            return self._read(relative)
        except OSError as error:
            if error.errno not in LOST:
                raise
            return b""

    def _read(self, relative: str) -> bytes:
        with open(self.path(relative), "rb", buffering=0) as file:
            return file.readall()
