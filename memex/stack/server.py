"""One server on loopback, with all that is its own in one folder."""

import os
import secrets
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import ClassVar

import msgspec
import psutil

from memex.archive.disk import Disk
from memex.config import local_server
from memex.errors import UnavailableError
from memex.stack.programs import Command

HOST = "127.0.0.1"
# Below the ports that systems hand to outgoing connections, so that one stays free while unused.
_PORTS = range(20_000, 32_000)
_START_SECONDS = 120
_STOP_SECONDS = 15
_POLL_SECONDS = 0.02
# Other variables could configure a server, or hand it secrets.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "TESSDATA_PREFIX")


class Server(ABC):
    """It outlives the process that starts it, and any other can find and stop it."""

    # Its section in the settings.
    name: ClassVar[str]
    title: ClassVar[str]
    # Answers 200 without a login once the server is ready.
    health_path: ClassVar[str]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.data = folder / "data"
        self.log = folder / "server.log"
        self._state = local_server.saved_state(self.folder)

    @staticmethod
    @abstractmethod
    def install() -> Path:
        """Its program, which is fetched if it is missing."""

    @abstractmethod
    def prepare(self) -> tuple[Command, dict[str, str]]:
        """Configure it. Gives its command, and the variables that it needs."""

    def settings(self) -> dict[str, str]:
        """What points a home at it."""
        return {"url": self.url}

    def login(self) -> dict[str, str]:
        """What other programs need to use it."""
        return self.settings()

    @property
    def port(self) -> int:
        return self._state.port

    @property
    def secret(self) -> str:
        return self._state.secret

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def processes(self) -> list[psutil.Process]:
        return local_server.processes(self.folder, self._state)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        while not (self.port and _is_free(self.port)):
            self._state.port = secrets.choice(_PORTS)
        command, variables = self.prepare()
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        Disk().replace(self.log, b"")
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                env=inherited | variables | {local_server.MARK: local_server.mark_of(self.folder)},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                umask=0o077,
            )
        self._state.pid = self._process.pid
        self._save_state()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            if not _runs(self._state.pid) or time.monotonic() > deadline:
                raise UnavailableError(f"{self.title} did not start.", f"See {self.log}.")
            time.sleep(_POLL_SECONDS)

    def stop(self, patience: float = _STOP_SECONDS) -> None:
        """Ask it to end, and kill what is left of it after `patience` seconds."""
        processes = self.processes()
        if processes and patience:
            with suppress(psutil.NoSuchProcess):
                processes[0].terminate()
            _wait_for_end(processes, patience)
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        _wait_for_end(processes, _STOP_SECONDS)
        if self._is_last_started():
            self._state.pid = 0
            self._save_state()

    def has_crashed(self) -> bool:
        """Whether it ended although nobody stopped it, and nobody has started it since."""
        return self._is_last_started() and not self.processes()

    def _is_last_started(self) -> bool:
        return bool(self._state.pid) and self._state == local_server.saved_state(self.folder)

    def _save_state(self) -> None:
        Disk().replace(self.folder / local_server.STATE_FILE, msgspec.json.encode(self._state))

    def _answers(self) -> bool:
        if not local_server.listener(self.folder, self._state):
            return False
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(HOST, self.port, timeout=5)) as connection,
        ):
            connection.request("GET", self.health_path)
            return connection.getresponse().status == 200
        return False


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def _runs(pid: int) -> bool:
    """An ended process stays a zombie for as long as nobody asks for its status."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def _wait_for_end(processes: list[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(_runs(each.pid) for each in processes) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
