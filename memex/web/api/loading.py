"""CM-Well's `POST /_in`, so that its loader, or another memex, can load this one."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from anyio import to_thread
from fastapi import APIRouter, HTTPException, Query, Request, Response
from msgspec import Struct
from starlette.requests import ClientDisconnect

from memex.document import Record
from memex.errors import MemexError, UsageError, describe
from memex.facade.memex import Memex
from memex.flow.errors import FlowError
from memex.flow.loader.formats import ENDINGS, format_of
from memex.web.api.replies import Library, gives, reply

if TYPE_CHECKING:
    from memex.workflows.records import Outcome

REQUEST_BYTES = 32 << 20
_SPELT_OUT_BYTES = 4 * REQUEST_BYTES
# Of all requests together. Past this, the next one is told to come back.
_HELD_BYTES = 2 * REQUEST_BYTES
_BODY: dict[str, Any] = {"content": {"text/plain": {"schema": {"type": "string"}}}}


class Loaded(Struct):
    success: bool
    ingested: int


@dataclass
class _Load:
    """One request's records, waiting for a commit."""

    collection: str
    replace: bool
    records: list[Record]
    outcomes: "list[Outcome] | None" = None
    error: Exception | None = None


def router() -> APIRouter:
    routes = APIRouter(tags=["Taking in"], responses=gives(Loaded))
    dock = _Dock()

    # The limit is checked here, so that the refusal looks like the others.
    @routes.post("/_in", max_body_size=2**63, openapi_extra={"requestBody": _BODY})
    async def load(
        memex: Library,
        request: Request,
        format: Annotated[str, Query(examples=list(ENDINGS))],
        replace_mode: Annotated[str | None, Query(alias="replace-mode")] = None,
        dry_run: Annotated[str | None, Query(alias="dry-run")] = None,
        collection: str | None = None,
        key: str | None = None,
    ) -> Response:
        """Load RDF or JSON lines, gzipped or not. Answers once they are durable and findable."""
        try:
            with dock.room() as room:
                body = await room.receive(request)
                records, collection = await to_thread.run_sync(
                    _read, body, request, format, collection, key, room, limiter=dock.parsers
                )
                if _is_on(dry_run):
                    return reply(Loaded(True, 0))
                outcomes = await dock.write(memex, _Load(collection, _is_on(replace_mode), records))
        except HTTPException as error:
            return _refusal(error.status_code, error.detail)
        except ClientDisconnect:
            return _refusal(400, "The request was cut off.")
        except (UsageError, FlowError) as error:
            return _refusal(400, error.cause, error.remedy)
        except (MemexError, OSError) as error:
            return _refusal(503, describe(error))
        for each in outcomes:
            if each.state == "refused" and not each.removed:
                return _refusal(400, f"{each.key[:200]}: {each.reason}")
        return reply(Loaded(True, sum(not each.removed for each in outcomes)))

    return routes


class _Room:
    """The memory that one request takes."""

    def __init__(self, all: set["_Room"]) -> None:
        self.size, self._all = 0, all

    async def receive(self, request: Request) -> bytes:
        self.take(int(request.headers.get("content-length", 0)))
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            self.take(len(body))
        return bytes(body)

    def take(self, size: int) -> None:
        if size > REQUEST_BYTES:
            raise HTTPException(413, f"A request may hold {REQUEST_BYTES >> 20} MB, unpacked.")
        if size > self.size:
            self.size = size
            if sum(room.size for room in list(self._all)) > _HELD_BYTES:
                self.size = 0
                raise HTTPException(503, "Memex is busy. Send it again in a moment.")


class _Dock:
    """Requests that arrive during one commit share the next, and wait without a thread."""

    def __init__(self) -> None:
        self.parsers = anyio.CapacityLimiter(1)
        self._rooms: set[_Room] = set()
        self._turn = anyio.Lock()
        self._waiting: list[_Load] = []

    @contextmanager
    def room(self) -> Iterator[_Room]:
        self._rooms.add(room := _Room(self._rooms))
        try:
            yield room
        finally:
            self._rooms.remove(room)

    async def write(self, memex: Memex, load: _Load) -> "list[Outcome]":
        self._waiting.append(load)
        async with self._turn:
            if load.outcomes is None:
                # Those still being parsed may as well come along.
                async with self.parsers:
                    loads, self._waiting = self._waiting, []
                await to_thread.run_sync(_commit, memex, loads)
        if load.error:
            raise load.error
        return load.outcomes or []


def _read(
    body: bytes, request: Request, format: str, collection: str | None, key: str | None, room: _Room
) -> tuple[list[Record], str]:
    from memex.workflows.loading import default_collection, request_records
    from memex.workflows.sealing import checked_collection

    format = format_of(format)
    collection = checked_collection(collection or default_collection(format))
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding in ("gzip", "x-gzip"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(REQUEST_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise UsageError(f"The body is not whole gzip: {error}.") from None
        room.take(len(body))
    elif encoding != "identity":
        raise HTTPException(415, "Send the body plain, or as gzip.")
    return request_records(body, format, key, _SPELT_OUT_BYTES), collection


def _commit(memex: Memex, loads: list[_Load]) -> None:
    from memex.flow.loader.shape import merged

    for (collection, replace), same in groupby(loads, lambda each: (each.collection, each.replace)):
        group, failure = list(same), None
        outcomes: list[Outcome] = []
        records = (record for load in group for record in load.records)
        try:
            merge = None if replace else merged
            memex.write_records(collection, records, merge=merge, report=outcomes.extend)
        except Exception as error:
            failure = error
        told = iter(outcomes)
        for load in group:
            load.outcomes, load.error = list(islice(told, len(load.records))), failure


def _is_on(flag: str | None) -> bool:
    """CM-Well's flags have no value."""
    return flag is not None and flag.lower() not in ("false", "0", "no")


def _refusal(status: int, cause: str, remedy: str = "") -> Response:
    cause = cause.encode(errors="replace").decode()
    return reply({"success": False, "error": cause, "remedy": remedy}, status)
