"""The activity page: the queue, failures, followers and the trash."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from memex.web.api.replies import Library
from memex.web.pages.render import render

router = APIRouter()


@router.get("/activity")
def activity_page(
    memex: Library, request: Request, rows: Annotated[int, Query(ge=1, le=10**7)] = 25
) -> Response:
    """`rows` is how much of each list is shown."""
    return render(
        request,
        "activity.html",
        state=memex.status(),
        rows=rows,
        pending=memex.with_status("pending", rows),
        unread=[*memex.with_status("failed", rows), *memex.with_status("locked", rows)],
        trash=memex.trash(rows),
    )
