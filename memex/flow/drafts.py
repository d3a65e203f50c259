"""Output files, written beside their places and moved there when the whole run has succeeded."""

import fcntl
import os
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from memex.flow.errors import FlowError

_SETTLED_SECONDS = 10


class Drafts:
    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}
        self._streams: dict[Path, IO[bytes]] = {}
        self._locks = ExitStack()

    def create(self, path: Path, append: bool = False) -> IO[bytes]:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/null, must not be replaced.
            return path.open("wb")
        target = path.resolve()
        if target in self._streams and not self._streams[target].closed:
            raise FlowError(f"Two commands write {path} at once.", "Give each its own file.")
        if target not in self._drafts:
            self._start(target, append)
        stream = self._streams[target] = self._drafts[target].open("ab" if append else "wb")
        return stream

    def _start(self, target: Path, append: bool) -> None:
        draft = target.with_name(f".memex-{os.urandom(8).hex()}.part")
        if all(other.parent != target.parent for other in self._drafts):
            _remove_abandoned(target.parent)
        try:
            if target.exists():
                # Renaming would get past a file's being read-only.
                target.open("ab").close()
            draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        except OSError as error:
            raise FlowError(f"Cannot write {target}: {error.strerror}.") from error
        self._drafts[target] = draft
        with suppress(OSError):  # Some shares have no locks.
            fcntl.flock(self._locks.enter_context(draft.open("rb")), fcntl.LOCK_SH)
        if append and target.exists():
            shutil.copyfile(target, draft)

    def current(self, path: Path) -> Path:
        """The file that holds what the run has made of `path`."""
        return self._drafts.get(path.resolve(), path) if self._drafts else path

    def listing(self, folder: Path) -> list[Path]:
        """What the folder will hold once the run has succeeded."""
        real, drafts = folder.resolve(), {draft.name for draft in self._drafts.values()}
        coming = {target.name for target in self._drafts if target.parent == real}
        return [folder / name for name in sorted(coming.union(os.listdir(folder)) - drafts)]

    def commit(self) -> None:
        for target, draft in self._drafts.items():
            self._streams[target].close()
            _sync(draft)
            if target.exists():
                shutil.copymode(target, draft)
        for target, draft in self._drafts.items():
            draft.replace(target)
        self._drafts.clear()

    def discard(self) -> None:
        for draft in self._drafts.values():
            draft.unlink(missing_ok=True)
        self._drafts.clear()
        self._locks.close()


def _remove_abandoned(folder: Path) -> None:
    """Drafts of runs that were killed. One that is just being made has no lock yet."""
    for draft in folder.glob(f".memex-{'[0-9a-f]' * 16}.part"):
        with suppress(OSError), draft.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.time() - draft.stat().st_mtime > _SETTLED_SECONDS:
                draft.unlink()


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
