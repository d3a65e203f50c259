"""Match a query against the trash, which the search index leaves out."""

import msgspec

from memex.catalog.follower import Change
from memex.catalog.reserve import spend_reserve
from memex.catalog.store import Store
from memex.files.staging import Workspace
from memex.search.embedded import EmbeddedSearch


def search_trash(store: Store, query: str) -> list[str]:
    trashed = store.catalog.trashed()
    if not trashed:
        return []
    # A purge by query comes here first.
    spend_reserve(store.home.index)
    with Workspace(store.home.staging) as folder:
        index = EmbeddedSearch(folder / "trash", store.archive.text)
        index.position()
        shown = [Change(each.id, msgspec.structs.replace(each, trashed=False)) for each in trashed]
        index.apply(shown, store.catalog.position())
        index.release()
        return index.matching(query)
