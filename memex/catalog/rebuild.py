"""Fill the catalog from the archive: all of it, or one commit that a crash cut short."""

import logging

from memex.archive import layout
from memex.archive.commit import Intent
from memex.archive.reader import ArchiveReader
from memex.catalog.catalog import Catalog
from memex.document import Progress, epoch_seconds

log = logging.getLogger(__name__)


def catch_up(catalog: Catalog, archive: ArchiveReader, intent: Intent) -> None:
    removed = set(intent.removed_marks)
    with catalog.database.transaction():
        for id in intent.ids:
            if layout.piece(id, layout.MARK) in removed:
                _bury(catalog, id, archive.tombstone(id))
            elif document := archive.document(id):
                catalog.put(document)
        catalog.set_meta(head=intent.token)


def refill(
    catalog: Catalog, archive: ArchiveReader, progress: Progress, *, was_in_step: bool
) -> None:
    """Call this in a transaction. The old row of a damaged document is the best copy of it."""
    listed = catalog.ids("visible", "trashed", "superseded")
    marked, tombstones = set(archive.ids()), archive.tombstones()
    # A lost mark is for `verify` to report. But an older copy of the archive never had it.
    lost = {id for id in listed - marked if was_in_step or archive.original(id).exists()}
    ids, found = sorted(marked | lost), set()
    for table in ("ties", "view_rows", "files", "work", "expansion"):
        catalog.execute(f"DELETE FROM {table}")
    catalog.execute("DELETE FROM documents WHERE body IS NULL")
    for done, id in enumerate(ids, 1):
        if not (document := archive.document(id)):
            log.warning("%s is damaged. Run `memex verify --repair`.", id)
            document = catalog.get(id) or archive.document(id, salvage=True)
        stone = tombstones.get(id)
        # A mirror deletes nothing, so there a later tombstone outranks the document.
        if document and not (stone and stone.removed.timestamp() >= epoch_seconds(document.added)):
            catalog.put(document)
            found.add(id)
        progress("Cataloguing", done, len(ids))
    for id in listed - found:
        catalog.execute("DELETE FROM documents WHERE id = ?", id)
    for id in sorted(tombstones.keys() - found):
        _bury(catalog, id, tombstones[id])


def _bury(catalog: Catalog, id: str, stone: layout.Tombstone | None) -> None:
    catalog.remove(
        id, purged=bool(stone and stone.purged), identity=stone.identity if stone else None
    )
