"""The feeds that a memex follows: their list in the archive, and fetching one."""

import hashlib
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from memex.archive import layout
from memex.archive.archive import Archive
from memex.config import Home
from memex.config.schedule import Schedule
from memex.document import FORMAT, Record, parse_stored
from memex.errors import ArchiveError, MemexError, NotFoundError, describe, nearest
from memex.files.notes import read_note, write_note
from memex.workflows.schedules import Job, note_file

if TYPE_CHECKING:
    from memex.flow.graph.feed import Feed as Content
    from memex.flow.record import Fields
    from memex.workflows.records import Library

_TIMEOUT = "10m"
_LONGEST_KEY = 2000
_WORLDWIDE_ID = re.compile(r"[a-z][a-z0-9+.-]+:|[0-9a-f-]{32,}$", re.IGNORECASE)


class Feed(Struct):
    name: str
    url: str
    # Where its entries are stored.
    collection: str
    every: str = "1h"
    tags: list[str] = []

    def __post_init__(self) -> None:
        self.job()

    def job(self) -> Job:
        return Job("feed", self.name, Schedule(run=self.url, every=self.every, timeout=_TIMEOUT))


class FeedList(Struct):
    format: int = FORMAT
    feeds: list[Feed] = []
    # The collection of each removed feed, by its URL's hash: added again, it repeats no entry.
    removed: dict[str, str] = {}

    def named(self, name: str) -> Feed:
        """By its name in any letter case, or its URL."""
        for feed in self.feeds:
            if name.strip().casefold() == feed.name.casefold() or name.strip() == feed.url:
                return feed
        if "://" in name:
            raise NotFoundError("No feed has that address.", "`memex feed list` shows their names.")
        names = [feed.name for feed in self.feeds]
        remedy = f"Did you mean `{nearest(name, names)}`?" if names else "There is none yet."
        raise NotFoundError(f"No feed is named `{name}`.", remedy)

    def add(self, url: str, name: str, every: str, tags: list[str]) -> Feed:
        """The name gets a number if it is taken."""
        earlier = self.removed.pop(_digest(url), "")
        taken = {each.casefold() for feed in self.feeds for each in (feed.name, feed.collection)}
        names = (f"{name}-{number}" if number > 1 else name for number in range(1, len(taken) + 2))
        name = next(each for each in names if each.casefold() not in taken)
        self.feeds.append(Feed(name, url, earlier or name, every, tags))
        return self.feeds[-1]

    def remove(self, feed: Feed) -> None:
        self.feeds.remove(feed)
        self.removed[_digest(feed.url)] = feed.collection


def read_feeds(archive: Archive) -> FeedList:
    file = archive.root / layout.FEEDS
    try:
        return parse_stored(file.read_bytes(), FeedList)
    except FileNotFoundError:
        return FeedList()
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise ArchiveError(
            f"{file} is damaged: {error}.", "Mend it, copy it back from a mirror, or delete it."
        ) from None


def write_feeds(archive: Archive, feeds: FeedList) -> None:
    """The caller holds the archive's lock, and has read the list under it."""
    archive.tie_to_home()
    content = msgspec.json.format(msgspec.json.encode(feeds))
    archive.disk.replace(archive.root / layout.FEEDS, content)


def all_jobs(home: Home, archive: Archive) -> tuple[list[Job], str]:
    """The schedules and the feeds, and what is wrong with the feeds' list, if anything."""
    jobs = [
        Job("graph" if schedule.run.lower().endswith(".xml") else "flux", name, schedule)
        for name, schedule in home.settings.schedules.items()
    ]
    try:
        return jobs + [feed.job() for feed in read_feeds(archive).feeds], ""
    except (MemexError, OSError) as error:
        return jobs, describe(error)


class Download(Struct):
    # None if it has not changed.
    content: "Content | None"
    validators: dict[str, str]


class _Fetched(Struct):
    """Lets the next request be conditional, for as long as the catalog is the same build."""

    epoch: str = ""
    validators: dict[str, str] = {}


def download(url: str, validators: dict[str, str] | None = None) -> Download:
    from memex.flow.context import Context
    from memex.flow.graph.feed import ACCEPT, feed_of
    from memex.flow.http import open_http

    with open_http(Context(), url, headers={"Accept": ACCEPT, **(validators or {})}) as source:
        if source.status == 304 and validators:
            return Download(None, validators)
        return Download(feed_of(source), source.validators)


def fetch(library: "Library", feed: Feed, fresh: Download | None = None) -> str:
    """Store the feed's new and changed entries, and say how many they were."""
    file = note_file(library.home, feed.job(), "-fetched")
    earlier, epoch = read_note(file, _Fetched), library.store.catalog.position().epoch
    fresh = fresh or download(feed.url, earlier.validators if earlier.epoch == epoch else None)
    if not fresh.content:
        return "not modified"
    # Atom allows several versions of an entry in one feed; the latest wins, else the first.
    latest: dict[str, Fields] = {}
    for entry in sorted(fresh.content.entries, key=lambda each: each["updated"], reverse=True):
        latest.setdefault(entry["id"], entry)
    with library.record_writer(feed.collection) as writer:
        for entry in latest.values():
            writer.write(_record(feed, entry))
    written = writer.written
    summary = f"{written.new:,} new {'entry' if written.new == 1 else 'entries'}"
    summary += f", {written.changed:,} changed" if written.changed else ""
    if written.errors:
        raise MemexError(f"{summary}, {written.refused:,} refused: {written.errors[0].reason}")
    # Only now: after a crash before this, the whole feed must come again.
    write_note(file, _Fetched(epoch, fresh.validators))
    return summary


def _record(feed: Feed, entry: "Fields") -> Record:
    from memex.extract.readers.html import html_text

    key = entry["id"]
    if not _WORLDWIDE_ID.match(key):
        # An id such as 17 may also be in another feed that once had this name.
        key = f"{urlsplit(feed.url).hostname}/{key}"
    description, content = html_text(entry["description"]), html_text(entry["content"])
    # The order is that of its text, which begins a search's snippet.
    fields = {
        "title": entry["title"] or (description or content)[:80],
        "description": "" if description == content else description,
        "content": content,
    }
    fields |= {name: entry[name] for name in entry if name not in fields and name != "id"}
    fields["tags"] = feed.tags
    filled = {name: value for name, value in fields.items() if value}
    return Record(key if len(key) < _LONGEST_KEY else _digest(key), filled)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
