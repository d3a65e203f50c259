"""Tell what a user changed in a CouchDB revision, and merge it into the user's layer.

Each revision that memex writes carries a `Base`, which users' later revisions inherit. The
document notes the revisions that it has taken in, in the same commit as their edits.
"""

import datetime
import hashlib
import logging
import os
import unicodedata
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from memex.document import FIXED_FIELDS, Document, Fields
from memex.sync.couchdb_client import generation, history, is_live

log = logging.getLogger(__name__)

BASE = "memex_base"

_NOT_MERGED = FIXED_FIELDS | {"tags", "removed_tags", "date_source"}
_TYPES: dict[str, Any] = {
    "title": str,
    "note": str,
    "date": datetime.date,
    "tags": list[str],
    "authors": list[str],
    "content_type": str,
    "file_type": str,
    "language": str,
    "pages": Annotated[int, Meta(ge=0, lt=2**31)],
    "conflicts": list[dict[str, Any]],
}
_MAX_DEPTH = 32
_REVISIONS_KEPT = 100


class Base(Struct, kw_only=True):
    """The state that an edit started from."""

    # Random, so that an edit after a wipe never gets the revision id of an earlier one.
    stamp: str
    # That of the revision that memex wrote; a higher one is a user's.
    generation: int
    # Tells the document from one with the same bytes that was purged.
    added: str = ""
    tags: list[str] = []
    digests: dict[str, str] = {}


class _Pulled(Struct):
    revisions: list[str] = []
    # The last of them, as the base of a further edit on top of it.
    base: Base | None = None


def body_of(fields: Fields) -> Fields:
    """The fields without those whose names CouchDB or memex keep for themselves."""
    return {name: value for name, value in fields.items() if name[:1] != "_" and name != BASE}


def new_base(fields: Fields, generation: int) -> Base:
    return Base(
        stamp=os.urandom(8).hex(),
        generation=generation,
        added=fields.get("added", ""),
        tags=fields.get("tags", []),
        digests=_digests(fields),
    )


def base_of(leaf: Fields) -> Base | None:
    try:
        return msgspec.convert(leaf.get(BASE), Base)
    except msgspec.ValidationError:
        return None


def is_ours(leaf: Fields) -> bool:
    base = base_of(leaf)
    return base is not None and base.generation == generation(leaf)


def unmerged(document: Document, leaves: list[Fields]) -> list[Fields]:
    """Those of the users' revisions that the document has not taken in, the winner last."""
    # A deleted loser is only a settled conflict.
    standing = [leaf for leaf in leaves if is_live(leaf)] or leaves[:1]
    return [leaf for leaf in reversed(standing) if is_news(document, leaf)]


def is_news(document: Document, revision: Fields) -> bool:
    return not is_ours(revision) and revision["_rev"] not in document.pulled.get("revisions", ())


def is_whole(revision: Fields) -> bool:
    """Whether it holds the edits before it. A deletion or a replacement does not."""
    return bool(base_of(revision) and body_of(revision))


def merge(document: Document, leaf: Fields) -> None:
    pulled, base = msgspec.convert(document.pulled, _Pulled), base_of(leaf)
    edits = history(leaf)[: max(1, generation(leaf) - base.generation) if base else 1]
    if base and pulled.base and pulled.base.stamp == base.stamp and pulled.revisions[0] in edits:
        base = pulled.base
    theirs = body_of(leaf)
    if base and base.added != document.added:
        log.info("Ignoring an edit in CouchDB from before %s was added again.", document.id)
    else:
        if base and theirs:
            pulled.base = _merge_fields(document, theirs, base)
        elif theirs:
            # The user has replaced the whole document; what they left out stays as it is.
            ours = body_of(document.fields())
            _merge_fields(document, ours | theirs, new_base(ours, 0))
        document.trashed |= not is_live(leaf)
    pulled.revisions = list(dict.fromkeys(edits + pulled.revisions))[:_REVISIONS_KEPT]
    document.pulled = msgspec.to_builtins(pulled)


def _merge_fields(document: Document, theirs: Fields, base: Base) -> Base:
    ours, digests = _digests(document.fields()), _digests(theirs)
    tags = base.tags
    changed = {
        name for name in digests | base.digests if digests.get(name) != base.digests.get(name)
    }
    for name in ["tags", *sorted(changed)]:
        try:
            value = _checked(document, name, theirs.get(name))
        except ValueError as error:
            log.warning("Undoing an edit of %r in CouchDB's %s: %s.", name, document.id, error)
            continue
        if name == "tags":
            tags = value or []
            added = (" ".join(tag.split()).removeprefix("#") for tag in set(tags) - set(base.tags))
            document.retag(list(filter(None, added)), list(set(base.tags) - set(tags)))
        elif ours.get(name) == base.digests.get(name) or name not in document.layers.user:
            _set(document, name, value)
        elif value not in (None, "", document.layers.user[name]):
            _keep_both(document, name, value)
    return msgspec.structs.replace(base, tags=tags, digests=digests)


def _set(document: Document, name: str, value: Any) -> None:
    layers = document.layers
    if value is not None and not (value == "" and name in _TYPES):
        layers.user[name] = value
    elif name in layers.rules and name not in _TYPES and name not in layers.extracted:
        layers.user[name] = None
    else:
        layers.user.pop(name, None)


def _keep_both(document: Document, name: str, value: Any) -> None:
    user = document.layers.user
    if name == "note":
        user["note"] = f"{user['note']}\n\n{value}"
    else:
        user["conflicts"] = [*user.get("conflicts", ()), {"field": name, "value": value}]


def _checked(document: Document, name: str, value: Any) -> Any:
    """The value as it may be stored. What memex found in a file keeps its type."""
    if value is None:
        return None
    found = document.layers.extracted.get(name)
    kind = _TYPES.get(name, Any if found is None else type(found))
    return msgspec.to_builtins(msgspec.convert(_tidied(value, _MAX_DEPTH), kind))


def _tidied(value: Any, depth: int) -> Any:
    if depth < 0:
        raise ValueError(f"It is nested more than {_MAX_DEPTH} deep")
    match value:
        case str():
            return unicodedata.normalize("NFC", value).replace("\0", "")
        case list():
            return [_tidied(item, depth - 1) for item in value]
        case dict():
            return {key: _tidied(item, depth - 1) for key, item in value.items()}
    return value


def _digests(fields: Fields) -> dict[str, str]:
    return {
        name: hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]
        for name, value in body_of(fields).items()
        if name not in _NOT_MERGED
    }
