"""Copy files and folders in, never touching the source."""

import os
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from memex.archive.layout import digest
from memex.catalog.database import is_damage
from memex.catalog.store import Store
from memex.document import Progress
from memex.errors import MemexError, describe
from memex.ingest import manifest
from memex.ingest.arrival import Arrival, Changed, Outcome, new_source, signature
from memex.ingest.pipeline import Pipeline
from memex.ingest.report import Report
from memex.ingest.walk import NOT_REGULAR, Walker

StrPath = str | os.PathLike[str]

# Beyond the originals: their text, the catalog and the index.
_ROOM_FACTOR, _ROOM_PER_FILE, _ROOM_SPARE = 1.1, 20_000, 4 << 20
_TRIES = 3


def find(
    store: Store, paths: Iterable[StrPath], tags: list[str], exclude: list[str], report: Report
) -> Iterator[Arrival]:
    """The files to add. A path that is named is taken even if it is hidden or a link."""
    home = store.home
    for given in (os.fspath(path) for path in paths):
        try:
            real = os.path.realpath(given, strict=True)
            stat = os.stat(real)
        except OSError as error:
            report.leave(given, f"{error.strerror}.", failed=True)
            continue
        if real == str(home.path) or any(map(Path(real).is_relative_to, home.own_paths)):
            report.leave(given, "It is part of this memex.", failed=True)
        elif S_ISDIR(stat.st_mode):
            fail = partial(report.leave, failed=True)
            walker = Walker(home, real, exclude, refuse=report.leave, fail=fail)
            yield from _in_folder(walker, real, tags, report)
        elif S_ISREG(stat.st_mode):
            shown = os.path.abspath(given)
            yield _arrival(real, shown, stat, os.path.dirname(os.path.dirname(shown)), tags)
        else:
            report.leave(given, NOT_REGULAR, failed=True)


def require_room(store: Store, arrivals: list[Arrival]) -> None:
    known = store.catalog.files
    sizes = [a.size for a in arrivals if not known.id_of("add", a.path, a.signature or "")]
    total = sum(sizes) * _ROOM_FACTOR + len(sizes) * _ROOM_PER_FILE
    # Where the archive lies on another disk, each file still passes through the home.
    for folder, need in ((store.home.processed, total), (store.home.path, max(sizes, default=0))):
        free = shutil.disk_usage(folder).free
        if sizes and free < need + _ROOM_SPARE:
            raise MemexError(
                f"Not enough free space: adding this needs about {(need + _ROOM_SPARE) / 1e6:,.0f}"
                f" MB in {folder}, and {free / 1e6:,.0f} MB are free.",
                "Nothing was added. Make room, or add less.",
            )


def archive(
    pipeline: Pipeline, arrivals: list[Arrival], report: Report, progress: Progress
) -> None:
    """Send all through the pipeline, and report on each in the order given."""
    # The large ones first, so that no core ends up working alone.
    order = sorted(range(len(arrivals)), key=lambda n: -(arrivals[n].size >> 18))
    futures = pipeline.submit([arrivals[n] for n in order])
    outcomes: dict[int, Outcome] = {}
    progress("Archiving", 0, len(arrivals))
    for done, (n, future) in enumerate(zip(order, futures, strict=True), 1):
        for _ in range(_TRIES - 1):
            if isinstance(future.exception(), Changed):
                arrivals[n].signature = None
                (future,) = pipeline.submit([arrivals[n]])
        if error := future.exception():
            if is_damage(error):
                raise error
            report.leave(arrivals[n].path, describe(error), failed=True)
        else:
            outcomes[n] = future.result()
        progress("Archiving", done, len(arrivals))
    for n in sorted(outcomes):
        report.count(outcomes[n])


def rehearse(store: Store, arrivals: list[Arrival], report: Report, progress: Progress) -> None:
    """Report what adding would do."""
    seen: set[str] = set()
    for done, arrival in enumerate(arrivals, 1):
        if id := digest(arrival.path):
            is_new = id not in seen and store.catalog.get(id) is None
            report.count(Outcome(id, "added" if is_new else "duplicate"))
            seen.add(id)
        else:
            report.leave(arrival.path, "It cannot be read.", failed=True)
        progress("Hashing", done, len(arrivals))


def _arrival(path: str, shown: str, stat: os.stat_result, root: str, tags: list[str]) -> Arrival:
    return Arrival(
        path=path,
        size=stat.st_size,
        source=new_source(shown, stat.st_mtime, "add", root),
        signature=signature(stat),
        deliberate=True,
        tags=tags,
    )


def _in_folder(walker: Walker, folder: str, tags: list[str], report: Report) -> Iterator[Arrival]:
    files = dict(walker.files(folder))
    exported: manifest.Exported = {}
    for path in list(filter(manifest.is_named, files)):
        damaged: list[int] = []
        if (entries := manifest.read(path, damaged)) is not None:
            exported |= entries
            del files[path]
        for number in damaged:
            reason = f"Line {number} is damaged, so its file comes without its tags and notes."
            report.leave(path, reason, failed=True)
    # An export keeps names that a walk passes over, such as hidden ones.
    for path in exported.keys() - files.keys():
        if os.path.realpath(path) == path and (stat := walker.regular(path)):
            files[path] = stat
    for path, stat in files.items():
        arrival = _arrival(path, path, stat, os.path.dirname(folder), tags)
        arrival.exported = exported.get(path)
        yield arrival
