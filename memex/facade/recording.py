"""Library calls that write and read records."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from memex.document import Record, record_id
from memex.facade.base import entry
from memex.facade.finding import Finding
from memex.upkeep import settings_copy

if TYPE_CHECKING:
    from memex.workflows.records import Merge, RecordWriter, Report, Written


class Recording(Finding):
    @contextmanager
    def record_writer(
        self,
        collection: str,
        *,
        merge: "Merge | None" = None,
        revive: bool = False,
        report: "Report | None" = None,
    ) -> Iterator["RecordWriter"]:
        """Write records one by one. When the block ends, all are durable and searchable.

        One whose key is known replaces the stored one, or `merge(stored, incoming)` does. One that
        was trashed or purged comes back only with `revive`. `report` gets each commit's outcomes.
        """
        from memex.workflows.indexer import Indexer
        from memex.workflows.records import RecordWriter

        indexer = Indexer(self.home)
        writer = RecordWriter(self.store, indexer, collection, merge, revive, report)
        with closing(writer):
            yield writer
            writer.flush()
            indexer.finish()
        if writer.written.new or writer.written.changed:
            settings_copy.save(self.home, self.store.archive)
        self.followers.settle()

    def write_records(
        self,
        collection: str,
        records: Iterable[Record],
        *,
        merge: "Merge | None" = None,
        revive: bool = False,
        report: "Report | None" = None,
    ) -> "Written":
        """As `record_writer`, for all that an iterable gives."""
        with self.record_writer(collection, merge=merge, revive=revive, report=report) as writer:
            for record in records:
                writer.write(record)
        return writer.written

    @entry
    def record(self, collection: str, key: str) -> Record | None:
        """A record as it was written, also one in the trash."""
        document = self.store.catalog.records.get(record_id(collection.strip(), key))
        return document.record if document else None
