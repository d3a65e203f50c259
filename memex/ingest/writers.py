"""Ask the kernel whether any program has a file open for writing."""

import fcntl
import os
import signal
import sys
from typing import Self

from memex.archive.mounts import is_local


class WriterCheck:
    """Holds a read lease, which Linux grants only while there is no writer."""

    def __init__(self, path: str) -> None:
        self._descriptor = -1
        # Whether the answer of `has_writer` means anything.
        self.can_tell = sys.platform == "linux" and is_local(os.path.dirname(path))
        if sys.platform == "linux" and self.can_tell:
            try:
                self._descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                # A writer's arrival is signalled. SIGIO would end the process; SIGURG does nothing.
                fcntl.fcntl(self._descriptor, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(self._descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                pass
            except OSError:
                # Only the file's owner may take a lease.
                self.can_tell = False

    def has_writer(self) -> bool:
        """Whether one had the file open, or has tried to open it since."""
        if sys.platform != "linux" or not self.can_tell:
            return False
        is_open = self._descriptor >= 0
        return not is_open or fcntl.fcntl(self._descriptor, fcntl.F_GETLEASE) != fcntl.F_RDLCK

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)


def has_writer(path: str) -> bool:
    with WriterCheck(path) as check:
        return check.has_writer()
