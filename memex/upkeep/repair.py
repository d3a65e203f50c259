"""Mend what `verify` found. Only a copy with the right hash ever replaces a file."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec

from memex.archive import layout
from memex.archive.staging import Workspace
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.document import Document, timestamp
from memex.errors import MemexError, describe
from memex.ingest.arrival import new_source
from memex.search.embedded import EmbeddedSearch
from memex.upkeep.verify import Finding

if TYPE_CHECKING:
    from memex.sync.mirror import Mirror

log = logging.getLogger(__name__)

_BLANK = {layout.TEXT: b"", layout.METADATA: b"{}"}


class Repair:
    def __init__(self, store: Store, mirrors: list[Following]) -> None:
        self._store, self._archive = store, store.archive
        self._mirrors = [cast("Mirror", each.follower) for each in mirrors]

    def mend_archive(self, findings: list[Finding]) -> list[str]:
        """Returns the documents whose derived pieces have to be made again."""
        unread = []
        kinds = {each.id: each.kind for each in findings if each.id and each.kind != "follower"}
        for id, kind in kinds.items():
            with Workspace(self._store.home.staging) as folder:
                if kind == "leftover":
                    self._remove_leftover(id)
                elif self._mend(id, folder):
                    unread.append(id)
        return unread

    def mend_followers(self, findings: list[Finding], followings: list[Following]) -> None:
        for following in followings:
            follower = following.follower
            ids = {f.id for f in findings if f.kind == "follower" and f.where == follower.name}
            # What still fails shows in the check that follows.
            with suppress(MemexError, OSError):
                if None in ids and isinstance(follower, EmbeddedSearch):
                    with following.turn():
                        follower.clear()
                following.catch_up()
                following.resend(filter(None, ids))

    def _remove_leftover(self, id: str) -> None:
        with self._store.change() as transaction:
            if transaction.get(id) is None:
                transaction.remove(id, purge=transaction.catalog.state(id) == "purged")

    def _mend(self, id: str, folder: Path) -> bool:
        archive = self._archive
        is_intact = archive.is_intact(id)
        original = None if is_intact else self._fetch(id, "", id, folder)
        has_original = is_intact or original is not None
        known = archive.document(id) or self._store.catalog.get(id) or self._fetch_mark(id, folder)
        if known is None and not has_original:
            return False
        known = known or _nameless(id, original or archive.original(id))
        pieces = {}
        for suffix, expected in known.pieces.items():
            path = Path(archive.path(layout.piece(id, suffix)))
            is_good = layout.digest(path) == expected
            if good := path if is_good else self._fetch(id, suffix, expected, folder):
                pieces[suffix] = good.read_bytes()
        is_whole = pieces.keys() >= {*known.pieces, *_BLANK}
        with self._store.change() as transaction:
            if transaction.catalog.state(id) in ("purged", "dropped"):
                return False
            document = archive.document(id) or known
            if document.pieces != known.pieces or not (is_whole or has_original):
                # Read again meanwhile, or beyond reading: what is left of the pieces stays.
                transaction.put(document, original=original)
                return False
            if layout.TEXT not in pieces:
                document.status, document.reason = "pending", "Waiting to be read again."
            transaction.put(document, original=original, pieces=_BLANK | pieces)
        return not is_whole

    def _fetch(self, id: str, suffix: str, expected: str, folder: Path) -> Path | None:
        copies = self._copies(id, suffix, folder)
        return next((copy for copy in copies if layout.digest(copy) == expected), None)

    def _fetch_mark(self, id: str, folder: Path) -> Document | None:
        for copy in self._copies(id, layout.MARK, folder):
            with suppress(msgspec.MsgspecError, UnicodeError):
                if (document := Document.parse(copy.read_bytes())).id == id:
                    return document
        return None

    def _copies(self, id: str, suffix: str, folder: Path) -> Iterator[Path]:
        for number, mirror in enumerate(self._mirrors):
            copy = folder / f"{number}-{id}{suffix}"
            try:
                if mirror.fetch(id, suffix, copy):
                    yield copy
            except (MemexError, OSError) as error:
                log.warning("Could not ask %s: %s", mirror.name, describe(error))


def _nameless(id: str, original: Path) -> Document:
    """A document for an original whose names are lost."""
    stat = os.stat(original)
    source = new_source(f"recovered-{id[:12]}", stat.st_mtime, "add")
    return Document(id=id, size=stat.st_size, added=timestamp(), sources=[source])
