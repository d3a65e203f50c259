"""The worker's side: run the tasks that arrive until the parent goes."""

import os
import resource
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait

from memex.errors import MemexError, WorkerError
from memex.workers.lifeline import die_with


def serve(channel: int, lifeline: int, memory_mb: int, niceness: int) -> None:
    # Parsers leave copies of what they read in temporary files.
    os.umask(0o077)
    die_with(lifeline, os.getpgrp())
    # A parent that died before this sends no signal, yet its first task may be waiting.
    if wait([lifeline], 0):
        return
    os.nice(niceness)
    if sys.platform == "linux":
        # Tika's native code panics under RLIMIT_AS.
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20, memory_mb << 20))
    # A core dump would hold the document.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection = Connection(channel)
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        try:
            result = function(*arguments)
            for item in result if isinstance(result, Iterator) else [result]:
                connection.send(("item", item))
            connection.send(("end", None))
        except MemexError as error:
            connection.send(("error", error))
        except MemoryError:
            connection.send(("error", WorkerError(f"Reading it took more than {memory_mb} MB.")))
        except Exception as error:
            connection.send(("error", WorkerError(f"{type(error).__name__}: {error}")))


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
