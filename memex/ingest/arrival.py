"""A file on its way in, and what became of it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct

from memex.document import Document, Source, Via, timestamp
from memex.errors import MemexError


class Changed(MemexError):
    """The file or the archive changed under the pipeline; another try may work."""


class Arrival(Struct, kw_only=True):
    # Where its bytes are.
    path: str
    size: int
    # None for an archived original that is only to be read again.
    source: Source | None
    # How a file on disk looked when it was found.
    signature: str | None = None
    # Only what a person hands over brings back a trashed or purged document.
    deliberate: bool = False
    urgent: bool = False
    tags: list[str] = []
    # Tells two copies of one message from two messages.
    identity: str | None = None
    # What an export's manifest says of it.
    exported: Document | None = None


class Outcome(Struct, frozen=True):
    id: str
    kind: Literal["added", "duplicate", "purged"]


def signature(stat: os.stat_result) -> str:
    """Differs whenever the file may have changed; no program can set the ctime back."""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


def file_state(path: Path) -> str | None:
    """Its signature; None if it is not there, as while an editor has moved it aside."""
    with suppress(OSError):
        return signature(path.stat())
    return None


def displayable(path: str) -> str:
    """A path as valid Unicode. Bytes that are not UTF-8 are most often Windows-1252."""
    return path if path.isascii() else "".join(map(_displayable, path))


def _displayable(character: str) -> str:
    if "\ud800" <= character <= "\udfff":
        return bytes([ord(character) & 0xFF]).decode("cp1252", "replace")
    return character


def new_source(path: str, mtime: float | None, via: Via, root: str | None = None) -> Source:
    shown = displayable(path)
    modified = now = timestamp()
    # Files carry impossible times now and then.
    with suppress(ValueError, OverflowError, OSError):
        modified = timestamp(mtime)
    return Source(
        name=os.path.basename(shown),
        path=shown,
        mtime=modified,
        via=via,
        seen=now,
        raw_path=None if shown == path else quote(path, errors="surrogateescape"),
        root=root and displayable(root),
        tags=_maildir_tags(shown),
    )


def disk_path(source: Source) -> str:
    """The path as the file system spells it."""
    return os.fsdecode(unquote_to_bytes(source.raw_path)) if source.raw_path else source.path


def _maildir_tags(path: str) -> list[str]:
    """A Maildir keeps each message as `<folder>/cur/<time>.<unique>`; the folder is its label."""
    match path.split("/"):
        case [*_, folder, "cur" | "new", name] if name[:9].isdigit() and folder.strip("."):
            return [folder.lstrip(".")]
    return []
