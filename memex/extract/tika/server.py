"""Read a file on the Tika server. Pictures are read apart from this, one to a request."""

import html
import re
from base64 import b64encode
from pathlib import PurePosixPath

from memex.errors import MemexError
from memex.extract.detect import detect
from memex.extract.formats import Format, format_of, load
from memex.extract.model import Extraction, Job
from memex.extract.ocr import scanned_pages
from memex.extract.ocr.spelling import whole_words
from memex.extract.tika.client import error_of, had_ocr, parse, text_of
from memex.extract.tika.result import from_tika, text_limit

_PAGE_START = re.compile(r'<div class="page"\s*/?>')
_TAG = re.compile(r"<[^<>]*>")


def read(job: Job) -> Extraction:
    content_type = detect(job).content_type
    format = format_of(content_type)
    if not (format.scanned and job.settings.tika.all_files):
        return _ask(job, content_type, format)
    # Tika takes a scan with one stamped line for a page of text, so memex judges the pages.
    try:
        own: Extraction = load(str(format.read))(job)
    except MemexError:
        if (tikas := _ask(job, content_type, format)).pages:
            return tikas
        raise
    return own if own.status == "locked" else _merged(own, _ask(job, content_type, format))


def _ask(job: Job, content_type: str, format: Format) -> Extraction:
    is_paged = content_type == "application/pdf"
    with open(job.path, "rb") as file:
        own, *inner = parse(
            job.settings, file, "xml" if is_paged else "text", _headers(job, format)
        )
    # 4.x ignores the headers, so its reply may hold what they turn off.
    inner = [part for part in inner if not (format.entries or (format.pictures and had_ocr(part)))]
    if is_paged:
        text = "\f".join(_pages(text_of(own)))
    else:
        text = "\n\n".join(map(text_of, [own, *inner])).replace("\f", "\n")
    extraction = from_tika(text, own, error_of(own))
    return extraction.lock(job.password) if extraction.status == "locked" else extraction


def _headers(job: Job, format: Format) -> dict[str, str]:
    # Tika logs names, and needs only the extension.
    extension = re.sub(r"[^.0-9A-Za-z]", "", PurePosixPath(job.name).suffix)[:20]
    headers = {
        "Content-Disposition": f"attachment; filename=file{extension}",
        "X-Tika-OCRskipOcr": "true",
        "X-Tika-PDFOcrStrategy": "no_ocr",
        "writeLimit": str(text_limit(job)),
    }
    if format.entries:
        # Its members become documents of their own.
        headers["maxEmbeddedResources"] = "0"
    if job.password:
        headers["Password_Base64_UTF-8"] = b64encode(job.password.encode()).decode()
    return headers


def _pages(markup: str) -> list[str]:
    """Tika's XHTML has its line breaks as text, and may be cut off by an error."""
    before, *pages = _PAGE_START.split(markup.rpartition("</head>")[2])
    return whole_words([html.unescape(_TAG.sub("", page)) for page in pages or [before]])


def _merged(own: Extraction, tikas: Extraction) -> Extraction:
    """Tika's reading, with what the direct reader knows of scans, members and cameras."""
    scanned = set(scanned_pages(own))
    for index, text in enumerate(tikas.pages[: len(own.pages)]):
        if text and index not in scanned:
            own.pages[index] = text
    own.metadata = tikas.metadata | own.metadata
    return own
