"""Mend what `verify` found. Only a checked copy ever replaces a file."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memex.archive import layout, marks
from memex.batched import batched
from memex.catalog.following import Following
from memex.catalog.store import Store, Transaction
from memex.document import Document, timestamp
from memex.errors import MemexError, describe
from memex.files.staging import Workspace
from memex.ingest.arrival import displayable, new_source
from memex.sync.mirror import Mirror
from memex.upkeep import record_batches
from memex.upkeep.verify import AT_ONCE, Finding, Verification, Verifier, is_json

log = logging.getLogger(__name__)

_BLANK = {layout.TEXT: b"", layout.METADATA: b"{}"}


def repair(
    store: Store,
    verifier: Verifier,
    followings: list[Following],
    read_again: Callable[[list[str]], object],
) -> Verification:
    found = verifier.run()
    if not found.findings:
        return found
    mirrors = [each.follower for each in followings if isinstance(each.follower, Mirror)]
    if any(each.kind == "batch" for each in found.findings):
        record_batches.mend(store, mirrors)
    mender = _Mender(store, mirrors)
    ids = {each.id for each in found.findings if each.id and each.kind != "follower"}
    # A lost piece stays a finding until a reading replaces it, so a crash here hides nothing.
    if unread := mender.mend(ids, blank=False):
        read_again(unread)
        # What could not be read now, such as a locked file, waits like any unread document.
        mender.mend({each.id for each in verifier.check(unread) if each.id}, blank=True)
    mender.mend_other_files(each.where for each in found.findings if each.kind == "file")
    for following in followings:
        _resend(following, found.findings)
    left = verifier.run(only=ids)
    unmended = {(each.id, each.where) for each in left.findings}
    left.repaired = [each for each in found.findings if (each.id, each.where) not in unmended]
    return left


def _resend(following: Following, findings: list[Finding]) -> None:
    name = following.follower.name
    # What still fails shows in the check that follows.
    with suppress(MemexError, OSError):
        following.catch_up(retry_refused=True)
        following.resend(f.id for f in findings if f.id and (f.kind, f.where) == ("follower", name))


class _Mender:
    def __init__(self, store: Store, mirrors: list[Mirror]) -> None:
        self._store, self._archive, self._mirrors = store, store.archive, mirrors
        # While one cannot be asked, no guess is stored: it would replace that mirror's good copy.
        self._silent: set[Mirror] = set()

    def mend(self, ids: Iterable[str], *, blank: bool) -> list[str]:
        """Returns those that lack derived pieces. With `blank`, empty ones stand in for these."""
        unread = []
        for batch in batched(sorted(ids), AT_ONCE):
            with Workspace(self._store.home.staging) as folder:
                removed = {id for id in batch if self._is_removed(id)}
                known = self._documents([id for id in batch if id not in removed], folder)
                files = self._sound_files(known, folder)
                with self._store.change() as transaction:
                    for id in batch:
                        if self._is_removed(id):
                            transaction.remove(id, purge=transaction.catalog.state(id) == "purged")
                        elif id in known and self._put(transaction, id, known[id], files, blank):
                            unread.append(id)
        return unread

    def mend_other_files(self, paths: Iterable[str]) -> None:
        """They have no hash, so any copy that parses is better."""
        root = self._archive.root
        names = [os.path.relpath(path, displayable(str(root))) for path in paths]
        with Workspace(self._store.home.staging) as folder:
            for name, copy in self._copies(names, folder):
                with self._archive.lock():
                    if is_json(copy) and not is_json(root / name):
                        self._archive.disk.replace(root / name, copy.read_bytes())

    def _is_removed(self, id: str) -> bool:
        return self._store.catalog.state(id) in ("purged", "dropped")

    def _documents(self, ids: list[str], folder: Path) -> dict[str, Document | None]:
        """The best copy of each: its mark, the same version elsewhere, the catalog's, any other."""
        archive = self._archive
        sound = {id: archive.document(id) for id in ids}
        best = {id: sound[id] or self._store.catalog.get(id) for id in ids}
        names = {layout.piece(id, layout.MARK): id for id in ids if not sound[id]}
        for name, copy in self._copies(names, folder):
            id, mark = names[name], copy.read_bytes()
            is_same = marks.claimed_checksum(mark) == marks.claimed_checksum(archive.mark(id))
            if (is_same or not best[id]) and (found := marks.parse(mark)) and found.id == id:
                best[id] = found
        return {id: each for id, each in best.items() if not self._silent or self._is_sure(each)}

    def _is_sure(self, document: Document | None) -> bool:
        """False for none, and for one that the catalog has only from its damaged mark."""
        if document is None:
            return False
        mark = self._archive.mark(document.id)
        claims = map(marks.claimed_checksum, (mark, marks.encode(document)))
        return bool(marks.parse(mark)) or marks.salvage(mark) != document or len(set(claims)) == 1

    def _sound_files(self, known: dict[str, Document | None], folder: Path) -> dict[str, Path]:
        """Where each of their files lies with the right hash: in the archive, or fetched."""
        wanted = {
            layout.piece(id, suffix): digest
            for id, document in known.items()
            for suffix, digest in ({"": id} | (document.pieces if document else {})).items()
        }
        files = {name: self._archive.root / name for name in wanted}
        files = {name: path for name, path in files.items() if layout.digest(path) == wanted[name]}
        lacking = wanted.keys() - files.keys()
        for name, copy in self._copies(lacking, folder):
            if layout.digest(copy) == wanted[name]:
                files[name] = copy
                lacking.remove(name)
        return files

    def _copies(self, names: Iterable[str], folder: Path) -> Iterator[tuple[str, Path]]:
        """Ask one mirror after the other for the names that are still listed."""
        for number, mirror in enumerate(self._mirrors):
            asked, into = sorted(names), folder / str(number)
            try:
                if mirror not in self._silent:
                    into.mkdir(exist_ok=True)
                    mirror.fetch(asked, into)
            except (MemexError, OSError) as error:
                self._silent.add(mirror)
                log.warning("Could not ask %s: %s", mirror.name, describe(error))
            yield from ((name, into / name) for name in asked if (into / name).is_file())

    def _put(
        self,
        transaction: Transaction,
        id: str,
        known: Document | None,
        files: dict[str, Path],
        blank: bool,
    ) -> bool:
        """Store what there is of a document. True if it has to be read again."""
        original = files.get(layout.piece(id))
        fetched = original if original != self._archive.original(id) else None
        if fetched:
            fetched.chmod(0o400)
        if known is None:
            if original:
                transaction.put(_nameless(id, original), original=fetched, pieces=_BLANK)
            return bool(original)
        # Edited meanwhile, it is sound again; read again meanwhile, so are its pieces.
        document = self._archive.document(id) or known
        paths = {suffix: files.get(layout.piece(id, suffix)) for suffix in known.pieces}
        is_whole = all(paths.values())
        pieces = None
        if document.pieces == known.pieces and (is_whole or (blank and not self._silent)):
            sound = {suffix: path.read_bytes() for suffix, path in paths.items() if path}
            pieces = _BLANK | sound
            if layout.TEXT not in sound:
                document.status, document.reason = "pending", "Waiting to be read again."
        transaction.put(document, original=fetched, pieces=pieces)
        return bool(original) and not is_whole


def _nameless(id: str, original: Path) -> Document:
    """A document for an original whose names are lost."""
    stat = os.stat(original)
    source = new_source(f"recovered-{id[:12]}", stat.st_mtime, "add")
    return Document(id=id, size=stat.st_size, added=timestamp(), sources=[source])
