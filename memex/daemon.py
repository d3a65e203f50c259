"""Keep a memex running: signals, systemd's notices, the log file and changed settings."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from logging.handlers import RotatingFileHandler

from memex.catalog.views import declared_views
from memex.config import Home
from memex.errors import MemexError
from memex.facade.memex import Memex
from memex.ingest.arrival import file_state

log = logging.getLogger(__name__)

_TRIM_SECONDS = 10
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

# Runs beside the watchers for as long as they do.
Service = Callable[[Memex], AbstractContextManager[object]]


class Daemon:
    """Runs until SIGINT or SIGTERM, and starts afresh when a settings file changes."""

    def __init__(self, memex: Memex, service: Service = lambda _: nullcontext()) -> None:
        self._memex, self._service = memex, service
        self._stop = threading.Event()
        self._is_ending = self._is_ready = False
        self._settings_seen = self._settings_state()
        self._next_trim = time.monotonic() + _TRIM_SECONDS

    def run(self, announce: Callable[[Memex], None]) -> None:
        """Call this in the main thread. `announce` is called whenever watching has begun."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._end)
        _keep_heaps_small()
        with _log_file(self._memex.home):
            while not self._is_ending:
                with self._memex as memex, ExitStack() as services:
                    self._is_ready = False
                    memex.watch(self._stop, lambda: self._beat(services, announce))
                self._stop = threading.Event()
                if not self._is_ending:
                    log.info("The settings have changed; starting afresh.")
                    self._memex = Memex(memex.home.path)

    def _end(self, *_: object) -> None:
        self._is_ending = True
        _notify("STOPPING=1")
        # Not here: the interrupted thread may hold the event's lock.
        threading.Thread(target=self._stop.set).start()

    def _beat(self, services: ExitStack, announce: Callable[[Memex], None]) -> None:
        if not self._is_ready:
            self._is_ready = True
            services.enter_context(self._service(self._memex))
            services.enter_context(self._memex.scheduling())
            announce(self._memex)
            _notify("READY=1")
        _notify("WATCHDOG=1")
        if time.monotonic() >= self._next_trim:
            self._next_trim = time.monotonic() + _TRIM_SECONDS
            _give_back_memory()
        if self._settings_seen != (state := self._settings_state()):
            self._settings_seen = state
            try:
                home = Home(self._memex.home.path)
                declared_views(home.settings)
            except MemexError as error:
                log.warning("The old settings stay in force. %s", error)
            else:
                if home.settings != self._memex.home.settings:
                    self._stop.set()

    def _settings_state(self) -> list[str | None]:
        home = self._memex.home
        return [file_state(home.settings_file), file_state(home.stack_settings_file)]


def _keep_heaps_small() -> None:
    """glibc raises these as work goes on, and `malloc_trim` spares the top of a thread's heap."""
    import ctypes

    if option := getattr(ctypes.CDLL(None), "mallopt", None):
        option(_M_TRIM_THRESHOLD, 1 << 20)
        option(_M_MMAP_THRESHOLD, 4 << 20)


def _give_back_memory() -> None:
    """glibc keeps what a burst of work has freed, unless it is asked."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


@contextmanager
def _log_file(home: Home) -> Iterator[None]:
    handler = RotatingFileHandler(
        home.log, maxBytes=2 << 20, backupCount=1, encoding="utf-8", errors="backslashreplace"
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("memex")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()
