"""The index's files: Tantivy's own, and a mark with the version and the position."""

import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec
import tantivy
from msgspec import Struct

from memex.archive.disk import Disk
from memex.catalog.follower import Position
from memex.search.embedded.schema import SCHEMA, VERSION

_PARTS = {".fast", ".fieldnorm", ".idx", ".pos", ".store", ".term"}


class Deletes(Struct):
    num_deleted_docs: int


class Segment(Struct):
    segment_id: str
    max_doc: int
    deletes: Deletes | None = None


class Commit(Struct):
    """What we read of Tantivy's `meta.json`. A searcher numbers the segments in this order."""

    segments: list[Segment]
    opstamp: int


class Mark(Struct):
    version: str
    position: Position | None
    # The commit that the position belongs to.
    opstamp: int


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._meta = path / "meta.json"
        self._mark = path / "position.json"

    def stamp(self) -> bytes:
        """Changes with every commit and merge."""
        return self._meta.read_bytes()

    def commit(self) -> Commit:
        return msgspec.json.decode(self.stamp(), type=Commit)

    def position(self) -> Position | None:
        """Raises OSError or ValueError unless the mark fits this program and the index."""
        mark = msgspec.json.decode(self._mark.read_bytes(), type=Mark)
        if mark.version != VERSION or mark.opstamp > self.commit().opstamp:
            raise ValueError("it is outdated")
        return mark.position

    def set_position(self, position: Position | None) -> None:
        disk = Disk()
        # Tantivy syncs its files, but not the renaming of `meta.json`.
        disk.sync([self.path])
        mark = Mark(VERSION, position, self.commit().opstamp)
        disk.replace(self._mark, msgspec.json.encode(mark))

    def open(self) -> tantivy.Index:
        self.position()
        index = tantivy.Index(SCHEMA, str(self.path))
        index.config_reader("manual")
        return index

    def start_afresh(self) -> None:
        # The mark goes first, so that a half-removed index never passes for a whole one.
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            self._mark.unlink()
        if self.path.is_dir():
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            self.path.unlink(missing_ok=True)
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        tantivy.Index(SCHEMA, str(self.path), reuse=False)
        self.set_position(None)

    def files(self, segment: Segment) -> list[Path]:
        return list(self.path.glob(segment.segment_id.replace("-", "") + ".*"))

    def checksums_hold(self) -> bool:
        """False too if a file is missing: Tantivy opens a segment without its positions."""
        return all(
            {file.suffix for file in files} >= _PARTS and all(map(_checksum_holds, files))
            for files in map(self.files, self.commit().segments)
        )


class _Footer(Struct):
    crc: int


def _checksum_holds(path: Path) -> bool:
    """A Tantivy file ends with a JSON footer, the footer's length and a magic number."""
    with path.open("rb") as file:
        end = file.seek(-8, os.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        rest = file.seek(end - length)
        footer = msgspec.json.decode(file.read(length), type=_Footer)
        file.seek(0)
        crc = 0
        while chunk := file.read(min(rest, 1 << 20)):
            crc, rest = zlib.crc32(chunk, crc), rest - len(chunk)
    return crc == footer.crc
