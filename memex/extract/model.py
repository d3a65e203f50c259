"""What goes into a reader and what comes out."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from msgspec import Struct

from memex.config import Settings
from memex.document import Fields, Status

Wait = Literal["turn", "language", "server"]


class Job(Struct, frozen=True, kw_only=True):
    """One file to read."""

    # The bytes, under a name that says nothing about them. Never written to.
    path: str
    # The name that the file arrived under: a hint, never a path.
    name: str
    settings: Settings
    password: str | None = None


class Extraction(Struct, kw_only=True):
    """All that was read from a file. Every string is valid Unicode without NUL."""

    # The text of each page, without form feeds. A format without pages has one.
    pages: list[str] = []
    # Under Tika's key names.
    metadata: dict[str, Any] = {}
    # The document's extracted layer. What is unknown is left out.
    fields: Fields = {}
    status: Status = "ok"
    reason: str | None = None
    # What a pending file waits for: its turn at slow work, or something outside memex.
    waits_for: Wait | None = None
    # Where each recognised word lies on its page: the content of the `.words` piece.
    words: bytes | None = None
    has_members: bool = False

    def wait(self, waits_for: Wait, reason: str) -> Self:
        self.status, self.waits_for, self.reason = "pending", waits_for, reason
        return self

    def lock(self, tried: str | None = None) -> Self:
        """Mark it as needing a password, or another than the one `tried`."""
        self.status, self.has_members = "locked", False
        self.reason = "The password does not open it." if tried else "It needs a password."
        return self

    def lock_for_good(self) -> Self:
        self.lock().reason = "Its kind of encryption cannot be opened. Save a copy without it."
        return self


class Member(Struct, kw_only=True):
    """A file found inside a container."""

    # A temporary file with its bytes, which the receiver removes.
    path: str
    # Its name in the container, with any folders: a label, never a path to write to.
    name: str
    mtime: float | None = None
    tags: list[str] = []
    # The same for two copies of one message that differ only in transport headers.
    identity: str | None = None


def collapse(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """As in Tika's JSON, a key has a list only if it has several values."""
    return {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in metadata.items()}
