"""Check that a CouchDB keeps what it is given, and make it forget what was purged."""

import time

from memex.errors import UnavailableError
from memex.sync.couchdb_client import Client, Refusal

# It must lie in the real database, which keeps the compression that it was opened with. No
# view shows a design document, and no validation refuses it. A `_local` one will not do:
# once corrupted, it takes all the others along.
PROBE = "_design/memex-probe"

_REPEATS = ["hello " * 12, "─" * 25, "ab" * 200, "0123456" * 30]
_COMPACTION_START_SECONDS = 2


def check_fidelity(client: Client) -> None:
    """Write, read back and delete text that a faulty build's snappy compression corrupts."""
    path = PROBE.split("/")
    head = client.head(PROBE)
    left_over = {} if head.get("deleted") else head
    rev = client.request("put", *path, body={"text": _REPEATS}, **left_over)["rev"]
    try:
        read = client.request("get", *path).get("text")
    except Refusal as refusal:
        if refusal.status != 500:
            raise
        read = None
    client.request("delete", *path, rev=rev)
    if read != _REPEATS:
        raise UnavailableError(
            f"CouchDB at {client.url} corrupts what it stores, so memex sends it nothing.",
            "Set `file_compression = deflate_6` under [couchdb] in its ini file, and restart it.",
        )


def scrub(client: Client) -> None:
    """Rewrite the database's and the views' files, which keep old revisions until then."""
    _compact(client, None)
    for row in client.request("get", "_design_docs", include_docs=True)["rows"]:
        name, views = row["id"].removeprefix("_design/"), row["doc"].get("views")
        if views:
            # An index drops the rows of a deleted document only when it is next asked.
            client.request("get", "_design", name, "_view", next(iter(views)), limit=0)
            _compact(client, name)
    client.request("post", "_view_cleanup", body={})


def _compact(client: Client, design: str | None) -> None:
    def look() -> tuple[bool, int]:
        info = client.request("get", *(("_design", design, "_info") if design else ()))
        info = info.get("view_index", info)
        return info["compact_running"], info["sizes"]["file"]

    def size_when_idle() -> int:
        while (state := look())[0]:
            time.sleep(0.05)
        return state[1]

    # One that is under way may have copied the content already.
    size = size_when_idle()
    client.request("post", "_compact", *([design] if design else []), body={})
    # The answer comes before the work starts, and a compact file may not change at all.
    deadline = time.monotonic() + _COMPACTION_START_SECONDS
    while look() == (False, size) and time.monotonic() < deadline:
        time.sleep(0.01)
    size_when_idle()
