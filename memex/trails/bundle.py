"""A trail as one zip: a page that anyone can read, the originals, and a list for memex."""

import datetime
import hashlib
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from memex.archive.layout import digest
from memex.archive.record_pieces import file_name_of, original_of
from memex.catalog.store import Store
from memex.document import FORMAT, Document, epoch_seconds, refuse_newer
from memex.errors import ArchiveError, MemexError
from memex.trails.book import Book, new_seed
from memex.trails.stored import Step, name_of

_LISTING = "trail.json"
_LONGEST_LISTING = 64 << 20
_UNPORTABLE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')

Id = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class PackedFile(Struct):
    """Of a document, only what the trail shows: its paths, tags and note stay private."""

    id: Id
    path: str
    name: str
    title: str
    date: datetime.date
    # From the year 1 to the year 9000.
    mtime: Annotated[float, Meta(ge=-6.2e10, le=2.2e11)]


class PackedTrail(Struct):
    id: Id
    seed: Annotated[str, Meta(pattern="^memex trail [0-9a-f]{32}\n$")]
    name: Annotated[str, Meta(pattern=r"\S", max_length=200)]
    note: str
    steps: list[Step]


class Listing(Struct):
    format: int
    # The main trail, then its side trails.
    trails: Annotated[list[PackedTrail], Meta(min_length=1)]
    files: list[PackedFile]


def write(store: Store, main: Document, target: IO[bytes]) -> None:
    from jinja2 import Environment, PackageLoader

    listing, records = _listing(store, main)
    pages = Environment(loader=PackageLoader("memex.trails", ""), autoescape=True)
    page = pages.get_template("bundle.html").render(
        trails=listing.trails, files={file.id: file for file in listing.files}
    )
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        bundle.writestr("index.html", page)
        bundle.writestr(_LISTING, msgspec.json.encode(listing))
        for file in listing.files:
            if file.id in records:
                bundle.writestr(file.path, records[file.id])
                continue
            if not store.archive.is_intact(file.id):
                raise ArchiveError(f"{file.name} is damaged.", "Run `memex verify --repair`.")
            with (
                store.archive.original(file.id).open("rb") as original,
                bundle.open(file.path, "w", force_zip64=True) as copy,
            ):
                shutil.copyfileobj(original, copy)


def unpack(source: str | os.PathLike[str] | IO[bytes], folder: Path) -> Listing:
    """Check a bundle, and write each original into `folder` under its id."""
    with _as_bad_bundle(), zipfile.ZipFile(source) as bundle:
        # One that was unpacked and packed again has gained a folder.
        listings = (name for name in bundle.namelist() if f"/{name}".endswith(f"/{_LISTING}"))
        top = min(listings, key=len, default="").removesuffix(_LISTING)
        if bundle.getinfo(top + _LISTING).file_size > _LONGEST_LISTING:
            raise ValueError(f"its {_LISTING} is larger than {_LONGEST_LISTING >> 20} MB")
        listing = msgspec.json.decode(bundle.read(top + _LISTING), type=Listing)
        refuse_newer(listing.format)
        size = sum(bundle.getinfo(top + file.path).file_size for file in listing.files)
        # Once here, and once more in the archive.
        if 2 * size > shutil.disk_usage(folder).free:
            raise MemexError(f"There is no room for the trail's {size / 1e6:,.0f} MB.")
        for file in listing.files:
            with bundle.open(top + file.path) as packed, open(folder / file.id, "wb") as copy:
                shutil.copyfileobj(packed, copy)
            if digest(folder / file.id) != file.id:
                raise ValueError(f"{file.name} is not the file that the trail names")
    return listing


def adopt_labels(document: Document, file: PackedFile) -> None:
    """Keep the title and date that the sender saw, where this memex reads others."""
    fields = document.fields()
    labels = {"title": file.title, "date": file.date.isoformat()}
    document.layers.user |= {name: value for name, value in labels.items() if fields[name] != value}


def adopt_trails(store: Store, listing: Listing) -> Document:
    """Store the trails and return the main one. What is here in another form gets a copy."""
    book = Book(store)
    seeds = {trail.id: trail.seed.encode() for trail in listing.trails}
    known = {id: store.catalog.get(hashlib.sha256(seed).hexdigest()) for id, seed in seeds.items()}
    if any(
        (here := known[trail.id])
        and not (here.visible and _packed_steps(book, here) == trail.steps)
        for trail in listing.trails
    ):
        seeds, known = {id: new_seed() for id in seeds}, {}
    ids = {id: hashlib.sha256(seed).hexdigest() for id, seed in seeds.items()}
    adopted = []
    # The main trail last, so that an import that is cut short shows no half of it.
    for trail in reversed(listing.trails):
        steps = [replace(s, lineage=None, branch=ids.get(s.branch or "")) for s in trail.steps]
        name = book.free_name(" ".join(trail.name.split()))
        adopted.append(known.get(trail.id) or book.create(name, trail.note, steps, seeds[trail.id]))
    return adopted[-1]


def _packed_steps(book: Book, trail: Document) -> list[Step]:
    # What is in the trash is not for handing on.
    shown = (step for step in book.show(trail).steps if not step.trashed)
    return [Step(s.id, None, s.page, s.quote, s.note, s.branch) for s in shown if s.id]


def _listing(store: Store, main: Document) -> tuple[Listing, dict[str, bytes]]:
    """A record travels as a JSON file of its fields; these come second, by their hashes."""
    book, files, records = Book(store), dict[str, PackedFile](), dict[str, bytes]()
    packed, waiting = [], [main]
    for trail in waiting:
        steps = _packed_steps(book, trail)
        for step in steps:
            if step.document not in files:
                document = store.catalog.resolve(step.document)
                file = _packed_file(document, len(files) + 1)
                if document.record:
                    content = original_of(document.record)
                    step.document = file.id = hashlib.sha256(content).hexdigest()
                    records[file.id] = content
                files.setdefault(file.id, file)
            if (side := book.side_trail(step)) and all(side.id != each.id for each in waiting):
                waiting.append(side)
        seed = store.archive.original(trail.id).read_text()
        packed.append(PackedTrail(trail.id, seed, name_of(trail), trail.fields()["note"], steps))
    return Listing(FORMAT, packed, list(files.values())), records


def _packed_file(document: Document, number: int) -> PackedFile:
    fields = document.fields()
    name = file_name_of(document.record) if document.record else document.file_name
    path = f"originals/{number:02}-{_UNPORTABLE.sub('_', name)[-60:]}"
    mtime = epoch_seconds(document.source.mtime)
    date = datetime.date.fromisoformat(fields["date"])
    return PackedFile(document.id, path, name, fields["title"], date, mtime)


@contextmanager
def _as_bad_bundle() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise MemexError(f"That is not an exported trail. {error.args[0]}.") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        msgspec.MsgspecError,
        ValueError,
        RuntimeError,
        EOFError,
    ) as error:
        raise MemexError(f"That is not an exported trail, or it is damaged: {error}.") from None
