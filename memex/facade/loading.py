"""The library call that loads records in bulk."""

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, cast

from memex.errors import UsageError
from memex.facade.base import Base

if TYPE_CHECKING:
    from memex.flow.loader.inputs import Input
    from memex.flow.loader.tally import LoadEvent, LoadReport
    from memex.workflows.records import Library

# What a server is sent for each format. The others may hold graphs, and go as N-Quads.
_SENT_AS = {"ntriples": "ntriples", "turtle": "ntriples", "rdfxml": "ntriples", "jsonl": "jsonl"}


class Loading(Base):
    def ingest(
        self,
        source: "Input",
        format: str | None = None,
        *,
        replace: bool = False,
        collection: str | None = None,
        key: str | None = None,
        base: str | None = None,
        fetch_contexts: bool = False,
        host: str | None = None,
        port: int | None = None,
        token: str | None = None,
        backpressure: int = 100,
        patience: float = 300,
        flags: tuple[str, ...] = (),
        on_event: "Callable[[LoadEvent], None] | None" = None,
        progress: "Callable[[LoadReport], None] | None" = None,
    ) -> "LoadReport":
        """Load RDF or JSON lines from a path, bytes, a stream, or an iterable of lines or dicts.

        The records go into this memex, or to `host`. `on_event` hears of each one in the
        caller's thread: once it is durable, or has failed.
        """
        from memex.flow.loader.formats import format_of
        from memex.flow.loader.inputs import base_of, opened, path_of
        from memex.flow.loader.pieces import Reading
        from memex.flow.loader.subjects import read_subjects
        from memex.flow.loader.tally import Rejects, Tally
        from memex.workflows.loading import default_collection, write_subjects

        format = format_of(format, str(path_of(source) or ""))
        if key and format != "jsonl":
            raise UsageError("A key can be chosen only for jsonl; RDF has its subjects.")
        if host is None and (port is not None or token):
            raise UsageError("A port or a token needs a host.", "Name it, or leave them out.")
        rejects = Rejects(self.home.rejects, format)
        with closing(rejects), opened(source) as stream:
            tally = Tally(rejects, on_event, progress)
            reading = Reading(tally, base_of(source, base), key, fetch_contexts)
            subjects = read_subjects(stream, format, reading)
            if host is None:
                name = default_collection(format) if collection is None else collection
                write_subjects(cast("Library", self), subjects, format, name, replace, tally)
            else:
                from memex.flow.loader.cmwell import Server

                query = {"format": _SENT_AS.get(format, "nquads")}
                query |= {n: v for n, v in (("collection", collection), ("key", key)) if v}
                query |= dict.fromkeys(("replace-mode", *flags) if replace else flags, "")
                Server(host, port, token, backpressure, patience).send(subjects, query, tally)
        tally.tick()
        return tally.report
