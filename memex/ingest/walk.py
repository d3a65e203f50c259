"""Find the files under a folder that memex should take."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from stat import S_ISREG

from memex.config import Home

# Downloads and saves in progress, and the litter of systems and file servers.
UNFINISHED_OR_LITTER = (
    *("*.part", "*.partial", "*.crdownload", "*.filepart", "*.download", "*.opdownload"),
    *("*.tmp", "*.!qb", "*.!sync", "~$*", "*~", "thumbs.db", "desktop.ini"),
    *("@eadir", "#recycle", "#snapshot", "$recycle.bin", "system volume information", "lost+found"),
)

NOT_REGULAR = "It is not a regular file."

Tell = Callable[[str, str], None]


class Walker:
    """Follows no links, and skips hidden entries, excluded patterns and memex's own folders.

    `refuse` is told the path of each link or special file, and `fail` of each unreadable
    entry, with the reason.
    """

    def __init__(
        self, home: Home, root: str, exclude: Iterable[str], *, refuse: Tell, fail: Tell
    ) -> None:
        self._prefix = os.path.join(root, "")
        self._refuse, self._fail = refuse, fail
        self._own = {str(path) for path in (home.path, home.inbox, *home.own_paths)}
        patterns = [*UNFINISHED_OR_LITTER, *home.settings.exclude, *exclude]
        # A pattern matches the end of a path, from a name's start; `**/` adds nothing to that.
        ends = (pattern.strip("/").removeprefix("./").removeprefix("**/") for pattern in patterns)
        self._excluded = re.compile("|".join(map(fnmatch.translate, ends)), re.IGNORECASE).match
        self._has_path_patterns = any("/" in pattern.rstrip("/") for pattern in patterns)

    def files(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        pending = [folder]
        while pending:
            folder = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self._report(folder, error)
                continue
            for entry in entries:
                if self._skips(entry.path, entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif stat := self.regular(entry.path):
                    yield entry.path, stat

    def regular(self, path: str) -> os.stat_result | None:
        """The state of a regular file; None for anything else."""
        try:
            stat = os.lstat(path)
        except OSError as error:
            self._report(path, error)
            return None
        if not S_ISREG(stat.st_mode):
            self._refuse(path, "It is a link." if os.path.islink(path) else NOT_REGULAR)
            return None
        return stat

    def reaches(self, path: str) -> bool:
        """Whether a walk from the root would come to this path."""
        while path.startswith(self._prefix):
            folder, name = os.path.split(path)
            if self._skips(path, name):
                return False
            if os.path.join(folder, "") == self._prefix:
                return True
            if os.path.islink(folder):
                return False
            path = folder
        return False

    def _skips(self, path: str, name: str) -> bool:
        if name.startswith("."):
            # A Maildir keeps its mail folders as hidden ones.
            return not (_is_maildir(path) and _is_maildir(os.path.dirname(path)))
        if path in self._own or self._excluded(name):
            return True
        if name == "tmp" and _is_maildir(os.path.dirname(path)):
            return True
        if self._has_path_patterns:
            parts = path.split("/")
            return any(self._excluded("/".join(parts[n:])) for n in self._starts(parts))
        return False

    def _starts(self, parts: list[str]) -> list[int]:
        """A pattern may name the whole path, or its end from the root's own name on."""
        return [1, *range(max(1, self._prefix.count("/") - 1), len(parts))]

    def _report(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._fail(path, f"{error.strerror}.")


def _is_maildir(folder: str) -> bool:
    return os.path.isdir(f"{folder}/cur") and os.path.isdir(f"{folder}/new")
