"""A disk that is missing or full, and an archive that is too new."""

import errno
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from memex import Memex
from memex.archive.disk import Disk
from memex.archive.reader import ArchiveReader
from memex.catalog.transaction import Transaction
from memex.errors import ArchiveError, UnavailableError, describe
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


@pytest.mark.parametrize("trouble", ["unmounted", "stale"])
def test_a_disk_that_fails_during_indexing_leaves_no_document_without_text(
    tmp_path, monkeypatch, trouble
):
    read = ArchiveReader._read

    def fail_at_the_text(self, relative):
        if relative.endswith(".txt") and trouble == "stale":
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        if relative.endswith(".txt") and self.root.exists():
            self.root.rename(tmp_path / "away")
        return read(self, relative)

    with Memex(tmp_path / "home") as memex:
        ids = put(memex.store, "the lighthouse")
        with monkeypatch.context() as patch, pytest.raises((ArchiveError, UnavailableError)):
            patch.setattr(ArchiveReader, "_read", fail_at_the_text)
            memex.followers.embedded.catch_up()
        if trouble == "unmounted":
            (tmp_path / "away").rename(memex.home.processed)
        assert memex.select("lighthouse") == ids


def test_a_lost_text_is_reported_and_indexed_once_it_is_back(tmp_path):
    with Memex(tmp_path / "home") as memex:
        (id,) = put(memex.store, "the lighthouse", name="keeper.txt")
        text = memex.original(id).with_suffix(".txt")
        text.rename(tmp_path / "away")
        assert "verify --repair" in memex.sync().followers["embedded"].refused[id]
        assert (memex.select("keeper"), memex.select("lighthouse")) == ([id], [])
        (tmp_path / "away").rename(text)
        assert not memex.sync().followers["embedded"].refused
        assert memex.select("lighthouse") == [id]


def test_a_commit_into_a_bare_mount_point_is_not_confirmed(tmp_path, monkeypatch):
    gather = Transaction.gather

    def unmount_meanwhile(self, commit):
        gather(self, commit)
        memex.home.processed.rename(tmp_path / "away")
        memex.home.processed.mkdir()

    monkeypatch.setattr(Transaction, "gather", unmount_meanwhile)
    with Memex(tmp_path / "home") as memex, pytest.raises(ArchiveError, match="disk mounted"):
        put(memex.store, "a note")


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
            # By writing until it is full, since a daemon may be writing too.
            with open(self.folder / "filler", "wb", buffering=0) as filler:
                with suppress(OSError):
                    while True:
                        filler.write(bytes(1 << 20))
                filler.truncate(filler.tell() - size)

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


def test_on_a_full_disk_commands_read_and_a_purge_makes_room(small, tmp_path):
    home = small.folder / "home"
    note, film = write(tmp_path / "a.txt", "the first note"), tmp_path / "film.txt"
    with Memex(home) as memex:
        id, large = memex.add([note, write(film, "reel " * 100_000)]).ids
    small.leave_free(0)
    if small.is_real:
        assert [hit["id"] for hit in run_json(home, "search", "first")["hits"]] == [id]
        assert "disk is full" in run(home, "tag", id, "tax", status=1).stderr
    run(home, "purge", large, "--yes")
    assert run_json(home, "tag", id, "tax")["documents"][0]["tags"] == ["tax"]


def test_a_reader_on_a_full_disk_sees_later_changes_and_writes_again(small):
    with Memex(small.folder / "home") as memex:
        (id,) = put(memex.store, "a note")
        memex.sync()
    small.leave_free(0)
    with Memex(small.folder / "home") as first, Memex(small.folder / "home") as second:
        assert first.get(id)["tags"] == second.get(id)["tags"] == []
        small.leave_free(None)
        second.tag(id, ["tax"])
        assert first.get(id)["tags"] == ["tax"]
