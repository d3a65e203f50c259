"""A commit mark: a document as JSON, ending in a checksum of all that comes before."""

import hashlib
from contextlib import suppress

import msgspec

from memex.document import Document
from memex.errors import ArchiveError

_CHECKSUM = b'"memex_checksum"'


def encode(document: Document) -> bytes:
    whole = msgspec.json.format(msgspec.json.encode(document.stored()), indent=1)
    body = whole.removesuffix(b"\n}") + b",\n "
    return b'%s%s: "%s"\n}\n' % (body, _CHECKSUM, _digest(body))


def parse(mark: bytes) -> Document | None:
    """None if it is damaged. One without a checksum is taken as it is."""
    body, has_checksum, rest = mark.rpartition(_CHECKSUM)
    if not has_checksum:
        return _sensible(_decode(mark))
    return _decode(mark) if _digest(body) in rest else None


def salvage(mark: bytes) -> Document | None:
    """What it says, whatever its checksum; None if that makes no sense."""
    # The damage may be in its format's number.
    with suppress(ArchiveError):
        return _sensible(_decode(mark))
    return None


def claimed_checksum(mark: bytes) -> bytes:
    """Tells which version of a document a damaged mark was."""
    return mark.rpartition(_CHECKSUM)[2]


def _sensible(document: Document | None) -> Document | None:
    return document if document and document.can_be_merged() else None


def _decode(mark: bytes) -> Document | None:
    try:
        return Document.parse(mark)
    except (msgspec.MsgspecError, UnicodeError):
        return None


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
