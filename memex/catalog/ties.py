"""The keys by which the catalog finds documents that belong together."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, Literal

from memex.document import Document

Tie = Literal["path", "lineage", "parent", "name", "link", "identifier", "thread", "trail", "step"]

TRAIL_TYPE = "application/vnd.memex.trail"
_NOTE_ENDING = re.compile(r"\.(?:md|markdown)$")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_URL_START = re.compile(r"^(?:\w+://)?(?:www\.)?")


def ties_of(document: Document) -> set[tuple[Tie, str]]:
    if document.record:
        title = document.layers.user.get("title")
        return {("name", name_key(title))} if title and document.visible else set()
    ties: set[tuple[Tie, str]] = set()
    for source in document.sources:
        if source.parent:
            ties.add(("parent", source.parent))
        elif source.via != "add" and not source.replaced:
            ties.add(("path", source.path))
        if source.lineage:
            ties.add(("lineage", source.lineage))
    if is_trail(document):
        ties.update(_trail_ties(document))
    elif document.visible:
        ties.update(_associative_ties(document))
    return ties


def is_trail(document: Document) -> bool:
    return document.layers.user.get("content_type") == TRAIL_TYPE


def name_key(name: str) -> str:
    """A name or path as links spell it: in any letter case, and a note without its ending."""
    return _NOTE_ENDING.sub("", unicodedata.normalize("NFC", name).casefold().strip())


def link_key(target: str) -> str:
    return name_key(target.rpartition("/")[2])


def identifier_key(value: str) -> str:
    """The same however it is grouped: a bank drops the hyphens of an invoice number."""
    return _NOT_ALPHANUMERIC.sub("", _URL_START.sub("", value.lower()))


def other_names(document: Document) -> list[str]:
    """What links may call a document besides its file names."""
    extracted, user = document.layers.extracted, document.layers.user
    is_note = extracted.get("content_type") == "text/markdown"
    titles = (user.get("title"), extracted.get("title") if is_note else None)
    former = (name for source in document.sources for name in source.former_names)
    return [name for name in (*titles, *extracted.get("aliases", ()), *former) if name]


def _associative_ties(document: Document) -> Iterator[tuple[Tie, str]]:
    facts = document.layers.extracted
    for name in (*(source.name for source in document.sources), *other_names(document)):
        yield "name", name_key(name)
    for target in facts.get("links", ()):
        yield "link", link_key(target)
    for values in facts.get("identifiers", {}).values():
        yield from (("identifier", identifier_key(value)) for value in values)
    for field in ("thread_id", "message_id", "in_reply_to"):
        if field in facts:
            yield "thread", facts[field]


def _trail_ties(trail: Document) -> Iterator[tuple[Tie, str]]:
    yield "trail", ""
    steps: Any = trail.layers.user.get("steps")
    # CouchDB's users can write anything there.
    for step in steps if isinstance(steps, list) else ():
        for field in ("document", "lineage") if isinstance(step, dict) else ():
            if isinstance(step.get(field), str):
                yield "step", step[field]
