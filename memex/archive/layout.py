"""Names inside the archive folder. `docs/format.md` specifies them."""

import hashlib
import os
import re
from datetime import datetime

import msgspec

from memex.document import FORMAT

TEXT = ".txt"
METADATA = ".metadata"
WORDS = ".words"
MARK = ".couchdb.json"
DERIVED = (TEXT, METADATA, WORDS)

IDENTITY = "memex.json"
SETTINGS = "settings.toml"
SEARCHES = "searches.json"
RULES = "rules.fix"
FEEDS = "feeds.json"
COUCHDB = "couchdb"
REMOVED = "removed"
INCOMING = ".incoming"
HEAD = "last-commit"

ID = re.compile("[0-9a-f]{64}")
SHARDS = tuple(f"{number:02x}" for number in range(256))


def piece(id: str, suffix: str = "") -> str:
    """Where a piece lies, relative to the archive; without a suffix, the original."""
    return f"{id[:2]}/{id}{suffix}"


def tombstone(id: str) -> str:
    return f"{REMOVED}/{id}"


class Tombstone(msgspec.Struct, omit_defaults=True):
    format: int
    removed: datetime
    purged: bool
    # A hash that other copies of a purged message share.
    identity: str | None = None


def new_tombstone(*, purged: bool, identity: str | None = None) -> Tombstone:
    return Tombstone(FORMAT, datetime.now().astimezone(), purged, identity)


def digest(path: str | os.PathLike[str]) -> str | None:
    """The SHA-256 of a file; None if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
