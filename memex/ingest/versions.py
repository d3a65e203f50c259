"""Give a document its source, and work out which earlier version it replaces."""

import hashlib
import os

from memex.catalog.catalog import Catalog
from memex.catalog.store import Transaction
from memex.document import Document, Source, epoch_seconds
from memex.ingest.arrival import disk_path

# An editor saves every few seconds; such versions of a kept file are not retained.
FLEETING_SECONDS = 600
# One logo may be attached to every mail; the containers themselves record that well enough.
_MOST_SOURCES = 1000


def holder_of(catalog: Catalog, place: Source) -> tuple[Document, Source] | None:
    """The document that was last seen at a place, with its source there."""
    held = [
        (document, source)
        for document in catalog.tied("path", place.path)
        if (source := source_at(document, place)) and not source.replaced
    ]
    return max(held, key=lambda pair: epoch_seconds(pair[1].seen), default=None)


def source_at(document: Document, place: Source) -> Source | None:
    return next((source for source in document.sources if source.place == place.place), None)


def attach(document: Document, source: Source) -> None:
    """Add a source, or bring the one at the same place up to date."""
    if known := source_at(document, source):
        known.replaced = None
        known.lineage = source.lineage or known.lineage
        known.tags = sorted({*known.tags, *source.tags})
        if source.via == "inbox":
            known.seen = source.seen
    elif not source.parent or len(document.sources) < _MOST_SOURCES:
        document.sources.append(source)


def attach_continuation(
    transaction: Transaction, document: Document, source: Source, earlier_id: str
) -> None:
    """Inbox bytes that continue an earlier document take its place."""
    earlier = transaction.get(earlier_id)
    if earlier and (its_source := source_at(earlier, source)):
        _succeed(document, source, earlier, its_source)
        transaction.put(earlier)
    attach(document, source)


def attach_kept(transaction: Transaction, document: Document, source: Source) -> None:
    """A kept file is the next version of whatever its path held, or was renamed, or is new."""
    held = holder_of(transaction.catalog, source)
    if held and held[0].id == document.id:
        return
    source.lineage = _new_lineage(document, source)
    if not source_at(document, source) and (moved := _vanished(document)):
        transaction.catalog.files.forget("kept", disk_path(moved))
        source.lineage, source.seen = moved.lineage, moved.seen
        source.former_names = sorted({*moved.former_names, moved.name} - {source.name})
        document.sources.remove(moved)
    if held and (earlier := transaction.get(held[0].id)):
        its_source = source_at(earlier, source) or held[1]
        if document.superseded:
            document.trashed = earlier.trashed
        _succeed(document, source, earlier, its_source)
        _retire(transaction, earlier, its_source, document)
    attach(document, source)


def _new_lineage(first: Document, source: Source) -> str:
    # Not the id alone: many notes start as the same template.
    return hashlib.sha256(f"{first.id} {source.path}".encode()).hexdigest()[:32]


def _vanished(document: Document) -> Source | None:
    kept = (source for source in document.sources if source.via == "kept" and not source.replaced)
    return next((source for source in kept if not os.path.lexists(disk_path(source))), None)


def _succeed(document: Document, source: Source, earlier: Document, its_source: Source) -> None:
    """Hand the lineage and the user's edits on to the next version."""
    source.lineage = its_source.lineage = its_source.lineage or _new_lineage(earlier, its_source)
    source.former_names = source.former_names or its_source.former_names
    its_source.replaced = source.seen
    is_undo = document.superseded and any(s.lineage == source.lineage for s in document.sources)
    if is_undo:
        document.layers.user = dict(earlier.layers.user)
    else:
        document.inherit(earlier.layers.user)


def _retire(transaction: Transaction, earlier: Document, source: Source, heir: Document) -> None:
    since = min(epoch_seconds(source.mtime), epoch_seconds(source.seen))
    if epoch_seconds(source.replaced or source.seen) - since >= FLEETING_SECONDS:
        transaction.put(earlier)
    elif len(earlier.sources) > 1:
        earlier.sources.remove(source)
        transaction.put(earlier)
    else:
        for child in filter(None, map(transaction.get, transaction.catalog.children(earlier.id))):
            for its_source in child.sources:
                if its_source.parent == earlier.id:
                    its_source.parent = heir.id
            transaction.put(child)
        transaction.remove(earlier.id, purge=False)
