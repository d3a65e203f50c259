"""One message, from an .eml or .msg file. Its attachments are its members."""

from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from pathlib import Path

from memex.extract.containers.unpack import Entry
from memex.extract.detect import OLE_SIGNATURE
from memex.extract.mail import headers, parts
from memex.extract.model import Extraction, Job

_SHOWN_HEADERS = ("From", "To", "Cc", "Bcc", "Subject")


def read(job: Job) -> Extraction:
    message = open_message(job)
    content = parts.split(message)
    shown = {name: value for name in _SHOWN_HEADERS if (value := headers.value(message, name))}
    heading = "\n".join(f"{name}: {value}".replace(" <>", "") for name, value in shown.items())
    names = "\n".join(name for name, _ in content.attachments)
    return Extraction(
        pages=["\n\n".join(filter(None, [heading, *content.texts, names]))],
        metadata=headers.metadata(message),
        fields=headers.fields(message) | {"identity": parts.identity(message)},
        has_members=bool(content.attachments),
    )


@contextmanager
def entries(job: Job) -> Iterator[list[Entry]]:
    message = open_message(job)
    sent = headers.sent_time(message)
    yield [Entry.of(name, data, sent) for name, data in parts.split(message).attachments]


def open_message(job: Job) -> Message:
    data = Path(job.path).read_bytes()
    if data.startswith(OLE_SIGNATURE):
        from memex.extract.mail.outlook import to_mime

        return to_mime(job)
    return parts.parse(data)
