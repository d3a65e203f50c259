"""What goes along when a document is trashed or purged, and the purge itself."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from memex.archive.layout import digest
from memex.catalog.catalog import Catalog
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.document import Document, Fields
from memex.errors import MemexError, describe
from memex.ingest.arrival import disk_path
from memex.ingest.inbox import LEAVING

if TYPE_CHECKING:
    from memex.sync.mirror import Mirror


class Purged(Struct):
    documents: list[Fields]
    # Where their content still is; memex changes none of these.
    containers: list[Fields]
    mirrors: list[str]
    kept_files: list[str]
    # Servers and mirrors that could not be asked or told.
    problems: list[str] = []


def with_members(catalog: Catalog, ids: Iterable[str]) -> list[str]:
    """These documents, and all members, at any depth, that have no other source."""
    found = dict.fromkeys(ids)
    containers = list(found)
    while containers:
        for child in filter(None, map(catalog.get, catalog.children(containers.pop()))):
            if child.id not in found and all(each.parent in found for each in child.sources):
                found[child.id] = None
                containers.append(child.id)
    return list(found)


def with_all_traces(catalog: Catalog, ids: Iterable[str]) -> list[Document]:
    """These documents, the versions that they replaced, and the members of both."""
    named = list(filter(None, map(catalog.get, ids)))
    current = (document for document in named if not document.superseded)
    earlier = [old for new in current for old in catalog.other_versions(new) if old.superseded]
    everything = with_members(catalog, [document.id for document in (*named, *earlier)])
    return list(filter(None, map(catalog.get, everything)))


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


def purge(store: Store, doomed: list[Document]) -> None:
    ids = {document.id for document in doomed}
    with store.change() as transaction:
        for document in doomed:
            _remove_from_inbox(store, document)
            for child in filter(None, map(transaction.get, store.catalog.children(document.id))):
                others = [source for source in child.sources if source.parent not in ids]
                if child.id not in ids and others:
                    child.sources = others
                    transaction.put(child)
            transaction.remove(document.id, purge=True)
        store.catalog.files.forget_documents(list(ids))
    _remove_from_logs(store, doomed)


def _remove_from_inbox(store: Store, document: Document) -> None:
    """A copy that waits out its grace time there would come back as a new drop."""
    inbox = store.home.inbox
    for source in document.sources:
        if source.via == "inbox":
            for folder in (inbox, *(inbox / LEAVING).glob("*")):
                path = folder / disk_path(source)
                is_inside = path.resolve().is_relative_to(inbox)
                if is_inside and path.is_file() and digest(path) == document.id:
                    store.archive.disk.unlink(path)


def _remove_from_logs(store: Store, doomed: list[Document]) -> None:
    names = {source.name.encode() for document in doomed for source in document.sources}
    for path in store.home.path.glob(f"{store.home.log.name}*"):
        # In place, since the daemon has the file open.
        with suppress(FileNotFoundError), open(path, "r+b") as file:
            lines = [line for line in file if not any(name in line for name in names)]
            file.seek(0)
            file.writelines(lines)
            file.truncate()
