"""Routes that search, query views and tell the state of things."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from memex.catalog.views import Row, parse_key
from memex.document import Fields
from memex.document import Status as DocumentStatus
from memex.facade.finding import EngineName
from memex.facade.saved_searches import SavedSearch
from memex.facade.status import Status
from memex.search.model import Results, Sort
from memex.web.api.replies import LARGEST, Library, gives, query_of, reply, takes

router = APIRouter(tags=["Finding"])

Count = Annotated[int, Query(ge=0, le=LARGEST)]
OptionalCount = Annotated[int | None, Query(ge=0, le=LARGEST)]
Key = Annotated[str | None, Query(description="JSON; a plain word needs no quotes.")]


class Saving(BaseModel, extra="forbid"):
    name: str
    query: str
    sort: Sort = "relevance"


class Searching(BaseModel):
    q: str = ""
    limit: Count = 20
    offset: Count = 0
    sort: Sort = "relevance"
    facets: bool = False
    exact: bool = False
    engine: EngineName | None = None


@router.get("/search", responses=gives(Results), openapi_extra=takes(Searching))
def search(memex: Library, request: Request) -> Response:
    """One hit for each matching document, as `memex search --json` gives them."""
    options = dict(query_of(request, Searching))
    return reply(memex.search(options.pop("q"), **options))


@router.get("/searches", responses=gives(list[SavedSearch]))
def saved_searches(memex: Library) -> Response:
    return reply(memex.saved_searches())


@router.post("/searches", responses=gives(SavedSearch))
def save_search(memex: Library, search: Saving) -> Response:
    """Keep a search. It replaces one of the same name."""
    return reply(memex.save_search(search.name, search.query, search.sort))


@router.delete("/searches", responses=gives(list[SavedSearch]))
def forget_search(memex: Library, name: str) -> Response:
    """Drop a saved search, and list those that are left."""
    memex.forget_search(name)
    return reply(memex.saved_searches())


@router.get("/views", responses=gives(dict[str, dict[str, list[str]]]))
def views(memex: Library) -> Response:
    """The key fields of each view."""
    return reply({"views": memex.views()})


@router.get("/views/{name:path}", responses=gives(dict[str, list[Row]]))
def view(
    memex: Library,
    name: str,
    key: Key = None,
    start_key: Key = None,
    end_key: Key = None,
    group: bool = False,
    group_level: OptionalCount = None,
    reduce: bool = True,
    include_docs: bool = False,
    descending: bool = False,
    limit: OptionalCount = None,
    skip: Count = 0,
) -> Response:
    """The rows of a view, as `memex view --json` gives them."""
    typed = {"key": key, "start_key": start_key, "end_key": end_key}
    keys: dict[str, Any] = {k: parse_key(text) for k, text in typed.items() if text is not None}
    rows = memex.view(
        name,
        **keys,
        group=group,
        group_level=group_level,
        reduce=reduce,
        include_docs=include_docs,
        descending=descending,
        limit=limit,
        skip=skip,
    )
    return reply({"rows": rows})


@router.get("/status", responses=gives(Status))
def status(memex: Library) -> Response:
    """Counts, the backlog and each follower's lag, as `memex status --json` gives them."""
    return reply(memex.status())


@router.get("/status/{status}", responses=gives(list[Fields]))
def with_status(memex: Library, status: DocumentStatus, limit: Count = 100) -> Response:
    """The documents that wait or could not be read, each with its `reason`."""
    return reply(memex.with_status(status, limit))
