import os
import shutil
import threading

import pytest

from memex import Memex
from memex.extract import read
from memex.extract.ocr import languages
from memex.ingest import quick_read, slow_read
from tests.support import bad_parsers
from tests.support.inbox import found, id_of, watching, write
from tests.support.running import eventually
from tests.support.scans import image_file, scanned_pdf, text_pdf


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home") as memex:
        yield memex


def test_parsers_that_crash_hang_or_bloat_fail_only_their_files(tmp_path, monkeypatch):
    monkeypatch.setattr(quick_read.read, "read_each", bad_parsers.read_each)
    monkeypatch.setattr(read, "read_fully", bad_parsers.read_fully)
    for name in ("a", "crash", "d", "glutton", "h", "hang", "z"):
        write(tmp_path / "inbox" / f"{name}.txt", f"content of {name}")
    settings = {"inbox": str(tmp_path / "inbox"), "limits": {"parse_seconds": 4}}
    with Memex(tmp_path / "home", settings) as memex:
        report = memex.watch_once()
        crashes = (tmp_path / "crashes").read_text()
        memex.watch_once()
        assert {each.file_name: (each.status, each.reason) for each in report.unread} == {
            "crash.txt": ("failed", "Its parser crashed (Aborted)."),
            "hang.txt": ("failed", "Reading it took more than 4 s."),
            "glutton.txt": ("failed", "Reading it took more than 3072 MB."),
        }
        assert len(found(memex, "content")) == 4 and found(memex, "name:crash")
        assert (tmp_path / "crashes").read_text() == crashes == "xxxx"
        assert not os.listdir(memex.home.inbox)

        monkeypatch.undo()
        assert not memex.retry().unread
        assert len(found(memex, "content")) == 7


def test_a_file_that_ends_all_of_memex_is_given_up(memex, tmp_path, monkeypatch):
    def die(job, pool):
        raise SystemExit

    monkeypatch.setattr(read, "read_fully", die)
    monkeypatch.setattr(slow_read, "_MAX_STRIKES", 2)
    scan = write(tmp_path / "scan.png", image_file("a fatal page"))
    for _ in range(2):
        with pytest.raises(SystemExit):
            memex.add(scan)
    assert "ended each time" in memex.add(scan).unread[0].reason


def test_a_scan_is_findable_by_name_and_drops_go_on_while_it_is_read(tmp_path, monkeypatch):
    may_finish, read_fully = threading.Event(), read.read_fully
    monkeypatch.setattr(read, "read_fully", lambda *a: may_finish.wait(60) and read_fully(*a))
    with watching(tmp_path) as memex:
        write(memex.home.inbox / "contract.pdf", scanned_pdf("The tenant keeps a tortoise"))
        eventually(lambda: found(memex, "contract status:pending"))
        write(memex.home.inbox / "note.txt", "a quick hare")
        eventually(lambda: found(memex, "hare"))
        backlog = eventually(lambda: (b := memex.status().backlog).pages and b)
        assert backlog.pages == 1 and backlog.seconds_left >= 1
        may_finish.set()
        eventually(lambda: found(memex, "tortoise status:ok"))
        eventually(lambda: memex.status().backlog.seconds_left is None)


def test_scans_wait_for_language_data_and_are_read_once_it_is_there(memex, tmp_path):
    system = languages.data_folder(memex.home.settings)
    (tmp_path / "tessdata").mkdir()
    with watching(memex.home.path, ocr={"data": str(tmp_path / "tessdata")}) as memex:
        write(memex.home.inbox / "scan.png", image_file("The patient pelican waits"))
        (id,) = eventually(lambda: found(memex, "status:pending"))
        eventually(lambda: "tesseract-ocr-eng" in memex.get(id)["reason"])
        (problem,) = [check for check in memex.doctor() if not check.ok]
        assert "tesseract-ocr-eng" in problem.remedy
        shutil.copy(system / "eng.traineddata", tmp_path / "draft")
        os.rename(tmp_path / "draft", tmp_path / "tessdata/eng.traineddata")
        eventually(lambda: found(memex, "pelican status:ok"))


def test_a_passing_fault_is_retried_unasked(tmp_path, monkeypatch):
    faults, read_fully = [OSError(5, "Input/output error")] * 2, read.read_fully

    def flaky(job, pool):
        if faults:
            raise faults.pop()
        return read_fully(job, pool)

    monkeypatch.setattr(read, "read_fully", flaky)
    monkeypatch.setattr(slow_read, "_FIRST_DELAY", 0.2)
    with watching(tmp_path) as memex:
        write(memex.home.inbox / "scan.png", image_file("The stubborn badger digs"))
        eventually(lambda: found(memex, "badger"))
    assert not faults


def test_a_locked_pdf_stays_readable_through_a_new_extraction(memex, tmp_path):
    pdf = text_pdf("the secret axolotl", password="hunter2")
    memex.add(write(tmp_path / "payslip.pdf", pdf))
    assert found(memex, "payslip status:locked") == [id_of(pdf)]
    memex.retry(password="hunter2")
    memex.reindex(extract=True)
    assert found(memex, "axolotl status:ok") == [id_of(pdf)]
    assert memex.original(id_of(pdf)).read_bytes() == pdf


def test_extracting_again_uses_the_current_readers_and_keeps_edits(memex, tmp_path):
    note = write(tmp_path / "a.md", "# Found title\n\nabout lemurs #zoo #draft")
    ids = memex.add([note, write(tmp_path / "b.png", image_file("The scanned meerkat stands"))]).ids
    memex.edit(ids, title="My title")
    memex.tag(ids, ["mine"], remove=["draft"])
    with memex.store.change() as transaction:
        for document in map(transaction.get, ids):
            transaction.put(document, pieces={".txt": b"an old reading", ".metadata": b"{}"})
    memex.reindex(extract=True)
    assert found(memex, "lemurs") + found(memex, "meerkat") == ids
    assert not found(memex, "reading")
    assert [memex.get(ids[0])[key] for key in ("title", "tags")] == ["My title", ["mine", "zoo"]]
