"""A short life of a memex, in steps, and what must hold wherever a step is cut off."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from memex import Memex
from memex.archive import marks
from memex.document import Record, record_id
from memex.errors import MemexError
from tests.support.faults import FaultyDisk, QuickDisk
from tests.support.files import tar_file
from tests.support.inbox import id_of

LETTER, DRAFT = b"A letter about the harbour.\n", b"A draft about the lighthouse.\n"
LONGER, NOTE, EDITED = DRAFT + b"And its keeper.\n", b"Kept apples.\n", b"Kept pears.\n"
MEMBER = b"A member about the ferry.\n"
BOX = tar_file({"ferry.txt": MEMBER, "letter.txt": LETTER})
ROWS = [Record("a", {"title": "Anchor"}), Record("b", {"title": "Buoy"}, [("near", "a")])]


@dataclass
class Step:
    name: str
    drops: dict[str, bytes] = field(default_factory=dict)
    # One of the user's own changes; without it, the step takes in what was dropped.
    edit: Callable | None = None
    copies: dict[str, bytes] = field(default_factory=dict)


STEPS = [
    Step("new home", edit=Memex.status),
    Step("first drops", {"home/inbox/letter.txt": LETTER, "home/inbox/draft.txt": DRAFT}),
    Step("trash", edit=lambda memex: memex.rm(id_of(LETTER))),
    Step("duplicate", {"home/inbox/post/copy.txt": LETTER}),
    Step("tag", edit=lambda memex: memex.tag([id_of(LETTER), id_of(DRAFT)], ["sea"])),
    Step("superseding file", {"home/inbox/draft.txt": LONGER}),
    Step("kept file", {"kept/note.txt": NOTE}),
    Step("edit", edit=lambda memex: memex.edit(id_of(NOTE), title="Fruit", date="2017-11-27")),
    Step("kept edit", {"kept/note.txt": EDITED}),
    Step("container", {"home/inbox/box.tar": BOX}),
    # A copy is back in the inbox, as during the grace time.
    Step("purge", edit=lambda memex: memex.purge(id_of(LONGER)), copies={"draft.txt": LONGER}),
    Step("return", {"home/inbox/again.txt": LONGER}),
    Step("records", edit=lambda memex: memex.write_records("rows", ROWS)),
    # It replaces their batch.
    Step("purged record", edit=lambda memex: memex.purge(record_id("rows", "a"))),
    Step("saved search", edit=lambda memex: memex.save_search("Sea", "tag:sea")),
]


class Story:
    def __init__(self, root):
        self.root = root

    def new_disk(self, *fault):
        return FaultyDisk(self.root, self.root / "home/index/catalog.sqlite", *fault)

    def open(self, disk):
        (self.root / "kept").mkdir(exist_ok=True)
        settings = {"keep": [str(self.root / "kept")], "watch": {"settle": 0}}
        return Memex(self.root / "home", settings | {"limits": {"workers": 1}}, disk=disk)

    def drop(self, step, disk):
        for name, content in step.drops.items():
            disk.drop(self.root / name, content)
        for name, content in step.copies.items():
            disk.drop(self.root / "home/inbox" / name, content)

    def play(self, step, disk):
        """True if memex said that all is done."""
        with self.open(disk) as memex:
            if step.edit:
                step.edit(memex)
                return True
            report = memex.watch_once()
            return not report.failed and not report.unread

    def lay_out(self, files):
        # Tantivy may still touch its lock file.
        while self.root.exists():
            shutil.rmtree(self.root, ignore_errors=True)
        for name, content in {"": None, **files}.items():
            path = f"{self.root}/{name}"
            os.makedirs(path if content is None else os.path.dirname(path), exist_ok=True)
            if content is not None:
                with open(path, "wb") as file:
                    file.write(content)

    def files(self):
        """All but the index and the working folders."""
        files = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {"index", "staging", "locks"}
            for path in (f"{folder}/{name}" for name in names):
                with open(path, "rb") as file:
                    files[os.path.relpath(path, self.root)] = file.read()
        return files

    def restart(self):
        """Start again, check that all is in order, and return what the archive holds."""
        try:
            with self.open(QuickDisk()) as memex:
                problems = [*memex.watch_once().errors, *memex.verify().findings]
        except MemexError as error:
            raise AssertionError("memex does not start") from error
        files = self.files()
        problems += [
            name for name in files if name.startswith(("home/inbox", "home/processed/.in"))
        ]
        problems += os.listdir(self.root / "home/staging")
        assert not problems, problems
        if any(map(is_mark, files)):
            uuid = json.loads(files["home/processed/memex.json"])["uuid"].encode()
            assert files.get("home/archive-id") == uuid, "a missing disk would go unnoticed"
        return holdings(files)


def holdings(files):
    """What a user would miss, read from the archive's files without memex's help."""
    held = {"searches": files.get("home/processed/searches.json")}
    for name, content in sorted(files.items()):
        if name.startswith("home/processed/removed/"):
            held[name] = "purged"
        elif is_batch(name):
            for line in map(json.loads, content.splitlines()):
                held[line["_id"]] = [line["record"], line["layers"], line["trashed"]]
        elif is_mark(name):
            mark = json.loads(content)
            fields = [mark[key] for key in ("title", "tags", "status", "trashed", "superseded")]
            places = sorted(source["path"] for source in mark["sources"])
            text = files[name.replace(".couchdb.json", ".txt")]
            held[mark["_id"]] = [*fields, mark["layers"]["user"], places, text]
    return held


def is_mark(name):
    return (
        name.endswith(".couchdb.json") and name.startswith("home/processed/") and ("/." not in name)
    )


def is_batch(name):
    return name.startswith("home/processed/records/")


def check_before_recovery(files, dropped):
    """Each mark has its pieces, and each dropped file is in the inbox or archived by name."""
    archived = set()
    for name in filter(is_batch, files):
        assert files[name] is None or id_of(files[name]) in name, f"{name} is damaged"
    for name in filter(is_mark, files):
        assert marks.parse(files[name]), f"{name} is damaged"
        mark, original = json.loads(files[name]), name.removesuffix(".couchdb.json")
        assert all(original + suffix in files for suffix in ("", *mark["pieces"])), (
            f"{name} is alone"
        )
        assert id_of(files[original]) == mark["_id"], f"{original} is damaged"
        archived |= {(source["name"], files[original]) for source in mark["sources"]}
    outside = ("home/inbox/", "kept/")
    waiting = {(os.path.basename(n), files[n]) for n in files if n.startswith(outside)}
    lost = {(os.path.basename(name), dropped[name]) for name in dropped} - archived - waiting
    assert not lost, lost
