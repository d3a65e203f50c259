import bz2
import gzip
import io
import lzma
import random
import tempfile
from functools import partial

import pytest
import pyzipper

from memex.errors import MemexError
from tests.support.files import docx_file, seven_zip_file, tar_file, zip_file
from tests.support.reading import text_of, unpacked
from tests.support.scans import joined_pdf, text_pdf

FILES = {"a.txt": b"aardvark", "empty": b"", "dir/Köln.txt": b"badger", "../up.txt": b"coyote"}
MAKERS = {
    "zip": zip_file,
    "7z": seven_zip_file,
    "tar": tar_file,
    **{f"tar.{kind}": partial(tar_file, compression=kind) for kind in ("gz", "bz2", "xz")},
}
each_format = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert list(scratch.iterdir()) == []


def names_until_error(job, match, **options):
    names = []
    with pytest.raises(MemexError, match=match):
        for member, _ in unpacked(job, **options):
            names.append(member.name)
    return names


@each_format
def test_members_come_out_and_stay_out_of_the_archives_text(read, make):
    data = make(FILES | {"__MACOSX/._a.txt": b"clutter"})
    extraction = read(data)
    assert (extraction.status, extraction.waits_for) == ("pending", "turn")
    assert extraction.has_members
    assert extraction.pages == ["\n".join(FILES)]
    assert read.members(data) == list(FILES.items())


@each_format
def test_unpacking_resumes(read, make):
    rest = [(member.name, data) for member, data in unpacked(read.job(make(FILES)), skip=2)]
    assert rest == list(FILES.items())[2:]


@each_format
def test_limits(read, make):
    data = make({"small": b"x", "zeros": bytes(2 << 20)})
    before = [] if make in (zip_file, seven_zip_file) else ["small"]
    assert names_until_error(read.job(data), "expands to more", max_bytes=1 << 20) == before
    few = read.job(data, limits={"container_members": 1})
    assert names_until_error(few, "more than 1 files") == before


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_file_has_one_member(read, module):
    assert read.members(module.compress(b"aardvark"), "a.txt.gz") == [("a.txt", b"aardvark")]
    bomb = read.job(module.compress(bytes(3 << 20)))
    assert names_until_error(bomb, "expands to more", max_bytes=1 << 20) == []


@pytest.mark.parametrize("kind", ["zip", "7z", "tar.gz"])
def test_what_lies_before_damage_is_saved(read, kind):
    data = bytearray(MAKERS[kind]({"good": b"fine", "bad": random.Random(1).randbytes(300_000)}))
    if kind == "tar.gz":
        del data[200_000:]
    else:
        data[200_000] ^= 1
    assert read(bytes(data)).has_members
    assert names_until_error(read.job(bytes(data)), "bad is damaged") == ["good"]


def test_an_archive_is_not_refused_for_its_size(read):
    data = tar_file({"big": bytes(2 << 20)})
    assert read(data, limits={"file_mb": 1}).has_members


def test_zip_names_in_a_local_encoding(read):
    name = "年度财务报告和会议记录.txt"
    raw = name.encode("gbk")
    data = zip_file({"x" * len(raw): "words"}).replace(b"x" * len(raw), raw)
    assert read.members(data) == [(name, b"words")]


def aes_zip(files, password):
    file = io.BytesIO()
    with pyzipper.AESZipFile(file, "w", encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(password.encode())
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize(
    "make", [aes_zip, seven_zip_file, partial(seven_zip_file, hide_names=True)]
)
def test_locked_archives(read, make):
    data = make({"a.txt": b"aardvark"}, "sesame")
    for password, reason in ((None, "needs a password"), ("wrong", "does not open")):
        locked = read(data, password=password)
        assert (locked.status, locked.has_members) == ("locked", False)
        assert reason in locked.reason
    assert read(data, password="sesame").has_members
    assert read.members(data, password="sesame") == [("a.txt", b"aardvark")]


def test_a_document_in_a_zip_wrapper_is_no_container(read):
    assert not read(docx_file("words")).has_members
    assert read.members(docx_file("words")) == []


def test_pdf_attachments(read):
    data = joined_pdf(text_pdf("the cover"), attachments={"a.txt": b"aardvark"})
    assert "aardvark" not in text_of(read(data))
    assert read(data).has_members
    assert read.members(data) == [("a.txt", b"aardvark")]
