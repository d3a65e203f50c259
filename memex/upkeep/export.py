"""Copy documents out under their own names: as a tree with a manifest, or one to open."""

import errno
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from memex.archive.layout import digest
from memex.archive.record_pieces import digest_of, original_of
from memex.catalog.store import Store
from memex.document import Document, Progress, epoch_seconds
from memex.errors import ArchiveError, UsageError, describe
from memex.ingest import manifest
from memex.ingest.report import Problem
from memex.upkeep import export_names

_LOAN_SECONDS = 24 * 3600


class Exported(Struct):
    folder: str
    exported: int = 0
    failed: int = 0
    errors: list[Problem] = []


def export(
    store: Store,
    documents: list[Document],
    folder: str | os.PathLike[str],
    layout: str,
    progress: Progress,
) -> Exported:
    """Nothing in the folder is overwritten, and what an earlier export put there is reused."""
    pattern, root = export_names.pattern_for(layout), Path(folder).expanduser().resolve()
    home = store.home
    if root == home.path or any(
        map(root.is_relative_to, [home.inbox, *home.kept, *home.own_paths])
    ):
        raise UsageError(f"{root} is part of this memex.", "Export to another folder.")
    root.mkdir(0o700, parents=True, exist_ok=True)
    # A copy that an earlier export put elsewhere must not bring back older edits.
    current = {document.id: document for document in documents}
    earlier = manifest.read(str(root / manifest.NAME)) or {}
    listed = {p: current.get(each.id, each) for p, each in earlier.items() if os.path.lexists(p)}
    tree, result = _Tree(store, root), Exported(str(root))
    for done, document in enumerate(sorted(documents, key=lambda d: (d.added, d.id)), 1):
        try:
            for relative in export_names.paths_for(document, pattern):
                listed[tree.place(document, relative)] = document
            result.exported += 1
        except (ArchiveError, OSError) as error:
            result.failed += 1
            result.errors.append(Problem(document.file_name, describe(error)))
        progress("Exporting", done, len(documents))
    disk = store.archive.disk
    folders = {each for path in tree.written for each in Path(path).parents}
    disk.sync([root, *tree.written, *(each for each in folders if root in each.parents)])
    lines = (manifest.line(path.removeprefix(f"{root}/"), each) for path, each in listed.items())
    disk.replace(root / manifest.NAME, b"".join(lines))
    return result


def lend(store: Store, document: Document) -> Path:
    loans = store.home.cache / "open"
    for loan in loans.glob("*"):
        if loan.stat().st_mtime < time.time() - _LOAN_SECONDS:
            shutil.rmtree(loan, ignore_errors=True)
    path = loans / document.id[:12] / export_names.own_name(document)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    _copy(store, document, str(path))
    path.chmod(0o400)
    return path


class _Tree:
    def __init__(self, store: Store, root: Path) -> None:
        self._store, self._root = store, root
        self.written: list[str] = []
        # Each path goes on where it left off, so a thousand `scan.pdf` are not a million tries.
        self._free: dict[str, Iterator[str]] = {}
        self._folders = {"": ""}

    def place(self, document: Document, relative: str) -> str:
        try:
            return self._place(document, relative)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EILSEQ):
                raise
            return self._place(document, export_names.portable(relative))

    def _place(self, document: Document, relative: str) -> str:
        folder, name = os.path.split(relative)
        relative = os.path.join(self._folder(folder), name)
        names = self._free.setdefault(relative, export_names.alternatives(relative))
        while True:
            path = f"{self._root}/{next(names)}"
            if manifest.is_named(path):
                continue
            if not os.path.lexists(path):
                _copy(self._store, document, path)
                self.written.append(path)
                return path
            if os.path.isfile(path) and digest(path) == digest_of(document):
                return path

    def _folder(self, wanted: str) -> str:
        """Make a folder; under another name where a file or a link has that one."""
        if wanted not in self._folders:
            above, name = os.path.split(wanted)
            for relative in export_names.alternatives(os.path.join(self._folder(above), name)):
                path = self._root / relative
                if not os.path.lexists(path):
                    self._store.archive.disk.mkdir(path)
                if path.is_dir() and not path.is_symlink():
                    self._folders[wanted] = relative
                    break
        return self._folders[wanted]


def _copy(store: Store, document: Document, path: str) -> None:
    """Under another name until it is whole and has the right hash."""
    disk, sha256 = store.archive.disk, hashlib.sha256()
    draft = f"{os.path.dirname(path)}/.{document.id}.draft"
    damaged = ArchiveError("Its original is damaged or missing.", "Run `memex verify --repair`.")

    def chunks() -> Iterator[bytes]:
        try:
            with store.archive.original(document.id).open("rb", buffering=0) as original:
                while chunk := original.read(1 << 20):
                    sha256.update(chunk)
                    yield chunk
        except FileNotFoundError:
            raise damaged from None

    Path(draft).unlink(missing_ok=True)
    try:
        disk.write(draft, [original_of(document.record)] if document.record else chunks())
        if not document.record and sha256.hexdigest() != document.id:
            raise damaged
        modified = epoch_seconds(document.source.mtime)
        os.utime(draft, (modified, modified))
        disk.rename(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
