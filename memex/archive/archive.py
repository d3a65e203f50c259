"""Open a home's archive, making it only when that is surely what is wanted."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import msgspec

from memex.archive import layout
from memex.archive.commit import Journal
from memex.archive.disk import Disk
from memex.archive.mounts import require_mounted
from memex.archive.reader import LOST, ArchiveReader, Identity
from memex.archive.record_pieces import text_of
from memex.config import Home
from memex.document import FORMAT, Document
from memex.errors import ArchiveError, UnavailableError, describe
from memex.files.locks import locked

LOST_TEXT = "Its text is missing or damaged. Run `memex verify --repair`"
_lost_texts: ContextVar[set[str]] = ContextVar("lost_texts")


@contextmanager
def noting_lost_texts() -> Iterator[set[str]]:
    """Gathers the ids whose text this thread asks for in vain."""
    lost: set[str] = set()
    token = _lost_texts.set(lost)
    try:
        yield lost
    finally:
        _lost_texts.reset(token)


class Archive(ArchiveReader):
    def __init__(self, home: Home, disk: Disk | None = None) -> None:
        super().__init__(home.processed)
        self.disk = disk or Disk()
        self.journal = Journal(self.disk, self.root, always_rsync=home.settings.rsync.always)
        self._home = home
        # Finds a record's latest state, which it takes a catalog to know.
        self.find_record: Callable[[str], Document | None] = lambda id: None
        # Says that this home has stored documents, and in which archive.
        self._memory = home.path / "archive-id"
        if self.identity() is None:
            with self.lock():
                if self.identity() is None:
                    self._create()

    @property
    def uuid(self) -> str:
        return self.require_present().uuid

    @property
    def is_new_to_home(self) -> bool:
        return not self._memory.exists()

    def require_present(self) -> Identity:
        """Read anew each time, since the disk may have gone."""
        try:
            identity = self.identity()
        except OSError as error:
            raise UnavailableError(describe(error), "Check the archive's disk.") from error
        if identity is None:
            raise self._missing()
        return identity

    def text(self, id: str) -> str:
        """Raises OSError only if the text itself is lost or rotten, which `verify` reports."""
        with suppress(OSError):
            return super().text(id)
        if (found := self.find_record(id)) and found.record:
            return text_of(found.record)
        self.require_present()
        # Once more, as the disk may just have come back.
        try:
            return super().text(id)
        except OSError as error:
            if error.errno not in LOST:
                raise UnavailableError(describe(error)) from error
            _lost_texts.get(set()).add(id)
            raise OSError(error.errno, LOST_TEXT) from error

    def metadata(self, id: str) -> dict[str, Any]:
        found = self.find_record(id)
        return found.record.fields if found and found.record else super().metadata(id)

    @contextmanager
    def lock(self, *, wait: bool = True) -> Iterator[bool]:
        """The one lock that every change takes."""
        with ExitStack() as locks:
            held = locks.enter_context(locked(self._home.locks / "archive", wait=wait))
            # Another home may use the same archive. Not every share can lock a folder.
            if held and self.root.is_dir():
                with suppress(OSError):
                    held = locks.enter_context(locked(self.root, wait=wait))
            yield held

    def tie_to_home(self) -> None:
        """From now on, a missing archive is a missing disk."""
        uuid = self.uuid.encode()
        if self.is_new_to_home or self._memory.read_bytes() != uuid:
            self.disk.replace(self._memory, uuid)

    def _create(self) -> None:
        from uuid import uuid4

        if self.is_new_to_home:
            uuid = str(uuid4())
        elif any(self.ids()) or self.batch_names():
            uuid = self._memory.read_text()
        else:
            raise self._missing()
        require_mounted(self.root)
        if not self.root.is_dir():
            self.disk.mkdir(self.root)
        # The folders above are new too, and a power cut would take the archive with them.
        for folder in (self.root.parent, self.root.parent.parent):
            if os.access(folder, os.R_OK):
                self.disk.sync([folder])
        self.disk.replace(self.root / layout.IDENTITY, msgspec.json.encode(Identity(FORMAT, uuid)))

    def _missing(self) -> ArchiveError:
        return ArchiveError(
            f"The archive is not at {self.root}. Is its disk mounted?",
            f"Mount or restore it. To start an empty archive instead, delete {self._memory}.",
        )
