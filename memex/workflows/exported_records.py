"""Adding an export brings its records back as records, with the user's edits."""

from contextlib import suppress

import msgspec

from memex.archive.layout import digest
from memex.archive.record_pieces import digest_of
from memex.batched import batched
from memex.catalog.store import Store
from memex.document import Document, epoch_seconds, record_id
from memex.errors import UsageError
from memex.ingest.arrival import Arrival, Outcome
from memex.ingest.report import Report
from memex.workflows.sealing import checked_collection, seal

_GROUP = 5000


def take_back(
    store: Store, arrivals: list[Arrival], report: Report, *, dry_run: bool
) -> list[Arrival]:
    """Store those that are exported records, and return the others. An altered one is a file."""
    files, records = [], list[tuple[Document, list[str]]]()
    for arrival in arrivals:
        if document := _record_in(store, arrival):
            records.append((document, arrival.tags))
        else:
            files.append(arrival)
    for group in batched(records, _GROUP):
        for outcome in _store(store, group, dry_run=dry_run):
            report.count(outcome)
    return files


def _record_in(store: Store, arrival: Arrival) -> Document | None:
    """Made anew from the manifest's record, which so passes the same checks as any other."""
    exported = arrival.exported
    if not (exported and exported.record and digest(arrival.path) == digest_of(exported)):
        return None
    with suppress(ValueError, UsageError):
        record, order = exported.record, store.home.settings.dates.order
        sealed = seal(checked_collection(record.collection), record.key, record, order)
        epoch_seconds(exported.added)
        document = sealed.document(record_id(sealed.collection, sealed.key), exported.added)
        document.layers.rules, document.layers.user = exported.layers.rules, exported.layers.user
        return document
    return None


def _store(
    store: Store, records: list[tuple[Document, list[str]]], *, dry_run: bool
) -> list[Outcome]:
    """A record that is here already keeps its fields, which may be newer."""
    outcomes, changed = [], dict[str, Document]()
    with store.change() as transaction:
        stored = transaction.catalog.records.look_up([each.id for each, _ in records])
        for exported, tags in records:
            known = changed.get(exported.id) or stored.get(exported.id)
            document, before = known or exported, msgspec.json.encode(known)
            document.layers.user = exported.layers.user | document.layers.user
            document.trashed = False
            document.retag(tags, [])
            if msgspec.json.encode(document) != before:
                changed[document.id] = document
            outcomes.append(Outcome(document.id, "duplicate" if known else "added"))
        if not dry_run:
            transaction.put_records(list(changed.values()), stored)
    return outcomes
