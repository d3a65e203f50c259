"""Tell a scan that has grown by a page from another document under the same name."""

from contextlib import closing

import cv2
import numpy as np
from pypdfium2 import PdfiumError

from memex.errors import MemexError
from memex.extract.model import Job
from memex.extract.ocr.render import count_pages, is_pdf, render
from memex.extract.pdf import attachments, extras
from memex.extract.pdf.opening import open_pdf

# Compressing a page again moves no pixel this far; changing one digit or comma does.
_GREY_LEVELS = 24


def leads(old: Job, new: Job) -> bool:
    """When in doubt, no: two visible versions do less harm than a hidden letter."""
    try:
        count = count_pages(old)
        if is_pdf(old) != is_pdf(new) or count > count_pages(new):
            return False
        if is_pdf(old) and _written(old, count) != _written(new, count):
            return False
        return all(_look_alike(old, new, index) for index in range(count))
    except (MemexError, PdfiumError):
        return False


def _written(job: Job, count: int) -> list[object]:
    """What a PDF's first pages say, and its attachments, which no picture shows."""
    said: list[object] = list(attachments(job))
    with open_pdf(job) as document:
        for index in range(count):
            with closing(document[index]) as page:
                said += page.get_textpage().get_text_range(), extras.annotations(page)
    return said


def _look_alike(old: Job, new: Job, index: int) -> bool:
    before, after = (np.asarray(render(job, index, "RGB")) for job in (old, new))
    return before.shape == after.shape and cv2.norm(before, after, cv2.NORM_INF) <= _GREY_LEVELS
