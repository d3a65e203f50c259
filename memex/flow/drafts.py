"""Output files, written beside their places and moved there when the whole run has succeeded."""

import fcntl
import os
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

from memex.flow.errors import FlowError

_SETTLED_SECONDS = 10


class _Draft(NamedTuple):
    target: Path
    path: Path
    stream: IO[bytes]


class Drafts:
    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._cleanup = ExitStack()

    def create(self, path: Path, append: bool = False) -> IO[bytes]:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/null, must not be replaced.
            return path.open("wb")
        target = path.resolve()
        if any(each.target == target and not each.stream.closed for each in self._drafts):
            raise FlowError(f"Two commands write {path} at once.", "Give each its own file.")
        if all(each.target.parent != target.parent for each in self._drafts):
            _remove_abandoned(target.parent)
        draft = target.with_name(f".memex-{os.urandom(8).hex()}.part")
        try:
            if target.exists():
                # Renaming would get past a file's being read-only.
                target.open("ab").close()
            draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        except OSError as error:
            raise FlowError(f"Cannot write {target}: {error.strerror}.") from error
        self._cleanup.callback(draft.unlink, missing_ok=True)
        with suppress(OSError):  # Some shares have no locks.
            fcntl.flock(self._cleanup.enter_context(draft.open("rb")), fcntl.LOCK_SH)
        if append and (earlier := self.current(target)).exists():
            shutil.copyfile(earlier, draft)
        self._drafts.append(_Draft(target, draft, draft.open("ab")))
        return self._drafts[-1].stream

    def _finished(self) -> dict[Path, Path]:
        return {each.target: each.path for each in self._drafts if each.stream.closed}

    def current(self, path: Path) -> Path:
        """Where to read `path`. A flow that is rewriting a file still reads the old one."""
        return self._finished().get(path.resolve(), path) if self._drafts else path

    def listing(self, folder: Path) -> list[Path]:
        """What the folder holds, with the files that the run has finished."""
        real, drafts = folder.resolve(), {each.path.name for each in self._drafts}
        coming = {target.name for target in self._finished() if target.parent == real}
        return [folder / name for name in sorted(coming.union(os.listdir(folder)) - drafts)]

    def commit(self) -> None:
        for each in self._drafts:
            each.stream.close()
        for target, draft in self._finished().items():
            _sync(draft)
            if target.exists():
                shutil.copymode(target, draft)
        for target, draft in self._finished().items():
            draft.replace(target)

    def discard(self) -> None:
        """Remove what `commit` has not moved."""
        self._drafts.clear()
        self._cleanup.close()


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
