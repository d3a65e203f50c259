"""Disks that fail a chosen call, and that tell what a power cut could leave.

The model promises little. A file's content lasts once the file is synced, and a change of a
name once a folder that it touches is. Until then each may be lost on its own, except that a
rename is all or nothing and that changes of one name keep their order.
"""

import errno
import itertools
import os
import random
import sqlite3
import sys
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from memex.archive.disk import Disk

_ROOT = 0


class QuickDisk(Disk):
    """For when the power stays on."""

    def sync(self, paths):
        for path in paths:
            os.stat(path)


@dataclass
class Naming:
    # The node, or None, that each (folder, name) stands for from now on.
    entries: dict
    is_safe: bool = False


@dataclass
class Content:
    node: int
    data: bytes
    is_safe: bool = False


@dataclass
class Sync:
    node: int
    site: tuple


@dataclass
class Catalog:
    data: bytes | None


class FaultyDisk(QuickDisk):
    """Keeps the history of all below `root`. What is there already counts as durable.

    With `code`, call number `fail_at` fails; a full disk then stays full.
    """

    def __init__(self, root, catalog, code=None, fail_at=None):
        self.root, self._catalog = root, catalog
        self.history, self.has_failed = [], False
        self._code, self._fail_at = code, fail_at
        self._calls, self._nodes = itertools.count(), itertools.count(1)
        self._names, self._unknown = {}, set()
        self._lock = threading.RLock()
        self._last_catalog = Catalog(None)
        for path in sorted(root.rglob("*")):
            if catalog.parent not in path.parents:
                self._adopt(path)
        self.note_catalog()

    def drop(self, path, content):
        """Save a file as a user does, durably."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._node(path.parent, is_safe=True)
        self._adopt(path)

    def write(self, path, chunks, mode=0o600):
        data = b"".join(chunks)
        try:
            with self._call(path, needs_room=True):
                self._write(path, data, mode)
        except OSError as error:
            if error.errno == self._code:
                # A full disk takes a part, and an I/O error may come as late as the closing.
                self._write(path, data if error.errno == errno.EIO else data[:-9], mode)
            raise

    def mkdir(self, path):
        with self._call(path, needs_room=True):
            super().mkdir(path)
            self._name({self._entry(path): next(self._nodes)})

    def rename(self, source, target):
        with self._call(target, needs_room=not os.path.lexists(target)):
            super().rename(source, target)
            self._name({self._entry(target): self._node(source), self._entry(source): None})

    def unlink(self, path):
        with self._call(path):
            super().unlink(path)
            self._name({self._entry(path): None})

    def rmdir(self, path):
        with self._call(path):
            super().rmdir(path)
            self._name({self._entry(path): None})

    def sync(self, paths):
        caller = sys._getframe(1)
        site = (caller.f_code.co_filename, caller.f_lineno)
        # One line that serves several steps of its file is a site for each.
        if caller.f_back.f_code.co_filename == site[0]:
            site += (caller.f_back.f_lineno,)
        with self._call("sync"):
            super().sync(paths)
            for path in paths:
                if Path(path).is_relative_to(self.root):
                    self._notice_tidying(path)
                    self.history.append(Sync(self._node(path), site))

    def note_catalog(self):
        """SQLite syncs for itself, so all that it has committed may outlast a cut."""
        data = None
        if self._catalog.exists() and self._catalog.stat().st_size:
            with closing(sqlite3.connect(self._catalog)) as db:
                data = db.serialize()
        if data != self._last_catalog.data:
            self._last_catalog = Catalog(data)
            self.history.append(self._last_catalog)

    def after_cut(self, moment, luck, skipped=None):
        """The files, by relative path, if the power went after that many events.

        A folder's content is None. Syncs from the site `skipped` count for nothing.
        """
        synced, needed, names, contents, catalog = set(), set(), {}, {}, None
        for event in reversed(self.history[:moment]):
            if isinstance(event, Sync) and event.site != skipped:
                synced.add(event.node)
            elif isinstance(event, Content):
                is_safe = event.is_safe or event.node in synced
                contents[event.node] = event.data if is_safe else luck.content(event.data)
            elif isinstance(event, Naming):
                is_safe = event.is_safe or any(folder in synced for folder, _ in event.entries)
                if is_safe or not needed.isdisjoint(event.entries) or luck.keeps():
                    needed.update(event.entries)
                    names = event.entries | names
            elif isinstance(event, Catalog):
                catalog = catalog or event
        children = {}
        for (folder, name), node in names.items():
            if node is not None:
                children.setdefault(folder, []).append((name, node))
        files, unvisited = {}, [("", _ROOT)]
        for prefix, folder in unvisited:
            for name, node in children.get(folder, ()):
                files[prefix + name] = contents.get(node)
                unvisited.append((f"{prefix}{name}/", node))
        if catalog and catalog.data and luck.keeps_catalog:
            files[str(self._catalog.relative_to(self.root))] = catalog.data
        return files

    @contextmanager
    def _call(self, path, needs_room=False):
        with self._lock:
            if self._code is None:
                self.note_catalog()
            elif self._code == errno.EIO or needs_room:
                is_still_full = self.has_failed and self._code == errno.ENOSPC
                if next(self._calls) == self._fail_at or is_still_full:
                    self.has_failed = True
                    raise OSError(self._code, os.strerror(self._code), str(path))
            yield

    def _notice_tidying(self, folder):
        """Folders that came without the disk's knowledge go the same way."""
        for path in [each for each in self._unknown if each.parent == Path(folder)]:
            if not path.exists():
                self._unknown.remove(path)
                self._name({self._entry(path): None})

    def _write(self, path, data, mode):
        with self._lock:
            super().write(path, [data], mode)
            node = next(self._nodes)
            self.history.append(Content(node, data))
            self._name({self._entry(path): node})

    def _adopt(self, path):
        node = next(self._nodes)
        if path.is_file():
            self.history.append(Content(node, path.read_bytes(), is_safe=True))
        self._name({self._entry(path): node}, is_safe=True)

    def _name(self, entries, is_safe=False):
        self._names |= entries
        self.history.append(Naming(entries, is_safe))

    def _entry(self, path, is_safe=False):
        return self._node(Path(path).parent, is_safe), Path(path).name

    def _node(self, path, is_safe=False):
        if Path(path) == self.root:
            return _ROOT
        entry = self._entry(path, is_safe)
        # A folder that was made without the disk's knowledge.
        if self._names.get(entry) is None:
            self._name({entry: next(self._nodes)}, is_safe)
            self._unknown.add(Path(path))
        return self._names[entry]


class Luck:
    """What becomes of all that was not synced. It is asked about the newest change first."""

    def __init__(self, kind, seed=0):
        self.kind, self._random, self._asked = kind, random.Random(seed), 0
        self.keeps_catalog = kind != "any" or self._random.random() < 0.5

    def keeps(self):
        self._asked += 1
        if self.kind == "any":
            return self._random.random() < 0.5
        return self.kind in ("all", "names") or (self.kind == "newest" and self._asked == 1)

    def content(self, data):
        if self.kind != "any":
            return data if self.kind == "all" else b""
        at = self._random.randrange(len(data) + 1)
        flipped = data[:at] + bytes(byte ^ 1 for byte in data[at : at + 1]) + data[at + 1 :]
        return self._random.choice([data, data[:at], data[:at].ljust(len(data), b"\0"), flipped])
