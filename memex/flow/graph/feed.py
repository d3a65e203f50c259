"""Read an RSS or Atom feed into records."""

import hashlib
import io
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from memex.errors import MemexError
from memex.flow.context import Context
from memex.flow.graph.addresses import may_hold_secret
from memex.flow.module import Kind, module
from memex.flow.record import Fields, new_record
from memex.flow.source import Source

LARGEST = 64 << 20
ACCEPT = "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.5"
_ENTITY = re.compile(rb"<!ENTITY\s+\w+\s+\"([^\"]*)")
_ROOT_END = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>", re.IGNORECASE)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")


class Feed(Struct):
    about: Fields
    entries: list[Fields]


class NotAFeedError(MemexError):
    # The feed that a web page names as its own.
    alternate = ""


@module("decode-feed", Kind.READER, Kind.RECORD)
def decode_feed(sources: Iterator[Source], context: Context) -> Iterator[Fields]:
    """Read RSS or Atom feeds: one record for each entry."""
    for source in sources:
        yield from (new_record(entry, entry["id"]) for entry in feed_of(source).entries)


def feed_of(source: Source) -> Feed:
    with source.reading():
        data = source.stream.read(LARGEST + 1)
    return read_feed(data, getattr(source, "url", ""), source.encoding)


def read_feed(data: bytes, url: str = "", encoding: str | None = None) -> Feed:
    """Every entry has the same fields. Relative links start at `url`, less its secrets."""
    import feedparser

    _refuse_oversized(data)
    # Given the URL, feedparser would make it part of ids such as `17`, secrets and all.
    parsed = feedparser.parse(
        io.BytesIO(data),
        response_headers={"content-type": f"application/xml; charset={encoding or ''}"},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    parts = urlsplit(url)
    base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.netloc else ""
    if not parsed.get("version") and not parsed.entries:
        error = NotAFeedError("This is not an RSS or Atom feed." if data else "The feed is empty.")
        links = (each for each in parsed.feed.get("links", ()) if each.get("type") in _FEED_TYPES)
        error.alternate = next((_joined(base, each.get("href", "")) for each in links), "")
        raise error
    # Ill-formed feeds are common and are read, but a cut one would give half an entry.
    is_broken = hasattr(parsed.get("bozo_exception"), "getLineNumber")
    if is_broken and not _ROOT_END.search(data.replace(b"\0", b"")):
        raise MemexError("The feed is cut off before its end.")
    about = {
        "title": _plain(parsed.feed, "title"),
        "link": _absolute(base, parsed.feed.get("link", "")),
        "description": parsed.feed.get("subtitle", ""),
        "language": parsed.feed.get("language", ""),
    }
    entries = [_entry(each, about["title"], base) for each in parsed.entries]
    links_seen = Counter([about["link"], *(entry["link"] for entry in entries)])
    for entry in entries:
        is_link_its_own = entry["link"] and links_seen[entry["link"]] == 1
        entry["id"] = entry["id"] or (entry["link"] if is_link_its_own else _fingerprint(entry))
    return Feed(about, entries)


def _refuse_oversized(data: bytes) -> None:
    if len(data) > LARGEST:
        raise MemexError(f"The feed is larger than {LARGEST >> 20} MB.")
    narrow = data.replace(b"\0", b"")
    if max(map(len, _ENTITY.findall(narrow)), default=0) * narrow.count(b"&") > LARGEST:
        raise MemexError(f"The feed's entities may expand to more than {LARGEST >> 20} MB.")


def _entry(entry: Any, feed_title: str, base: str) -> Fields:
    # Without feedparser's aliases, which pass one date off as the other.
    own = dict(entry)
    link = own.get("link", "")
    if own.get("guidislink") and not re.match("https?:|/", link):
        link = ""
    updated = _moment(own.get("updated_parsed"))
    return {
        "id": own.get("id", ""),
        "title": _plain(own, "title"),
        "link": _absolute(base, link),
        "description": own.get("summary", ""),
        "content": "\n".join(each.get("value", "") for each in own.get("content", ())),
        "author": own.get("author", ""),
        "published": _moment(own.get("published_parsed")) or updated,
        "updated": updated,
        "categories": [each["term"] for each in own.get("tags", ()) if each.get("term")],
        "enclosures": [
            _absolute(base, each["href"])
            for each in own.get("links", ())
            if each.get("rel") == "enclosure" and each.get("href")
        ],
        "feed": feed_title,
    }


def _plain(element: Any, name: str) -> str:
    text: str = element.get(name, "")
    if "html" in element.get(f"{name}_detail", {}).get("type", "") and re.search("[<&]", text):
        from selectolax.lexbor import LexborHTMLParser

        body = LexborHTMLParser(text).body
        return body.text() if body else ""
    return text


def _absolute(base: str, link: str) -> str:
    """A link that would take over a secret path stays relative."""
    return _joined(base, link) if link.startswith("/") or not may_hold_secret(base) else link


def _joined(base: str, link: str) -> str:
    if link and not link.startswith(("http://", "https://")):
        with suppress(ValueError):
            return urljoin(base, link)
    return link


def _moment(parsed: time.struct_time | None) -> str:
    return "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*parsed) if parsed else ""


def _fingerprint(entry: Fields) -> str:
    marks = (entry["link"], entry["published"], entry["title"] or entry["description"])
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:32]
