"""Mailboxes, read as a stream whatever their size."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise
from typing import IO

from memex.extract.containers.unpack import CHUNK_BYTES, Entry
from memex.extract.detect import MBOX_SEPARATOR
from memex.extract.mail import headers
from memex.extract.mail.parts import identity, parse
from memex.extract.model import Extraction, Job, Member

# Longer than any match of the separator.
_OVERLAP = 2048
_MAX_PARSED_BYTES = 128 << 20
_BOUNDARY = re.compile(b"\n" + MBOX_SEPARATOR.pattern)
_ESCAPED = re.compile(rb"\n>(?=>{0,99}From )")


def read(job: Job) -> Extraction:
    return Extraction(has_members=True)


@contextmanager
def entries(job: Job) -> Iterator[Iterator[Entry]]:
    with open(job.path, "rb") as scanned, open(job.path, "rb") as copied:
        offsets = chain([0], _starts(scanned), [os.path.getsize(job.path)])
        yield (
            Entry(
                f"{number}.eml", partial(_message, copied, start, end), end - start, None, _describe
            )
            for number, (start, end) in enumerate(pairwise(offsets), 1)
        )


def _starts(file: IO[bytes]) -> Iterator[int]:
    """Where each message but the first begins."""
    position = 0
    while window := os.pread(file.fileno(), CHUNK_BYTES + _OVERLAP, position):
        for match in _BOUNDARY.finditer(window):
            if match.start() < CHUNK_BYTES:
                yield position + match.start() + 1
        position += CHUNK_BYTES


def _message(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    """Without the separator before it, the empty line after it and the escapes inside it."""
    file.seek(start)
    while file.readline().isspace():
        pass
    while (left := end - file.tell()) > 0:
        chunk = file.read(min(left, CHUNK_BYTES))
        if not chunk:
            raise EOFError
        # Whole lines, so that no escape is cut in two.
        chunk += file.readline(min(left - len(chunk), CHUNK_BYTES))
        if file.tell() == end and chunk.endswith((b"\n\n", b"\n\r\n")):
            chunk = chunk[:-1].removesuffix(b"\r")
        yield _ESCAPED.sub(b"\n", b"\n" + chunk)[1:]


def _describe(member: Member) -> None:
    with open(member.path, "rb") as file:
        is_whole = os.path.getsize(member.path) <= _MAX_PARSED_BYTES
        try:
            message = parse(file.read() if is_whole else file.read(CHUNK_BYTES))
        except RecursionError:
            # It fails when it is read as a document of its own.
            return
    member.name = headers.file_name(message)
    member.mtime = headers.sent_time(message)
    member.tags = headers.labels(message)
    member.identity = identity(message) if is_whole else None
