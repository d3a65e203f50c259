"""Text and files that lie outside a page's content: annotations, form values and bookmarks."""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from pypdfium2 import PdfAttachment, PdfDocument, PdfiumError, PdfPage, raw

_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


def wide_string(getter: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's getters of UTF-16, which tell the size when given no buffer."""
    size = getter(*arguments, None, 0)
    if size <= 2:
        return ""
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def annotations(page: PdfPage) -> tuple[list[str], bool]:
    """What a page's comments, links and form fields say, and whether files are pinned to it."""
    lines: list[str] = []
    has_files = False
    for annotation, kind in _each_annotation(page):
        if kind == raw.FPDF_ANNOT_LINK:
            lines.append(_link_target(page, annotation))
        elif kind == raw.FPDF_ANNOT_WIDGET:
            lines += _field_values(page, annotation)
        else:
            lines += (_string(annotation, key) for key in (b"T", b"Subj", b"Contents"))
            has_files |= kind == raw.FPDF_ANNOT_FILEATTACHMENT
    return lines, has_files


def pinned_files(document: PdfDocument) -> Iterator[PdfAttachment]:
    for index in range(len(document)):
        try:
            page = document[index]
        except PdfiumError:
            continue
        with closing(page):
            for annotation, _ in _each_annotation(page):
                if handle := raw.FPDFAnnot_GetFileAttachment(annotation):
                    yield PdfAttachment(handle, document)


def bookmarks(document: PdfDocument) -> dict[int, list[str]]:
    """The titles of the bookmarks, by the index of the page that each leads to."""
    titles = defaultdict(list)
    last = len(document) - 1
    for bookmark in document.get_toc():
        target = bookmark.get_dest()
        index = min((target and target.get_index()) or 0, last)
        titles[index].append(wide_string(raw.FPDFBookmark_GetTitle, bookmark.raw))
    return titles


def _each_annotation(page: PdfPage) -> Iterator[tuple[Any, int]]:
    handle = page.raw
    for index in range(raw.FPDFPage_GetAnnotCount(handle)):
        annotation = raw.FPDFPage_GetAnnot(handle, index)
        try:
            yield annotation, raw.FPDFAnnot_GetSubtype(annotation)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _string(annotation: Any, key: bytes) -> str:
    return wide_string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _link_target(page: PdfPage, annotation: Any) -> str:
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    if not (size := raw.FPDFAction_GetURIPath(page.pdf.raw, action, None, 0)):
        return ""
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAction_GetURIPath(page.pdf.raw, action, buffer, size)
    return buffer.value.decode(errors="replace")


def _field_values(page: PdfPage, widget: Any) -> list[str]:
    form = page.formenv
    if not form:
        return [_string(widget, b"V")]
    values = [wide_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)]
    if raw.FPDFAnnot_GetFormFieldType(form, widget) in _CHOICES:
        values += (
            wide_string(raw.FPDFAnnot_GetOptionLabel, form, widget, option)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, option)
        )
    # "Off" is the value of a box that is not ticked.
    return [value for value in values if value != "Off"]
