"""The changes of one commit."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from memex.archive import batches
from memex.archive.archive import Archive
from memex.archive.commit import Commit
from memex.archive.layout import DERIVED, Tombstone, new_tombstone
from memex.catalog.catalog import Catalog
from memex.catalog.database import checked
from memex.document import Document
from memex.errors import ArchiveError


class Transaction:
    """The catalog shows the changes at once, to this thread alone; in views, only at the end."""

    def __init__(self, archive: Archive, catalog: Catalog) -> None:
        self._archive, self.catalog = archive, catalog
        self._documents: dict[str, Document] = {}
        self._originals: dict[str, str | Path] = {}
        self._pieces: dict[str, Mapping[str, bytes]] = {}
        # The suffixes of each document's files that go, unless it ends up with such a piece.
        self._stale: dict[str, set[str]] = {}
        # The tombstone of each removed document, if it gets one.
        self._removed: dict[str, Tombstone | None] = {}
        self._returning: set[str] = set()
        # The lines of this commit's batch, the records that leave all batches, and those mended.
        self._lines: dict[str, bytes] = {}
        self._erased: set[str] = set()
        self._fileless: set[str] = set()
        self._listed_in: set[int] = set()
        self._mended: dict[str, bytes] = {}

    def get(self, id: str) -> Document | None:
        """Reread a document. The catalog's copy stands in for a damaged one."""
        if id in self._documents:
            return self._documents[id]
        listed = self.catalog.get(id)
        return listed and self._reread(listed)

    def get_all(self, ids: Iterable[str]) -> dict[str, Document]:
        """As `get`, for those that exist."""
        listed = self.catalog.get_all(ids)
        return {id: self._documents.get(id) or self._reread(each) for id, each in listed.items()}

    def put(
        self,
        document: Document,
        *,
        original: str | Path | None = None,
        pieces: Mapping[str, bytes] | None = None,
    ) -> None:
        """Store a document. A staged `original` is moved in; `pieces` replace the derived ones."""
        id = document.id
        if document.record:
            self.put_all([document])
            return
        if original is not None:
            self._originals[id] = original
        if pieces is not None:
            self._pieces[id] = pieces
            self._stale.setdefault(id, set()).update(document.pieces)
            document.pieces = {
                suffix: hashlib.sha256(content).hexdigest() for suffix, content in pieces.items()
            }
        self._removed.pop(id, None)
        self._documents[id] = document
        if self.catalog.put(document) in ("purged", "dropped") and original is not None:
            self._returning.add(id)

    def put_all(self, documents: Sequence[Document]) -> None:
        """As `put` for each, and far quicker for records."""
        if records := [each for each in documents if each.record]:
            self.put_records(records, self.catalog.records.look_up([each.id for each in records]))
        for document in documents:
            if not document.record:
                self.put(document)

    def put_records(
        self, documents: Sequence[Document], stored: Mapping[str, Document | None]
    ) -> None:
        """Store records, given what `look_up` has found of them."""
        if documents:
            records = [(document, batches.line_of(document)) for document in documents]
            self._lines.update([(document.id, line) for document, line in records])
            known = [document.id for document in documents if document.id in stored]
            self._returning.update(id for id in known if stored[id] is None)
            self.catalog.put_records(records, self._number, known)

    def mend_batch(self, name: str, copy: bytes | None) -> None:
        """Replace a damaged or missing batch: by a sound copy, or else from the catalog."""
        if copy is None:
            copy = batches.content_of(
                map(checked, self.catalog.records.lines(batches.number_of(name)))
            )
        self._mended[name] = copy

    def has_original(self, id: str) -> bool:
        return id in self._originals

    def remove(self, *ids: str, purge: bool) -> None:
        """Take documents out for good. A purge leaves tombstones, which keep them out."""
        known = self.get_all(ids)
        stones = {id: self._tombstone(id, known.get(id)) if purge else None for id in ids}
        numbers = self.catalog.records.numbers(ids)
        self._listed_in.update(numbers.values())
        self._fileless.update(numbers)
        # One that is gone already may be a record, of which a mirror's batches still have lines.
        self._erased.update(numbers, stones.keys() - known.keys())
        for id in ids:
            self._lines.pop(id, None)
            self._documents.pop(id, None)
        self._removed |= stones
        self.catalog.remove(stones)

    def __bool__(self) -> bool:
        return bool(self._documents or self._removed or self._lines or self._mended)

    def gather(self, commit: Commit) -> None:
        for id, document in self._documents.items():
            if id in self._originals:
                commit.add_original(id, self._originals[id])
            commit.add_document(document, self._pieces.get(id, {}))
            commit.remove_pieces(id, self._stale.get(id, set()).difference(document.pieces))
        self.catalog.views.insert_files(self._documents.values())
        for id, tombstone in self._removed.items():
            commit.remove_document(id, tombstone)
            commit.remove_pieces(id, () if id in self._fileless else ("", *DERIVED))
        for id in self._returning.difference(self._removed):
            commit.remove_tombstone(id)
        for name, content in self._mended.items():
            self._replace_batch(commit, name, content)
        if self._erased:
            self._erase_records(commit)
        if self._lines:
            content = batches.content_of(self._lines.values())
            self.catalog.records.note_batch(commit.add_batch(self._number, content))

    @cached_property
    def _number(self) -> int:
        return batches.number_after(self.catalog.records.last_number())

    def _reread(self, listed: Document) -> Document:
        return listed if listed.record else self._archive.document(listed.id) or listed

    def _tombstone(self, id: str, document: Document | None) -> Tombstone:
        if document:
            identity = document.layers.extracted.get("identity")
        else:
            identity = earlier.identity if (earlier := self._archive.tombstone(id)) else None
        return new_tombstone(purged=True, identity=identity)

    def _erase_records(self, commit: Commit) -> None:
        """Write each batch that has any state of them again, without those lines."""
        for name in self._archive.batch_names():
            content = self._archive.batch(name)
            lines = batches.lines_in(content)
            kept = [line for line in lines if batches.id_in(line) not in self._erased]
            if len(kept) < len(lines) or batches.number_of(name) in self._listed_in:
                if not batches.is_sound(name, content):
                    raise ArchiveError(
                        f"{self._archive.path(batches.relative(name))} is damaged.",
                        "Run `memex verify --repair` first.",
                    )
                self._replace_batch(commit, name, batches.content_of(kept))

    def _replace_batch(self, commit: Commit, name: str, content: bytes) -> None:
        successor = commit.add_batch(batches.number_of(name), content)
        self.catalog.records.note_batch(successor)
        if successor != name:
            commit.remove_batch(name)
            self.catalog.records.forget_batch(name)
