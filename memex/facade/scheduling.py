"""Library calls for graphs, feeds and schedules."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from memex.config.schedule import seconds_in
from memex.errors import MemexError, NotFoundError, UsageError
from memex.facade.base import entry
from memex.facade.editing import Editing
from memex.facade.values import clean_tags, clean_text
from memex.workflows.feed_list import Feed, changing_feeds, read_feeds
from memex.workflows.feeds import Download, all_jobs, download, fetch
from memex.workflows.schedules import Job, LastRun, Scheduler, note_file, run_noted

if TYPE_CHECKING:
    from memex.flow.graph.graph import Graph

_LONGEST_NAME = 60


class Scheduling(Editing):
    def graph(
        self,
        file: str | os.PathLike[str] | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> "Graph":
        """A graph, loaded or empty, whose MEMEX_READER and MEMEX_WRITER work on this memex."""
        from memex.flow.graph.graph import Graph

        graph = Graph("", properties, open_memex=lambda: self)
        return graph.load(file) if file else graph

    @entry
    def feeds(self) -> list[Feed]:
        return read_feeds(self.home).feeds

    @entry
    def add_feed(
        self,
        url: str,
        *,
        name: str = "",
        every: str = "",
        tags: Iterable[str] = (),
        fetch: bool = True,
    ) -> tuple[Feed, LastRun | None]:
        """Follow a feed, or the one that a web page names, and fetch it now.

        For a feed that is followed already, this changes `every` and `tags`, if given.
        """
        url, tags = _web_address(url), clean_tags(tags)
        try:
            seconds_in(every or 1)
        except ValueError as error:
            raise UsageError(f"{error}.") from None
        if name and not _as_name(name):
            raise UsageError("A feed's name needs a letter or a digit.")
        url, fresh = _discover(url) if fetch else (url, None)
        title = fresh.content.about["title"] if fresh and fresh.content else ""
        # Some feeds give their own address as their title, secrets and all.
        name = _as_name(name) or _as_name("" if "://" in title else title)
        with changing_feeds(self.home, self.store.archive) as known:
            feed = known.follow(url, name or urlsplit(url).hostname or "feed")
            feed.every, feed.tags = every or feed.every, tags or feed.tags
        note_file(self.home, feed.job(), "-fetched").unlink(missing_ok=True)
        return feed, self._fetch(feed, fresh) if fetch else None

    @entry
    def remove_feed(self, name: str) -> Feed:
        """Stop following a feed, given its name or URL. Its entries stay."""
        with changing_feeds(self.home, self.store.archive) as known:
            known.remove(feed := known.named(name))
        return feed

    @entry
    def fetch_feeds(self, *names: str) -> dict[str, LastRun]:
        """Fetch these feeds now, or all. One that fails does not stop the others."""
        known = read_feeds(self.home)
        return {feed.name: self._fetch(feed) for feed in [*map(known.named, names)] or known.feeds}

    def scheduling(self) -> AbstractContextManager[object]:
        """Run the schedules and fetch the feeds in the background, as the daemon does."""
        settings = msgspec.to_builtins(self.home.settings)
        jobs = partial(all_jobs, self.home)
        return Scheduler(self.home, jobs, _run_in_worker, type(self), self.home.path, settings)

    def _fetch(self, feed: Feed, fresh: Download | None = None) -> LastRun:
        last = run_noted(self.home, feed.job(), partial(fetch, self, feed, fresh)).last
        assert last
        return last

    @entry
    def _run_job(self, job: Job) -> str:
        if job.kind == "feed":
            return fetch(self, read_feeds(self.home).named(job.name))
        file = self.home.resolve(job.schedule.run)
        if not file.is_file():
            raise NotFoundError(f"There is no file {file}.")
        variables = {name: str(value) for name, value in job.schedule.variables.items()}
        os.chdir(file.parent)
        if job.kind == "graph":
            result = self.graph(file, variables).run()
            return "; ".join(result.lines + result.warnings)
        from memex.flow.context import Context
        from memex.flow.flux import run_file

        log = io.StringIO()
        run_file(file, Context(variables=variables, log=log, open_memex=lambda: self))
        return log.getvalue().strip().rpartition("\n")[2] or "done"


def _run_in_worker(kind: type[Scheduling], home: Path, settings: dict[str, Any], job: Job) -> str:
    with kind(home, settings) as memex:
        return memex._run_job(job)


def _web_address(text: str) -> str:
    """As it was typed or copied: without a scheme, or with the `feed:` of subscribe buttons."""
    url = re.sub(r"^feed:(//)?", "", clean_text(text).strip(), flags=re.IGNORECASE)
    if not re.match(r"[\w+.-]+://", url):
        url = f"https://{url}"
    if not re.match(r"https?://[\w\[%]", url, re.IGNORECASE):
        raise UsageError("A feed's address starts with http:// or https://.")
    try:
        _ = urlsplit(url).port
    except ValueError:
        remedy = "In a password, write / as %2F, ? as %3F and # as %23."
        raise UsageError("The feed's address has no valid host or port.", remedy) from None
    return url.partition("#")[0]


def _discover(url: str) -> tuple[str, Download]:
    from memex.flow.graph.feed import NotAFeedError

    try:
        try:
            return url, download(url)
        except NotAFeedError as error:
            if not error.alternate.startswith(("http://", "https://")):
                raise
            return error.alternate, download(error.alternate)
    except MemexError as error:
        remedy = "The feed was not added; --no-fetch adds it unchecked."
        raise MemexError(str(error), remedy) from None


def _as_name(text: str) -> str:
    """One word, so that `collection:NAME` needs no quotes."""
    return re.sub(r"[^\w.]+", "-", clean_text(text).lower())[:_LONGEST_NAME].strip("-.")
