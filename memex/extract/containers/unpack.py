"""What all containers share: their entries, and writing those out within the limits."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from memex.config.settings import Limits
from memex.errors import MemexError, UnavailableError, describe
from memex.extract.clean import clean_value
from memex.extract.model import Extraction, Member

CHUNK_BYTES = 1 << 20
_MAX_LISTED = 1000
_MAX_LISTED_BYTES = 32 << 20
_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db"}


class Entry(NamedTuple):
    """A member that is not yet written out."""

    name: str
    # Valid until the next entry is asked for.
    chunks: Callable[[], Iterable[bytes]]
    # As the container declares it, which may be a lie.
    size: int = 0
    mtime: float | None = None
    # Completes the member from its bytes.
    describe: Callable[[Member], None] | None = None

    @classmethod
    def of(cls, name: str, data: bytes, mtime: float | None = None) -> "Entry":
        return cls(name, lambda: [data], len(data), mtime)


def is_clutter(name: str) -> bool:
    """What a file manager leaves beside the user's files."""
    parts = name.split("/")
    return parts[-1].startswith("._") or not _CLUTTER.isdisjoint(parts)


def listing(names: list[str]) -> Extraction:
    """An archive's own text is the names of its members."""
    return Extraction(pages=["\n".join(names[:_MAX_LISTED])], has_members=bool(names))


def leading_listing(entries: Iterable[Entry]) -> Extraction:
    """Listing an archive that has no directory means reading it, so only its start is listed."""
    names, size = [], 0
    try:
        for entry in entries:
            names.append(entry.name)
            size += entry.size
            if size > _MAX_LISTED_BYTES or len(names) == _MAX_LISTED:
                break
    except Exception:
        # Unpacking saves what lies before the damage, and reports it.
        if not names:
            raise
    return listing(names)


def unpack(
    opened: AbstractContextManager[Iterable[Entry]], skip: int, max_bytes: int, limits: Limits
) -> Iterator[Member]:
    """A list of entries is a directory, which lets the limits be checked before any is written."""

    def check(count: int, size: int) -> None:
        if count > limits.container_members:
            raise MemexError(
                f"It holds more than {limits.container_members:,} files (limits.container_members)."
            )
        if size > max_bytes:
            raise MemexError(
                f"It expands to more than {max_bytes:,} bytes (limits.container_expansion)."
            )

    total, damage = 0, None
    try:
        with opened as entries:
            if isinstance(entries, list):
                check(len(entries), sum(entry.size for entry in entries[skip:]))
            for count, entry in enumerate(entries, 1):
                if count <= skip:
                    continue
                check(count, total + entry.size)
                try:
                    member = _write(entry, total, partial(check, count))
                except _Unreadable as error:
                    # One bad member does not cost the others.
                    damage = damage or error.cause
                    continue
                except OSError as error:
                    # From writing, not from reading: a full disk is no fault of the container.
                    raise UnavailableError(describe(error)) from error
                total += os.path.getsize(member.path)
                yield member
    except (MemexError, MemoryError):
        raise
    except Exception as error:
        damage = damage or f"It is damaged ({_cause(error)})."
    if damage:
        raise MemexError(damage)


class _Unreadable(MemexError):
    pass


def _write(entry: Entry, bytes_before: int, check_size: Callable[[int], None]) -> Member:
    descriptor, path = tempfile.mkstemp()
    try:
        with open(descriptor, "wb") as file:
            for chunk in _read(entry):
                check_size(bytes_before + file.tell() + len(chunk))
                file.write(chunk)
        member = Member(path=path, name=entry.name, mtime=entry.mtime)
        if entry.describe:
            entry.describe(member)
    except BaseException:
        os.unlink(path)
        raise
    member.name, member.tags = clean_value(member.name) or "unnamed", clean_value(member.tags)
    if member.mtime is not None and not 0 < member.mtime < 1 << 33:
        member.mtime = None
    return member


def _read(entry: Entry) -> Iterator[bytes]:
    try:
        yield from entry.chunks()
    except Exception as error:
        name = clean_value(entry.name)
        raise _Unreadable(
            f"Its member {name} is damaged or unreadable ({_cause(error)})."
        ) from error


def _cause(error: Exception) -> str:
    return str(clean_value(str(error)[:200] or type(error).__name__))
