"""Each process's own folder under `staging/`, and the sweeping of dead ones."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from memex.files.locks import is_locked, locked


class Workspace:
    """A temporary folder that stays locked while its process lives."""

    def __init__(self, staging: Path) -> None:
        staging.mkdir(mode=0o700, exist_ok=True)
        self._held = ExitStack()
        with locked(staging):
            self.path = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=staging))
            self._held.enter_context(locked(self.path))

    def close(self) -> None:
        with self._held, locked(self.path.parent):
            shutil.rmtree(self.path, ignore_errors=True)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def sweep(staging: Path) -> set[str]:
    """Remove what dead processes left, and return the names of the files they had in flight."""
    in_flight: set[str] = set()
    staging.mkdir(mode=0o700, exist_ok=True)
    with locked(staging):
        for folder in staging.iterdir():
            if folder.is_dir() and not is_locked(folder):
                in_flight.update(os.listdir(folder))
                shutil.rmtree(folder, ignore_errors=True)
    return in_flight
