"""Which code reads which type. A new reader is one module and one entry in `FORMATS`."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple


class Format(NamedTuple):
    """Functions are named as `module.function` below `memex.extract`, and imported on first use."""

    # (job) -> Extraction. None leaves the file to Tika.
    read: str | None = None
    # (job) -> a context manager that gives a container's entries.
    entries: str | None = None
    # (job) -> the bytes of each picture inside, for OCR.
    pictures: str | None = None
    # Its pages may need OCR.
    scanned: bool = False
    # The reader never holds the whole file, so `limits.file_mb` does not apply.
    streams: bool = False
    # For a kind of plain text, which only its name tells from others. Its key is then one type.
    suffixes: str = ""


def _container(module: str, *, streams: bool = True) -> Format:
    return Format(f"containers.{module}.read", f"containers.{module}.entries", streams=streams)


def _text(suffixes: str = "", function: str = "read") -> Format:
    return Format(f"readers.plain.{function}", streams=True, suffixes=suffixes)


MARKDOWN = "text/markdown"
OTHER = Format()
# Patterns of Tika's type names. The first match counts.
FORMATS = {
    "text/html application/xhtml+xml": Format("readers.html.read"),
    "application/xml application/rdf+xml": Format("readers.xml.read"),
    "application/json": _text(".json .jsonl .ndjson", "read_json"),
    "text/calendar text/x-vcard": _text(function="read_folded"),
    MARKDOWN: _text(".md .markdown .mdown .mkd .mdx .qmd .rmd"),
    "text/csv": _text(".csv"),
    "text/tab-separated-values": _text(".tsv"),
    "text/x-rst": _text(".rst"),
    "application/x-tex": _text(".tex"),
    "text/*": _text(),
    "application/pdf": Format("pdf.read", "containers.attachments.entries", scanned=True),
    "image/jpeg image/png image/tiff image/gif image/bmp image/webp image/hei[cf]* image/avif "
    "image/jp[2x] image/x-portable-*": Format("image.read", scanned=True),
    "audio/*": Format("readers.audio.read", streams=True),
    "application/msword application/rtf application/vnd.ms-excel* application/vnd.ms-powerpoint* "
    "application/vnd.openxmlformats-* application/vnd.oasis.opendocument.* application/x-tika-*": (
        Format("readers.office.read", pictures="readers.office.pictures")
    ),
    "application/zip": _container("zip"),
    "application/x-7z-compressed": _container("sevenzip"),
    "application/x-rar application/vnd.rar": _container("rar"),
    "application/x-tar application/x-gtar application/gzip application/x-bzip2 application/x-xz": (
        _container("tar")
    ),
    "application/mbox": _container("mbox"),
    "message/rfc822 application/vnd.ms-outlook": _container("message", streams=False),
}


@cache
def format_of(content_type: str) -> Format:
    for patterns, found in FORMATS.items():
        if any(fnmatchcase(content_type, pattern) for pattern in patterns.split()):
            return found
    return OTHER


@cache
def load(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(".")
    return getattr(import_module(f"memex.extract.{module}"), function)  # type: ignore[no-any-return]
