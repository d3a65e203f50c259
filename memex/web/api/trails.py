"""Routes for associations and trails."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from memex.trails.between import Hop
from memex.trails.book import Trail, TrailSummary, file_name
from memex.trails.related import Association
from memex.web.api.replies import Id, Library, Scratch, gives, reply

router = APIRouter(tags=["Trails"])

Name = Annotated[str, Path(description="A trail's id, or its name if that has no slash.")]
Step = Annotated[
    int | str,
    Path(description="A step's number, from 1, or its `key`, which outlasts other changes."),
    Field(union_mode="left_to_right"),
]
Few = Annotated[int, Query(ge=1, le=1000)]


class Ends(BaseModel, extra="forbid"):
    start: str
    goal: str


class NewTrail(BaseModel, extra="forbid"):
    """With `between`, it starts as the strongest chain between two documents."""

    name: str
    note: str = ""
    between: Ends | None = None


class TrailEdits(BaseModel, extra="forbid"):
    name: str | None = None
    note: str | None = None


class NewStep(BaseModel, extra="forbid"):
    """A quote must be in the document, and finds its own page."""

    id: str
    page: int | None = None
    quote: str = ""
    note: str = ""


class StepEdits(BaseModel, extra="forbid"):
    """`branch` names a side trail, and `to` a new place. An empty string removes."""

    note: str | None = None
    branch: str | None = None
    to: int | None = None


@router.get("/documents/{id}/related", responses=gives(dict[str, list[Association]]))
def related(memex: Library, id: Id, limit: Few = 10) -> Response:
    """What belongs with a document and why, as `memex related --json` gives it."""
    return reply({"hits": memex.related(id, limit)})


@router.get("/between", responses=gives(dict[str, list[Hop]]))
def between(memex: Library, ends: Annotated[Ends, Query()]) -> Response:
    """The strongest chain of associations from one document to another."""
    return reply({"steps": memex.between(ends.start, ends.goal)})


@router.get("/trails", responses=gives(dict[str, list[TrailSummary]]))
def trails(memex: Library, through: str | None = None) -> Response:
    """All trails, or those with a step on one document."""
    return reply({"trails": memex.trails(through)})


@router.post("/trails", responses=gives(Trail))
def new_trail(memex: Library, new: NewTrail) -> Response:
    chain = memex.between(new.between.start, new.between.goal) if new.between else None
    return reply(memex.new_trail(new.name, note=new.note, chain=chain))


@router.get("/trails/{trail}", responses=gives(Trail))
def trail(memex: Library, trail: Name) -> Response:
    """A trail, as `memex trail show --json` gives it. `POST /api/trash` takes its id."""
    return reply(memex.trail(trail))


@router.patch("/trails/{trail}", responses=gives(Trail))
def edit_trail(memex: Library, trail: Name, edits: TrailEdits) -> Response:
    return reply(memex.edit_trail(trail, rename=edits.name, note=edits.note))


@router.post("/trails/{trail}/steps", responses=gives(Trail))
def add_step(memex: Library, trail: Name, step: NewStep) -> Response:
    """Add a document, or a passage of it, as the last step."""
    return reply(memex.add_step(trail, **step.model_dump()))


@router.patch("/trails/{trail}/steps/{number}", responses=gives(Trail))
def edit_step(memex: Library, trail: Name, number: Step, edits: StepEdits) -> Response:
    return reply(memex.edit_step(trail, number, **edits.model_dump()))


@router.delete("/trails/{trail}/steps/{number}", responses=gives(Trail))
def remove_step(memex: Library, trail: Name, number: Step) -> Response:
    return reply(memex.remove_step(trail, number))


@router.get("/trails/{trail}/next", responses=gives(dict[str, list[Association]]))
def next_steps(memex: Library, trail: Name, limit: Few = 5) -> Response:
    """Where the trail might go from its last step."""
    return reply({"hits": memex.next_steps(trail, limit)})


@router.get("/trails/{trail}/export", response_class=Response, responses=gives("application/zip"))
def export_trail(memex: Library, scratch: Scratch, trail: Name) -> Response:
    """A zip with a readable page and the originals, side trails included."""
    shown, path = memex.trail(trail), scratch / "trail.zip"
    with path.open("wb") as target:
        memex.export_trail(shown.id, target)
    return FileResponse(path, media_type="application/zip", filename=file_name(shown.name, ".zip"))
