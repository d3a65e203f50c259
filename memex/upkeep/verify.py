"""Check the archive's structure and hashes, and that catalog and followers agree with it."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from memex.archive import layout
from memex.archive.batches import relative
from memex.batched import batched
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.document import Document, Progress
from memex.errors import MemexError, describe
from memex.ingest.arrival import displayable
from memex.search.embedded import EmbeddedSearch
from memex.sync.mirror import Mirror
from memex.upkeep import record_batches

log = logging.getLogger(__name__)

Kind = Literal[
    "original", "piece", "mark", "batch", "leftover", "stray", "file", "catalog", "follower"
]

_REPAIR = "Run `memex verify --repair`."
_SUFFIXES = ("", layout.MARK, *layout.DERIVED)
# As many as are worth one hold of the archive's lock.
AT_ONCE = 200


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


def is_json(path: Path) -> bool:
    try:
        msgspec.json.decode(path.read_bytes())
    except (msgspec.MsgspecError, UnicodeError, OSError):
        return False
    return True


class Verifier:
    def __init__(self, store: Store, followings: list[Following], progress: Progress) -> None:
        self._store, self._followings, self._progress = store, followings, progress
        self._archive, self._catalog = store.archive, store.catalog

    def run(self, only: set[str] | None = None) -> Verification:
        """With `only`, no other document is hashed."""
        if not self._catalog.database.is_sound():
            self._store.rebuild(self._progress)
        listed = self._catalog.ids("visible", "trashed", "superseded")
        ids, strays = self._survey()
        files = (ids | listed if only is None else only) - self._catalog.records.ids()
        findings = [*self.check(files), *strays, *self._check_batches()]
        findings += self._check_other_files()
        # A mirror refuses a damaged document, which is no second problem.
        damaged = {finding.id for finding in findings if finding.id}
        for following in self._followings:
            findings += [each for each in self._check_follower(following) if each.id not in damaged]
        return Verification(len(listed), findings)

    def check(self, ids: Iterable[str]) -> list[Finding]:
        """What is wrong with the files of these documents."""
        findings: list[Finding] = []
        # Writers go on meanwhile, so whatever looks wrong is checked again under their lock.
        for batch in batched(self._suspects(sorted(ids)), AT_ONCE):
            with self._store.change():
                for id in batch:
                    findings += self._check(id, self._catalog.get(id), self._catalog.state(id))
        return findings

    def _survey(self) -> tuple[set[str], list[Finding]]:
        ids, strays = set(), []
        for shard in layout.SHARDS:
            for name in self._archive.names(shard):
                if layout.ID.match(name) and name.startswith(shard) and name[64:] in _SUFFIXES:
                    ids.add(name[:64])
                # File managers and file servers leave their own litter everywhere.
                elif not name.startswith((".", "@")) and name != "Thumbs.db":
                    where = displayable(self._archive.path(f"{shard}/{name}"))
                    remedy = "Move it out of the archive; `memex add` takes it in properly."
                    strays.append(Finding("stray", None, where, "It is not memex's.", remedy))
        return ids, strays

    def _suspects(self, ids: list[str]) -> list[str]:
        suspects: list[str] = []
        done = 0
        with ThreadPoolExecutor(2) as threads:
            for some in batched(ids, AT_ONCE):
                rows = map(self._catalog.get, some), map(self._catalog.state, some)
                found = threads.map(lambda *row: any(self._check(*row)), some, *rows)
                suspects += itertools.compress(some, found)
                self._progress("Checking", done := done + len(some), len(ids))
        return suspects

    def _check(self, id: str, listed: Document | None, state: str | None) -> Iterator[Finding]:
        archive = self._archive
        paths = {suffix: archive.path(layout.piece(id, suffix)) for suffix in _SUFFIXES}
        if not listed:
            present = list(filter(os.path.lexists, paths.values()))
            if present and state:
                yield Finding("leftover", id, present[0], "It belongs to a removed document.")
            if state or not present:
                return
        stored, mark = archive.document(id), paths[layout.MARK]
        document = stored or listed
        name = document.file_name if document else "an unknown file"
        if stored is None:
            yield Finding("mark", id, mark, f"The document of {name} is {_state_of(mark)}.")
        elif stored != listed:
            yield Finding("catalog", id, mark, f"The catalog disagrees about {name}.")
        if not archive.is_intact(id):
            problem = f"The original of {name} is {_state_of(paths[''])}."
            remedy = "`memex verify --repair` fetches it from a mirror; or `memex add` a good copy."
            yield Finding("original", id, paths[""], problem, remedy)
        for suffix, expected in document.pieces.items() if document else ():
            if layout.digest(path := archive.path(layout.piece(id, suffix))) != expected:
                yield Finding("piece", id, path, f"This piece of {name} is {_state_of(path)}.")

    def _check_batches(self) -> Iterator[Finding]:
        mirrors = [each.follower for each in self._followings if isinstance(each.follower, Mirror)]
        for flaw in record_batches.flaws(self._store, mirrors, self._progress):
            where = displayable(self._archive.path(relative(flaw.name)))
            yield Finding("batch", None, where, flaw.problem, flaw.remedy)

    def _check_other_files(self) -> Iterator[Finding]:
        """Saved searches and the like, which have no hash."""
        root = self._archive.root
        for path in sorted([*root.glob("[!.]*.json"), *root.glob(f"{layout.COUCHDB}/[!.]*.json")]):
            if not is_json(path):
                remedy = "`memex verify --repair` fetches it from a mirror; or mend or delete it."
                yield Finding("file", None, displayable(str(path)), "It is damaged.", remedy)

    def _check_follower(self, following: Following) -> list[Finding]:
        follower, name = following.follower, following.follower.name
        try:
            if isinstance(follower, EmbeddedSearch) and following.note().position:
                with following.turn():
                    if not follower.check():
                        log.warning("The search index is damaged, and is built anew.")
                        follower.clear()
            following.catch_up()
            with following.turn() as note:
                assert note and note.position
                wrong = follower.audit(self._catalog.ids("visible"))
                mirrored = follower.ids() if isinstance(follower, Mirror) else ()
                unsent, _ = self._catalog.changes(note.position.seq, -1)
        except (MemexError, OSError) as error:
            return [Finding("follower", None, name, describe(error), "Then run `memex sync`.")]
        problems = (
            dict.fromkeys(wrong, "It lacks the document, or holds it wrongly.") | note.refused
        )
        for change in unsent:
            problems.pop(change.id, None)
        # Lost without a trace, as when a whole folder and the catalog went together.
        lost = sorted(id for id in mirrored if self._catalog.state(id) is None)
        return [
            *(Finding("follower", id, name, problem) for id, problem in sorted(problems.items())),
            *(Finding("mark", id, name, "Only the mirror has this document.") for id in lost),
        ]


def _state_of(path: str) -> str:
    return "damaged" if os.path.lexists(path) else "missing"
