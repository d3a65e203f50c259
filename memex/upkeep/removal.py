"""What goes along when a document is trashed or purged, and the purge itself."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from memex.archive.layout import digest
from memex.catalog.catalog import Catalog
from memex.catalog.following import Following
from memex.catalog.reserve import spend_reserve
from memex.catalog.store import Store
from memex.document import Document, Fields
from memex.errors import MemexError, describe
from memex.files.staging import sweep
from memex.ingest.arrival import disk_path
from memex.ingest.inbox import Inbox
from memex.trails import stored as trails

if TYPE_CHECKING:
    from memex.sync.mirror import Mirror

_SHORTEST_KEY = 6


class Purged(Struct):
    documents: list[Fields]
    # Where their content still is; memex changes none of these.
    containers: list[Fields]
    mirrors: list[str]
    kept_files: list[str]
    # Servers and mirrors that could not be asked or told.
    problems: list[str] = []


def with_all_traces(catalog: Catalog, ids: Iterable[str]) -> list[Document]:
    """These documents, the versions that they replaced, and the members of both."""
    named = catalog.get_all(ids).values()
    current = (document for document in named if not document.superseded)
    earlier = [old for new in current for old in catalog.other_versions(new) if old.superseded]
    everything = catalog.with_members([document.id for document in (*named, *earlier)])
    return list(catalog.get_all(everything).values())


def survey(store: Store, doomed: list[Document], mirrors: list[Following]) -> Purged:
    """What a purge of these takes, and what it leaves."""
    ids = {document.id for document in doomed}
    containers: dict[str, Document] = {}
    parents = [parent for document in doomed for parent in document.parents]
    for id in parents:
        if id not in ids and id not in containers and (container := store.catalog.get(id)):
            containers[id] = container
            parents += container.parents
    sources = [source for document in doomed for source in document.sources]
    purged = Purged(
        documents=[document.fields() for document in doomed],
        containers=[container.fields() for container in containers.values()],
        mirrors=[],
        kept_files=[
            source.path
            for source in sources
            if source.via == "kept" and not source.replaced and os.path.exists(disk_path(source))
        ],
    )
    for mirror in (cast("Mirror", each.follower) for each in mirrors):
        try:
            if mirror.holds(ids):
                purged.mirrors.append(mirror.name.removeprefix("mirror "))
        except (MemexError, OSError) as error:
            purged.problems.append(f"{mirror.name} may still hold it: {describe(error)}")
    return purged


def purge(store: Store, ids: list[str]) -> list[str]:
    """Remove these with all their traces, and say which traces are left for later."""
    from memex.extract.tika.leftovers import remove_leftovers

    spend_reserve(store.home.index)
    with store.change() as transaction:
        # Under the lock, as a container may still be giving up members.
        doomed = {document.id: document for document in with_all_traces(store.catalog, ids)}
        _remove_from_inbox(store, doomed.values())
        trails.forget(transaction, list(doomed.values()))
        members = (child for id in doomed for child in store.catalog.children(id))
        for child in transaction.get_all(set(members) - doomed.keys()).values():
            if others := [source for source in child.sources if source.parent not in doomed]:
                child.sources = others
                transaction.put(child)
        transaction.remove(*doomed, purge=True)
        store.catalog.files.forget_documents(list(doomed))
    _remove_from_logs(store, doomed.values())
    sweep(store.home.staging)
    remove_leftovers()
    if store.catalog.meta().get("scrub"):
        return ["The catalog's file could not be wiped yet; the next command tries again."]
    return []


def _remove_from_inbox(store: Store, doomed: Iterable[Document]) -> None:
    """A copy that waits out its grace time there would come back as a new drop."""
    inbox, root, disk = Inbox(store), store.home.inbox, store.archive.disk
    folders, batch, changed = [root, *Path(inbox.leaving).glob("*")], inbox.new_batch(), set()
    for document in doomed:
        dropped = (disk_path(source) for source in document.sources if source.via == "inbox")
        for path in (folder / name for name in dropped for folder in folders):
            if _lies_in(root, path) and path.is_file() and digest(path) == document.id:
                # Aside first, as other bytes may take its place at any moment.
                with suppress(FileNotFoundError):
                    aside = inbox.set_aside(str(path), batch)
                    if digest(aside) == document.id:
                        disk.unlink(aside)
                    changed |= {str(path.parent), os.path.dirname(aside)}
    disk.sync(list(filter(os.path.isdir, changed)))
    inbox.tidy()


def _lies_in(root: Path, path: Path) -> bool:
    return path.resolve() == path and path.is_relative_to(root)


def _remove_from_logs(store: Store, doomed: Iterable[Document]) -> None:
    # A record's key may be a mere number, which most lines have.
    names = {
        name.encode()
        for document in doomed
        for source in document.sources
        for name in (source.name, *source.former_names)
        if not document.record or len(name) >= _SHORTEST_KEY
    }
    for path in store.home.path.glob(f"{store.home.log.name}*"):
        # In place, since the daemon has the file open.
        with suppress(FileNotFoundError), open(path, "r+b") as file:
            logged = list(filter(file.read().__contains__, names))
            file.seek(0)
            lines = [line for line in file if not any(name in line for name in logged)]
            file.seek(0)
            file.writelines(lines)
            file.truncate()
