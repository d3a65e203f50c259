"""File system events for one folder. They are only hints: scans find what they miss."""

import logging
import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = logging.getLogger(__name__)

_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileClosedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Hints(events.FileSystemEventHandler):
    """Calls `hint` with each path worth a look; with the root when anything may have changed."""

    def __init__(self, root: str, hint: Callable[[str], None]) -> None:
        self._root, self._hint = root, hint
        self._observer: BaseObserver | None = None
        self._watched: tuple[int, int] | None = None

    def dispatch(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        if isinstance(event, events.EventsLostEvent):
            path = self._root
        elif isinstance(event, events.DirDeletedEvent):
            if path != self._root:
                return
            # The watch has ended for good, and a new folder may get the same inode.
            self._watched = None
        self._hint(path)

    def follow(self) -> bool:
        """Watch the folder that is at the root now. True if that is a new one."""
        stat = os.stat(self._root)
        if self._watched == (stat.st_dev, stat.st_ino):
            return False
        self.close()
        self._watched = stat.st_dev, stat.st_ino
        observer = Observer()
        try:
            observer.schedule(self, self._root, recursive=True, event_filter=_WANTED)
            observer.start()
        except FileNotFoundError:
            # It went just now, and a new folder may get the same inode.
            self._watched = None
            raise
        except OSError as error:
            log.warning("No events for %s (%s); scans will find its files.", self._root, error)
        else:
            self._observer = observer
        return True

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
        self._observer = self._watched = None
