"""Where a mirror lies: a folder on this machine, or one reached over ssh."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import dirname
from shlex import join, quote
from typing import NamedTuple

from memex.archive import rsync
from memex.archive.disk import Disk
from memex.archive.mounts import require_mounted
from memex.archive.reader import ArchiveReader
from memex.config import Home
from memex.errors import SettingsError

# rsync writes only here, so a mirror never shows a file that is not whole and synced.
ARRIVING = ".arriving"

_HOST = r"(?:\w[\w.@-]*@)?(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
# rsync expands wildcards in a remote path, and takes :: and :// for its own daemon.
_REMOTE = re.compile(rf"(?P<host>{_HOST}):(?!:|//)(?P<path>[^*?\[\\\x00-\x1f]*)")


class Step(NamedTuple):
    """Changes that are durable before the next step starts. Paths are relative to the mirror."""

    arriving: Sequence[str]
    leaving: Sequence[str]
    folders: Collection[str]


class Place(ABC):
    # As rsync takes it.
    location: str

    @abstractmethod
    def read(self, *names: str) -> list[bytes]:
        """Small text files; one that is missing is empty."""

    @abstractmethod
    def names(self, folders: Iterable[str]) -> list[str]:
        """The names in these folders, all together."""

    @abstractmethod
    def create(self) -> None:
        """Make the folder, but never the one above it, which may be a missing disk."""

    @abstractmethod
    def clear_arriving(self) -> None:
        """Throw away what a run that was cut short has left."""

    @abstractmethod
    def carry_out(self, steps: Sequence[Step]) -> None:
        """Sync what has arrived, and move it into place."""


class LocalFolder(Place):
    def __init__(self, root: Path, disk: Disk) -> None:
        self.location, self._root, self._disk = str(root), root, disk

    def read(self, *names: str) -> list[bytes]:
        paths = (self._root / name for name in names)
        return [path.read_bytes() if path.exists() else b"" for path in paths]

    def names(self, folders: Iterable[str]) -> list[str]:
        return [name for folder in folders for name in ArchiveReader(self._root).names(folder)]

    def create(self) -> None:
        require_mounted(self._root)
        if not self._root.is_dir():
            self._disk.mkdir(self._root)
            self._disk.sync([self._root.parent])

    def clear_arriving(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / ARRIVING)

    def carry_out(self, steps: Sequence[Step]) -> None:
        root, disk = self._root, self._disk
        disk.sync([f"{root}/{ARRIVING}/{name}" for step in steps for name in step.arriving])
        for step in steps:
            for missing in set(step.folders).difference(["", *os.listdir(root)]):
                disk.mkdir(root / missing)
            for name in step.arriving:
                disk.rename(f"{root}/{ARRIVING}/{name}", f"{root}/{name}")
            for name in step.leaving:
                disk.unlink(f"{root}/{name}")
            disk.sync([root / folder for folder in {"", *step.folders}])
        self.clear_arriving()


class SshFolder(Place):
    def __init__(self, host: str, path: str) -> None:
        # Both ssh and rsync start in the remote home.
        path = path if path.startswith("/") else "./" + re.sub("^~(/|$)", "", path)
        self.location = f"{host}:{path}"
        self._host, self._root = re.sub(r"[\[\]]", "", host), quote(path)

    def read(self, *names: str) -> list[bytes]:
        cats = (f"[ ! -e {name} ] || cat {name}; printf '\\0'" for name in map(quote, names))
        found = self._look(cats).split(b"\0")[:-1]
        # A damaged file may hold zeros itself.
        if len(found) > len(names):
            return [self._look([f"cat {quote(name)} || true"]) for name in names]
        return found or [b""] * len(names)

    def names(self, folders: Iterable[str]) -> list[str]:
        paths = (quote(f"./{folder}") for folder in folders)
        listing = self._look(f"[ ! -d {path} ] || ls -A {path}" for path in paths)
        return os.fsdecode(listing).splitlines()

    def create(self) -> None:
        self._run([f"[ -d {self._root} ] || mkdir {self._root}"])

    def clear_arriving(self) -> None:
        self._run([f"cd {self._root}", f"rm -rf {ARRIVING}"])

    def carry_out(self, steps: Sequence[Step]) -> None:
        sync = "sync -f . 2>/dev/null || sync"
        script = [f"cd {self._root}", sync]
        for step in steps:
            by_folder = defaultdict(list)
            for name in step.arriving:
                by_folder[f"./{dirname(name)}"].append(f"{ARRIVING}/{name}")
            script.append(join(["mkdir", "-p", ".", *by_folder]))
            script += [join(["mv", "-f", *names, folder]) for folder, names in by_folder.items()]
            script += [join(["rm", "-f", name]) for name in step.leaving]
            script.append(sync)
        self._run([*script, f"rm -rf {ARRIVING}"])

    def _look(self, script: Iterable[str]) -> bytes:
        return self._run([f"[ -e {self._root} ] || exit 0", f"cd {self._root}", *script])

    def _run(self, script: Iterable[str]) -> bytes:
        # The braces keep sh from running a script that a lost connection has cut off.
        return rsync.run_on(self._host, "\n".join(["{ set -e; umask 077", *script, "}\n"]))


def place_of(target: str, home: Home, disk: Disk) -> Place:
    """As for rsync, a colon before any slash makes a target remote."""
    if remote := _REMOTE.fullmatch(target):
        return SshFolder(remote["host"], remote["path"])
    if ":" in target.partition("/")[0] or not target.strip():
        raise SettingsError(
            f"The mirror {target!r} is neither a folder nor [user@]host:path without wildcards.",
            "Put ./ before a folder that has a colon in its name.",
        )
    root = home.resolve(target)
    for own in (home.inbox, home.processed, home.staging, home.index, *home.kept):
        if root.is_relative_to(own) or (own.is_relative_to(root) and own not in home.kept):
            raise SettingsError(f"The mirror {root} overlaps {own}.", "Choose another folder.")
    return LocalFolder(root, disk)
