"""Find the servers' programs, or install them once for all of a user's homes."""

import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from memex.errors import UnavailableError
from memex.files.locks import locked

log = logging.getLogger(__name__)

Command = Sequence[str | Path]

_INSTALLERS = ("micromamba", "mamba", "conda")


def find_program(name: str, package: str = "") -> Path:
    """The program on PATH, else conda-forge's build of it."""
    if found := shutil.which(name):
        return Path(found).resolve()
    package = package or name
    prefix = installed(package, lambda folder: _from_conda(name, package, folder))
    return (prefix / "bin" / name).resolve()


def installed(name: str, install: Callable[[Path], None]) -> Path:
    """A folder in the cache, which `install` makes unless an earlier call has.

    Conda's folders cannot be renamed, so a link, made last, marks the one that is complete.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "memex" / name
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
    log.info("Installing %s with %s. This happens once.", name, Path(command[0]).name)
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
            f"{Path(command[0]).name} could not install {name}.", f"Its output is in {output}."
        )


def _from_conda(name: str, package: str, folder: Path) -> None:
    installer = next(filter(None, map(shutil.which, _INSTALLERS)), None)
    if installer is None:
        raise UnavailableError(
            f"`{name}` is not on PATH.",
            "Install it; or install micromamba, mamba or conda, and memex fetches it.",
        )
    source = ["--override-channels", "--channel", "conda-forge"]
    run_installer(
        package, [installer, "create", "--yes", "--prefix", folder, *source, package], folder.parent
    )
