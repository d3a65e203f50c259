"""Turn what the stages found into stored documents."""

import msgspec

from memex.archive.layout import METADATA, TEXT, WORDS
from memex.catalog.catalog import Catalog
from memex.catalog.store import Transaction
from memex.catalog.ties import is_trail
from memex.document import PAGE_BREAK, Document, Source, timestamp
from memex.extract.model import Extraction
from memex.ingest import versions
from memex.ingest.arrival import Changed, Outcome
from memex.ingest.item import Item
from memex.ingest.rules import Case, Verdict
from memex.trails import stored

# A short new scan is read before any backlog.
_URGENT_PAGES = 10


def publish(transaction: Transaction, item: Item) -> Outcome:
    """Raises `Changed`, having altered nothing, if the item has to go through again."""
    arrival, catalog = item.arrival, transaction.catalog
    twin = arrival.identity and catalog.with_identity(arrival.identity)
    id = twin or item.id
    document = transaction.get(id)
    parent = arrival.source and arrival.source.parent
    is_unwanted = document is None and not arrival.deliberate and catalog.state(id) == "purged"
    if is_unwanted or (parent and catalog.state(parent) == "purged"):
        outcome = Outcome(id, "purged")
    elif document is None and not (item.staged and item.extraction):
        raise Changed("Its archived copy has just been removed.")
    elif arrival.source is None:
        assert document and item.extraction
        _read_again(transaction, document, item.extraction, item.verdict)
        outcome = Outcome(id, "duplicate")
    else:
        outcome = Outcome(id, "duplicate" if document else "added")
        _store(transaction, item, arrival.source, document)
    if arrival.source and arrival.signature:
        catalog.files.remember(arrival.source.via, arrival.path, arrival.signature, id)
    return outcome


def case_of(catalog: Catalog, item: Item) -> Case | None:
    """The document that publishing will make of the item, if it brings a new reading."""
    arrival = item.arrival
    if item.extraction is None:
        return None
    if arrival.source is None:
        document = catalog.get(item.id)
    elif arrival.exported and arrival.exported.id == item.id:
        document = arrival.exported
    else:
        document = Document(id=item.id, size=item.size, added=timestamp(), sources=[arrival.source])
        document.retag(arrival.tags, [])
    return Case.of_reading(document, item.extraction) if document else None


def record_reading(document: Document, extraction: Extraction) -> dict[str, bytes]:
    """Replace the extracted layer, and return the derived pieces that go with it."""
    document.layers.extracted = extraction.fields
    document.status, document.reason = extraction.status, extraction.reason
    if is_trail(document):
        return stored.pieces_of(document)
    pieces = {
        TEXT: PAGE_BREAK.join(extraction.pages).encode(),
        METADATA: msgspec.json.encode(extraction.metadata),
    }
    return pieces | {WORDS: extraction.words} if extraction.words else pieces


def replace_reading(
    transaction: Transaction, document: Document, extraction: Extraction, verdict: Verdict | None
) -> None:
    """Store a later reading, unless it would trade good text for none."""
    if extraction.status == "ok" or document.status != "ok":
        if verdict:
            verdict.apply_to(document)
        transaction.put(document, pieces=record_reading(document, extraction))


def _read_again(
    transaction: Transaction, document: Document, extraction: Extraction, verdict: Verdict | None
) -> None:
    transaction.catalog.work.finish(document.id)
    if extraction.status == "pending":
        transaction.catalog.work.enqueue(document)
    else:
        replace_reading(transaction, document, extraction, verdict)


def _store(transaction: Transaction, item: Item, source: Source, known: Document | None) -> None:
    arrival, exported = item.arrival, item.arrival.exported
    before = known and msgspec.json.encode(known)
    document = known or Document(id=item.id, size=item.size, added=timestamp(), sources=[])
    # An export's folders and names are made up; its manifest has the real ones.
    if exported and exported.id == document.id:
        document.added = known.added if known else exported.added
        document.layers.user = exported.layers.user | document.layers.user
        document.layers.rules = known.layers.rules if known else exported.layers.rules
        for earlier in exported.sources:
            if not versions.source_at(document, earlier):
                document.sources.append(earlier)
        if document.superseded:
            versions.attach(document, source)
    elif source.via == "kept":
        versions.attach_kept(transaction, document, source)
    elif not arrival.deliberate and source.via == "inbox" and versions.source_at(document, source):
        pass  # A leftover of a removal says nothing new.
    elif item.continues:
        versions.attach_continuation(transaction, document, source, item.continues)
    else:
        versions.attach(document, source)
    if arrival.deliberate and document.trashed:
        document.trashed = False
        members = transaction.catalog.with_members([document.id])[1:]
        for member in filter(None, map(transaction.get, members)):
            member.trashed = False
            transaction.put(member)
    document.retag(arrival.tags, [])

    if known is None:
        assert item.extraction
        if item.verdict:
            item.verdict.apply_to(document)
        pieces = record_reading(document, item.extraction)
        is_pending = document.status == "pending"
        was_purged = is_pending and transaction.catalog.state(document.id) == "purged"
        transaction.put(document, original=item.staged, pieces=pieces)
        queue = transaction.catalog.work
        if is_pending and (work := queue.get(document.id)):
            work.urgent, work.revived = arrival.urgent and work.pages <= _URGENT_PAGES, was_purged
            queue.save(work)
    elif item.staged and item.id == document.id and not transaction.has_original(item.id):
        transaction.put(document, original=item.staged)
    elif msgspec.json.encode(document) != before:
        transaction.put(document)
