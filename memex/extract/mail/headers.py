"""What a message's headers say."""

import codecs
import csv
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from typing import Any

from memex.document import Fields
from memex.text.decode import decode

_MAX_HEADER_CHARACTERS = 20_000
_MAX_NAME_CHARACTERS = 60
_ENCODED_WORDS = re.compile(r"(?>=\?[^?\s]++\?[bBqQ]\?[^?]*+\?=(?:\s++(?==\?))?)++")
_MESSAGE_ID = re.compile(r"<([^<>\s]++)>")


def decode_as(data: bytes, charset: str | None) -> str:
    """Mail often declares no charset, a wrong one, or a subset of the one that it uses."""
    with suppress(LookupError, ValueError):
        # Any bytes are valid Latin-1, and a few words are too little to guess freely from.
        if codecs.lookup(charset or "").name == "iso8859-1":
            return decode(data, among=("utf-8", "cp1252"))
        return data.decode(charset or "")
    return decode(data)


def decode_words(text: str) -> str:
    """Resolve encoded words such as `=?utf-8?Q?K=C3=B6ln?=`."""

    def decoded(words: re.Match[str]) -> str:
        try:
            pieces = decode_header(words[0])
        except HeaderParseError:
            return words[0]
        return "".join(p if isinstance(p, str) else decode_as(p, charset) for p, charset in pieces)

    return " ".join(_ENCODED_WORDS.sub(decoded, text).split())


def raw(message: Message, name: str) -> str:
    """All headers of that name, with any 8-bit text decoded but not their encoded words."""
    found = [str(text) for key, text in message.raw_items() if key.lower() == name.lower()]
    text = ", ".join(found)[:_MAX_HEADER_CHARACTERS]
    return text if text.isascii() else decode(text.encode(errors="surrogateescape"))


def value(message: Message, name: str) -> str:
    return decode_words(raw(message, name))


def sent(message: Message) -> datetime | None:
    """The time in the sender's zone, so that its day is the same for every reader."""
    for text in (raw(message, "Date"), raw(message, "Received").rpartition(";")[2]):
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def sent_time(message: Message) -> float | None:
    moment = sent(message)
    return moment.timestamp() if moment else None


def labels(message: Message) -> list[str]:
    """Gmail's labels, and the keywords of Thunderbird, Dovecot, Mutt and Outlook."""
    listed = [value(message, name) for name in ("X-Gmail-Labels", "X-Label", "Keywords")]
    found = [label for row in csv.reader(listed, skipinitialspace=True) for label in row]
    keywords = value(message, "X-Keywords")
    found += keywords.split("," if "," in keywords else None)
    found += value(message, "X-Mozilla-Keys").split()
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def file_name(message: Message) -> str:
    """A name for a message that came without one."""
    subject = re.sub(r"[/\\]", "-", value(message, "Subject"))[:_MAX_NAME_CHARACTERS]
    return f"{subject.strip(' .') or 'message'}.eml"


def people(message: Message, *names: str) -> list[tuple[str, str]]:
    """The name and the address of each person in those headers."""
    found = (person for name in names for person in getaddresses([raw(message, name)]))
    return [(decode_words(name), address) for name, address in found if name or address]


def fields(message: Message) -> Fields:
    own, parent, references = (
        _MESSAGE_ID.findall(raw(message, name))
        for name in ("Message-ID", "In-Reply-To", "References")
    )
    senders, moment = people(message, "From"), sent(message)
    recipients = [address.lower() for _, address in people(message, "To", "Cc", "Bcc")]
    found: Fields = {
        "title": value(message, "Subject"),
        "authors": [name or decode_words(address) for name, address in senders],
        "sender": next((address.lower() for _, address in senders if "@" in address), None),
        "recipients": [address for address in dict.fromkeys(recipients) if "@" in address],
        "message_id": next(iter(own), None),
        "in_reply_to": next(iter(parent), None),
        "references": references,
        "thread_id": next(iter(references + parent + own), None),
        "tags": labels(message),
    }
    return found | ({"date": moment.date().isoformat(), "date_source": "mail"} if moment else {})


def metadata(message: Message) -> dict[str, Any]:
    moment = sent(message)
    found = {
        "dc:title": value(message, "Subject"),
        "dc:creator": value(message, "From"),
        "dcterms:created": moment and moment.isoformat(),
        **{f"Message-{name}": value(message, name) for name in ("From", "To", "Cc", "Bcc")},
        "Message:Raw-Header:Message-ID": value(message, "Message-ID"),
    }
    return {key: text for key, text in found.items() if text}
