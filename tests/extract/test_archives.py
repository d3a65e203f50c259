import bz2
import errno
import gzip
import io
import lzma
import random
import struct
import tempfile
import zlib
from functools import partial

import inflate64
import pytest
import pyzipper

from memex.errors import MemexError, UnavailableError
from tests.support.files import docx_file, seven_zip_file, tar_file, zip_file
from tests.support.reading import text_of, unpacked
from tests.support.scans import joined_pdf, text_pdf


def rar_file(files, encrypted=False):
    """Of version 4, with its members stored as they are."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    blocks = [b"Rar!\x1a\7\0", block(0x73, 0, bytes(6))]
    for name, data in files.items():
        sizes = struct.pack("<IIBI", len(data), len(data), 3, zlib.crc32(data))
        rest = struct.pack("<IBBHI", 0x50210000, 29, 0x30, len(name.encode()), 0o100644)
        blocks += block(0x74, 0x8200 | 4 * encrypted, sizes + rest + name.encode()), data
    return b"".join([*blocks, block(0x7B, 0, b"")])


FILES = {"a.txt": b"aardvark", "empty": b"", "dir/Köln.txt": b"badger", "../up.txt": b"coyote"}
MAKERS = {
    "zip": zip_file,
    "7z": seven_zip_file,
    "tar": tar_file,
    "rar": rar_file,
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


@pytest.mark.parametrize("kind", ["zip", "7z", "tar.gz", "rar"])
def test_what_lies_before_damage_is_saved(read, kind):
    data = bytearray(MAKERS[kind]({"good": b"fine", "bad": random.Random(1).randbytes(300_000)}))
    if kind == "tar.gz":
        del data[200_000:]
    else:
        data[200_000] ^= 1
    assert read(bytes(data)).has_members
    assert names_until_error(read.job(bytes(data)), "bad is damaged") == ["good"]


def test_a_damaged_tar_header_is_not_taken_for_the_end(read):
    data = tar_file({"good": b"fine", "worse": b"lost"}).replace(b"worse", b"wxrse")
    assert names_until_error(read.job(data), "damaged") == ["good"]


def test_a_zip_without_its_end_does_not_pass_for_read(read):
    data = zip_file({"a.txt": "aardvark", "b.txt": "badger"})
    data = data[: data.index(b"PK\1\2")]
    extraction = read(data)
    assert extraction.status == "failed" or extraction.has_members
    assert names_until_error(read.job(data), "damaged") == []


def test_a_full_disk_is_no_damage(read, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    job = read.job(zip_file(FILES))
    monkeypatch.setattr(tempfile, "mkstemp", full)
    with pytest.raises(UnavailableError):
        list(unpacked(job))


def test_an_archive_of_stored_text_is_no_text(read):
    files = {"a.txt": b"Nothing but plain words.\n" * 1000}
    assert read.members(rar_file(files)) == list(files.items())


def test_deflate64(read):
    data = random.Random(1).randbytes(40_000) * 3
    deflater = inflate64.Deflater()
    packed = deflater.deflate(data) + deflater.flush()
    facts = struct.pack("<HHHIIIIHH", 21, 0, 9, 0, zlib.crc32(data), len(packed), len(data), 1, 0)
    member = b"PK\3\4" + facts + b"a" + packed
    entry = b"PK\1\2\0\0" + facts + bytes(14) + b"a"
    end = b"PK\5\6" + struct.pack("<IHHIIH", 0, 1, 1, len(entry), len(member), 0)
    assert read.members(member + entry + end) == [("a", data)]


@pytest.mark.parametrize("password", [None, "sesame"])
def test_encryption_that_cannot_be_opened_is_locked(read, password):
    opendocument = {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "encrypted-package": random.Random(1).randbytes(500),
        "META-INF/manifest.xml": "<manifest:file-entry><manifest:encryption-data/>",
    }
    for data in (rar_file(FILES, encrypted=True), zip_file(opendocument)):
        locked = read(data, password=password)
        assert (locked.status, locked.has_members) == ("locked", False)
        assert "Save a copy without it" in locked.reason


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
