"""Routes for the user's own changes. Each is durable and searchable when it answers."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from memex.document import Fields
from memex.facade.values import typed_tags, typed_unwanted_tags
from memex.ingest.report import Report
from memex.upkeep.removal import Purged
from memex.web.api.replies import Id, Library, gives, reply

router = APIRouter(tags=["Changes"])


class Edits(BaseModel, extra="forbid"):
    """An empty string gives a field back to what memex found."""

    title: str | None = None
    date: str | None = None
    note: str | None = None


class Selection(BaseModel, extra="forbid"):
    ids: list[str]


class Tagging(Selection):
    """Tags come as a list, or as one text with commas between them, as people type them."""

    add: list[str] | str = []
    remove: list[str] | str = []


class Purging(Selection):
    dry_run: bool = False


class Retrying(BaseModel, extra="forbid"):
    """Without ids, all that is failed, locked or pending. The password is stored nowhere."""

    ids: list[str] | None = None
    password: str | None = None


@router.patch("/documents/{id}", responses=gives(Fields))
def edit(memex: Library, id: Id, edits: Edits) -> Response:
    (document,) = memex.edit(id, title=edits.title, date=edits.date, note=edits.note)
    return reply(document)


@router.get("/select", responses=gives(dict[str, list[str]]))
def select(memex: Library, q: str) -> Response:
    """The ids of all that match a query as written: no typos, stems or prefixes."""
    return reply({"ids": memex.select(q)})


@router.post("/tags", responses=gives(list[Fields]))
def tag(memex: Library, tagging: Tagging) -> Response:
    add, remove = tagging.add, tagging.remove
    if isinstance(add, str):
        add = typed_tags([add])
    if isinstance(remove, str):
        remove = typed_unwanted_tags([remove])
    return reply(memex.tag(tagging.ids, add, remove))


@router.get("/trash", responses=gives(list[Fields]))
def trash(memex: Library) -> Response:
    """What is in the trash, the latest first."""
    return reply(memex.trash())


@router.post("/trash", responses=gives(list[Fields]))
def rm(memex: Library, selection: Selection) -> Response:
    """Move documents to the trash, with the members that only they hold."""
    return reply(memex.rm(selection.ids))


@router.post("/restore", responses=gives(list[Fields]))
def restore(memex: Library, selection: Selection) -> Response:
    """Take documents out of the trash."""
    return reply(memex.restore(selection.ids))


@router.post("/purge", responses=gives(Purged))
def purge(memex: Library, purging: Purging) -> Response:
    """Remove documents for good, with their earlier versions and the members only they hold."""
    return reply(memex.purge(purging.ids, dry_run=purging.dry_run))


@router.post("/retry", responses=gives(Report))
def retry(memex: Library, retrying: Retrying) -> Response:
    """Read documents again."""
    return reply(memex.retry(retrying.ids, password=retrying.password))
