"""A memex that watches in a thread of the test, with short waits."""

import hashlib
import os
import threading
from contextlib import contextmanager

from memex import Memex

QUICK = {"settle": 0.05, "grace": 0.6, "scan_interval": 0.3}


@contextmanager
def watching(home, disk=None, **settings):
    settings["watch"] = QUICK | settings.get("watch", {})
    stop, ready = threading.Event(), threading.Event()
    with Memex(home, settings, disk=disk) as memex:
        thread = threading.Thread(target=memex.watch, args=(stop, ready.set))
        thread.start()
        try:
            assert ready.wait(30)
            yield memex
        finally:
            stop.set()
            thread.join(30)
            assert not thread.is_alive()


def write(path, content, age=0):
    """Write a file, and date it `age` seconds back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if age:
        then = path.stat().st_mtime - age
        os.utime(path, (then, then))
    return path


def files_in(folder):
    return sorted(os.path.join(at, name) for at, _, names in os.walk(folder) for name in names)


def found(memex, query):
    return [hit.id for hit in memex.search(query, exact=True).hits]


def id_of(content):
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
