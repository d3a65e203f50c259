"""Take archived files out of the inbox, without ever taking bytes that are not archived."""

import os
import time
from contextlib import suppress
from typing import Literal

from memex.archive.layout import digest
from memex.catalog.store import Store
from memex.ingest.arrival import new_source
from memex.ingest.versions import source_at
from memex.ingest.writers import WriterCheck

LEAVING = ".memex-leaving"
# How long a file lies aside where nothing can tell whether it is still being written.
HOLD_SECONDS = 24 * 3600
# Syncthing, Resilio Sync, Dropbox and Nextcloud mark the top of a folder that they sync.
_SYNC_MARKS = (".stfolder", ".sync/ID", ".dropbox.cache", ".nextcloudsync.log")

Verdict = Literal["removed", "held", "differs"]


def is_synced(folder: str) -> bool:
    """Whether removing a file here would remove it from other devices too."""
    while not any(os.path.exists(os.path.join(folder, mark)) for mark in _SYNC_MARKS):
        if folder == (folder := os.path.dirname(folder)):
            return False
    return True


class Inbox:
    """A file leaves in two steps: aside into a hidden folder, out of any writer's way, then out."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._root = str(store.home.inbox)
        self.leaving = os.path.join(self._root, LEAVING)

    def is_aside(self, path: str) -> bool:
        return path.startswith(self.leaving + "/")

    def relative(self, path: str) -> str:
        """Where in the inbox the file was dropped."""
        relative = path.removeprefix(self._root + "/")
        return relative.split("/", 2)[-1] if self.is_aside(path) else relative

    def is_safe(self, path: str, id: str) -> bool:
        """Whether the archive holds these bytes, hashed again, and this name."""
        document = self._store.archive.document(id)
        if document is None:
            return self._store.catalog.state(id) == "purged"
        place = new_source(self.relative(path), None, "inbox")
        return bool(source_at(document, place)) and self._store.archive.is_intact(id)

    def new_batch(self) -> str:
        return os.path.join(self.leaving, f"{time.time():.0f}-{os.urandom(4).hex()}")

    def set_aside(self, path: str, batch: str) -> str:
        aside = os.path.join(batch, self.relative(path))
        os.makedirs(os.path.dirname(aside), 0o700, exist_ok=True)
        self._store.archive.disk.rename(path, aside)
        return aside

    def remove(self, aside: str, id: str) -> Verdict:
        """Unlink a file that lies aside, if it is what was archived and can no longer change."""
        with WriterCheck(aside) as check:
            if digest(aside) != id or check.has_writer():
                return "differs"
            if not check.can_tell and self.hold_left(aside) > 0:
                return "held"
            self._store.archive.disk.unlink(aside)
        return "removed"

    def hold_left(self, aside: str) -> float:
        since = aside.removeprefix(self.leaving + "/").partition("-")[0]
        return (int(since) if since.isdigit() else 0) + HOLD_SECONDS - time.time()

    def tidy(self) -> None:
        """Remove the hidden folders that have become empty."""
        for folder, _, files in os.walk(self.leaving, topdown=False):
            if not files:
                with suppress(OSError):
                    os.rmdir(folder)
