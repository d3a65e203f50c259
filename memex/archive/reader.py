"""Read an archive folder: the live one, or a mirror of it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from memex.archive import layout
from memex.document import Document, epoch_seconds, refuse_newer
from memex.errors import ArchiveError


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

    def document(self, id: str) -> Document | None:
        """The stored document; None if its commit mark is missing or damaged."""
        try:
            document = Document.parse(self._read(layout.piece(id, layout.MARK)))
        except (FileNotFoundError, msgspec.MsgspecError, UnicodeError):
            return None
        return document if document.id == id and document.sources else None

    def text(self, id: str) -> str:
        return self._read(layout.piece(id, layout.TEXT)).decode(errors="replace")

    def metadata(self, id: str) -> dict[str, Any]:
        return msgspec.json.decode(self._read(layout.piece(id, layout.METADATA)), type=dict)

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

    def tombstones(self) -> dict[str, tuple[float, bool]]:
        """When each removed document went, and whether it was purged."""
        found = {}
        for id in filter(layout.ID.fullmatch, self.names(layout.REMOVED)):
            with suppress(msgspec.MsgspecError, KeyError, ValueError):
                stone = msgspec.json.decode(self._read(layout.tombstone(id)), type=dict)
                found[id] = epoch_seconds(stone["removed"]), bool(stone["purged"])
        return found

    def _read(self, relative: str) -> bytes:
        with open(self.path(relative), "rb", buffering=0) as file:
            return file.readall()
