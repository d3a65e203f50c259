"""Check the archive's structure and hashes, and that catalog and followers agree with it."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from msgspec import Struct

from memex.archive import layout
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.document import Document, Progress
from memex.errors import MemexError, describe
from memex.ingest.arrival import displayable
from memex.search.embedded import EmbeddedSearch

Kind = Literal["original", "piece", "mark", "leftover", "stray", "catalog", "follower"]

_REPAIR = "Run `memex verify --repair`."
_SUFFIXES = ("", layout.MARK, *layout.DERIVED)


class Finding(Struct, frozen=True):
    kind: Kind
    # The document's id, if it concerns one; and the file or follower.
    id: str | None
    where: str
    problem: str
    remedy: str = _REPAIR


class Verification(Struct):
    checked: int
    findings: list[Finding]
    repaired: list[Finding] = []


class Verifier:
    def __init__(self, store: Store, followings: list[Following], progress: Progress) -> None:
        self._store, self._followings, self._progress = store, followings, progress
        self._archive, self._catalog = store.archive, store.catalog

    def run(self) -> Verification:
        if not self._catalog.database.is_sound():
            self._store.rebuild(self._progress)
        listed = self._catalog.ids("visible", "trashed", "superseded")
        ids, findings = self._survey()
        # Writers go on meanwhile, so whatever looks wrong is checked again under their lock.
        for id in self._suspects(sorted(ids | listed)):
            with self._store.change():
                findings += self._check(id, self._catalog.get(id), self._catalog.state(id))
        for following in self._followings:
            findings += self._check_follower(following)
        return Verification(len(listed), findings)

    def _survey(self) -> tuple[set[str], list[Finding]]:
        ids, strays = set(), []
        for shard in layout.SHARDS:
            for name in self._archive.names(shard):
                if layout.ID.match(name) and name.startswith(shard) and name[64:] in _SUFFIXES:
                    ids.add(name[:64])
                elif not name.startswith("."):
                    where = displayable(self._archive.path(f"{shard}/{name}"))
                    remedy = "Move it out of the archive; `memex add` takes it in properly."
                    strays.append(Finding("stray", None, where, "It is not memex's.", remedy))
        return ids, strays

    def _suspects(self, ids: list[str]) -> list[str]:
        suspects = []
        with ThreadPoolExecutor(2) as threads:
            for start in range(0, len(ids), 200):
                some = ids[start : start + 200]
                rows = map(self._catalog.get, some), map(self._catalog.state, some)
                found = threads.map(lambda *row: any(self._check(*row)), some, *rows)
                suspects += [id for id, is_suspect in zip(some, found, strict=True) if is_suspect]
                self._progress("Checking", start + len(some), len(ids))
        return suspects

    def _check(self, id: str, listed: Document | None, state: str | None) -> Iterator[Finding]:
        archive = self._archive
        mark = archive.path(layout.piece(id, layout.MARK))
        present = [s for s in _SUFFIXES if os.path.lexists(archive.path(layout.piece(id, s)))]
        if not listed and (state or not {"", layout.MARK}.intersection(present)):
            if present:
                where = archive.path(layout.piece(id, present[0]))
                yield Finding("leftover", id, where, "It belongs to a removed document.")
            return
        stored = archive.document(id)
        if stored is None:
            yield Finding("mark", id, mark, f"The document is {_state_of(mark)}.")
        elif stored != listed:
            yield Finding("catalog", id, mark, "The catalog disagrees with the document.")
        document = stored or listed
        if not archive.is_intact(id):
            path, name = str(archive.original(id)), document.file_name if document else id
            remedy = f"`memex verify --repair` fetches it from a mirror; or add {name} again."
            yield Finding("original", id, path, f"The original is {_state_of(path)}.", remedy)
        for suffix, expected in document.pieces.items() if document else ():
            if layout.digest(path := archive.path(layout.piece(id, suffix))) != expected:
                yield Finding("piece", id, path, f"The piece is {_state_of(path)}.")

    def _check_follower(self, following: Following) -> list[Finding]:
        follower, name = following.follower, following.follower.name
        try:
            if isinstance(follower, EmbeddedSearch) and following.note().position:
                with following.turn():
                    if not follower.check():
                        return [Finding("follower", None, name, "The search index is damaged.")]
            following.catch_up()
            with following.turn() as note:
                assert note and note.position
                wrong = follower.audit(self._catalog.ids("visible"))
                unsent, _ = self._catalog.changes(note.position.seq, -1)
        except (MemexError, OSError) as error:
            return [Finding("follower", None, name, describe(error), "Then run `memex sync`.")]
        problems = (
            dict.fromkeys(wrong, "It lacks the document, or holds it wrongly.") | note.refused
        )
        for change in unsent:
            problems.pop(change.id, None)
        return [Finding("follower", id, name, problem) for id, problem in sorted(problems.items())]


def _state_of(path: str) -> str:
    return "damaged" if os.path.lexists(path) else "missing"
