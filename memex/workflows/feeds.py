"""Fetch a feed that a memex follows, and store its entries."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec import Struct

from memex.config import Home
from memex.document import Record
from memex.errors import MemexError, describe
from memex.files.notes import read_note, write_note
from memex.flow.graph.addresses import credentials_in, with_hosts_only
from memex.workflows.feed_list import Feed, digest, read_feeds
from memex.workflows.schedules import Job, note_file

if TYPE_CHECKING:
    from memex.flow.graph.feed import Feed as Content
    from memex.flow.record import Fields
    from memex.workflows.records import Library

_LONGEST_KEY = 2000
_WORLDWIDE_ID = re.compile(r"[a-z][a-z0-9+.-]+:|[0-9a-f-]{32,}$", re.IGNORECASE)


def all_jobs(home: Home) -> tuple[list[Job], str]:
    """The schedules and the feeds, and what is wrong with the feeds' list, if anything."""
    jobs = [
        Job("graph" if schedule.run.lower().endswith(".xml") else "flux", name, schedule)
        for name, schedule in home.settings.schedules.items()
    ]
    try:
        return jobs + [feed.job() for feed in read_feeds(home).feeds], ""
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
    if feed.withheld:
        cause = "Its address may hold a secret, so it did not come with the archive."
        raise MemexError(cause, "Give it again with `memex feed add URL`.")
    file = note_file(library.home, feed.job(), "-fetched")
    earlier, epoch = read_note(file, _Fetched), library.store.catalog.position().epoch
    fresh = fresh or download(feed.url, earlier.validators if earlier.epoch == epoch else None)
    if not fresh.content:
        return "not modified"
    # Atom allows several versions of an entry in one feed; the latest wins, else the first.
    latest: dict[str, Fields] = {}
    for entry in sorted(fresh.content.entries, key=lambda each: each["updated"], reverse=True):
        latest.setdefault(entry["id"], entry)
    credentials = credentials_in(feed.url)
    with library.record_writer(feed.collection) as writer:
        for entry in latest.values():
            entry = {name: _without(credentials, value) for name, value in entry.items()}
            writer.write(_record(feed, entry))
    written = writer.written
    summary = f"{written.new:,} new {'entry' if written.new == 1 else 'entries'}"
    summary += f", {written.changed:,} changed" if written.changed else ""
    if written.errors:
        raise MemexError(f"{summary}, {written.refused:,} refused: {written.errors[0].reason}")
    # Only now: after a crash before this, the whole feed must come again.
    write_note(file, _Fetched(epoch, fresh.validators))
    return summary


def _without(credentials: list[str], value: Any) -> Any:
    """Private feeds repeat their token in their links."""
    if isinstance(value, list):
        return [_without(credentials, each) for each in value]
    for each in credentials:
        value = value.replace(each, "…")
    return value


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
    # Some feeds give their own address as their title.
    fields |= {"feed": with_hosts_only(entry["feed"]), "tags": feed.tags}
    filled = {name: value for name, value in fields.items() if value}
    return Record(key if len(key) < _LONGEST_KEY else digest(key), filled)
