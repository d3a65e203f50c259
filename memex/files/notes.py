"""Small JSON files that only save work. One that is lost or damaged reads as its defaults."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T", bound=Struct)


def read_note(file: Path, kind: type[T]) -> T:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(file.read_bytes(), type=kind)
    return kind()


def write_note(file: Path, note: Struct) -> None:
    """A reader sees the old note or the new. On a full disk, the old one stays."""
    draft = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    try:
        file.parent.mkdir(0o700, exist_ok=True)
        draft.write_bytes(msgspec.json.encode(note))
        draft.replace(file)
    except OSError:
        with suppress(OSError):
            draft.unlink()
