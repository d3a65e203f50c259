"""The list of the feeds that a memex follows. Addresses that may be secret stay in the home."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from memex.archive import layout
from memex.archive.archive import Archive
from memex.config import Home
from memex.config.schedule import Schedule
from memex.document import FORMAT, parse_stored
from memex.errors import ArchiveError, MemexError, NotFoundError
from memex.flow.errors import shown, suggestion
from memex.flow.graph.addresses import may_hold_secret
from memex.workflows.schedules import Job

_TIMEOUT = "10m"


class Feed(Struct):
    name: str
    url: str
    # Where its entries are stored.
    collection: str
    every: str = "1h"
    tags: list[str] = []
    # If set, `url` is only the host, and this is the hash of the whole address.
    withheld: str = ""

    def __post_init__(self) -> None:
        self.job()

    def job(self) -> Job:
        return Job("feed", self.name, Schedule(run=self.url, every=self.every, timeout=_TIMEOUT))

    @property
    def shows_secret(self) -> bool:
        return not self.withheld and may_hold_secret(self.url)

    @property
    def address_hash(self) -> str:
        return self.withheld or _address_hash(self.url)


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
        remedy = suggestion(name, (feed.name for feed in self.feeds)) or "There is none yet."
        raise NotFoundError(f"No feed is named `{name}`.", remedy)

    def follow(self, url: str, name: str) -> Feed:
        """The feed at this address, which is added if need be. A taken name gets a number."""
        address_hash = _address_hash(url)
        same = [feed for feed in self.feeds if feed.address_hash == address_hash]
        # After a restore, its server may have given out a new token.
        lacking = [f for f in self.feeds if f.withheld and (f.name, f.url) == (name, shown(url))]
        earlier = self.removed.pop(address_hash, "") or self.removed.pop(digest(url), "")
        for feed in same or lacking:
            feed.url, feed.withheld = url, ""
            return feed
        taken = {each.casefold() for feed in self.feeds for each in (feed.name, feed.collection)}
        names = (f"{name}-{number}" if number > 1 else name for number in range(1, len(taken) + 2))
        name = next(each for each in names if each.casefold() not in taken)
        self.feeds.append(Feed(name, url, earlier or name))
        return self.feeds[-1]

    def remove(self, feed: Feed) -> None:
        self.feeds.remove(feed)
        self.removed[feed.address_hash] = feed.collection


class _Addresses(Struct):
    format: int = FORMAT
    by_hash: dict[str, str] = {}


_Stored = TypeVar("_Stored", FeedList, _Addresses)


def read_feeds(home: Home) -> FeedList:
    """With each address that this home knows."""
    listed = _read(home.processed / layout.FEEDS, FeedList)
    addresses = _read(home.feed_addresses, _Addresses).by_hash
    for feed in listed.feeds:
        if feed.withheld in addresses:
            feed.url, feed.withheld = addresses[feed.withheld], ""
    return listed


@contextmanager
def changing_feeds(home: Home, archive: Archive) -> Iterator[FeedList]:
    with archive.lock():
        yield (listed := read_feeds(home))
        # Those of feeds that the list merely lacks are kept: a mirror may still have these.
        held = _read(home.feed_addresses, _Addresses).by_hash
        addresses = {hash: url for hash, url in held.items() if hash not in listed.removed}
        addresses |= {feed.address_hash: feed.url for feed in listed.feeds if feed.shows_secret}
        archive.tie_to_home()
        # This first, so that no crash leaves an address in neither file.
        if addresses != held:
            _write(archive, home.feed_addresses, _Addresses(by_hash=addresses))
        feeds = [
            replace(f, url=shown(f.url), withheld=f.address_hash) if f.shows_secret else f
            for f in listed.feeds
        ]
        _write(archive, home.processed / layout.FEEDS, replace(listed, feeds=feeds))


def move_secrets_home(home: Home, archive: Archive) -> None:
    """Migrate a list that holds whole addresses. One that cannot be changed now still works."""
    with suppress(MemexError, OSError):
        listed = _read(home.processed / layout.FEEDS, FeedList)
        if any(feed.shows_secret for feed in listed.feeds):
            with changing_feeds(home, archive):
                pass


def _read(file: Path, kind: type[_Stored]) -> _Stored:
    try:
        return parse_stored(file.read_bytes(), kind)
    except FileNotFoundError:
        return kind()
    except (msgspec.MsgspecError, UnicodeError) as error:
        remedy = "Mend it, copy it back from a backup, or delete it."
        raise ArchiveError(f"{file} is damaged: {error}.", remedy) from None


def _write(archive: Archive, file: Path, content: Struct) -> None:
    archive.disk.replace(file, msgspec.json.format(msgspec.json.encode(content)))


def _address_hash(url: str) -> str:
    """Without the password, which a hash would let someone guess."""
    return digest(re.sub(r"^([^/]*//[^/?:]*):[^/?]*@", r"\1@", url))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
