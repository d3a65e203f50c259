"""One worker process, as its parent sees it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

from memex.config.settings import Limits
from memex.files.staging import Workspace

_TUNING = {
    # There is a worker for each core already.
    "OMP_THREAD_LIMIT": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Keep freed memory for the next file, rather than fault it in again.
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
}


class Worker:
    def __init__(self, limits: Limits, staging: Path, niceness: int) -> None:
        # Its own temporary folder, so that nothing outlasts it even when it is killed.
        self._scratch = Workspace(staging)
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = os.pipe()
        arguments = (theirs.fileno(), lifeline, limits.memory_mb, niceness)
        # A new interpreter, not a fork: Tika hangs in a forked process.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "memex.workers.child", *map(str, arguments)],
            pass_fds=arguments[:2],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # Its own group, to be killed as one; not its own session, where niceness is void.
            process_group=0,
            env=os.environ
            | _TUNING
            | {
                "TMPDIR": str(self._scratch.path),
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            },
        )
        theirs.close()
        os.close(lifeline)

    def kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def dispose(self) -> None:
        self.kill()
        self.process.wait()
        self.connection.close()
        os.close(self._lifeline)
        self._scratch.close()
