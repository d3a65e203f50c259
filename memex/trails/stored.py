"""A trail as it is stored: a document whose user layer holds its name and steps.

So it is committed, mirrored, verified, searched and sent to CouchDB like any other. Its original
is only a seed that gives it an id.
"""

import hashlib
from contextlib import suppress

import msgspec
from msgspec import Struct

from memex.archive.layout import METADATA, TEXT
from memex.catalog.store import Transaction
from memex.catalog.ties import TRAIL_TYPE
from memex.document import Document


class Step(Struct, omit_defaults=True):
    document: str
    # Finds the current version of a file that has been edited since.
    lineage: str | None = None
    page: int | None = None
    quote: str = ""
    note: str = ""
    # The id of a side trail that starts here.
    branch: str | None = None
    # Names it in its trail, wherever it is moved.
    key: str = ""


def name_of(trail: Document) -> str:
    return str(trail.fields()["title"])


def steps_of(trail: Document) -> list[Step]:
    steps, stored = [], trail.layers.user.get("steps")
    for each in stored if isinstance(stored, list) else ():
        # CouchDB's users can write anything there.
        with suppress(msgspec.ValidationError):
            steps.append(msgspec.convert(each, Step))
    return _keyed(steps)


def _keyed(steps: list[Step]) -> list[Step]:
    """Give a key to each step that has none of its own. Every reader arrives at the same."""
    owners = {step.key: step for step in reversed(steps) if step.key}
    for step in steps:
        while owners.get(step.key) is not step:
            seed = msgspec.json.encode([step.document, step.page, step.quote, step.key])
            step.key = "s" + hashlib.sha256(seed).hexdigest()[:12]
            owners.setdefault(step.key, step)
    return steps


def pieces_of(trail: Document) -> dict[str, bytes]:
    """Its text is what it quotes and notes, so that a search shows the matching step."""
    parts = [
        name_of(trail),
        *(each for step in steps_of(trail) for each in (step.quote, step.note)),
    ]
    text = "\n\n".join(filter(None, parts)).replace("\f", "\n")
    return {TEXT: text.encode(), METADATA: msgspec.json.encode({"Content-Type": TRAIL_TYPE})}


def save(transaction: Transaction, trail: Document, steps: list[Step]) -> None:
    trail.layers.user["steps"] = msgspec.to_builtins(_keyed(steps))
    transaction.put(trail, pieces=pieces_of(trail))


def keys_of(document: Document) -> list[str]:
    """What a step may know a document by."""
    return [document.id, *(source.lineage for source in document.sources if source.lineage)]


def forget(transaction: Transaction, purged: list[Document]) -> None:
    """Take the steps on purged documents out of every trail, quotes and all."""
    ids = {document.id for document in purged}
    gone = {key for each in purged for key in ([each.id] if each.superseded else keys_of(each))}
    through = {id for key in gone for id in transaction.catalog.tied_ids("step", key)}
    for trail in filter(None, map(transaction.get, sorted(through))):
        if trail.id not in ids:
            kept = [s for s in steps_of(trail) if gone.isdisjoint((s.document, s.lineage))]
            save(transaction, trail, kept)
