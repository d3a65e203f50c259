"""A disk that is missing or full, and an archive that is too new."""

import errno
import os
import shutil
import subprocess

import pytest

from memex import Memex
from memex.archive.disk import Disk
from memex.errors import ArchiveError, describe
from tests.support.documents import put
from tests.support.inbox import files_in, found, id_of, watching, write
from tests.support.running import eventually, run, run_json


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    home = tmp_path / "home"
    put(Memex(home).store, "a note")
    identity = home / "processed/memex.json"
    identity.write_text(identity.read_text().replace('"format":1', '"format":2'))
    before = files_in(home / "processed")
    for command in (["status"], ["verify", "--repair"], ["add", __file__], ["watch", "--once"]):
        assert "has format 2" in run(home, *command, status=1).stderr
    assert files_in(home / "processed") == before


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_an_unmounted_archive_is_an_error_and_the_inbox_waits(tmp_path, leaves_mount_point):
    home, disk = tmp_path / "home", tmp_path / "disk"
    write(home / "memex.toml", f'processed = "{disk}"')
    with watching(home) as memex:
        put(memex.store, "a note")
        disk.rename(tmp_path / "away")
        if leaves_mount_point:
            disk.mkdir()
        dropped = write(home / "inbox/new.txt", "a new note")
        with pytest.raises(ArchiveError, match="Is its disk mounted"):
            memex.search("note")
        assert "Is its disk mounted?" in run(home, "add", __file__, status=1).stderr
        assert dropped.exists() and not files_in(disk)
        (tmp_path / "away").rename(disk)
        eventually(lambda: not dropped.exists())
        eventually(lambda: len(found(memex, "note")) == 2)


def test_the_remedy_for_a_lost_archive_gives_an_empty_memex(tmp_path):
    home = tmp_path / "home"
    run(home, "add", write(tmp_path / "old.txt", "old note"))
    shutil.rmtree(home / "processed")
    assert f"delete {home}/archive-id" in run(home, "status", status=1).stderr
    os.unlink(home / "archive-id")
    run(home, "add", write(tmp_path / "new.txt", "new note"))
    assert [hit["file_name"] for hit in run_json(home, "search", "note")["hits"]] == ["new.txt"]


class SmallDisk(Disk):
    """A real one where mounting is allowed, and otherwise one that only acts full."""

    def __init__(self, folder):
        self.folder, self.acts_full = folder, False
        mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
        self.is_real = not subprocess.run(mount, capture_output=True).returncode

    def leave_free(self, size):
        (self.folder / "filler").unlink(missing_ok=True)
        self.acts_full = not self.is_real and size is not None
        if self.is_real and size is not None:
            write(self.folder / "filler", bytes(shutil.disk_usage(self.folder).free - size))

    def write(self, path, chunks, mode=0o600):
        if self.acts_full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        super().write(path, chunks, mode)


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small").mkdir()
    disk = SmallDisk(tmp_path / "small")
    yield disk
    if disk.is_real:
        subprocess.run(["umount", "--lazy", disk.folder], check=True)


def test_wherever_the_disk_fills_up_searches_go_on_and_work_resumes(small, monkeypatch):
    monkeypatch.setattr("memex.ingest.watcher._LONGEST_RETRY", 0.2)
    home, refused = small.folder / "home", 0
    with watching(home, small) as memex:
        (first,) = put(memex.store, "the first note")
        assert eventually(lambda: found(memex, "first")) == [first]
        for pages in (0, 1, 2, 4, 6, 9, 14, 24, 40):
            text = f"arrival{pages}x"
            hidden = write(home / "inbox/.hidden", text)
            small.leave_free(pages * 4096)
            dropped = hidden.rename(home / f"inbox/{pages}.txt")
            try:
                memex.tag(first, [text])
            except Exception as error:
                assert "disk is full" in describe(error)
                refused += 1
            assert found(memex, "first") == [first]
            small.leave_free(None)
            eventually(lambda dropped=dropped: not dropped.exists())
            assert memex.original(id_of(text)).read_text() == text
        assert refused and memex.verify().findings == []


def test_commands_tell_of_a_full_disk(small, tmp_path):
    home = small.folder / "home"
    id = run_json(home, "add", write(tmp_path / "a.txt", "the first note"))["ids"][0]
    small.leave_free(0)
    if small.is_real:
        assert "disk is full" in run(home, "tag", id, "tax", status=1).stderr
    small.leave_free(None)
    assert run_json(home, "tag", id, "tax")["documents"][0]["tags"] == ["tax"]
