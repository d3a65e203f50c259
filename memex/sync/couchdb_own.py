"""Keep the users' own CouchDB documents in the archive, as a replica would."""

import hashlib
import logging
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from memex.archive import layout
from memex.catalog.store import Store
from memex.document import FORMAT, Fields, refuse_newer
from memex.sync.couchdb_client import UNREAD, Client, is_live
from memex.sync.couchdb_edits import BASE

log = logging.getLogger(__name__)


class _Kept(Struct):
    format: int
    # With their histories and attachments, the winner first.
    leaves: list[Fields]
    # Once it is deleted: its last content.
    trashed: Fields | None = None


class OwnDocuments:
    def __init__(self, store: Store, client: Client) -> None:
        self._archive, self._client = store.archive, client
        self._folder = store.archive.root / layout.COUCHDB

    def version(self) -> int:
        """Changes whenever a file does, since each is renamed into place."""
        return self._folder.stat().st_mtime_ns if self._folder.exists() else 0

    def keep(self, ids: Iterable[str]) -> None:
        disk = self._archive.disk
        for id in ids:
            # One by one, since attachments can be large.
            leaves = self._client.leaves([id], attachments=True)[id]
            if not leaves or UNREAD in leaves[0] or (layout.ID.fullmatch(id) and BASE in leaves[0]):
                continue
            name = f"{hashlib.sha256(id.encode()).hexdigest()}.json"
            earlier = self._read(name)
            if is_live(leaves[0]):
                kept = _Kept(FORMAT, leaves)
            elif earlier:
                # It may have been edited since it was last kept.
                last = next(
                    filter(is_live, self._client.ancestors(leaves[0], attachments=True)), None
                )
                kept = _Kept(FORMAT, leaves, last or earlier.trashed or earlier.leaves[0])
            else:
                continue
            if kept != earlier:
                with self._archive.lock():
                    self._archive.tie_to_home()
                    with suppress(FileExistsError):
                        disk.mkdir(self._folder)
                    disk.sync([self._archive.root])
                    content = msgspec.json.format(msgspec.json.encode(kept), indent=1)
                    disk.replace(self._folder / name, content)

    def refill(self) -> None:
        """Replicate them to the server, which keeps whatever it has that is newer."""
        names = (name for name in self._archive.names(layout.COUCHDB) if name.endswith(".json"))
        for kept in filter(None, map(self._read, names)):
            for id, reason in self._client.write(kept.leaves, new_edits=False)[1].items():
                log.warning("Could not put %r back. %s", id, reason)

    def _read(self, name: str) -> _Kept | None:
        try:
            kept = msgspec.json.decode((self._folder / name).read_bytes(), type=_Kept)
        except FileNotFoundError:
            return None
        except (msgspec.MsgspecError, UnicodeError):
            log.warning("%s is damaged. Copy it back from a mirror.", self._folder / name)
            return None
        refuse_newer(kept.format)
        return kept
