"""Make, change and look up trails."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from msgspec import Struct

from memex.catalog.store import Store
from memex.catalog.ties import TRAIL_TYPE
from memex.document import Document, Layers, Source, timestamp
from memex.errors import NotFoundError, UsageError, nearest
from memex.files.staging import Workspace
from memex.search.entry import text_or_nothing
from memex.trails import passages, stored
from memex.trails.stored import Step, name_of, steps_of

_LONGEST_NAME = 200


class ShownStep(Struct, kw_only=True):
    number: int
    # Unlike the number, it stays when steps are moved or removed.
    key: str
    # The document in its current version; None if it is no longer in the archive.
    id: str | None
    file_name: str
    title: str
    page: int | None
    quote: str
    note: str
    # The quote's words as the text has them now; None if there is no quote, or it is gone.
    phrase: str | None
    trashed: bool
    # A side trail: its id and its name.
    branch: str | None
    branch_name: str | None


class Trail(Struct):
    id: str
    name: str
    note: str
    steps: list[ShownStep]


class TrailSummary(Struct):
    id: str
    name: str
    steps: int


class Book:
    def __init__(self, store: Store) -> None:
        self._store, self._catalog = store, store.catalog

    def all(self) -> list[Document]:
        trails = (each for each in self._catalog.tied("trail", "") if each.visible)
        return sorted(trails, key=lambda trail: name_of(trail).casefold())

    def through(self, document: Document) -> list[Document]:
        ids = {id for key in stored.keys_of(document) for id in self._catalog.tied_ids("step", key)}
        return [trail for trail in self.all() if trail.id in ids] if ids else []

    def find(self, name: str) -> Document:
        """A trail by its name, in any letter case, or by its id."""
        trails = self.all()
        wanted = " ".join(name.split()).casefold()
        found = [each for each in trails if name_of(each).casefold() == wanted]
        found = found or [each for each in trails if len(name) >= 8 and each.id.startswith(name)]
        if not found:
            names = [name_of(each) for each in trails]
            remedy = f"Did you mean “{nearest(name, names)}”? " if names else ""
            raise NotFoundError(
                f"There is no trail “{name}”.", f"{remedy}`memex trail new` makes one."
            )
        if len(found) > 1:
            # One came back from the trash, or from an export, after the other took its name.
            raise UsageError(
                f"There are {len(found)} trails “{name}”.",
                f"Name one by its id: {', '.join(each.id[:12] for each in found)}.",
            )
        return found[0]

    def free_name(self, name: str) -> str:
        taken = {name_of(each).casefold() for each in self.all()}
        names = itertools.chain(
            [name], (f"{name[: _LONGEST_NAME - 10]} ({number})" for number in itertools.count(2))
        )
        return next(each for each in names if each.casefold() not in taken)

    def create(
        self, name: str, note: str, steps: list[Step], seed: bytes | None = None
    ) -> Document:
        seed = seed or new_seed()
        now = timestamp()
        with Workspace(self._store.home.staging) as folder, self._store.change() as transaction:
            name = self._checked_name(name)
            path = file_name(name, ".trail")
            user = {"content_type": TRAIL_TYPE, "title": name} | ({"note": note} if note else {})
            trail = Document(
                id=hashlib.sha256(seed).hexdigest(),
                size=len(seed),
                added=now,
                sources=[Source(name=path, path=path, mtime=now, via="add", seen=now)],
                status="ok",
                layers=Layers(extracted={"file_type": "memex trail", "pages": 1}, user=user),
            )
            self._store.archive.disk.write(folder / "seed", [seed], 0o400)
            transaction.put(trail, original=folder / "seed")
            stored.save(transaction, trail, steps)
        return trail

    def rename(self, trail: Document, name: str) -> None:
        trail.layers.user["title"] = name = self._checked_name(name, own=name_of(trail))
        trail.source.name = trail.source.path = file_name(name, ".trail")

    def _checked_name(self, name: str, own: str = "") -> str:
        name = " ".join(name.split())
        if not 0 < len(name) <= _LONGEST_NAME:
            raise UsageError(f"A trail's name has from 1 to {_LONGEST_NAME} characters.")
        if name.casefold() != own.casefold() and self.free_name(name) != name:
            raise UsageError(f"There already is a trail “{name}”.", "Choose another name.")
        return name

    @contextmanager
    def changing(self, name: str) -> Iterator[tuple[Document, list[Step]]]:
        """The trail and its steps, reread under the lock and stored when the block ends."""
        with self._store.change() as transaction:
            trail = transaction.get(self.find(name).id)
            assert trail
            steps = steps_of(trail)
            yield trail, steps
            stored.save(transaction, trail, steps)

    def step_on(self, document: Document, page: int | None, quote: str, note: str) -> Step:
        """A new step. A quote must be in the document, and finds its own page."""
        pages = max(document.fields()["pages"], 1)
        if page is not None and not 1 <= page <= pages:
            raise UsageError(f"{document.file_name} has no page {page}; its last is {pages}.")
        if quote:
            if not (passage := passages.locate(self._text(document), quote, page)):
                raise UsageError(
                    f"That quote is not in {document.file_name}.",
                    f"`memex show {document.id[:12]} --text` prints its text.",
                )
            page = passage.page
        return Step(document.id, document.source.lineage, page, quote, note)

    def current(self, step: Step) -> Document | None:
        """The step's document, or the version that has taken its place."""
        document = self._catalog.get(step.document)
        ids = [step.lineage] if step.lineage else []
        ids += stored.keys_of(document)[1:] if document and document.superseded else []
        for lineage in ids:
            for each in self._catalog.tied("lineage", lineage):
                if any(s.lineage == lineage and not s.replaced for s in each.sources):
                    return each
        return document

    def show(self, trail: Document) -> Trail:
        text = cache(partial(text_or_nothing, self._store.archive.text))
        steps = [self._shown(n, step, text) for n, step in enumerate(steps_of(trail), 1)]
        return Trail(trail.id, name_of(trail), str(trail.fields()["note"]), steps)

    def side_trail(self, step: Step) -> Document | None:
        side = self._catalog.get(step.branch) if step.branch else None
        return side if side and side.visible else None

    @staticmethod
    def summary(trail: Document) -> TrailSummary:
        return TrailSummary(trail.id, name_of(trail), len(steps_of(trail)))

    @staticmethod
    def index_of(steps: list[Step], number: int | str) -> int:
        """Where a step stands, by its number or its key."""
        if isinstance(number, str):
            keys = [step.key for step in steps]
            if number not in keys:
                raise NotFoundError("That step is no longer on the trail.")
            return keys.index(number)
        if not 1 <= number <= len(steps):
            raise NotFoundError(f"The trail has no step {number}; it has {len(steps)}.")
        return number - 1

    def _shown(self, number: int, step: Step, text: Callable[[str], str]) -> ShownStep:
        document, side = self.current(step), self.side_trail(step)
        passage = None
        if document and step.quote:
            passage = passages.locate(text(document.id), step.quote, step.page)
        return ShownStep(
            number=number,
            key=step.key,
            id=document.id if document else None,
            file_name=document.file_name if document else "",
            title=str(document.fields()["title"]) if document else "A removed document",
            page=passage.page if passage else step.page,
            quote=step.quote,
            note=step.note,
            phrase=passage.phrase if passage else None,
            trashed=bool(document and document.trashed),
            branch=side.id if side else None,
            branch_name=name_of(side) if side else None,
        )

    def _text(self, document: Document) -> str:
        return text_or_nothing(self._store.archive.text, document.id)


def new_seed() -> bytes:
    return f"memex trail {os.urandom(16).hex()}\n".encode()


def file_name(name: str, ending: str) -> str:
    """For a trail's file. Most disks allow 255 bytes."""
    return name.replace("/", "-").encode()[:240].decode(errors="ignore") + ending
