"""Fail each durable call in turn, and cut the power after each."""

import ast
import errno
import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import memex
from memex.errors import MemexError
from memex.extract import ocr
from memex.ingest import watcher
from memex.search.embedded import writing
from memex.workers.pool import Pool
from tests.durability.story import STEPS, Story, check_before_recovery, holdings
from tests.support.faults import Luck, Sync

every_step = pytest.mark.parametrize("number", range(len(STEPS)), ids=[s.name for s in STEPS])


def _in_this_process(self, function, arguments, seconds):
    result = function(*arguments)
    yield from result if isinstance(result, Iterator) else [result]


class Recording:
    """The story played once without a fault."""

    def __init__(self, root):
        self.story = story = Story(root)
        self.disk = disk = story.new_disk()
        self.spans, self.held, self.passed = [], [], set()
        for step in STEPS:
            story.drop(step, disk)
            start = len(disk.history)
            assert story.play(step, disk)
            disk.note_catalog()
            self.spans.append((start, len(disk.history)))
            self.held.append(holdings(story.files()))
        self.last_files = story.files()
        self.sites = {event.site for event in disk.history if isinstance(event, Sync)}

    def check(self, number, files, *, confirmed, laid_out=False):
        """An edit is there whole or not at all, and a restart finishes taking files in."""
        step = STEPS[number]
        check_before_recovery(files, step.drops)
        may_be_undone = bool(number and step.edit and not confirmed)
        key = number, may_be_undone, _what_a_restart_reads(files)
        if laid_out or key not in self.passed:
            if not laid_out:
                self.story.lay_out(files)
            assert self.story.restart() in self.held[number - may_be_undone : number + 1]
            self.passed.add(key)

    def cut_power(self, number, skipped=None):
        start, end = self.spans[number]
        for moment in range(start, end + 1):
            for kind in ("none", "newest", "names", "any"):
                files = self.disk.after_cut(moment, Luck(kind, seed=moment), skipped)
                with _noting(f"The power went after event {moment}, keeping {kind}."):
                    self.check(number, files, confirmed=moment == end)


def _what_a_restart_reads(files):
    """States that differ only in what is thrown away unread need one restart between them."""
    intent = files.get("home/processed/.incoming/intent") or b""
    is_whole = intent.count(b"\n") == 3
    unread = ("home/staging/",) if is_whole else ("home/staging/", "home/processed/.incoming/")
    return bool(intent), frozenset(f for f in files.items() if not f[0].startswith(unread))


@contextmanager
def _noting(note):
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    # Made now, or it would lie in the folder below, and go with it.
    tmp_path_factory.getbasetemp()
    # Starting workers would take nearly all of the time, and they write nothing durable.
    # The disk is a model here, and memory spares the real one's waits.
    memory = "/dev/shm" if os.path.isdir("/dev/shm") else None
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir=memory) as root:
        patch.setattr(Pool, "_exchange", _in_this_process)
        patch.setattr(watcher, "_LONGEST_RETRY", 0)
        patch.setattr(writing, "_HEAP", 15_000_000)
        patch.setattr(ocr, "installed_languages", lambda settings: {"eng"})
        patch.setattr(tempfile, "tempdir", root)
        yield Recording(Path(tempfile.mkdtemp()).resolve())


def test_the_story_happens_and_no_write_goes_around_the_disk(recording):
    assert all(before != after for before, after in itertools.pairwise(recording.held))
    files = recording.disk.after_cut(len(recording.disk.history), Luck("all"))
    working = ("home/index/", "home/staging/")
    seen = {n: c for n, c in files.items() if c is not None and not n.startswith(working)}
    assert seen == recording.last_files


@every_step
def test_a_power_cut_at_any_moment_loses_nothing(recording, number):
    recording.cut_power(number)


@every_step
@pytest.mark.parametrize("code", [errno.EIO, errno.ENOSPC], ids=errno.errorcode.get)
def test_any_failing_call_loses_nothing(recording, number, code):
    story = recording.story
    before = recording.disk.after_cut(recording.spans[number][0], Luck("all"))
    for call in itertools.count():
        story.lay_out(before)
        disk, confirmed = story.new_disk(code, call), False
        with suppress(OSError, MemexError):
            confirmed = story.play(STEPS[number], disk)
        if not disk.has_failed:
            break
        with _noting(f"Call {call} failed."):
            recording.check(number, story.files(), confirmed=confirmed, laid_out=True)
    assert call > 1 and confirmed


def test_leaving_out_any_sync_makes_the_power_cuts_fail(recording):
    assert [site for site in recording.sites if not _is_missed(recording, site)] == []


def _is_missed(recording, site):
    history = recording.disk.history
    uses = [moment for moment, event in enumerate(history) if getattr(event, "site", None) == site]
    numbers = [
        n for n, (start, end) in enumerate(recording.spans) if any(start <= u < end for u in uses)
    ]
    try:
        # The want of a sync may show only in the step after.
        for number in sorted({*numbers, *(n + 1 for n in numbers if n + 1 < len(STEPS))}):
            recording.cut_power(number, skipped=site)
    except AssertionError:
        return True
    return False


def test_the_story_reaches_every_sync_of_ingest_and_edits(recording):
    package = Path(memex.__file__).parent
    paths = [
        path for part in ("archive", "catalog", "ingest") for path in package.glob(f"{part}/*.py")
    ]
    calls = {
        (str(path), node.lineno)
        for path in [*paths, package / "upkeep/removal.py"]
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "sync"
    }
    unreached = calls - {site[:2] for site in recording.sites}
    # That one only brings the commit's own sync forward, out from under the archive's lock.
    assert [Path(path).name for path, _ in unreached] == ["copying.py"]
