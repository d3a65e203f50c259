"""Bring changes into the index."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import chain

import tantivy

from memex.archive.record_pieces import text_of
from memex.catalog.follower import Change
from memex.document import Document
from memex.search.embedded.folder import Folder, Segment
from memex.search.embedded.queries import DOCUMENTS, term_query
from memex.search.embedded.schema import rows, stored_entry, stored_passage
from memex.search.entry import Entry, text_or_nothing

_HEAP = 200_000_000
# Texts wait in memory until Tantivy's thread gets to them, and a commit waits for that.
_COMMIT_AFTER = 64_000_000
_SMALL_DOCUMENTS, _SMALL_BYTES = 32, 250_000
# Merging a row is about this many times as quick as indexing it again.
_MERGE_GAIN, _FEW_ROWS = 5, 500
_MERGED_AT_ONCE, _BLANK = 8, "blank"


class Writing:
    """One turn at writing. Tantivy allows one at a time across all processes."""

    def __init__(self, folder: Folder, text: Callable[[str], str]) -> None:
        self._folder = folder
        self._text = text
        self._index = folder.open()
        self._open_writer()

    def apply(self, changes: Sequence[Change]) -> None:
        latest = {change.id: change.document for change in changes}
        shown = [document for document in latest.values() if document and document.visible]
        again = self._smallest(latest) if 0 < len(shown) < _SMALL_DOCUMENTS else []
        added = ((Entry.of(document), self._text_of(document)) for document in shown)
        self._write([*latest, *(entry.id for entry, _ in again)], chain(again, added))
        if any(change.purged for change in changes):
            self._erase_deleted()

    def close(self) -> None:
        self._writer.wait_merging_threads()

    def _open_writer(self) -> None:
        self._writer = self._index.writer(_HEAP, num_threads=1)

    def _searcher(self) -> tantivy.Searcher:
        self._index.reload()
        return self._index.searcher()

    def _text_of(self, document: Document) -> str:
        record = document.record
        return text_of(record) if record else text_or_nothing(self._text, document.id)

    def _read(self, entries: list[Entry]) -> Iterator[tuple[Entry, str]]:
        return ((entry, text_or_nothing(self._text, entry.id)) for entry in entries)

    def _write(self, removed: list[str], added: Iterable[tuple[Entry, str]]) -> None:
        searcher = self._searcher()
        present = {id for id in removed if searcher.doc_freq("id", id)}
        waiting = 0
        for entry, text in added:
            # Each goes just before its successor comes, as there may be a commit in between.
            if entry.id in present:
                present.remove(entry.id)
                self._remove(entry.id)
            for row in rows(entry, text):
                self._writer.add_document(row)
            waiting += len(text)
            if waiting > _COMMIT_AFTER:
                self._writer.commit()
                waiting = 0
        for id in present:
            self._remove(id)
        self._writer.commit()

    def _remove(self, id: str) -> None:
        for field in ("id", "passage_of"):
            self._writer.delete_documents_by_term(field, id)

    def _smallest(self, changed: Container[str]) -> list[tuple[Entry, str]]:
        """The documents of a tiny segment, to be written again along with the new ones.

        Tantivy merges all segments under 10,000 documents once there are eight. Without this,
        every seventh note would rewrite most of the index.
        """
        segments = self._folder.commit().segments
        searcher = self._searcher()
        # A merge that ends meanwhile renumbers the segments.
        if not segments or segments != self._folder.commit().segments:
            return []
        number, smallest = min(enumerate(segments), key=lambda pair: pair[1].max_doc)
        if smallest.max_doc >= _SMALL_DOCUMENTS or smallest.deletes or self._is_heavy(smallest):
            return []
        addresses = [tantivy.DocAddress(number, doc) for doc in range(smallest.max_doc)]
        entries = [entry for entry in _owners(searcher, addresses) if entry.id not in changed]
        try:
            return [(entry, self._text(entry.id)) for entry in entries]
        except OSError:
            return []

    def _is_heavy(self, segment: Segment) -> bool:
        try:
            return sum(file.stat().st_size for file in self._folder.files(segment)) > _SMALL_BYTES
        except FileNotFoundError:
            return True

    def _erase_deleted(self) -> None:
        """Rid the files of all deleted documents' words.

        They stay until their segment goes: in a merge, or once the rest of it is written again.
        """
        if self._is_merging_quicker(segments := self._still_segments()):
            self._merge_all(segments)
            self._still_segments()
        while entries := self._beside_deleted():
            self._write([entry.id for entry in entries], self._read(entries))
            self._still_segments()
        self._writer.garbage_collect_files()

    def _still_segments(self) -> list[Segment]:
        """Wait for all merges, so that the segments hold still."""
        self.close()
        self._open_writer()
        return self._folder.commit().segments

    def _is_merging_quicker(self, segments: list[Segment]) -> bool:
        beside_deleted = sum(each.max_doc for each in segments if each.deletes)
        return beside_deleted > max(_FEW_ROWS, sum(each.max_doc for each in segments) / _MERGE_GAIN)

    def _merge_all(self, segments: list[Segment]) -> None:
        """The binding cannot merge on demand, so this gives Tantivy's policy a cause.

        That merges eight segments of one level. The one with most rows sets the first level by
        its live rows, so a largest one of deleted blanks puts all others on its level.
        """
        searcher = self._searcher()
        hits = searcher.search(DOCUMENTS, max(1, _MERGED_AT_ONCE - len(segments)), False).hits
        # Each moves to a segment of its own, and the first keeps that of the blanks alive.
        movers = _owners(searcher, [address for _, address in hits])
        for entry in movers[1:]:
            self._write([entry.id], self._read([entry]))
        blank = tantivy.Document(id=_BLANK)
        for _ in range(max(each.max_doc for each in segments)):
            self._writer.add_document(blank)
        self._remove(_BLANK)
        self._write([entry.id for entry in movers[:1]], self._read(movers[:1]))

    def _beside_deleted(self) -> list[Entry]:
        searcher = self._searcher()
        segments = self._folder.commit().segments
        if not any(segment.deletes for segment in segments):
            return []
        everything = searcher.search(tantivy.Query.all_query(), searcher.num_docs + 1).hits
        return _owners(searcher, [at for _, at in everything if segments[at.segment_ord].deletes])


def _owners(searcher: tantivy.Searcher, addresses: list[tantivy.DocAddress]) -> list[Entry]:
    """The documents that rows stand for, whole or as a passage."""
    entries: dict[str, Entry] = {}
    lengths = searcher.fast_field_values("length", addresses)
    for address, length in zip(addresses, lengths, strict=True):
        if length is None:
            id = stored_passage(searcher.doc(address)).id
            ((_, address),) = searcher.search(term_query("id", id), 1).hits
        entry = stored_entry(searcher.doc(address))
        entries[entry.id] = entry
    return list(entries.values())
