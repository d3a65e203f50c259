"""Find a file's type from its content. The name only tells kinds of plain text apart."""

import os
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import magic

from memex.extract.formats import FORMATS, MARKDOWN, format_of
from memex.extract.model import Job
from memex.text.decode import encoding_of

UNKNOWN = "application/octet-stream"
OLE = "application/x-tika-msoffice"
OOXML = "application/x-tika-ooxml"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# A sender with a time or alone, and then a header. Not every mailbox escapes "From " in a body.
MBOX_SEPARATOR = re.compile(
    rb"From (?:[^\n]{0,900} \d\d?:\d\d[^\n]{0,40}\d{4}[^\n]{0,40}|\S{0,200}[ \r]{0,9})\n"
    rb"(?=>?[!-9;-~]{1,200}:|>From )"
)

_HEAD_BYTES = 1 << 14
_OPENING_BYTES = 1 << 13
# libmagic's names that differ from Tika's.
_TIKA_NAMES = {
    "application/encrypted": f"{OOXML}-protected",
    "application/x-gzip": "application/gzip",
    "audio/flac": "audio/x-flac",
    "audio/x-m4a": "audio/mp4",
    "audio/x-wav": "audio/vnd.wave",
    "image/x-ms-bmp": "image/bmp",
    "text/rtf": "application/rtf",
}
_TEXT_SUFFIXES = {suffix: name for name, f in FORMATS.items() for suffix in f.suffixes.split()}
_TEXT_SIGNATURE = re.compile(
    rb"""(?P<pdf>%PDF-\d)|(?P<rtf>\{\\rtf)|(?P<postscript>%!PS)|(?P<pixmap>P[1-6]\s+(?:\#.*\n)*\d+\s+\d+\s)
    |(?P<vcard>(?i:BEGIN:VCARD))|(?P<calendar>(?i:BEGIN:VCALENDAR))
    |(?P<json>(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*[,\]])""",
    re.VERBOSE,
)
_SIGNATURE_TYPES = {
    "pdf": "application/pdf",
    "rtf": "application/rtf",
    "postscript": "application/postscript",
    "pixmap": "image/x-portable-anymap",
    "vcard": "text/x-vcard",
    "calendar": "text/calendar",
    "json": "application/json",
}
_ROOT_ELEMENT = re.compile(
    rb"(?>\s|<\?[^>]*+>|<!--(?s:.*?)-->)*+<(?:!(?i:doctype)\s+)?([A-Za-z_][\w:.-]*)(?:/?>|\s[^>]*+>)"
)
_XML_ROOTS = {
    b"svg": "image/svg+xml",
    b"fictionbook": "application/x-fictionbook+xml",
    b"rss": "application/rss+xml",
    b"feed": "application/atom+xml",
    b"rdf:rdf": "application/rdf+xml",
}
_HTML_TAGS = rb"p|div|span|a|b|i|h[1-6]|br|img|ul|ol|table|pre|font|center|section|article|main"
_HTML_ELEMENT = re.compile(
    rb"<(?:html|head|body|title|meta|link|script|style|%s)[\s/>]" % _HTML_TAGS, re.IGNORECASE
)
# Apple Mail puts a line with the length before a message.
_HEADERS = re.compile(rb"(?:\d+ *\r?\n)?((?>[!-9;-~]++:.*+\n(?>[ \t].*+\n)*+)++)")
_HEADER_NAME = re.compile(rb"^([!-9;-~]+):", re.MULTILINE)
_TRANSPORT_HEADERS = {b"received", b"return-path", b"message-id", b"mime-version", b"delivered-to"}
_CONTROLS = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f\ufffd\ue000-\uf8ff]")


class Kind(NamedTuple):
    content_type: str
    file_type: str


@cache
def _libmagic(flags: int = 0) -> magic.Magic:
    engine = magic.Magic()
    magic.magic_setflags(engine.cookie, flags | magic.MAGIC_SYMLINK)
    return engine


def detect(job: Job) -> Kind:
    with open(job.path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        return Kind("text/plain", "empty")
    # Without its pattern database libmagic is a hundred times faster, and still knows text.
    description = _libmagic(magic.MAGIC_NO_CHECK_SOFT).from_buffer(head)
    if " text" in description and not description.startswith("Composite"):
        content_type = _text_type(head, job.name)
        if content_type == "text/html":
            return Kind(content_type, f"HTML document, {description}")
        if content_type == "text/plain" or content_type in _TEXT_SUFFIXES.values():
            return Kind(content_type, description)
        with suppress(magic.MagicException):
            description = _libmagic().from_buffer(head[:2048])
        return Kind(content_type, description)
    return Kind(_binary_type(head, job), _ask_libmagic(job.path, 0) or "data")


def _ask_libmagic(path: str, flags: int) -> str | None:
    try:
        return _libmagic(flags).from_file(path)
    except magic.MagicException:
        return None


def _binary_type(head: bytes, job: Job) -> str:
    found = _ask_libmagic(job.path, magic.MAGIC_MIME_TYPE) or UNKNOWN
    found = _TIKA_NAMES.get(found, found)
    if head.startswith((b"PK\3\4", b"PK\5\6", b"PK\7\x08")):
        from memex.extract.packages import zip_type

        return zip_type(job.path) or (found if found != UNKNOWN else "application/zip")
    if head.startswith(OLE_SIGNATURE):
        from memex.extract.packages import ole_type

        return ole_type(job.path) or (
            found if "/x-ole" not in found and "CDF" not in found else OLE
        )
    if found == UNKNOWN and b"%PDF-" in head[:1024]:
        return "application/pdf"
    if found == "application/x-tar" and head[257:264] == b"ustar  ":
        return "application/x-gtar"
    # A container that stores text without compressing it would pass for text.
    if format_of(found).entries and found not in ("application/mbox", "message/rfc822"):
        return found
    # Mail may carry raw binary parts.
    if mail := _mail_type(head[:_OPENING_BYTES]):
        return mail
    return _text_type(head, job.name) if found.startswith("text/") or _is_text(head) else found


def _is_text(head: bytes) -> bool:
    """libmagic misses UTF-16 without a byte order mark, and text with a stray NUL."""
    if len(head) < 4:
        return head.isascii() and head.strip().decode().isprintable()
    text = head.decode(encoding_of(head) or "utf-8", errors="replace").rstrip("\0")
    return bool(text) and len(_CONTROLS.findall(text)) <= len(text) // 50 + (len(text) > 10)


def _text_type(head: bytes, name: str) -> str:
    # Without its NULs, UTF-16 shows the same ASCII markers as any other encoding.
    opening = head[:_OPENING_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    suffix = os.path.splitext(name)[1].lower()
    by_name = _TEXT_SUFFIXES.get(suffix, "text/plain")
    if signature := _TEXT_SIGNATURE.match(opening):
        return _SIGNATURE_TYPES[str(signature.lastgroup)]
    if root := _ROOT_ELEMENT.match(opening):
        tag = root[1].lower()
        declared = opening.startswith(b"<?xml")
        if tag == b"html":
            return "application/xhtml+xml" if declared else "text/html"
        # Markdown may open with a tag.
        if declared or by_name != MARKDOWN:
            if not declared and suffix != ".xml" and _HTML_ELEMENT.match(b"<%s>" % tag):
                return "text/html"
            if declared or b"</" in head or b"/>" in head:
                return _XML_ROOTS.get(tag, "application/xml")
    if suffix in (".html", ".htm", ".xhtml") and _HTML_ELEMENT.search(head):
        return "text/html"
    if by_name == "text/plain" and re.match(rb"---\r?\n\w+:", opening):
        return MARKDOWN
    return _mail_type(opening, suffix) or by_name


def _mail_type(opening: bytes, suffix: str = "") -> str | None:
    if MBOX_SEPARATOR.match(opening):
        return "application/mbox"
    if headers := _HEADERS.match(opening):
        names = {name.lower() for name in _HEADER_NAME.findall(headers[1])}
        personal = names & {b"from", b"to", b"subject", b"date"}
        signs = len(personal) + 2 * len(names & _TRANSPORT_HEADERS) + (suffix == ".eml")
        if signs >= 3 and len(names) > 1:
            return "message/rfc822"
    return None
