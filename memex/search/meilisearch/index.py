"""One index on the server: its settings, its mark of position, and reading and writing records."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from memex.catalog.follower import Position
from memex.errors import ArchiveError
from memex.search.meilisearch.records import SETTINGS, VERSION, Record
from memex.search.meilisearch.server import Missing, Server

_PAGE = 2000
# The mark is read before all else, so this is how long a server that hangs can hold us up.
_MARK_SECONDS = 2


class Mark(Struct, frozen=True):
    """A record among the others, so that it is written with them and lost with them."""

    position: Position | None = None
    # Documents were deleted, and the server's files may still hold their words.
    has_remains: bool = False
    version: str = VERSION
    id: str = "memex-position"


class Index:
    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name
        self._path = f"indexes/{quote(name, safe='')}"

    def mark(self) -> Mark:
        """Raises `Missing` if nothing was ever written."""
        record = self.server.call(
            "get", f"{self._path}/documents/{Mark().id}", seconds=_MARK_SECONDS
        )
        return msgspec.convert(record, Mark)

    def settle(self) -> None:
        """Wait for what a process that was killed has left in the queue."""
        query = urlencode({"indexUids": self.name, "statuses": "enqueued,processing", "limit": 1})
        for task in self.server.call("get", f"tasks?{query}")["results"]:
            self.server.finish(task["uid"])

    def prepare(self) -> None:
        """Make the index, or put back settings that were changed."""
        with suppress(Missing):
            now = self.server.call("get", f"{self._path}/settings")
            if all(_agrees(now[name], wanted) for name, wanted in SETTINGS.items()):
                return
            if "card" not in now["filterableAttributes"] and self._is_foreign():
                raise ArchiveError(
                    f"The Meilisearch index {self.name} holds another program's documents.",
                    "Set `meilisearch.index` to another name.",
                )
        self.server.write("patch", f"{self._path}/settings", SETTINGS)

    def add(self, records: Sequence[object]) -> None:
        self.server.write("post", f"{self._path}/documents?primaryKey=id", records)

    def delete(self, record_ids: list[str]) -> None:
        self.server.write("post", f"{self._path}/documents/delete-batch", record_ids)

    def drop(self) -> None:
        with suppress(Missing):
            self.server.write("delete", self._path)

    def fetch(self, **selection: object) -> Iterator[list[Record]]:
        """Records, a page at a time, by `filter` and with the given `fields`."""
        offset, total = 0, 1
        while offset < total:
            body = {"offset": offset, "limit": _PAGE, **selection}
            page = self.server.call("post", f"{self._path}/documents/fetch", body)
            yield page["results"]
            offset, total = offset + _PAGE, page["total"]

    def counts(self, facet: str, queries: list[dict[str, Any]]) -> list[dict[str, int]]:
        """For each query, the values that a facet has among all its matches."""
        common = {"indexUid": self.name, "limit": 0, "facets": [facet], "matchingStrategy": "all"}
        answer = self.server.call(
            "post", "multi-search", {"queries": [common | q for q in queries]}
        )
        return [result["facetDistribution"].get(facet, {}) for result in answer["results"]]

    def _is_foreign(self) -> bool:
        with suppress(Missing):
            self.mark()
            return False
        return bool(self.server.call("get", f"{self._path}/stats")["numberOfDocuments"])


def _agrees(now: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return all(now.get(name) == value for name, value in wanted.items())
    return len(now) == len(wanted) and all(item in now for item in wanted)
