"""Office files. Tika reads their text; this opens locked ones and digs out their pictures."""

import hashlib
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.parsers.expat import ExpatError

import olefile
from msgspec.structs import replace

from memex.extract import tika
from memex.extract.model import Extraction, Job
from memex.extract.readers.office_parts import in_order, read_parts

# Bullets and icons lie below this.
_MIN_PICTURE_BYTES = 1500
_MAX_PICTURE_BYTES = 100 << 20
_MAX_MANIFEST_BYTES = 1 << 20
_PICTURE_PART = re.compile(r"(?:^|/)(?:media|pictures)/.*\.(?:png|jpe?g|tiff?|gif|bmp|webp)$")
_PICTURE_STREAMS = ("Data", "Pictures", "WordDocument")
_PICTURE_START = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff[\xe0\xe1\xdb]")
_RTF_PICTURE = re.compile(
    rb"\\(?:png|jpeg)blip(?s:.{0,1000}?)((?:89504e47|ffd8ff)[0-9a-f\s]++)", re.I
)


def read(job: Job) -> Extraction:
    if _is_encrypted_opendocument(job.path):
        return Extraction().lock_for_good()
    with _unlocked(job) as opened:
        extraction = tika.read(opened)
        if extraction.status == "failed" and zipfile.is_zipfile(opened.path):
            with suppress(zipfile.BadZipFile, zlib.error, ExpatError):
                own = read_parts(opened.path)
                extraction = own if own.pages else extraction
    if extraction.status != "locked":
        return extraction
    if job.password and not olefile.isOleFile(job.path):
        return extraction.lock_for_good()
    return extraction.lock(job.password)


def pictures(job: Job) -> Iterator[bytes]:
    """Each picture once, in a fixed order."""
    seen = set()
    with _unlocked(job) as opened:
        if olefile.isOleFile(opened.path):
            found = _in_streams(opened.path)
        else:
            found = (_in_parts if zipfile.is_zipfile(opened.path) else _in_rtf)(opened.path)
        for picture in found:
            digest = hashlib.sha256(picture).digest()
            if len(picture) >= _MIN_PICTURE_BYTES and digest not in seen:
                seen.add(digest)
                yield picture


def _is_encrypted_opendocument(path: str) -> bool:
    """Tika tells only some of them from damaged or empty ones."""
    with (
        suppress(zipfile.BadZipFile, zlib.error, KeyError),
        zipfile.ZipFile(path) as package,
        package.open("META-INF/manifest.xml") as manifest,
    ):
        return b":encryption-data" in manifest.read(_MAX_MANIFEST_BYTES)
    return False


@contextmanager
def _unlocked(job: Job) -> Iterator[Job]:
    """A job for a decrypted copy if the password opens the file, else the job itself."""
    if not (job.password and olefile.isOleFile(job.path)):
        yield job
        return
    from msoffcrypto import OfficeFile, exceptions

    with open(job.path, "rb") as source, tempfile.NamedTemporaryFile() as copy:
        try:
            office = OfficeFile(source)
            if office.is_encrypted():
                office.load_key(password=job.password)
                office.decrypt(copy)
                copy.flush()
                job = replace(job, path=copy.name)
        except (exceptions.DecryptionError, exceptions.FileFormatError):
            pass
        yield job


def _in_parts(path: str) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as package:
        for part in in_order(package):
            if _PICTURE_PART.search(part.filename.lower()) and part.file_size <= _MAX_PICTURE_BYTES:
                yield package.read(part)


def _in_streams(path: str) -> Iterator[bytes]:
    """Word and PowerPoint 97 keep each picture in a record whose header gives its length."""
    with olefile.OleFileIO(path) as storage:
        for name in filter(storage.exists, _PICTURE_STREAMS):
            stream = storage.openstream(name).read()
            for start in (found.start() for found in _PICTURE_START.finditer(stream)):
                # The header, then one or two ids of 16 bytes and a marker, then the picture.
                for body in (start - 17, start - 33):
                    if body >= 8 and stream[body - 5] == 0xF0:
                        length = int.from_bytes(stream[body - 4 : body], "little")
                        yield stream[start : body + length]
                        break


def _in_rtf(path: str) -> Iterator[bytes]:
    for found in _RTF_PICTURE.finditer(Path(path).read_bytes()):
        digits = b"".join(found[1].split())
        yield bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
