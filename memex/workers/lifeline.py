"""Make child processes end with the process that started them."""

import fcntl
import os
import signal
import sys


def die_with(lifeline: int, group: int) -> None:
    """Have the kernel kill a process group when the other end of a pipe closes.

    That works even while native code spins, and takes the programs that it started along.
    """
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
