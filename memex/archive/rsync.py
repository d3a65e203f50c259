"""Run rsync, and the ssh that it travels over. No other module does."""

import errno
import os
import shlex
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from memex.archive import layout
from memex.errors import UnavailableError
from memex.workers.lifeline import die_with

_SSH = (
    *("ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"),
    *("-o", "ServerAliveInterval=10", "-o", "ServerAliveCountMax=3"),
)
# Without --perms a new file still takes its source's mode, but a share that has none is no error.
_OPTIONS = ("--copy-links", "--chmod=Dgo-rwx", "--rsh", shlex.join(_SSH))
# The parts of one local rsync wait for each other in silence while a huge file is hashed.
_SILENT_SECONDS = 900


def deliver(source: Path, target: Path, digests: Mapping[str, str]) -> None:
    """Copy a flat folder to a new one, and check each file's SHA-256 there. The caller syncs."""
    _rsync("--recursive", "--inplace", "--", f"{source.absolute()}/", f"{target.absolute()}/")
    for name, digest in digests.items():
        if layout.digest(target / name) != digest:
            raise UnavailableError(
                f"The copy of {name} in {target} differs from its source.", "Check that disk."
            )


def copy(source: str, target: str, names: Iterable[str], *options: str) -> list[str]:
    """Copy the named files that differ by checksum between two folders, and name those.

    A folder is an absolute path or `host:path`.
    """
    # Without the dot, rsync takes a name that starts with # for a comment.
    listing = b"".join(os.fsencode(f"./{name}\0") for name in names)
    if not listing:
        return []
    report = _rsync(
        *("--checksum", "--from0", "--files-from=-", "--out-format=%n", *options),
        *("--", f"{source}/", f"{target}/"),
        given=listing,
    )
    return [name for name in os.fsdecode(report).splitlines() if not name.endswith("/")]


def run_on(host: str, script: str) -> bytes:
    """Run a script in `sh` on another machine, whatever its login shell is."""
    return _run([*_SSH, "--", host, "sh"], os.fsencode(script))


def _rsync(*arguments: str, given: bytes = b"") -> bytes:
    # --protect-args keeps a remote path from the remote shell.
    fixed = ("rsync", *_OPTIONS, "--protect-args", f"--timeout={_SILENT_SECONDS}")
    return _run([*fixed, *arguments], given)


def _run(command: Sequence[str], given: bytes) -> bytes:
    program = command[0]
    lifeline, held = os.pipe()
    try:
        with _start(command, lifeline) as process:
            try:
                die_with(lifeline, process.pid)
                output, complaint = process.communicate(given)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
    finally:
        os.close(lifeline)
        os.close(held)
    if process.returncode == 0:
        return output
    lines = complaint.decode(errors="replace").strip().splitlines()
    message = " ".join(lines[:3]) or f"exit status {process.returncode}"
    # rsync's exit status does not tell a full disk; its messages end in the error's number.
    if any(line.endswith((f"({errno.ENOSPC})", f"({errno.EDQUOT})")) for line in lines):
        raise OSError(errno.ENOSPC, message)
    raise UnavailableError(f"{program} failed: {message}")


def _start(command: Sequence[str], lifeline: int) -> subprocess.Popen[bytes]:
    try:
        # In a session of its own it has no terminal, so nothing can ask for a password.
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
            pass_fds=[lifeline],
            start_new_session=True,
        )
    except FileNotFoundError:
        raise UnavailableError(f"{command[0]} is not installed.", "Install it.") from None
