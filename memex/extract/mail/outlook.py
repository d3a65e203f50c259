"""Turn an Outlook .msg file into a MIME message, so that one reader serves both.

The file is an OLE storage with a stream for each MAPI property (Microsoft's MS-OXMSG).
"""

import mimetypes
import struct
import tempfile
from datetime import UTC, datetime, timedelta
from email.encoders import encode_base64
from email.message import Message
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.nonmultipart import MIMENonMultipart
from email.utils import format_datetime, quote
from typing import Any

import compressed_rtf
import olefile
from msgspec.structs import replace

from memex.extract import tika
from memex.extract.mail import headers, parts
from memex.extract.model import Job

_SUBJECT, _TRANSPORT_HEADERS = 0x0037, 0x007D
_TIMES = (0x0039, 0x0E06, 0x3007)  # sent, delivered, created
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x5D01, 0x0065, 0x0C1F)
_RECIPIENT_KIND, _DISPLAY_NAME, _RECIPIENT_ADDRESSES = 0x0C15, 0x3001, (0x39FE, 0x3003)
_PLAIN, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_THREAD = {"Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_FILE_DATA, _FILE_NAMES, _CONTENT_ID = 0x3701, (0x3707, 0x3704, 0x3001), 0x3712
_MESSAGE_CODE_PAGE = 0x3FFD
# The bytes before the first fixed-size property, by the kind of storage.
_TOP_HEADER, _EMBEDDED_HEADER, _PART_HEADER = 32, 24, 8


class _Storage:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, ole: Any, entry: Any, path: str, header: int, charset: str | None) -> None:
        self._ole, self._path = ole, path
        self._children = {child.name.upper(): child for child in entry.kids}
        table = self._stream("__PROPERTIES_VERSION1.0")[header:]
        rows = struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16])
        self.numbers = {key: n if kind == 0x40 else n & 0xFFFFFFFF for kind, key, _, n in rows}
        page = self.numbers.get(_MESSAGE_CODE_PAGE)
        self._charset = f"cp{page}" if page else charset

    def data(self, key: int) -> bytes:
        return self._stream(f"__SUBSTG1.0_{key:04X}0102")

    def text(self, *keys: int) -> str:
        """The first of these properties that is set."""
        for key in keys:
            if wide := self._stream(f"__SUBSTG1.0_{key:04X}001F"):
                return wide.decode("utf-16-le", "replace").rstrip("\0")
            if narrow := self._stream(f"__SUBSTG1.0_{key:04X}001E").rstrip(b"\0"):
                return headers.decode_as(narrow, self._charset)
        return ""

    def storages(self, prefix: str, header: int = _PART_HEADER) -> list["_Storage"]:
        return [
            _Storage(self._ole, child, f"{self._path}{name}/", header, self._charset)
            for name, child in sorted(self._children.items())
            if name.startswith(prefix)
        ]

    def _stream(self, name: str) -> bytes:
        return self._ole.openstream(self._path + name).read() if name in self._children else b""


def to_mime(job: Job) -> Message:
    with olefile.OleFileIO(job.path) as ole:
        return _message(job, _Storage(ole, ole.root, "", _TOP_HEADER, None), 0)


def _message(job: Job, storage: _Storage, depth: int) -> Message:
    # Fixed boundaries give an attached message the same bytes, and so the same id, every time.
    message = MIMEMultipart("mixed", f"memex-{depth}-mixed")
    for name, text in _headers(storage).items():
        if text:
            message[name] = " ".join(text.split()).encode().decode("ascii", "surrogateescape")
    html = storage.text(_HTML) or headers.decode_as(storage.data(_HTML), None)
    bodies = {"plain": storage.text(_PLAIN), "html": html}
    if not any(map(str.strip, bodies.values())) and (rtf := storage.data(_RTF)):
        bodies["plain"] = _rtf_text(job, compressed_rtf.decompress(rtf))
    options = [
        _part(f"text/{kind}", text.encode(), charset="utf-8") for kind, text in bodies.items()
    ]
    message.attach(MIMEMultipart("alternative", f"memex-{depth}-body", options))
    for attachment in storage.storages("__ATTACH_"):
        embedded = attachment.storages(f"__SUBSTG1.0_{_FILE_DATA:04X}000D", _EMBEDDED_HEADER)
        if not embedded:
            message.attach(_file(attachment))
        # An OLE object has no properties.
        elif embedded[0].numbers:
            message.attach(MIMEMessage(_message(job, embedded[0], depth + 1)))
    return message


def _headers(storage: _Storage) -> dict[str, str]:
    found = {name: storage.text(key) for name, key in _THREAD.items()}
    found["Subject"] = storage.text(_SUBJECT)
    found["From"] = _person(storage, _SENDER_NAMES, _SENDER_ADDRESSES)
    recipients = storage.storages("__RECIP_")
    for kind, name in enumerate(("To", "Cc", "Bcc"), 1):
        chosen = (r for r in recipients if r.numbers.get(_RECIPIENT_KIND, 1) & 3 == kind)
        found[name] = ", ".join(_person(r, (_DISPLAY_NAME,), _RECIPIENT_ADDRESSES) for r in chosen)
    # The original header knows the sender's time zone.
    transport = storage.text(_TRANSPORT_HEADERS).partition("Version 2.0")
    found["Date"] = headers.raw(parts.parse((transport[2] or transport[0]).encode()), "Date")
    ticks = next(filter(None, map(storage.numbers.get, _TIMES)), 0)
    if not found["Date"] and 0 < ticks < 1 << 58:
        moment = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
        found["Date"] = format_datetime(moment)
    return found


def _person(storage: _Storage, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
    name = storage.text(*names).strip("'")
    # Exchange's internal addresses have no @.
    address = next((text for text in map(storage.text, addresses) if "@" in text), "")
    return f'"{quote(name)}" <{address}>' if name or address else ""


def _file(attachment: _Storage) -> Message:
    name = " ".join(attachment.text(*_FILE_NAMES).split())
    part = _part(mimetypes.guess_type(name)[0] or "", attachment.data(_FILE_DATA))
    content_id = "".join(attachment.text(_CONTENT_ID).split())
    disposition = "inline" if content_id else "attachment"
    part.add_header("Content-Disposition", disposition, filename=name or "attachment")
    if content_id:
        part["Content-ID"] = f"<{content_id}>"
    return part


def _part(content_type: str, data: bytes, **parameters: Any) -> Message:
    main, _, sub = content_type.partition("/")
    if main not in ("text", "image"):
        main, sub = "application", "octet-stream"
    part = MIMENonMultipart(main, sub, **parameters)
    part.set_payload(data)
    encode_base64(part)
    return part


def _rtf_text(job: Job, rtf: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(rtf)
        file.flush()
        return "\n".join(tika.read(replace(job, path=file.name, name="body.rtf")).pages)
