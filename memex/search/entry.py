"""What both engines keep of a document besides its text."""

from collections.abc import Callable
from functools import lru_cache
from os.path import splitext
from typing import Self

from msgspec import Struct

from memex.document import FIXED_FIELDS, RECORD_TYPE, Document, Record, epoch_seconds
from memex.search.periods import day_number
from memex.search.values import VALUE_KEYS, language_key, tag_key, type_names

# Fields that describe the file to programs, or that are searched in another way.
_UNSEARCHED = FIXED_FIELDS | {"title", "date", "date_source", "content_type", "file_type"}
_UNSEARCHED |= {"language", "pages", "rules_error"}


class Entry(Struct, array_like=True, gc=False):
    id: str
    file_name: str
    title: str
    date: str
    added: str
    content_type: str
    language: str
    status: str
    tags: list[str]
    authors: list[str]
    names: list[str]
    paths: list[str]
    # Folder names, tags, authors, the note and the fields that rules or users add.
    labels: list[str]
    # That of a record.
    collection: str = ""

    @classmethod
    def of(cls, document: Document) -> Self:
        if document.record and not (document.layers.user or document.layers.rules):
            return cls._of_plain_record(document, document.record)
        fields = document.fields()
        sources = document.sources
        own = {"tags", "authors", "note", *document.layers.rules, *document.layers.user}
        labels = [fields.get(name) for name in sorted(own - _UNSEARCHED)]
        return cls(
            id=document.id,
            file_name=_whole(document.file_name),
            title=" ".join(_texts(fields["title"])),
            date=fields["date"],
            added=document.added,
            content_type=" ".join(_texts(fields["content_type"])),
            language=language_key(" ".join(_texts(fields["language"]))),
            status=document.status,
            tags=_texts(fields["tags"]),
            authors=_texts(fields["authors"]),
            names=_texts([source.name for source in sources]),
            paths=_texts([source.path for source in sources]),
            labels=_texts([["/".join(source.folders) for source in sources], labels]),
            collection=document.record.collection if document.record else "",
        )

    @classmethod
    def _of_plain_record(cls, document: Document, record: Record) -> Self:
        """The same, without the merging that one which nobody has edited does not need."""
        facts = document.layers.extracted
        tags, authors = sorted(facts.get("tags", ())), facts.get("authors", [])
        return cls(
            id=document.id,
            file_name=record.key,
            title=facts["title"],
            date=facts.get("date") or document.added[:10],
            added=document.added,
            content_type=RECORD_TYPE,
            language="",
            status=document.status,
            tags=tags,
            authors=authors,
            names=[record.key],
            paths=[record.collection],
            labels=list(dict.fromkeys(authors + tags)),
            collection=record.collection,
        )

    def headings(self) -> list[str]:
        return list(dict.fromkeys([self.title, *self.names]))

    def scopes(self) -> dict[str, list[str]]:
        """The texts that `name:`, `path:` and `author:` look at."""
        return {"name": self.names, "path": self.paths, "author": self.authors}

    def filter_keys(self) -> tuple[str, ...]:
        """Each filter that the document passes, as `field:key`."""
        own = tuple(self.tags), self.language, self.status, self.collection
        return _filter_keys(*own, self._type_names())

    def facets(self) -> dict[str, list[str]]:
        return {
            "type": list(self._type_names()[:1]),
            "tag": self.tags,
            "year": [self.date[:4]],
            "author": self.authors,
            "language": [self.language] if self.language else [],
        }

    def days(self) -> dict[str, int]:
        return {"date": _day(self.date)[0], "added": _day(self.added[:10])[0]}

    def moments(self) -> dict[str, int]:
        """Numbers to sort by. Documents of one date are in the order of their arrival."""
        added = _hundredths(self.added)
        return {"date": _day(self.date)[1] << 41 | added, "added": added}

    def _type_names(self) -> tuple[str, ...]:
        return type_names(self.content_type, "" if self.collection else splitext(self.file_name)[1])


def text_or_nothing(text: Callable[[str], str], id: str) -> str:
    """A document whose text cannot be read is still found by its name."""
    try:
        return text(id)
    except OSError:
        return ""


@lru_cache(maxsize=256)
def _filter_keys(
    tags: tuple[str, ...], language: str, status: str, collection: str, types: tuple[str, ...]
) -> tuple[str, ...]:
    values = {"tag": tags, "lang": [language], "status": [status]}
    keys = [f"{f}:{VALUE_KEYS[f](v)}" for f in values for v in values[f] if v]
    keys += [f"collection:{tag_key(collection)}"] if collection else []
    return *keys, *(f"type:{name}" for name in types)


@lru_cache(maxsize=16384)
def _day(day: str) -> tuple[int, int]:
    """As YYYYMMDD, and as a smaller number in the same order."""
    year, month, of_month = map(int, day.split("-"))
    return day_number(day), (year * 13 + month) * 32 + of_month


@lru_cache(maxsize=16)
def _hundredths(moment: str) -> int:
    return max(0, round(epoch_seconds(moment) * 100))


def _whole(text: str) -> str:
    """Without lone surrogates, which no engine accepts."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _texts(value: object) -> list[str]:
    """The distinct texts and numbers in a value, however deep."""
    if isinstance(value, str):
        return [_whole(value)] if value else []
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return list({text: None for item in value for text in _texts(item)}) if value else []
    return [str(value)] if isinstance(value, int | float) and not isinstance(value, bool) else []
