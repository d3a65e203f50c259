"""Routes that take a file, a note or a trail in."""

import io
import re
import shutil
from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel

from memex.config.web import Web
from memex.errors import MemexError, UsageError
from memex.facade.values import clean_text
from memex.ingest.report import Report
from memex.trails.book import Trail
from memex.web.api.replies import Library, Scratch, gives, reply

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
# `Body` checks the limit, so that the refusal can name the setting.
_TAKES_FILE: dict[str, Any] = {
    "max_body_size": 2**63,
    "openapi_extra": {"requestBody": {"content": _BYTES}},
}
_NOTE_NAME_CHARACTERS = 60
# The year 9000.
_LATEST_TIME = 2.2e11


class Note(BaseModel, extra="forbid"):
    """Markdown. Its first line names it."""

    text: str
    tags: list[str] = []


def router(settings: Web) -> APIRouter:
    routes = APIRouter(tags=["Taking in"], responses=gives(Report))
    limit = settings.upload_mb << 20

    @routes.post("/documents", **_TAKES_FILE)
    def upload(
        memex: Library,
        request: Request,
        name: Annotated[str, Query(min_length=1, max_length=1024)],
        tag: Annotated[list[str], Query(default_factory=list)],
        mtime: Annotated[float | None, Query(ge=0, le=_LATEST_TIME)] = None,
    ) -> Response:
        """Add the body as a file. Answers once it is durable and findable; OCR follows."""
        body = io.BufferedReader(Body(request, limit))
        return _taken(memex.add_stream(body, _file_name(name), tags=tag, mtime=mtime))

    @routes.post("/notes")
    def add_note(memex: Library, note: Note) -> Response:
        if not (text := clean_text(note.text).strip()):
            raise UsageError("The note is empty.")
        first_line = re.sub(r"[/\\]", "-", text.splitlines()[0])
        name = first_line.lstrip("#>*-. ")[:_NOTE_NAME_CHARACTERS].strip(". ") or "Note"
        content = io.BytesIO(f"{text}\n".encode())
        return _taken(memex.add_stream(content, f"{name}.md", tags=note.tags))

    @routes.post("/trails/import", responses=gives(Trail), **_TAKES_FILE)
    def import_trail(memex: Library, request: Request, scratch: Scratch) -> Response:
        """Take in the body as an exported trail, with its documents."""
        with (scratch / "trail.zip").open("wb") as bundle:
            shutil.copyfileobj(Body(request, limit), bundle)
        return reply(memex.import_trail(bundle.name))

    return routes


class Body(io.RawIOBase):
    """A request's body as a file, for a thread beside the event loop."""

    def __init__(self, request: Request, limit: int) -> None:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(415, "Send the file itself as the body, not a form.")
        self._chunks: AsyncIterator[bytes] = request.stream()
        self._rest = memoryview(b"")
        self._limit, self._received = limit, 0
        self._refuse_past_limit(int(request.headers.get("content-length", 0)))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(from_thread.run(self._next_chunk))
            self._received += len(self._rest)
            self._refuse_past_limit(self._received)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count

    async def _next_chunk(self) -> bytes:
        return await anext(self._chunks, b"")

    def _refuse_past_limit(self, size: int) -> None:
        if size > self._limit:
            cause = f"The file is larger than `web.upload_mb` allows ({self._limit >> 20:,} MB)."
            raise HTTPException(413, f"{cause} Put it in the inbox instead.")


def _file_name(given: str) -> str:
    """It is a label, never a path to write to; its folders are searched too."""
    parts = [part for part in clean_text(given).split("/") if part not in ("", ".", "..")]
    if not parts:
        raise UsageError("The file needs a name.")
    return "/".join(parts)


def _taken(report: Report) -> Response:
    if report.errors:
        raise MemexError(f"It was not archived: {report.errors[0].reason}")
    return reply(report)
