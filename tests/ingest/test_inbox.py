import errno
import os
import shutil
import socket
import time

import pytest

from memex import Memex
from memex.archive.disk import Disk
from memex.ingest import events, inbox, writers
from tests.support.inbox import QUICK, files_in, found, id_of, watching, write
from tests.support.running import eventually
from tests.support.scans import joined_pdf, scanned_pdf, text_pdf


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home", {"watch": QUICK}) as memex:
        yield memex


def emptied(memex):
    return eventually(lambda: not files_in(memex.home.inbox))


def archived(memex, content):
    return memex.store.catalog.get(id_of(content))


def test_a_drop_is_found_at_once_and_leaves_after_the_grace_time(tmp_path):
    with watching(tmp_path, watch={"grace": 3}) as memex:
        began = time.monotonic()
        note = write(memex.home.inbox / "note.txt", "a walrus in the bath")
        assert eventually(lambda: found(memex, "walrus")) == [id_of("a walrus in the bath")]
        eventually(lambda: not note.exists())
        assert time.monotonic() - began >= 3
        eventually(lambda: not os.listdir(memex.home.inbox))
        assert memex.original(id_of("a walrus in the bath")).read_text() == "a walrus in the bath"


def test_a_scanner_writes_an_empty_file_and_then_two_halves(tmp_path):
    pdf = text_pdf("the quokka invoice")
    with watching(tmp_path, watch={"grace": 30}) as memex:
        path = write(memex.home.inbox / "scan.pdf", b"")
        time.sleep(0.3)
        write(path, pdf[: len(pdf) // 2])
        eventually(lambda: archived(memex, pdf[: len(pdf) // 2]))
        with path.open("ab") as file:
            file.write(pdf[len(pdf) // 2 :])
        eventually(lambda: found(memex, "") == [id_of(pdf)])
        assert found(memex, "quokka") == [id_of(pdf)]


def test_an_empty_file_that_was_taken_in_gives_way_to_its_content(memex):
    for content in (b"", text_pdf("the quokka invoice")):
        write(memex.home.inbox / "scan.pdf", content)
        memex.watch_once()
    assert found(memex, "") == [id_of(content)]


def test_a_file_stays_while_its_writer_pauses(tmp_path):
    with watching(tmp_path) as memex:
        path = memex.home.inbox / "slow.txt"
        with path.open("w") as writer:
            writer.write("first part ")
            writer.flush()
            time.sleep(4 * QUICK["grace"])
            assert path.exists()
            writer.write("and the ocelot")
        emptied(memex)
        eventually(lambda: found(memex, "") == [id_of("first part and the ocelot")])


def test_once_leaves_an_open_file_and_says_so(memex):
    with (memex.home.inbox / "slow.txt").open("w") as writer:
        writer.write("half")
        writer.flush()
        report = memex.watch_once()
    assert "open for writing" in report.skipped[0].reason
    assert os.listdir(memex.home.inbox) == ["slow.txt"]


@pytest.mark.parametrize("make", [text_pdf, scanned_pdf])
def test_a_scan_app_rewrites_its_pdf_after_each_page(memex, make):
    pages = [make(f"This is the {word} page of it") for word in ("first", "second", "third")]
    for count in (1, 2, 3):
        pdf = joined_pdf(*pages[:count])
        write(memex.home.inbox / "scan.pdf", pdf)
        memex.watch_once()
        if count == 1:
            memex.tag(id_of(pdf), ["letters"])
    assert found(memex, "first") == found(memex, "tag:letters") == [id_of(pdf)]
    assert len(memex.versions(id_of(pdf))) == 2
    assert memex.view("by_name") == [{"key": None, "value": 1}]


@pytest.mark.parametrize("make", [text_pdf, scanned_pdf])
def test_two_letters_under_one_name_are_two_documents(memex, make):
    for word in ("plumber", "dentist"):
        write(memex.home.inbox / "scan.pdf", make(f"A letter from the {word}"))
        memex.watch_once()
    assert len(found(memex, "letter")) == 2


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_file_replaced_just_as_it_is_removed(tmp_path, moment):
    class Racing(Disk):
        raced = False

        def rename(self, source, target):
            is_race = inbox.LEAVING in str(target) and not self.raced
            self.raced |= is_race
            if is_race and moment == "before":
                write(tmp_path / "inbox/a.txt", "the later one")
            super().rename(source, target)
            if is_race and moment == "after":
                write(tmp_path / "inbox/a.txt", "the later one")

    with Memex(tmp_path, {"watch": QUICK}, disk=Racing()) as memex:
        write(memex.home.inbox / "a.txt", "the earlier one")
        memex.watch_once()
        assert [memex.get(id)["sources"][0]["path"] for id in found(memex, "one")] == ["a.txt"] * 2
        assert not os.listdir(memex.home.inbox)


def test_a_leftover_of_a_removal_is_taken_in_under_its_name(memex):
    write(memex.home.inbox / inbox.LEAVING / "1700000000-ab" / "bills" / "gas.txt", "gas bill")
    memex.watch_once()
    assert memex.get(id_of("gas bill"))["sources"][0]["path"] == "bills/gas.txt"
    assert not os.listdir(memex.home.inbox)


def test_where_writers_cannot_be_seen_a_file_lies_aside_for_a_day(memex, monkeypatch):
    monkeypatch.setattr(writers, "is_local", lambda path: False)
    write(memex.home.inbox / "a.txt", "from the share")
    for _ in range(2):
        memex.watch_once()
        (aside,) = files_in(memex.home.inbox)
        assert inbox.LEAVING in aside
    with open(aside, "a") as late_writer:
        late_writer.write(" and the rest")
    monkeypatch.setattr(inbox, "HOLD_SECONDS", -1)
    memex.watch_once()
    assert found(memex, "share") == [id_of("from the share and the rest")]
    assert not os.listdir(memex.home.inbox)


def test_a_busy_file_is_tried_again(tmp_path, monkeypatch):
    refusals, real_read = [], os.read

    def read(descriptor, size):
        if len(refusals) < 2 and os.readlink(f"/proc/self/fd/{descriptor}").endswith("busy.txt"):
            refusals.append(descriptor)
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        return real_read(descriptor, size)

    monkeypatch.setattr(os, "read", read)
    with watching(tmp_path) as memex:
        write(memex.home.inbox / "busy.txt", "a patient heron")
        eventually(lambda: found(memex, "heron"))
    assert len(refusals) == 2


def test_a_folder_that_sends_no_events(tmp_path, monkeypatch):
    monkeypatch.setattr(events.Hints, "dispatch", lambda self, event: None)
    with watching(tmp_path) as memex:
        for number in range(2):
            write(memex.home.inbox / f"{number}.txt", f"silent {number}")
            emptied(memex)
        assert memex.status().documents == 2


def test_lost_events_bring_a_scan(tmp_path, monkeypatch):
    dispatch = events.Hints.dispatch
    lost = events.events.EventsLostEvent("")
    monkeypatch.setattr(events.Hints, "dispatch", lambda self, event: dispatch(self, lost))
    with watching(tmp_path, watch={"scan_interval": 3600}) as memex:
        time.sleep(0.3)
        write(memex.home.inbox / "a.txt", "an overflowing queue")
        eventually(lambda: found(memex, "overflowing"))


def test_an_old_tree_moved_in_keeps_its_paths_and_its_folders(tmp_path):
    for relative in ("taxes/2010/return.txt", "taxes/receipt.txt"):
        path = write(tmp_path / relative, f"paper {len(relative)}")
        os.utime(path, (1277985600, 1277985600))
    with watching(tmp_path / "home", watch={"scan_interval": 3600}) as memex:
        time.sleep(0.3)
        (tmp_path / "taxes").rename(memex.home.inbox / "taxes")
        emptied(memex)
        eventually(lambda: len(found(memex, "taxes")) == 2)
        document = memex.get(id_of("paper 21"))
        assert document["sources"][0]["path"] == "taxes/2010/return.txt"
        assert (document["year"], document["month"], document["date_source"]) == (2010, 7, "file")
        assert (memex.home.inbox / "taxes/2010").is_dir()


def test_the_inbox_is_deleted_and_made_again(tmp_path):
    with watching(tmp_path, watch={"scan_interval": 3600, "grace": 3600}) as memex:
        for pause, word in ((0, "phoenix"), (0.7, "salamander")):
            shutil.rmtree(memex.home.inbox)
            time.sleep(pause)
            memex.home.inbox.mkdir()
            time.sleep(0.2)
            write(memex.home.inbox / "a.txt", word)
            eventually(lambda word=word: found(memex, word))


def test_unfinished_files_and_litter_are_left_alone(memex):
    names = ["a.pdf.part", "a.pdf.crdownload", "a.pdf.filepart", ".syncthing.a.pdf.tmp", "~$a.docx"]
    names += ["._a.pdf", ".DS_Store", "@eaDir/a.pdf/thumb.jpg", "Thumbs.db", "B.PDF.PART"]
    paths = [str(write(memex.home.inbox / name, f"litter {name}")) for name in names]
    assert memex.watch_once().ids == []
    os.rename(paths.pop(0), memex.home.inbox / "a.pdf")
    assert memex.watch_once().ids == [id_of("litter a.pdf.part")]
    assert files_in(memex.home.inbox) == sorted(paths)


@pytest.mark.parametrize("marked", ["", "phone"])
def test_a_synced_inbox_is_kept_unless_the_user_opts_in(memex, marked, caplog):
    (memex.home.inbox / marked / ".stfolder").mkdir(parents=True)
    photo = write(memex.home.inbox / "phone/photo.txt", "from the phone")
    memex.watch_once()
    assert photo.exists() and found(memex, "phone")
    assert "treated as a kept folder" in caplog.text
    Memex(memex.home.path, {"watch": QUICK | {"empty_synced_inbox": True}}).watch_once()
    assert not photo.exists()


def test_the_same_bytes_under_two_names_are_one_document(memex):
    for name in ("a.txt", "b.txt"):
        write(memex.home.inbox / name, "twins")
    report = memex.watch_once()
    assert (report.added, report.duplicates, report.failed) == (1, 1, 0)
    assert {source["name"] for source in memex.get(id_of("twins"))["sources"]} == {"a.txt", "b.txt"}


@pytest.mark.parametrize("removal", ["rm", "purge"])
def test_dropping_it_again_brings_a_document_back(memex, removal):
    for _ in range(2):
        write(memex.home.inbox / "a.txt", "boomerang")
        memex.watch_once()
        assert found(memex, "boomerang")
        getattr(memex, removal)(id_of("boomerang"))
        assert not found(memex, "boomerang")


def test_trashing_during_the_grace_time_outlasts_a_restart(tmp_path):
    with watching(tmp_path, watch={"grace": 3600}) as memex:
        write(memex.home.inbox / "a.txt", "second thoughts")
        memex.rm(eventually(lambda: found(memex, "thoughts")))
    memex.watch_once()
    assert not found(memex, "thoughts") and not os.listdir(memex.home.inbox)


@pytest.mark.parametrize("harm", [lambda path: write(path, "rot"), os.unlink])
def test_a_duplicate_mends_a_damaged_copy(memex, harm):
    for _ in range(2):
        write(memex.home.inbox / "a.txt", "the only copy")
        memex.watch_once()
        original = memex.original(id_of("the only copy"))
        assert original.read_text() == "the only copy"
        original.chmod(0o600)
        harm(original)


def test_a_copy_damaged_during_the_grace_time_is_mended_before_the_file_leaves(tmp_path):
    with watching(tmp_path, watch={"grace": 3600}) as memex:
        write(memex.home.inbox / "a.txt", "the only copy")
        original = memex.original(eventually(lambda: found(memex, "copy"))[0])
    original.chmod(0o600)
    write(original, "rot")
    memex.watch_once()
    assert original.read_text() == "the only copy" and not os.listdir(memex.home.inbox)


def test_a_full_disk_keeps_the_source_and_work_resumes(tmp_path, caplog):
    class Full(Disk):
        is_full = False

        def write(self, path, chunks, mode=0o600):
            if self.is_full and str(path).endswith(".metadata"):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            super().write(path, chunks, mode)

    disk = Full()
    with watching(tmp_path, disk) as memex:
        disk.is_full = True
        path = write(memex.home.inbox / "a.txt", "no room at the inn")
        eventually(lambda: "The disk is full" in caplog.text)
        time.sleep(2 * QUICK["grace"])
        assert path.exists() and memex.status().documents == 0
        assert not list(memex.home.processed.glob("??/*"))
        disk.is_full = False
        emptied(memex)
        eventually(lambda: found(memex, "inn"))
    assert caplog.text.count("The disk is full") == 1


def test_pipes_sockets_and_links_are_reported_once_and_left(tmp_path, caplog, monkeypatch):
    secret = write(tmp_path / "outside/secret.txt", "not for the memex")
    with watching(tmp_path / "home") as memex, socket.socket(socket.AF_UNIX) as listener:
        monkeypatch.chdir(memex.home.inbox)
        os.mkfifo("pipe")
        listener.bind("socket")
        os.symlink(secret, "link.txt")
        os.symlink(secret.parent, "folder")
        write(memex.home.inbox / "real.txt", "the real thing")
        eventually(lambda: not os.path.exists("real.txt"))
        time.sleep(3 * QUICK["scan_interval"])
        assert memex.status().documents == 1
    assert sorted(os.listdir()) == ["folder", "link.txt", "pipe", "socket"]
    assert [caplog.text.count(f"/{name} alone") for name in os.listdir()] == [1] * 4


def test_odd_names_are_taken_in_and_shown(memex):
    names = [b"caf\xe9.txt", b"two\nlines.txt", b"-dash.txt", b"#hash.txt", b"x" * 251 + b".txt"]
    for number, name in enumerate(names):
        write(memex.home.inbox / os.fsdecode(name), f"odd {number}")
    assert memex.watch_once().added == len(names)
    shown = [memex.get(id_of(f"odd {number}"))["file_name"] for number in range(len(names))]
    assert shown == [name.decode("cp1252") for name in names]
    assert found(memex, "name:café") == [id_of("odd 0")]
    assert not os.listdir(memex.home.inbox)
