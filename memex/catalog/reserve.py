"""Room that is kept back, so that a purge can be written to a full disk and make more."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_NAME, _BYTES = "reserve", 1 << 20


def keep_reserve(folder: Path) -> None:
    with suppress(OSError):
        if not (folder / _NAME).exists() and not _is_tight(folder):
            # Zeros would take no room on a disk that compresses.
            (folder / _NAME).write_bytes(os.urandom(_BYTES))


def spend_reserve(folder: Path) -> None:
    """Give it up if the disk is nearly full."""
    with suppress(OSError):
        if _is_tight(folder):
            (folder / _NAME).unlink()


def _is_tight(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < 4 * _BYTES
