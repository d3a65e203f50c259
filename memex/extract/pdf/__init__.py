"""The direct reader of PDFs. It runs in a worker, and leaves OCR to `memex.extract.ocr`."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from pypdfium2 import PdfDocument, PdfiumError

from memex.errors import MemexError
from memex.extract import ocr
from memex.extract.facts.titles import is_real_title
from memex.extract.model import Extraction, Job
from memex.extract.ocr.spelling import whole_words, with_new_lines
from memex.extract.pdf import extras, judge, properties
from memex.extract.pdf.columns import in_reading_order
from memex.extract.pdf.opening import LockedError, open_pdf
from memex.extract.pdf.title import printed_title


def read(job: Job) -> Extraction:
    """The text of each page and the properties; `pending` if any page needs OCR."""
    try:
        document = open_pdf(job)
    except LockedError:
        return Extraction().lock(job.password)
    with document:
        extraction = properties.describe(document)
        extraction.has_members = document.count_attachments() > 0
        bookmarks = extras.bookmarks(document)
        scanned, broken = [], []
        for index in range(len(document)):
            try:
                text, needs_ocr = _read_page(document, index, extraction)
            except PdfiumError:
                text, needs_ocr = "", False
                broken.append(index)
            if needs_ocr:
                scanned.append(index)
            extraction.pages.append(with_new_lines(text, bookmarks.get(index, ())))
    if len(broken) == len(extraction.pages):
        raise MemexError("The PDF is damaged: none of its pages can be read.")
    if broken:
        extraction.reason = f"The PDF is damaged: {ocr.name_pages(broken)} cannot be read."
    extraction.pages = whole_words(extraction.pages)
    return ocr.awaiting(extraction, scanned)


def attachments(job: Job) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file attached to the document or pinned to a page."""
    with open_pdf(job) as document:
        listed = map(document.get_attachment, range(document.count_attachments()))
        for attachment in chain(listed, extras.pinned_files(document)):
            try:
                yield attachment.get_name() or "attachment", bytes(attachment.get_data())
            except PdfiumError:
                # A reference to a file outside the PDF has no bytes.
                continue


def _read_page(document: PdfDocument, index: int, extraction: Extraction) -> tuple[str, bool]:
    """A page's text, and whether it needs OCR. Notes what it shows of the whole document."""
    with closing(document[index]) as page:
        layer = page.get_textpage()
        text = layer.get_text_range()
        needs_ocr = judge.is_garbage(text)
        if needs_ocr:
            text = ""
        else:
            needs_ocr = judge.hides_text(page, text)
            text = in_reading_order(layer, text)
            untitled = index == 0 and not is_real_title(extraction.metadata.get("dc:title", ""))
            if untitled and not needs_ocr and (title := printed_title(layer)):
                (extraction.fields["title"],) = whole_words([title])
        notes, has_files = extras.annotations(page)
        extraction.has_members |= has_files
        return with_new_lines(text.replace("\r\n", "\n"), notes), needs_ocr
