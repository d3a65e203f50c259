"""Have the limited workers make what is shown, and keep it for the next time."""

import os
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from memex.config import Home
from memex.workers.pool import Pool

# Raise it when what the tasks make changes.
_VERSION = 1
_SECONDS = 60
_CACHE_BYTES = 500 << 20
_TRIM_EVERY = _CACHE_BYTES // 20


class Studio:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.cache / "display"
        self._lock = threading.Lock()
        self._pool: Pool | None = None
        self._until_trim = 0

    def cached(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._path(name).read_bytes() or None
        return None

    def make(self, task: str, *arguments: Any) -> bytes:
        """Call `module.function` of this package in a worker."""
        with self._lock:
            if self._pool is None:
                self._pool = Pool(self._home.settings.limits, self._home.staging, niceness=2)
            pool = self._pool
        return pool.run(_call, task, *arguments, seconds=_SECONDS)

    def keep(self, name: str, content: bytes) -> None:
        # On a full disk, documents can still be read.
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder) as draft:
                draft.write(content)
                draft.flush()
                os.link(draft.name, self._path(name))
            self._until_trim -= len(content)
            if self._until_trim < 0:
                self._until_trim = _TRIM_EVERY
                self._trim()

    def forget(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.close()
            self._pool = None

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.{_VERSION}"

    def _trim(self) -> None:
        """Drop the oldest files until the rest fit."""
        files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        room = _CACHE_BYTES
        for stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
            room -= stat.st_size
            if room < 0:
                os.unlink(path)


def _call(task: str, *arguments: Any) -> bytes:
    """By name, so that only the worker imports the parsers."""
    module, _, function = task.partition(".")
    made: bytes = getattr(import_module(f"memex.extract.display.{module}"), function)(*arguments)
    return made
