import io
import os
import subprocess
import sys

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from memex.errors import UnavailableError, WorkerCrash
from memex.extract import tika
from memex.extract.read import read_fully
from memex.extract.readers import html, office
from memex.extract.tika import leftovers
from tests.support.files import docx_file, zip_file
from tests.support.reading import read_quickly, text_of
from tests.support.scans import image_file, scanned_pdf
from tests.support.shared import shared


class CrashingOnce:
    """A pool whose first task kills its worker."""

    def __init__(self, pool):
        self.pool, self.crashed = pool, False

    def run(self, function, *arguments):
        if not self.crashed:
            self.crashed = True
            return self.pool.run(os.abort)
        return self.pool.run(function, *arguments)


def test_the_main_process_loads_no_parser():
    script = "import sys, memex.extract.read; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"chardet", "magic", "iscc_tika", "PIL", "pypdfium2", "selectolax"} & set(loaded)


def test_an_empty_file(read):
    extraction = read(b"", "scan.pdf")
    assert (extraction.status, extraction.pages, extraction.fields["file_type"]) == (
        "ok",
        [],
        "empty",
    )


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        (b"%PDF-1.4\n\xff\x00\x01 cut", "application/pdf"),
        (b"PK\3\4" + bytes(40), "application/zip"),
    ],
)
def test_a_damaged_file_fails_with_a_reason_and_a_type(read, data, content_type):
    extraction = read(data)
    assert (extraction.status, extraction.fields["content_type"]) == ("failed", content_type)
    assert extraction.reason


def test_too_much_text_is_read_up_to_the_limit(read):
    for data in ("word " * 100, docx_file("word " * 100)):
        extraction = read(data, limits={"text_characters": 14})
        assert (extraction.status, extraction.pages) == ("ok", ["word word word"])
        assert "limits.text_characters" in extraction.reason


def test_tika_does_not_cut_long_text(read):
    assert read.text(docx_file("word " * 200_000 + "zebra")).endswith("zebra")


@pytest.mark.parametrize(
    ("start", "status"),
    [(b"%PDF-1.4\n", "failed"), (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "ok"), (b"\1\2\3", "ok")],
)
def test_only_a_document_fails_for_its_size(read, start, status):
    job = read.job(start)
    os.truncate(job.path, 5 << 30)
    extraction = read_quickly(job)
    assert extraction.status == status
    assert "limits.file_mb" in extraction.reason


def test_huge_plain_text_is_sampled(read):
    # The cut falls inside a character.
    extraction = read("xx" + "größer\n" * (1 << 20) + "zebra", "a.log", limits={"file_mb": 1})
    assert extraction.status == "ok" and "only 8 MB were read" in extraction.reason
    assert extraction.pages[0].startswith("xxgrößer") and "zebra" not in extraction.pages[0]


def test_tika_gets_a_turn_when_a_reader_raises(read, monkeypatch):
    monkeypatch.setattr(html, "_parse", None)
    extraction = read("<html><body>zebra</body></html>")
    assert (extraction.status, extraction.pages) == ("ok", ["zebra"])


def test_tika_gets_a_turn_when_a_reader_crashes(read, workers):
    extraction = read_fully(read.job("<html><body>zebra</body></html>"), CrashingOnce(workers))
    assert (extraction.status, extraction.pages) == ("ok", ["zebra"])
    assert read_fully(read.job(zip_file({"a.txt": "zebra"})), CrashingOnce(workers)).has_members
    with pytest.raises(WorkerCrash):
        read_fully(read.job(image_file("zebra", format="PNG")), CrashingOnce(workers))


def test_a_file_waits_for_a_tika_server_that_is_down(read, monkeypatch):
    def down(job):
        raise UnavailableError("The Tika server is down.")

    monkeypatch.setattr(tika, "read", down)
    server = {"url": "http://127.0.0.1:9998"}
    extraction = read(docx_file("zebra"), tika=server)
    assert (extraction.status, extraction.waits_for) == ("pending", "server")
    assert read("a note", tika=server).status == "ok"
    server["all_files"] = True
    assert read("a note", tika=server).waits_for == "server"
    assert read(scanned_pdf("zebra"), tika=server).waits_for == "server"
    assert read(zip_file({"a.txt": "zebra"}), tika=server).has_members


def test_a_container_is_ok_once_read_fully(read, workers):
    extraction = read_fully(read.job(zip_file({"a.txt": "zebra"})), workers)
    assert (extraction.status, extraction.has_members, extraction.reason) == ("ok", True, None)


def test_a_scans_facts_come_from_its_recognised_text(read, workers):
    job = read.job(scanned_pdf("Date: 27 November 2017\nThe mason will come on Thursday morning."))
    assert read_quickly(job).waits_for == "turn"
    fields = read_fully(job, workers).fields
    found = [fields[name] for name in ("date", "language", "content_type")]
    assert found == ["2017-11-27", "en", "application/pdf"]


def test_pictures_in_an_office_file_are_read_later(read, workers):
    job = read.job(docx_file("zebra", [image_file("The pelican has landed", format="PNG")]))
    quick, full = read_quickly(job), read_fully(job, workers)
    assert (quick.waits_for, quick.pages) == ("turn", ["zebra"])
    assert full.status == "ok"
    assert "zebra" in text_of(full) and "pelican" in text_of(full)


def test_pictures_are_found_in_older_formats(read):
    png = image_file("The pelican has landed", format="PNG")
    rtf = r"{\rtf1{\pict\pngblip\picw1{\*\blipuid 00}" + "\n" + png.hex("\n", 64) + "}}"
    assert list(office.pictures(read.job(rtf))) == [png]
    word = read.job(shared("samples/tika/testWORD_embeded.doc").read_bytes())
    assert {picture[-2:] for picture in office.pictures(word)} == {b"\xff\xd9", b"\x60\x82"}


def test_a_locked_office_file(read):
    locked = io.BytesIO()
    filler = " ".join(map(str, range(3000)))
    OOXMLFile(io.BytesIO(docx_file(f"zebra {filler}"))).encrypt("sesame", locked)
    for password, reason in ((None, "needs a password"), ("wrong", "does not open")):
        extraction = read(locked.getvalue(), password=password)
        assert (extraction.status, extraction.pages) == ("locked", [])
        assert reason in extraction.reason
    opened = read(locked.getvalue(), password="sesame")
    assert (opened.status, text_of(opened)[:5]) == ("ok", "zebra")
    assert opened.fields["content_type"].endswith("wordprocessingml.document")


def test_a_strict_workbook_that_tika_refuses(read):
    extraction = read(shared("samples/tika/testEXCEL.strict.xlsx").read_bytes())
    assert {"Test spreadsheet", "13"} <= set(text_of(extraction).splitlines())
    assert extraction.fields["title"] == "Sample Spreadsheet"


def test_tikas_copies_are_removed_unless_it_is_at_work(tmp_path, monkeypatch):
    monkeypatch.setattr(leftovers, "FOLDER", tmp_path)
    monkeypatch.setattr(leftovers, "_java_is_running", lambda: False)
    for name in ("apache-tika-1.tmp", "imageio2.tmp", "other"):
        (tmp_path / name).touch()
    with leftovers.in_use():
        leftovers.remove_leftovers(patience=0)
    assert len(os.listdir(tmp_path)) == 3
    leftovers.remove_leftovers()
    assert os.listdir(tmp_path) == ["other"]
