"""Remove the temporary copies that in-process Tika leaves when its worker is killed.

Its native code writes them to /tmp whatever TMPDIR says, under names that do not tell whose they
are. So every call holds a shared lock on that folder, and what lies there while nobody does is left
over. Workers have umask 077, so nobody else can read the copies meanwhile.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

FOLDER = Path("/tmp")
_PATTERNS = ("apache-tika-*", "imageio*.tmp")
_POLL_SECONDS = 0.005


@contextmanager
def in_use() -> Iterator[None]:
    with _locked(fcntl.LOCK_SH, 1):
        yield


def remove_leftovers(patience: float = 5) -> None:
    """Call this after a worker was killed, and before promising that a document is gone."""
    if not _copies():
        return
    with _locked(fcntl.LOCK_EX, patience) as alone:
        if alone and not _java_is_running():
            for copy in _copies():
                with suppress(OSError):
                    copy.unlink()


def _copies() -> list[Path]:
    copies = []
    for path in chain.from_iterable(map(FOLDER.glob, _PATTERNS)):
        with suppress(OSError):
            if path.lstat().st_uid == os.getuid() and path.is_file():
                copies.append(path)
    return copies


def _java_is_running() -> bool:
    """A Tika that runs on Java uses the same names, and takes no lock."""
    import psutil

    for process in psutil.process_iter(["name", "uids", "cmdline"]):
        name, uids, words = (process.info[key] for key in ("name", "uids", "cmdline"))
        elsewhere = any(word.startswith("-Djava.io.tmpdir=") for word in words or ())
        if name == "java" and uids and uids.real == os.getuid() and not elsewhere:
            return True
    return False


@contextmanager
def _locked(mode: int, patience: float) -> Iterator[bool]:
    """Anyone may lock the folder, so nothing waits for it without end."""
    folder, deadline = os.open(FOLDER, os.O_RDONLY), time.monotonic() + patience
    try:
        while not (held := _try_lock(folder, mode)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        yield held
    finally:
        os.close(folder)


def _try_lock(folder: int, mode: int) -> bool:
    try:
        fcntl.flock(folder, mode | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
