"""A message's MIME parts: which are its text, and which are files of their own."""

import base64
import hashlib
import io
import mimetypes
import re
from collections.abc import Iterator
from email import message_from_bytes
from email.generator import BytesGenerator
from email.message import Message
from typing import NamedTuple

from memex.extract.mail import headers
from memex.extract.readers.html import html_text

# Logos, icons and banners are smaller than one of these; photos and screenshots are larger.
_DECORATION_BYTES = 4000
_DECORATION_PIXELS = 400 * 400
_WORD = re.compile(r"\w+")
_PLUMBING = re.compile(r"application/(?:x-)?(?:pgp|pkcs7)-signature|application/applefile|text/css")


class Content(NamedTuple):
    texts: list[str]
    attachments: list[tuple[str, bytes]]


def parse(data: bytes) -> Message:
    """The compat32 policy is several times faster than the default, and raises on no header."""
    data = data.lstrip(b"\xef\xbb\xbf \t\r\n")
    # Apple Mail writes the length first, and its own notes last.
    if length := re.match(rb"(\d{1,12}) *\r?\n", data):
        data = data[length.end() : length.end() + int(length[1])]
    return message_from_bytes(data)


def split(message: Message) -> Content:
    attachments: list[tuple[str, bytes]] = []
    shown = b"".join(payload(p) for p in _leaves(message) if p.get_content_type() == "text/html")
    shown_ids = {cid.decode("latin-1") for cid in re.findall(rb"cid:([^\s\"'<>)]+)", shown)}

    def texts(part: Message) -> list[str]:
        if children := children_of(part):
            found = [texts(child) for child in children]
            if part.get_content_subtype() == "alternative":
                return _merged(["\n\n".join(option) for option in found])
            return [text for child in found for text in child]
        if is_body(part):
            return [_text(part)]
        data = payload(part)
        if data and not _is_decoration(part, data, shown_ids):
            attachments.append((_name(part) or _made_up_name(part), data))
        return []

    return Content(texts(message), attachments)


def identity(message: Message) -> str:
    """A hash of what the sender wrote, which neither transport nor export changes.

    The Message-ID alone would not do: some programs give every message the same.
    """
    stated = [headers.value(message, name) for name in ("Message-ID", "Subject")]
    addresses = [address.lower() for _, address in headers.people(message, "From", "To")]
    digest = hashlib.sha256(ascii([stated, addresses, headers.sent_time(message)]).encode())
    for part in message.walk():
        if not part.is_multipart():
            data = payload(part)
            if part.get_content_maintype() in ("text", "multipart"):
                # Mailboxes differ in their line ends, and in escaping "From " with ">".
                data = data.translate(None, b" \t\r\n>")
            digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()


def _merged(alternatives: list[str]) -> list[str]:
    """The longest version, and the lines of the others that say something more.

    Versions should agree, but often one only says "view this in a browser".
    """
    longest, *others = sorted(alternatives, key=lambda text: -len(text.split()))
    known = set(_WORD.findall(longest))
    lines = (line for other in others for line in other.splitlines())
    return [longest, "\n".join(line for line in lines if not known.issuperset(_WORD.findall(line)))]


def children_of(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else None
    if part.get_content_maintype() == "multipart" and isinstance(payload, list):
        return [child for child in payload if isinstance(child, Message)]
    return []


def _leaves(part: Message) -> Iterator[Message]:
    children = children_of(part)
    yield from (leaf for child in children for leaf in _leaves(child)) if children else [part]


def is_body(part: Message) -> bool:
    # A multipart here has lost its boundaries.
    if part.get_content_maintype() == "multipart":
        return True
    is_text = part.get_content_type() in ("text/plain", "text/html", "text/enriched")
    return is_text and part.get_content_disposition() != "attachment" and not _name(part)


def _text(part: Message) -> str:
    text = headers.decode_as(payload(part), part.get_content_charset())
    if part.get_content_subtype() == "html":
        return html_text(text)
    if str(part.get_param("delsp")).lower() == "yes":
        # Flowed text may break its lines in the middle of a word.
        text = re.sub(r" \r?\n", "", text)
    return text.strip()


def payload(part: Message) -> bytes:
    payload = part.get_payload(decode=not part.is_multipart())  # type: ignore[call-overload]
    if not isinstance(payload, list):
        return payload or b""
    # An attached message, which the parser has taken apart.
    written = io.BytesIO()
    for inner in payload:
        BytesGenerator(written, mangle_from_=False, maxheaderlen=0).flatten(inner)
    if str(part["Content-Transfer-Encoding"]).lower() == "base64":
        return base64.b64decode(written.getvalue() + b"==")
    return written.getvalue()


def _name(part: Message) -> str:
    # The parser would replace the 8-bit characters of a name.
    decoded = Message()
    for header in ("Content-Disposition", "Content-Type"):
        decoded[header] = headers.raw(part, header)
    return headers.decode_words(decoded.get_filename() or "")


def _made_up_name(part: Message) -> str:
    if part.get_content_type() == "message/rfc822" and isinstance(part.get_payload(0), Message):
        return headers.file_name(part.get_payload(0))  # type: ignore[arg-type]
    return "attachment" + (mimetypes.guess_extension(part.get_content_type()) or "")


def _is_decoration(part: Message, data: bytes, shown_ids: set[str]) -> bool:
    """Signature images and the like, which would crowd the results."""
    is_attached = part.get_content_disposition() == "attachment"
    if _PLUMBING.fullmatch(part.get_content_type()):
        return not is_attached or part.get_content_maintype() != "text"
    content_id = headers.raw(part, "Content-ID").strip("<> ")
    is_embedded = (
        content_id or part.get_content_disposition() == "inline" or part["Content-Location"]
    )
    if content_id not in shown_ids and (
        is_attached or not is_embedded or part.get_content_maintype() != "image"
    ):
        return False
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            return image.width * image.height <= _DECORATION_PIXELS or len(data) < _DECORATION_BYTES
    except (OSError, ValueError, Image.DecompressionBombError):
        return len(data) < _DECORATION_BYTES and part.get_content_maintype() == "image"
