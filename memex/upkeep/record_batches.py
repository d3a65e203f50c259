"""Check the batches of records against their hashes and the catalog, and mend them."""

import logging
import os
from collections.abc import Iterator
from typing import NamedTuple

from memex.archive import batches
from memex.catalog.store import Store
from memex.document import Progress, no_progress
from memex.errors import MemexError, describe
from memex.files.staging import Workspace
from memex.sync.mirror import Mirror

log = logging.getLogger(__name__)

_REPAIR = "Run `memex verify --repair`."
_FROM_A_COPY = (
    "`memex verify --repair` fetches it from a mirror; or copy it back from a backup. To keep"
    " only what can still be read, move it out of the archive and run `memex verify --repair`."
)


class Flaw(NamedTuple):
    name: str
    problem: str
    remedy: str = _REPAIR
    # Its file is not what its name says, or is not there.
    is_broken: bool = False
    # Purged records that it still holds.
    leftovers: tuple[str, ...] = ()


def flaws(store: Store, mirrors: list[Mirror], progress: Progress = no_progress) -> list[Flaw]:
    known = store.catalog.records.batches()
    names = sorted({*store.archive.batch_names(), *known})
    found: list[Flaw] = []
    for done, name in enumerate(names, 1):
        # Writers go on meanwhile, so whatever looks wrong is checked again under their lock.
        if _flaw(store, name, known):
            with store.change():
                found += filter(None, [_flaw(store, name, store.catalog.records.batches())])
        progress("Checking records", done, len(names))
    return found + list(_only_mirrored(store, mirrors))


def mend(store: Store, mirrors: list[Mirror]) -> None:
    for flaw in flaws(store, mirrors):
        if flaw.is_broken:
            _replace(store, flaw.name, _sound_copy(store, flaw.name, mirrors))
    if any(not (flaw.is_broken or flaw.leftovers) for flaw in flaws(store, [])):
        store.rebuild()
    leftovers = {id for flaw in flaws(store, []) for id in flaw.leftovers}
    with store.change() as transaction:
        transaction.remove(*leftovers & transaction.catalog.ids("purged"), purge=True)


def _flaw(store: Store, name: str, known: dict[str, bool]) -> Flaw | None:
    content, number = store.archive.batch(name), batches.number_of(name)
    if not _exists(store, name):
        missing = Flaw(name, "This batch of records is missing.", is_broken=True)
        return missing if name in known else None
    if not batches.is_sound(name, content):
        remedy = _REPAIR if known.get(name) else _FROM_A_COPY
        return Flaw(name, "This batch of records is damaged.", remedy, is_broken=True)
    lines = {batches.id_in(line): line for line in batches.lines_in(content)}
    listed = store.catalog.records.placed(lines)
    agrees = known.get(name) and all(
        id in listed and (listed[id] == (number, line) or not 0 < listed[id][0] <= number)
        for id, line in lines.items()
    )
    if not agrees:
        return Flaw(name, "The catalog disagrees about this batch of records.")
    if leftovers := tuple(id for id in lines if not listed[id][0]):
        return Flaw(name, "This batch still holds purged records.", leftovers=leftovers)
    return None


def _only_mirrored(store: Store, mirrors: list[Mirror]) -> Iterator[Flaw]:
    """Those lost without a trace, as when a batch and the catalog went together."""
    theirs: dict[int, str] = {}
    for mirror in mirrors:
        try:
            theirs.update((batches.number_of(name), name) for name in mirror.batch_names())
        except (MemexError, OSError) as error:
            # The check of the mirror itself reports this.
            log.debug("Could not ask %s: %s", mirror.name, describe(error))
    ours = map(batches.number_of, [*store.archive.batch_names(), *store.catalog.records.batches()])
    for number in sorted(theirs.keys() - set(ours)):
        yield Flaw(theirs[number], "Only a mirror has this batch of records.", is_broken=True)


def _sound_copy(store: Store, name: str, mirrors: list[Mirror]) -> bytes | None:
    for mirror in mirrors:
        with Workspace(store.home.staging) as folder:
            copy = folder / batches.relative(name)
            try:
                mirror.fetch([batches.relative(name)], folder)
                if copy.exists() and batches.is_sound(name, content := copy.read_bytes()):
                    return content
            except (MemexError, OSError) as error:
                log.warning("Could not ask %s: %s", mirror.name, describe(error))
    return None


def _replace(store: Store, name: str, copy: bytes | None) -> None:
    """The catalog's lines replace a damaged file only if that holds nothing which they lack."""
    with store.change() as transaction:
        known = transaction.catalog.records.batches()
        flaw = _flaw(store, name, known)
        is_lost = name not in known and not _exists(store, name)
        if (is_lost and copy is not None) or (
            flaw
            and flaw.is_broken
            and (copy is not None or known.get(name) or not _exists(store, name))
        ):
            transaction.mend_batch(name, copy)


def _exists(store: Store, name: str) -> bool:
    return os.path.lexists(store.archive.path(batches.relative(name)))
