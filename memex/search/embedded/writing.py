"""Bring changes into the index."""

from collections.abc import Callable, Iterable, Sequence

import tantivy

from memex.catalog.follower import Change
from memex.search.embedded.folder import Folder, Segment
from memex.search.embedded.queries import DOCUMENTS
from memex.search.embedded.schema import rows, stored_entry
from memex.search.entry import Entry, text_or_nothing

_HEAP = 200_000_000
# Texts wait in memory until Tantivy's thread gets to them, and a commit waits for that.
_COMMIT_AFTER = 64_000_000
_SMALL_DOCUMENTS, _SMALL_BYTES = 32, 250_000


class Writing:
    """One turn at writing. Tantivy allows one at a time across all processes."""

    def __init__(self, folder: Folder, text: Callable[[str], str]) -> None:
        self._folder = folder
        self._text = text
        self._index = folder.open()
        self._open_writer()

    def apply(self, changes: Sequence[Change]) -> None:
        latest = {change.id: change.document for change in changes}
        entries = {id: Entry.of(d) for id, d in latest.items() if d and d.visible}
        if 0 < len(entries) < _SMALL_DOCUMENTS:
            entries = {e.id: e for e in self._smallest() if e.id not in latest} | entries
        self._write(latest.keys() - entries.keys(), entries.values())
        if purged := [change.id for change in changes if change.purged]:
            self._erase(purged)

    def close(self) -> None:
        self._writer.wait_merging_threads()

    def _open_writer(self) -> None:
        self._writer = self._index.writer(_HEAP, num_threads=1)

    def _searcher(self) -> tantivy.Searcher:
        self._index.reload()
        return self._index.searcher()

    def _write(self, removed: Iterable[str], entries: Iterable[Entry]) -> None:
        searcher = self._searcher()
        for id in removed:
            self._remove(id, searcher)
        waiting = 0
        for entry in entries:
            self._remove(entry.id, searcher)
            text = text_or_nothing(self._text, entry.id)
            for row in rows(entry, text):
                self._writer.add_document(row)
            waiting += len(text)
            if waiting > _COMMIT_AFTER:
                self._writer.commit()
                waiting = 0
        self._writer.commit()

    def _remove(self, id: str, searcher: tantivy.Searcher) -> None:
        for field in ("id", "passage_of"):
            if searcher.doc_freq(field, id):
                self._writer.delete_documents_by_term(field, id)

    def _smallest(self) -> list[Entry]:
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
        return _entries(searcher, addresses)

    def _is_heavy(self, segment: Segment) -> bool:
        try:
            return sum(file.stat().st_size for file in self._folder.files(segment)) > _SMALL_BYTES
        except FileNotFoundError:
            return True

    def _erase(self, ids: list[str]) -> None:
        """Rid the files of deleted documents' words.

        They stay until their segment goes. The binding cannot merge on demand, so the rest of
        each segment with deletions is written again, which empties it.
        """
        while True:
            # With no merge under way, the segments hold still.
            self.close()
            self._open_writer()
            searcher = self._searcher()
            if not any(searcher.doc_freq(f, id) for id in ids for f in ("id", "passage_of")):
                break
            segments = self._folder.commit().segments
            everything = searcher.search(DOCUMENTS, max(searcher.num_docs, 1), count=False).hits
            stale = [at for _, at in everything if segments[at.segment_ord].deletes]
            self._write((), _entries(searcher, stale))
        del searcher
        self._writer.garbage_collect_files()


def _entries(searcher: tantivy.Searcher, addresses: list[tantivy.DocAddress]) -> list[Entry]:
    return [stored_entry(searcher.doc(address)) for address in addresses]
