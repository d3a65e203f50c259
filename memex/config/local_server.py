"""Find the process of a server that `memex stack` has started, from the server's folder."""

import secrets
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from memex.errors import UnavailableError

MARK = "STACK_SERVER_FOLDER"
STATE_FILE = "state.json"

# By folder. A server keeps its port for as long as it lives, and listing sockets is slow.
_seen_listening: dict[str, psutil.Process] = {}


class State(msgspec.Struct):
    port: int = 0
    pid: int = 0
    secret: str = msgspec.field(default_factory=lambda: secrets.token_hex(24))


def saved_state(folder: Path) -> State:
    try:
        return msgspec.json.decode((folder / STATE_FILE).read_bytes(), type=State)
    except FileNotFoundError:
        return State()


def mark_of(folder: Path) -> str:
    """Unlike a path, this stays the same in a moved home and differs in a copied one."""
    stat = folder.stat()
    return f"{stat.st_dev}:{stat.st_ino}"


def processes(folder: Path, state: State) -> list[psutil.Process]:
    """The server and its children. A process that only has its old number is not it."""
    with suppress(psutil.Error, FileNotFoundError):
        if state.pid:
            process = psutil.Process(state.pid)
            if process.environ().get(MARK) == mark_of(folder):
                return [process, *process.children(recursive=True)]
    return []


def listener(folder: Path, state: State) -> psutil.Process | None:
    """The one of its processes that holds its port. Another program may have taken that."""
    for process in processes(folder, state):
        with suppress(psutil.Error):
            if any(s.laddr and s.laddr.port == state.port for s in process.net_connections()):
                return process
    return None


def require_listening(folder: str, title: str) -> None:
    """Before a request: anyone can listen on a free port, and would get secrets and documents."""
    with suppress(KeyError, psutil.Error):
        known = _seen_listening[folder]
        if known.is_running() and known.status() != psutil.STATUS_ZOMBIE:
            return
    if not (found := listener(Path(folder), saved_state(Path(folder)))):
        raise UnavailableError(f"{title} is not running.", "`memex stack up` starts it.")
    _seen_listening[folder] = found
