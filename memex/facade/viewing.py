"""Library calls that show a document to a reader, with the matches of a query marked."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from memex.archive import layout
from memex.document import RECORD_TYPE, Document, Fields, Status
from memex.errors import NotFoundError, UsageError
from memex.extract.display import marks
from memex.extract.display.fields import fields_html
from memex.extract.display.model import Find, Formatted, Layout, Span, within_limit
from memex.extract.formats import format_of
from memex.extract.model import Job
from memex.extract.ocr.model import Word
from memex.facade.base import Base, entry

if TYPE_CHECKING:
    from memex.extract.display.studio import Studio

Form = Literal["pages", "formatted", "text"]

# Few, so that the cache serves.
WIDTHS = (200, 800, 1600)
_FORMATTERS = {
    "text/markdown": "markup.markdown",
    "text/html": "markup.web_page",
    "application/xhtml+xml": "markup.web_page",
    "message/rfc822": "markup.mail",
    "application/vnd.ms-outlook": "markup.mail",
}


class Page(Struct):
    """A page's lines and matches. A box is left, top, right and bottom in fractions of the page."""

    number: int
    # Only their ratio means anything.
    width: int
    height: int
    lines: list[Word]
    # For each match, a box for each line that it touches.
    hits: list[list[Word]]


class Excerpt(Struct):
    text: str
    highlights: list[Span]


def best_form(content_type: str) -> Form:
    """How documents of a type are best shown."""
    if format_of(content_type).scanned:
        return "pages"
    return "formatted" if content_type in (*_FORMATTERS, RECORD_TYPE) else "text"


class Viewing(Base):
    @entry
    def thumbnail(self, id: str) -> bytes:
        """A small JPEG of the first page of a PDF or a picture."""
        return self.page_image(id, 1, WIDTHS[0])

    @entry
    def page_image(self, id: str, page: int = 1, width: int = WIDTHS[-1]) -> bytes:
        """A page as an upright JPEG. The width is rounded up to 200, 800 or 1600 pixels."""
        width = next((offered for offered in WIDTHS if offered >= width), WIDTHS[-1])
        return self._made(self._with_page(id, page), "pages.picture", page, width)

    @entry
    def page(self, id: str, number: int, query: str = "") -> Page:
        """Where a page's lines lie on its image, and where a query matches."""
        document = self._with_page(id, number)
        found = msgspec.json.decode(self._made(document, "pages.layout", number), type=Layout)
        hits = marks.hits(found.words, _finder(document, query))
        return Page(number, found.width, found.height, marks.lines(found.words), hits)

    @entry
    def outline(self, id: str, query: str = "") -> list[marks.Part]:
        """The pages of a document's text, very long ones in parts, each with its count of hits."""
        document = self.store.catalog.resolve(id)
        return marks.parts(self.store.archive.text(document.id), _finder(document, query))

    @entry
    def excerpt(self, id: str, start: int = 0, end: int | None = None, query: str = "") -> Excerpt:
        """A range of characters of the text, with the ranges in it where a query matches."""
        document = self.store.catalog.resolve(id)
        text = self.store.archive.text(document.id)[start:end]
        return Excerpt(text, _finder(document, query)(text))

    @entry
    def formatted(self, id: str, query: str = "") -> Formatted:
        """Markdown, mail, a web page or a record as harmless HTML, with each match in `<mark>`."""
        document = self.store.catalog.resolve(id)
        if document.record:
            found = Formatted(within_limit(fields_html(document.record.fields)))
        elif task := _FORMATTERS.get(_content_type(document)):
            found = msgspec.json.decode(self._made(document, task), type=Formatted)
        else:
            raise NotFoundError("Only Markdown, mail, web pages and records can be formatted.")
        return Formatted(marks.marked_html(found.html, _finder(document, query)), found.headers)

    @entry
    def with_status(self, status: Status, limit: int = -1) -> list[Fields]:
        """The documents that are `pending`, `failed`, `locked` or `ok`."""
        return [each.fields() for each in self.store.catalog.with_status(status, limit)]

    def views(self) -> dict[str, tuple[str, ...]]:
        """The key fields of each declared view."""
        return {name: view.fields for name, view in self.store.views.items()}

    def close(self) -> None:
        if "_studio" in vars(self):
            self._studio.close()
        super().close()

    @cached_property
    def _studio(self) -> "Studio":
        from memex.extract.display.studio import Studio

        return Studio(self.home)

    def _with_page(self, id: str, page: int) -> Document:
        document = self.store.catalog.resolve(id)
        if page < 1:
            raise UsageError("Pages count from 1.")
        if best_form(_content_type(document)) != "pages":
            raise NotFoundError("Only PDFs and pictures have page images.")
        return document

    def _made(self, document: Document, task: str, *numbers: int) -> bytes:
        """What a task makes of a document. A task on a page also gets the words that OCR found."""
        archive, id = self.store.archive, document.id
        # OCR may turn a page.
        reading = document.pieces.get(layout.WORDS, "")[:8]
        name = "-".join(map(str, (id, reading, task, *numbers)))
        if content := self._studio.cached(name):
            return content
        path = str(archive.original(id))
        job = Job(path=path, name=document.file_name, settings=self.home.settings)
        content = self._studio.make(task, job, *((*numbers, archive.words(id)) if numbers else ()))
        self._studio.keep(name, content)
        # A purge may have cleared the cache meanwhile.
        if self.store.catalog.get(id) is None:
            self._studio.forget(name)
        return content


def _content_type(document: Document) -> str:
    """What the bytes are, whatever rules or the user call them."""
    return str(document.layers.extracted.get("content_type", ""))


def _finder(document: Document, query: str) -> Find:
    from memex.search.marking import mark

    language = document.fields()["language"]
    return lambda text: mark(query, text, language) if query else []
