"""The document page, and the sheets that it loads as they come into view."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from memex.catalog.ties import TRAIL_TYPE
from memex.document import Fields
from memex.errors import MemexError, NotFoundError
from memex.extract.display.marks import Part
from memex.facade.memex import Memex
from memex.facade.viewing import Form, best_form
from memex.web.api.finding import Count
from memex.web.api.replies import LARGEST, Library
from memex.web.pages.render import render
from memex.web.pages.walk import Walk

router = APIRouter(prefix="/documents/{id}")

PageNumber = Annotated[int, Query(ge=1, le=LARGEST)]

_LISTED_CHILDREN = 200


@router.get("")
def document_page(
    memex: Library,
    request: Request,
    id: str,
    q: str = "",
    page: Annotated[int | None, Query(ge=1, le=LARGEST)] = None,
    show: Form | Literal["metadata"] | None = None,
    trail: str = "",
    step: int = 1,
) -> Response:
    """With `trail` and `step`, it is a stop on a walk, and that step's passage is marked."""
    document = memex.get(id)
    if document["content_type"] == TRAIL_TYPE and not document["trashed"]:
        return RedirectResponse(f"/trails/{document['_id']}", 303)
    walk = Walk.at(memex.trail(trail), step, document["_id"]) if trail else None
    marked = walk.query if walk else q
    page = page or (walk and walk.step.page) or 1
    best, notice = best_form(document["content_type"]), None
    show = show or best
    try:
        content = _content(memex, document, show, marked, page)
    except MemexError as error:
        show, notice = "text", f"Only its text can be shown. {error.cause}"
        content = _content(memex, document, show, marked, page)
    children = memex.children(id, _LISTED_CHILDREN + 1)
    return render(
        request,
        "document.html",
        document=document,
        forms=list(dict.fromkeys([best, "text", "metadata"])),
        show=show,
        page_number=page,
        notice=notice,
        marked=marked,
        walk=walk,
        trails=memex.trails(id),
        all_trails=memex.trails(),
        parents=_parents(memex, document),
        children=children[:_LISTED_CHILDREN],
        has_more_children=len(children) > _LISTED_CHILDREN,
        versions=memex.versions(id),
        **content,
    )


@router.get("/sheet")
def sheet(
    memex: Library,
    request: Request,
    id: str,
    page: PageNumber,
    q: str = "",
    start: Count = 0,
    end: Count = 0,
    show: Literal["pages", "text"] = "text",
) -> Response:
    document = memex.get(id)
    try:
        content = _sheet(memex, id, show, Part(page, start, end, 0, 0), q)
    except MemexError as error:
        content = {"failure": error.cause}
    return render(request, "sheet.html", document=document, **content)


def _content(memex: Memex, document: Fields, show: str, q: str, page: int) -> dict[str, Any]:
    id = document["_id"]
    if show == "metadata":
        return {"metadata": memex.metadata(id)}
    if show == "formatted":
        return {"formatted": memex.formatted(id, q)}
    parts = memex.outline(id, q)
    if show == "pages":
        parts = _whole_pages(parts, document["pages"])
    on_page = [part for part in parts if part.page == min(page, parts[-1].page)]
    opened = max(on_page, key=lambda part: part.words)
    content = _sheet(memex, id, show, opened, q if opened.hits else "")
    return {"parts": parts, "opened": opened, **content}


def _sheet(memex: Memex, id: str, show: str, part: Part, q: str) -> dict[str, Any]:
    if show == "pages":
        return {"page": memex.page(id, part.page, q)}
    return {"excerpt": memex.excerpt(id, part.start, part.end, q)}


def _whole_pages(parts: list[Part], pages: int) -> list[Part]:
    """One part for each page image, also for those whose text has not been read yet."""
    whole = [Part(page, 0, 0, 0, 0) for page in range(1, (pages or parts[-1].page) + 1)]
    for part in parts:
        whole[min(part.page, len(whole)) - 1].hits += part.hits
    return whole


def _parents(memex: Memex, document: Fields) -> list[Fields]:
    found = []
    for id in document["parents"]:
        with suppress(NotFoundError):
            found.append(memex.get(id))
    return found
