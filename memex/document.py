"""A document as it is stored, and the merge of its layers that users see."""

import hashlib
import os
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import Struct, field

from memex.errors import ArchiveError

FORMAT = 1
PAGE_BREAK = "\f"

Status = Literal["ok", "pending", "locked", "failed"]
Via = Literal["inbox", "add", "kept", "container", "record"]
Fields = dict[str, Any]
T = TypeVar("T")

# Facts about the stored thing itself, which no layer can change.
FIXED_FIELDS = frozenset(
    {"_id", "format", "size", "added", "sources", "parents", "status", "reason", "file_name"}
    | {"year", "month", "day", "trashed", "superseded", "layers", "pieces"}
    | {"pulled", "memex_base", "memex_checksum", "record"}
)
RECORD_TYPE = "application/x-record+json"
# A record's field of one of these names would pass for memex's own.
_OWN_FIELDS = FIXED_FIELDS | {"title", "date", "date_source", "content_type", "file_type", "pages"}
_OWN_FIELDS |= {"language", "authors", "note", "tags", "removed_tags", "conflicts", "components"}
_OWN_FIELDS |= {"rules_error"}


# Told the name of a long job, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def no_progress(job: str, done: int, total: int) -> None:
    pass


def timestamp(seconds: float | None = None) -> str:
    """A time as stored: ISO 8601 with the local offset, so that its day never shifts."""
    moment = datetime.now() if seconds is None else datetime.fromtimestamp(seconds)
    return moment.astimezone().isoformat(timespec="milliseconds")


def epoch_seconds(stored: str) -> float:
    return datetime.fromisoformat(stored).timestamp()


class Source(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One place that a document's bytes arrived from."""

    name: str
    # Relative to the inbox or the container; absolute for added and kept files.
    path: str
    mtime: str
    via: Via
    seen: str
    # The path's bytes, percent-encoded, when they are not UTF-8.
    raw_path: str | None = None
    # The start of an absolute path that lies above what the user handed over.
    root: str | None = None
    parent: str | None = None
    # Tags that belong to the place, such as a mailbox's labels.
    tags: list[str] = []
    # Shared by all versions of one file.
    lineage: str | None = None
    # What a kept file was called before, which links may still say.
    former_names: list[str] = []
    # When other bytes took this place.
    replaced: str | None = None

    @property
    def place(self) -> tuple[str, str | None, str]:
        return self.via, self.parent, self.raw_path or self.path

    @property
    def folders(self) -> tuple[str, ...]:
        """The names of the folders that describe the file."""
        return tuple(filter(None, self.path.removeprefix(self.root or "").split("/")[:-1]))


def record_id(collection: str, key: str) -> str:
    """Not by SHA-256, or a file of just these bytes would have the same id."""
    return hashlib.blake2b(f"{collection}\0{key}".encode(), digest_size=32).hexdigest()


class Record(Struct, omit_defaults=True, gc=False):
    """A row, a feed entry or an RDF subject."""

    key: str
    fields: Fields
    # Each is a label and another record's key, and its collection if that is another.
    references: Sequence[tuple[str, ...]] = ()
    # Filled in when it is written.
    collection: str = ""

    def targets(self) -> list[tuple[str, str]]:
        """The label of each reference, and the id that it points to."""
        return [
            (each[0], record_id(each[2] if len(each) > 2 else self.collection, each[1]))
            for each in self.references
        ]

    def shown(self) -> Fields:
        """Its part of the merged document."""
        fields = self.fields
        shadowed = {k: v for k, v in fields.items() if k in _OWN_FIELDS or k.startswith("_")}
        about = {"collection": self.collection, "key": self.key, "shadowed": shadowed}
        return {
            "content_type": RECORD_TYPE,
            "file_type": "record",
            **{name: value for name, value in fields.items() if name not in shadowed},
            "record": about | {"references": list(map(list, self.references))},
        }


class Layers(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Who said what. A later layer wins; `tags` add up, less each layer's `removed_tags`."""

    extracted: Fields = {}
    rules: Fields = {}
    user: Fields = {}


class Document(Struct, kw_only=True, gc=False):
    id: str = field(name="_id")
    size: int
    added: str
    sources: list[Source]
    status: Status = "pending"
    reason: str | None = None
    trashed: bool = False
    layers: Layers = field(default_factory=Layers)
    # The SHA-256 of each derived piece, by its suffix.
    pieces: dict[str, str] = {}
    # Which edits from CouchDB it has taken in, so that none is applied twice.
    pulled: Fields = {}
    format: int = FORMAT
    # Set if it is a record, which lies in a batch and has no files of its own.
    record: Record | None = None

    @property
    def superseded(self) -> bool:
        return all(source.replaced for source in self.sources)

    @property
    def visible(self) -> bool:
        return not (self.trashed or self.superseded)

    @property
    def source(self) -> Source:
        """The source that names the document: the first that still holds it."""
        for source in self.sources:
            if not source.replaced:
                return source
        return self.sources[0]

    @property
    def file_name(self) -> str:
        return self.source.name

    @property
    def parents(self) -> list[str]:
        return list({source.parent: None for source in self.sources if source.parent})

    @property
    def tags(self) -> list[str]:
        tags = {tag for source in self.sources for tag in source.tags}
        for layer in (self.layers.extracted, self.layers.rules, self.layers.user):
            tags.update(layer.get("tags", ()))
            tags.difference_update(layer.get("removed_tags", ()))
        return sorted(tags)

    def retag(self, add: list[str], remove: list[str]) -> None:
        """Note the user's wish, so that it outlasts a new reading of the file."""
        if not (add or remove):
            return
        # `Tax` and `tax` are one tag, in the spelling that the document has.
        held = {tag.casefold(): tag for tag in self.tags if tag not in remove}
        add = [held.setdefault(tag.casefold(), tag) for tag in add]
        user = self.layers.user
        added = set(user.pop("tags", ())).union(add).difference(remove)
        removed = set(user.pop("removed_tags", ())).difference(add).union(remove)
        user.update({k: sorted(v) for k, v in (("tags", added), ("removed_tags", removed)) if v})

    def inherit(self, edits: Fields) -> None:
        """Take on another user layer, keeping the tags given here too."""
        own_tags = self.layers.user.get("tags", [])
        self.layers.user = self.layers.user | edits
        self.retag(own_tags, [])

    def fields(self) -> Fields:
        """The merged document, as `show`, views and search see it."""
        name = self.file_name
        merged: Fields = {
            "_id": self.id,
            "file_name": name,
            "title": os.path.splitext(name)[0],
            "date": self.sources[0].mtime[:10],
            "date_source": "file",
            "content_type": "application/octet-stream",
            "file_type": "data",
            "pages": 0,
            "language": None,
            "authors": [],
            "note": "",
        }
        if self.record:
            merged |= {"date": self.added[:10], "date_source": "added", **self.record.shown()}
        for label in Layers.__struct_fields__:
            layer = getattr(self.layers, label)
            if not FIXED_FIELDS.isdisjoint(layer):
                layer = {key: value for key, value in layer.items() if key not in FIXED_FIELDS}
            merged |= layer
            if "date" in layer:
                merged["date_source"] = layer.get("date_source", label)
        merged.pop("removed_tags", None)
        year, month, day = map(int, merged["date"].split("-"))
        return merged | {
            "year": year,
            "month": month,
            "day": day,
            "tags": self.tags,
            "added": self.added,
            "size": self.size,
            "sources": msgspec.to_builtins(self.sources),
            "parents": self.parents,
            "status": self.status,
            "reason": self.reason,
            "trashed": self.trashed,
            "superseded": self.superseded,
        }

    def can_be_merged(self) -> bool:
        """False where damage or an edit by hand has left values that `fields` fails on."""
        try:
            self.fields()
        except (ValueError, TypeError, LookupError, AttributeError):
            return False
        return True

    def stored(self) -> Fields:
        """The whole of `<id>.couchdb.json`: the merged fields and what they were merged from."""
        layers = msgspec.structs.asdict(self.layers)
        stored = self.fields() | {"format": self.format, "layers": layers, "pieces": self.pieces}
        if self.record:
            stored["record"] = self.record
        return stored | {"pulled": self.pulled} if self.pulled else stored

    @classmethod
    def parse(cls, stored: bytes | str) -> Self:
        return parse_stored(stored, cls)


class _Versioned(Struct):
    format: int


def parse_stored(stored: bytes | str, kind: type[T]) -> T:
    """The format is read first, since a newer one may not fit `kind`."""
    refuse_newer(msgspec.json.decode(stored, type=_Versioned).format)
    return msgspec.json.decode(stored, type=kind)


def refuse_newer(version: int) -> None:
    if version > FORMAT:
        raise ArchiveError(
            f"The archive has format {version}, and this memex knows only up to {FORMAT}.",
            "Upgrade memex.",
        )
