"""Fill the catalog from the archive: all of it, or one commit that a crash cut short."""

import logging

from memex.archive import batches, layout
from memex.archive.commit import Intent
from memex.archive.reader import ArchiveReader
from memex.catalog.catalog import Catalog
from memex.document import Document, Progress, epoch_seconds

log = logging.getLogger(__name__)


def catch_up(catalog: Catalog, archive: ArchiveReader, intent: Intent) -> None:
    gone = set(intent.removed_marks)
    removed = {id for id in intent.ids if layout.piece(id, layout.MARK) in gone}
    with catalog.database.transaction():
        for name in _batches_among(intent.marks):
            _read_batch(catalog, archive, name)
        for name in _batches_among(intent.removed_pieces):
            catalog.records.forget_batch(name)
        catalog.remove({id: archive.tombstone(id) for id in removed})
        for id in intent.ids:
            if id not in removed and (document := archive.document(id)):
                _put(catalog, document)
        catalog.set_meta(head=intent.token)


def refill(
    catalog: Catalog, archive: ArchiveReader, progress: Progress, *, was_in_step: bool
) -> None:
    """Call this in a transaction. The old row of a damaged document is the best copy of it."""
    listed = catalog.ids("visible", "trashed", "superseded")
    files = listed - catalog.records.ids()
    marked, tombstones = set(archive.ids()), archive.tombstones()
    # A lost mark is for `verify` to report. But an older copy of the archive never had it.
    lost = {id for id in files - marked if was_in_step or archive.original(id).exists()}
    ids, found = sorted(marked | lost), set()
    for table in ("ties", "refs", "files", "work", "expansion"):
        catalog.execute(f"DELETE FROM {table}")
    catalog.execute("DELETE FROM documents WHERE body IS NULL")
    for done, id in enumerate(ids, 1):
        if not (document := archive.document(id)):
            log.warning("%s is damaged. Run `memex verify --repair`.", id)
            document = catalog.get(id) or archive.document(id, salvage=True)
        if document and not _is_buried(document, tombstones):
            _put(catalog, document)
            found.add(id)
        progress("Cataloguing", done, len(ids))
    found |= _refill_records(catalog, archive, tombstones, progress, was_in_step=was_in_step)
    for id in listed - found:
        catalog.execute("DELETE FROM documents WHERE id = ?", id)
    catalog.remove({id: stone for id, stone in tombstones.items() if id not in found})


def _refill_records(
    catalog: Catalog,
    archive: ArchiveReader,
    tombstones: dict[str, layout.Tombstone],
    progress: Progress,
    *,
    was_in_step: bool,
) -> set[str]:
    """List the latest state of each record, and return their ids."""
    known, names = catalog.records.batches(), set(archive.batch_names())
    present = set(map(batches.number_of, names))
    if was_in_step:
        names.update(name for name in known if batches.number_of(name) not in present)
    catalog.execute("DELETE FROM batches")
    seen: set[str] = set()
    found: set[str] = set()
    for done, name in enumerate(sorted(names, reverse=True), 1):
        content, number = archive.batch(name), batches.number_of(name)
        lines = batches.lines_in(content)
        if not (is_sound := batches.is_sound(name, content)):
            log.warning("The batch %s is damaged. Run `memex verify --repair`.", name)
            lines = list(filter(batches.is_whole, lines + catalog.records.lines(number)))
        latest = {id: line for line in lines if (id := batches.id_in(line)) not in seen}
        seen.update(latest)
        records = [(Document.parse(line), line) for line in latest.values()]
        records = [each for each in records if not _is_buried(each[0], tombstones)]
        catalog.put_records(records, number, replaced=())
        catalog.records.note_batch(name, whole=is_sound or known.get(name, False))
        found.update(document.id for document, _ in records)
        progress("Cataloguing records", done, len(names))
    return found


def _read_batch(catalog: Catalog, archive: ArchiveReader, name: str) -> None:
    """List those of its records that no later batch or purge outranks."""
    content, number = archive.batch(name), batches.number_of(name)
    lines = {batches.id_in(x): x for x in batches.lines_in(content) if batches.is_whole(x)}
    listed = catalog.records.numbers(lines)
    tombstones = archive.tombstones()
    records = [(Document.parse(x), x) for id, x in lines.items() if listed.get(id, 0) < number]
    records = [each for each in records if not _is_buried(each[0], tombstones)]
    catalog.put_records(records, number, [each.id for each, _ in records if each.id in listed])
    catalog.records.note_batch(name, whole=batches.is_sound(name, content))


def _batches_among(paths: list[str]) -> list[str]:
    return list(filter(batches.is_name, (path.rpartition("/")[2] for path in paths)))


def _is_buried(document: Document, tombstones: dict[str, layout.Tombstone]) -> bool:
    """A mirror deletes nothing, so there a later tombstone outranks the document."""
    stone = tombstones.get(document.id)
    return stone is not None and stone.removed.timestamp() >= epoch_seconds(document.added)


def _put(catalog: Catalog, document: Document) -> None:
    catalog.put(document)
    catalog.views.insert_files([document])
