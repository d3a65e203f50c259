"""Bring documents in the archive and in CouchDB into agreement."""

from collections.abc import Callable, Mapping

from memex.catalog.store import Store
from memex.document import Document, Fields
from memex.sync import couchdb_edits as edits
from memex.sync.couchdb_client import CONFLICT, Client, generation, is_live

_ATTEMPTS = 3


class Documents:
    def __init__(self, store: Store, client: Client, check: Callable[[], None]) -> None:
        self._store, self._client, self._check = store, client, check
        # What was just written, which need not be fetched when the feed names it.
        self.written: dict[str, str] = {}

    def reconcile(self, documents: Mapping[str, Document | None]) -> dict[str, str]:
        """Take in the users' edits, then write what differs. Returns the refusals."""
        refused: dict[str, str] = {}
        for _ in range(_ATTEMPTS):
            leaves = self._client.leaves(documents)
            current = {**documents, **self._take_edits(documents, leaves)}
            writes = [body for id in current for body in _writes(id, current[id], leaves[id])]
            if writes:
                self._check()
            written, failed = self._client.write(writes)
            self.written.update(written)
            # A conflict means that a user was quicker.
            raced = [id for id, reason in failed.items() if reason == CONFLICT]
            refused.update((id, reason) for id, reason in failed.items() if reason != CONFLICT)
            documents = {id: self._store.catalog.get(id) for id in raced}
            if not documents:
                break
        return refused | dict.fromkeys(documents, "It keeps changing in CouchDB.")

    def differing(self, documents: list[Document]) -> list[str]:
        leaves = self._client.leaves(document.id for document in documents)
        return [each.id for each in documents if _writes(each.id, each, leaves[each.id])]

    def erase(self, ids: list[str]) -> bool:
        """Leave only memex's empty tombstones, which tell replicas. True if any id is known."""
        leaves = self._client.leaves(ids)
        for id, found in leaves.items():
            # A tombstone that a user made may hold the whole document.
            if revisions := [leaf["_rev"] for leaf in found if edits.body_of(leaf)]:
                self._client.request("post", "_purge", body={id: revisions})
        return any(leaves.values())

    def _take_edits(
        self, documents: Mapping[str, Document | None], leaves: Mapping[str, list[Fields]]
    ) -> dict[str, Document]:
        def merge(document: Document) -> None:
            for revision in edited[document.id]:
                if edits.is_news(document, revision):
                    edits.merge(document, revision)

        edited = {
            id: [revision for leaf in news for revision in self._steps_to(leaf, document)]
            for id, document in documents.items()
            if document and (news := edits.unmerged(document, leaves[id]))
        }
        if not edited:
            return {}
        # What a corrupting server has done to an edit must not reach the archive.
        self._check()
        merged = {document.id: document for document in self._store.edit([*edited], merge)}
        deleted = [id for id, d in merged.items() if d.trashed and not (documents[id] or d).trashed]
        if members := self._store.catalog.with_members(deleted)[len(deleted) :]:
            self._store.edit(members, lambda member: setattr(member, "trashed", True))
        return merged

    def _steps_to(self, leaf: Fields, document: Document) -> list[Fields]:
        """A leaf, after the earlier revisions with edits that it does not hold itself."""
        steps, ancestors = [leaf], self._client.ancestors(leaf)
        while not edits.is_whole(steps[0]):
            earlier = next(filter(is_live, ancestors), None)
            if not (earlier and edits.is_news(document, earlier)):
                break
            steps.insert(0, earlier)
        return steps


def _writes(id: str, document: Document | None, leaves: list[Fields]) -> list[Fields]:
    live = [leaf for leaf in leaves if is_live(leaf)]
    if document is None:
        return [_tombstone(leaf) for leaf in live]
    body = edits.body_of(document.fields())
    if len(live) == 1 and edits.body_of(live[0]) == body and edits.base_of(live[0]):
        return []
    body["_id"] = id
    body[edits.BASE] = edits.new_base(body, generation(leaves[0]) + 1 if leaves else 1)
    if live:
        body.update((name, live[0][name]) for name in ("_rev", "_attachments") if name in live[0])
    return [body, *map(_tombstone, live[1:])]


def _tombstone(leaf: Fields) -> Fields:
    base = edits.new_base({}, generation(leaf) + 1)
    return {"_id": leaf["_id"], "_rev": leaf["_rev"], "_deleted": True, edits.BASE: base}
