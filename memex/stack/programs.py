"""Find the servers' programs, or install them once for all of a user's homes."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from memex.errors import UnavailableError
from memex.files.locks import locked

log = logging.getLogger(__name__)

Command = Sequence[str | Path]


def find_program(name: str, package: str = "") -> Path:
    """The program on PATH, else conda-forge's build of it."""
    if found := shutil.which(name):
        return Path(found).resolve()
    package = package or name
    prefix = installed(package, lambda folder: _from_conda(package, folder))
    return (prefix / "bin" / name).resolve()


def installed(name: str, install: Callable[[Path], None]) -> Path:
    """A folder in the cache, which `install` makes unless an earlier call has.

    Conda's folders cannot be renamed, so a link, made last, marks the one that is complete.
    """
    cache = (
        Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute()
        / "memex"
        / name
    )
    link = cache / "current"
    cache.mkdir(parents=True, exist_ok=True)
    with locked(cache):
        if not link.exists():
            link.unlink(missing_ok=True)
            for unfinished in cache.iterdir():
                shutil.rmtree(unfinished, ignore_errors=True)
            folder = Path(tempfile.mkdtemp(dir=cache)) / name
            install(folder)
            link.symlink_to(folder)
    return link.resolve()


def run_installer(name: str, command: Command, folder: Path, **variables: str) -> None:
    """Run a command in `folder`, and keep its output there."""
    log.info("Installing %s. This happens once.", name)
    output = folder / "install.log"
    with output.open("wb") as file:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
        )
    if done.returncode:
        raise UnavailableError(
            f"Could not install {name}.", f"Check the network. The cause is in {output}."
        )


def _from_conda(package: str, folder: Path) -> None:
    """In a process of its own, so that no daemon carries the installer."""
    command: Command = [sys.executable, "-m", "memex.stack.conda", package, folder]
    run_installer(package, command, folder.parent)
