"""Errors that users can act on. Each carries its remedy and its exit status."""

import errno
from collections.abc import Iterable


class MemexError(Exception):
    """Something failed for a cause that can be told in a line."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class UsageError(MemexError):
    """The request itself is wrong."""

    exit_code = 2


class SettingsError(UsageError):
    """A setting is unknown or has a wrong value."""


class NotFoundError(MemexError):
    """No such document, view or file."""


class ArchiveError(MemexError):
    """The archive is missing, damaged, foreign or too new."""


class UnavailableError(MemexError):
    """A server, disk or program cannot be reached now; trying later may work."""


class WorkerError(MemexError):
    """A task crashed its worker, raised, or ran past the time or memory limit."""


class WorkerCrash(WorkerError):
    """The worker died. The file may be innocent: anything can kill a process."""


class Interrupted(MemexError):
    """Memex is stopping; the work resumes on the next run."""

    def __init__(self, cause: str = "Memex is stopping.", remedy: str = "") -> None:
        super().__init__(cause, remedy)


def describe(error: BaseException) -> str:
    """Any error as a line for users."""
    if isinstance(error, MemexError):
        return str(error)
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "errno", None)
    # The second is SQLite's answer when there is no room for the index of its log.
    if code in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Nothing is lost; make room, and memex goes on."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that a misspelt one most likely means."""
    from difflib import get_close_matches

    return get_close_matches(name, list(known), n=1, cutoff=0)[0]
