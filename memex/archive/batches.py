"""Batch files, in which records lie a line each. `docs/records.md` specifies them."""

import hashlib
import re
import time
from collections.abc import Iterable
from zlib import crc32

import msgspec

from memex.document import Document, Record

FOLDER = "records"

_NAME = re.compile(r"[0-9]{16}-[0-9a-f]{64}\.jsonl")
_ENDING = b',"crc32":"%08x"}'
_CHECKED = slice(-len(_ENDING % 0))
_ID = slice(len('{"_id":"'), len('{"_id":"') + 64)
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Document).decode


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def name_for(number: int, content: bytes) -> str:
    return f"{number:016}-{hashlib.sha256(content).hexdigest()}.jsonl"


def number_of(name: str) -> int:
    return int(name[:16])


def digest_of(name: str) -> str:
    return name[17:81]


def is_sound(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == digest_of(name)


def relative(name: str) -> str:
    return f"{FOLDER}/{name}"


def number_after(last: int) -> int:
    """By the clock, so that an archive restored from a backup repeats no number of its mirror."""
    return max(last + 1, time.time_ns() // 1_000_000)


def line_of(document: Document) -> bytes:
    """A record as JSON, ending in a checksum, so that damage costs no more than its own line."""
    body = _encode(document)[:-1]
    return body + _ENDING % crc32(body)


def parse_line(line: bytes) -> Document:
    """Quicker than `Document.parse`, for what the catalog has accepted."""
    return _decode(line)


def is_whole(line: bytes) -> bool:
    return line.endswith(_ENDING % crc32(line[_CHECKED]))


def holds(line: bytes, record: Record) -> bool:
    """Whether it has this record, byte for byte, which spares parsing it."""
    return line.endswith(b',"record":' + _encode(record), 0, _CHECKED.stop)


def id_in(line: bytes) -> str:
    return line[_ID].decode(errors="replace")


def lines_in(content: bytes) -> list[bytes]:
    return list(filter(None, content.split(b"\n")))


def content_of(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([*lines, b""])
