"""Routes that show one document."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import FileResponse, PlainTextResponse

from memex.document import Fields
from memex.errors import ArchiveError, Interrupted, MemexError
from memex.extract.display.marks import Part
from memex.extract.display.model import Formatted
from memex.facade.viewing import WIDTHS, Excerpt, Page
from memex.web.api.finding import Count, OptionalCount
from memex.web.api.replies import LARGEST, Id, Library, gives, reply

router = APIRouter(prefix="/documents/{id}", tags=["Documents"])

PageNumber = Annotated[int, Path(ge=1, le=LARGEST)]

# A browser runs none of these. All else goes out as mere bytes.
_INERT = re.compile(r"application/pdf|image/(?:png|jpeg|gif|webp|avif)|(?:audio|video)/[\w.-]+")
_JPEG = "image/jpeg"


@router.get("", responses=gives(Fields))
def get(memex: Library, id: Id) -> Response:
    """The document, as `memex show --json` gives it."""
    return reply(memex.get(id))


@router.get("/text", response_class=PlainTextResponse, responses=gives("text/plain"))
def text(memex: Library, id: Id) -> Response:
    """Its text, with a form feed between pages."""
    return PlainTextResponse(memex.text(id))


@router.get("/metadata", responses=gives(dict[str, Any]))
def metadata(memex: Library, id: Id) -> Response:
    return reply(memex.metadata(id))


@router.get("/children", responses=gives(list[Fields]))
def children(memex: Library, id: Id, limit: Count = 1000) -> Response:
    """What was unpacked from it."""
    return reply(memex.children(id, limit))


@router.get("/versions", responses=gives(list[Fields]))
def versions(memex: Library, id: Id) -> Response:
    """The other versions of the same file, the newest first."""
    return reply(memex.versions(id))


@router.get("/original", response_class=Response, responses=gives("*/*"))
def original(memex: Library, id: Id) -> Response:
    """The archived bytes, as a download under the file's own name."""
    document, path = memex.get(id), memex.original(id)
    if not path.is_file():
        raise ArchiveError("Its original is missing.", "Run `memex verify --repair`.")
    media_type = str(document["content_type"])
    return FileResponse(
        path,
        media_type=media_type if _INERT.fullmatch(media_type) else "application/octet-stream",
        filename=document["file_name"] or document["_id"],
        headers={"Content-Security-Policy": "sandbox; default-src 'none'"},
    )


@router.get(
    "/thumbnail",
    response_class=Response,
    responses=gives(_JPEG) | {204: {"description": "It has no picture, or cannot be opened."}},
)
def thumbnail(memex: Library, id: Id) -> Response:
    document = memex.get(id)
    try:
        return _picture(memex.thumbnail(id), document)
    except (ArchiveError, Interrupted):
        raise
    except MemexError:
        return Response(status_code=204)


@router.get("/pages/{page}/image", response_class=Response, responses=gives(_JPEG))
def page_image(
    memex: Library, id: Id, page: PageNumber, width: Annotated[int, Query(ge=1)] = WIDTHS[-1]
) -> Response:
    """A page of a PDF or picture, upright. The width is rounded up to 200, 800 or 1600."""
    document = memex.get(id)
    return _picture(memex.page_image(id, page, width), document)


@router.get("/pages/{page}", responses=gives(Page))
def page(memex: Library, id: Id, page: PageNumber, q: str = "") -> Response:
    """Where the page's lines lie on its image, and where the query matches."""
    return reply(memex.page(id, page, q))


@router.get("/outline", responses=gives(list[Part]))
def outline(memex: Library, id: Id, q: str = "") -> Response:
    """The pages of its text, each with its character range and its count of matches."""
    return reply(memex.outline(id, q))


@router.get("/excerpt", responses=gives(Excerpt))
def excerpt(
    memex: Library, id: Id, start: Count = 0, end: OptionalCount = None, q: str = ""
) -> Response:
    """A character range of its text, with the ranges in it where the query matches."""
    return reply(memex.excerpt(id, start, end, q))


@router.get("/formatted", responses=gives(Formatted))
def formatted(memex: Library, id: Id, q: str = "") -> Response:
    """Markdown, mail, a web page or a record as harmless HTML, with the matches marked."""
    return reply(memex.formatted(id, q))


def _picture(jpeg: bytes, document: Fields) -> Response:
    # OCR may yet turn the page.
    lasts = "no-store" if document["status"] == "pending" else "private, max-age=3600"
    return Response(jpeg, media_type=_JPEG, headers={"Cache-Control": lasts})
