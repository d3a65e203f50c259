"""The views page: counts by key, one level at a time, down to the documents."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from memex.catalog.views import Row, parse_key
from memex.errors import NotFoundError, UsageError
from memex.web.api.replies import Library
from memex.web.pages.chart import Bar, without_gaps
from memex.web.pages.render import MONTHS, address, render

router = APIRouter()

_PER_PAGE = 50


@router.get("/views")
@router.get("/views/{name}")
def views_page(
    memex: Library,
    request: Request,
    name: str = "by_date",
    key: str = "[]",
    page: Annotated[int, Query(ge=1, le=10**7)] = 1,
) -> Response:
    """`key` lists the values that are chosen so far."""
    views, chosen = memex.views(), parse_key(key)
    if name not in views:
        raise NotFoundError(f"There is no view {name!r}.")
    fields = views[name]
    if not isinstance(chosen, list) or len(chosen) > len(fields):
        raise UsageError("The key must be a JSON list, no longer than the view's own.")

    def href(values: list[Any], page: int = 1) -> str:
        key = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
        return address(f"/views/{name}", key=values and key, page=page > 1 and page)

    def bar(value: Any, number: int) -> Bar:
        return Bar(_label(fields[len(chosen)], value), number, href([*chosen, value]))

    keys = _range(chosen, len(fields))
    window = {"skip": (page - 1) * _PER_PAGE, "limit": _PER_PAGE + 1}
    bars, columns, documents = [], [], []
    if len(chosen) < len(fields):
        rows = memex.view(name, **keys, group_level=len(chosen) + 1, **window)
        counts = [(_last(row, len(fields)), row["value"]) for row in rows[:_PER_PAGE]]
        bars = [bar(*each) for each in counts]
        if all(type(value) is int for value, _ in counts):
            columns = [bar(*each) for each in without_gaps(dict(counts)).items()]
    else:
        rows = memex.view(name, **keys, include_docs=True, **window)
        documents = [row["doc"] for row in rows[:_PER_PAGE]]
    return render(
        request,
        "views.html",
        views=views,
        name=name,
        trail=[
            (_label(fields[at], value), href(chosen[: at + 1])) for at, value in enumerate(chosen)
        ],
        total=sum(row["value"] for row in memex.view(name, **keys)),
        bars=bars,
        columns=columns,
        documents=documents,
        previous=page > 1 and href(chosen, page - 1),
        following=len(rows) > _PER_PAGE and href(chosen, page + 1),
    )


def _range(chosen: list[Any], depth: int) -> dict[str, Any]:
    if len(chosen) == depth:
        return {"key": chosen[0] if depth == 1 else chosen}
    # An object sorts after every other value.
    return {"start_key": chosen, "end_key": [*chosen, {}]} if chosen else {}


def _last(row: Row, depth: int) -> Any:
    return row["key"] if depth == 1 else row["key"][-1]


def _label(field: str, value: Any) -> str:
    if field.rpartition(".")[2] == "month" and type(value) is int and 1 <= value <= 12:
        return MONTHS[value - 1]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
