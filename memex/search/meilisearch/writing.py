"""Bring changes into Meilisearch in as few tasks as can be."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from memex.catalog.follower import Change, Position
from memex.search.entry import Entry, text_or_nothing
from memex.search.meilisearch.index import Index, Mark
from memex.search.meilisearch.records import Record, among, records
from memex.search.meilisearch.server import Missing, Refusal

# The server takes 100 MB at most.
_PAYLOAD = 20_000_000

# A record as JSON, with the id of its document.
_Packed = tuple[str, msgspec.Raw]


def apply(
    index: Index, text: Callable[[str], str], changes: Sequence[Change], position: Position
) -> dict[str, str]:
    index.settle()
    mark = _mark_to_extend(index, position)
    latest = {change.id: change for change in changes}
    stale = _record_ids(index, latest)
    purged = {change.id for change in changes if change.purged}
    if purged and (mark.has_remains or not purged.isdisjoint(stale.values())):
        _rewrite_without(index, purged)
        mark = replace(mark, has_remains=False)
        stale = {record: id for record, id in stale.items() if id not in purged}
    if purged:
        _scratch(index).drop()

    def fresh() -> Iterator[Record]:
        for id, change in latest.items():
            if change.document and change.document.visible:
                for record in records(Entry.of(change.document), text_or_nothing(text, id)):
                    stale.pop(record["id"], None)
                    yield record

    refused: dict[str, str] = {}
    waiting: list[_Packed] = []
    # The last payload is held back, to share its task with the mark.
    for payload in _payloads(fresh()):
        refused |= _send(index, waiting) if waiting else {}
        waiting = payload
    if stale:
        if not mark.has_remains:
            mark = replace(mark, has_remains=True)
            index.add([mark])
        index.delete(list(stale))
    return refused | _send(index, waiting, Mark(position, mark.has_remains))


def _mark_to_extend(index: Index, position: Position) -> Mark:
    """A server that was wiped since the last batch must not be told that it is up to date."""
    if position.seq:
        return index.mark()
    with suppress(Missing):
        return index.mark()
    return Mark()


def _record_ids(index: Index, ids: Collection[str]) -> dict[str, str]:
    """The records that documents have now, each with its document."""
    pages = index.fetch(filter=among("document", ids), fields=["id", "document"]) if ids else ()
    return {record["id"]: record["document"] for page in pages for record in page}


def _payloads(records: Iterable[Record]) -> Iterator[list[_Packed]]:
    payload: list[_Packed] = []
    size = 0
    for record in records:
        encoded = msgspec.json.encode(record)
        if payload and size + len(encoded) > _PAYLOAD:
            yield payload
            payload, size = [], 0
        payload.append((record.get("document", ""), msgspec.Raw(encoded)))
        size += len(encoded)
    if payload:
        yield payload


def _send(index: Index, waiting: list[_Packed], *marks: Mark) -> dict[str, str]:
    """One bad record fails its whole task, so a refused batch is halved until it stands alone."""
    try:
        index.add([*(record for _, record in waiting), *marks])
    except Refusal as refusal:
        if not waiting:
            raise
        if len(waiting) == 1 and not marks:
            return {waiting[0][0]: str(refusal)}
        half = (len(waiting) + 1) // 2
        return _send(index, waiting[:half]) | _send(index, waiting[half:], *marks)
    return {}


def _scratch(index: Index) -> Index:
    return Index(index.server, f"{index.name}-memex-purging")


def _rewrite_without(index: Index, purged: set[str]) -> None:
    """The server's files keep deleted words until their index is dropped, so copy the rest."""
    scratch = _scratch(index)
    scratch.drop()
    scratch.prepare()
    everything = (record for page in index.fetch() for record in page)
    for payload in _payloads(r for r in everything if r.get("document") not in purged):
        scratch.add([record for _, record in payload])
    index.server.write("post", "swap-indexes", [{"indexes": [index.name, scratch.name]}])
