"""The pages of trails and associations."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from memex.document import Fields
from memex.facade.memex import Memex
from memex.trails.related import Association
from memex.web.api.replies import Library
from memex.web.api.trails import Ends
from memex.web.pages.render import render

router = APIRouter()

_IN_PANEL, _ON_MAP = 5, 10


class Neighbour(NamedTuple):
    document: Fields
    strength: float
    reasons: list[str]


@router.get("/trails")
def trails_page(memex: Library, request: Request) -> Response:
    trails = memex.trails()
    notes = {each.id: memex.get(each.id)["note"] for each in trails}
    return render(request, "trails.html", trails=trails, notes=notes)


@router.get("/trails/{name}")
def trail_page(memex: Library, request: Request, name: str) -> Response:
    trail = memex.trail(name)
    return render(
        request,
        "trail.html",
        trail=trail,
        documents={step.id: memex.get(step.id) for step in trail.steps if step.id},
        others=[each for each in memex.trails() if each.id != trail.id],
        suggested=_neighbours(memex, memex.next_steps(trail.id)),
    )


@router.get("/between")
def between_page(memex: Library, request: Request, ends: Annotated[Ends, Query()]) -> Response:
    hops = [(memex.get(hop.id), hop.reasons) for hop in memex.between(ends.start, ends.goal)]
    return render(request, "between.html", hops=hops, ends=ends.model_dump())


@router.get("/documents/{id}/related")
def related_panel(memex: Library, request: Request, id: str) -> Response:
    """The document page loads it afterwards, so that reading never waits for it."""
    neighbours = _neighbours(memex, memex.related(id, _IN_PANEL))
    return render(request, "related.html", neighbours=neighbours)


@router.get("/documents/{id}/map")
def map_page(memex: Library, request: Request, id: str) -> Response:
    neighbours = _neighbours(memex, memex.related(id, _ON_MAP))
    return render(request, "map.html", document=memex.get(id), neighbours=neighbours)


def _neighbours(memex: Memex, associations: list[Association]) -> list[Neighbour]:
    return [
        Neighbour(memex.get(each.id), each.strength, _varied(each.reasons)) for each in associations
    ]


def _varied(reasons: list[str]) -> list[str]:
    """The two strongest that do not begin alike."""
    by_start: dict[tuple[str, ...], str] = {}
    for reason in reasons:
        by_start.setdefault(tuple(reason.split()[:4]), reason)
    return list(by_start.values())[:2]
