"""The manifest of an export: a JSON line for each file, with its path and its document."""

import codecs
import os
from urllib.parse import quote, unquote_to_bytes

import msgspec

from memex.document import Document, Fields

NAME = "memex-manifest.jsonl"

Exported = dict[str, Document]


class _Line(msgspec.Struct):
    # Percent-encoded, since a name need not be UTF-8.
    path: str
    document: msgspec.Raw


def is_named(path: str) -> bool:
    return path.endswith(f"/{NAME}")


def line(relative: str, document: Document) -> bytes:
    entry: Fields = {
        "path": quote(os.fsencode(relative), safe="/ (),"),
        "document": document.stored(),
    }
    return msgspec.json.encode(entry) + b"\n"


def read(path: str, damaged: list[int] | None = None) -> Exported | None:
    """The documents by the full path of their file; None if this is no manifest after all.

    A damaged line costs only itself, and its number is added to `damaged`.
    """
    folder, exported, unread = os.path.dirname(path), {}, []
    try:
        with open(path, "rb") as file:
            for number, text in enumerate(file, 1):
                if found := _entry(text.removeprefix(codecs.BOM_UTF8)):
                    exported[f"{folder}/{found[0]}"] = found[1]
                elif text.strip():
                    unread.append(number)
    except OSError:
        return None
    if unread and not exported:
        return None
    if damaged is not None:
        damaged += unread
    return exported


def _entry(text: bytes) -> tuple[str, Document] | None:
    try:
        entry = msgspec.json.decode(text, type=_Line)
        document = Document.parse(bytes(entry.document))
    except ValueError:
        return None
    # Found out now, rather than in a commit.
    if not document.can_be_merged():
        return None
    return os.fsdecode(unquote_to_bytes(entry.path)), document
