"""Reading words from pictures. `docs/ocr.md` describes the method.

The main process imports this module, so all that is heavy is imported inside the workers.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from memex.errors import Interrupted, MemexError, UnavailableError, WorkerCrash
from memex.extract.model import Extraction, Job
from memex.extract.ocr import words
from memex.extract.ocr.languages import installed_languages
from memex.extract.ocr.model import Reading
from memex.extract.ocr.spelling import with_new_lines

if TYPE_CHECKING:
    from concurrent.futures import Future

    from PIL.Image import Image

    from memex.workers.pool import Pool

__all__ = [
    "awaiting",
    "installed_languages",
    "name_pages",
    "page_image",
    "recognise",
    "recognise_pictures",
    "same_leading_pages",
    "scanned_pages",
]

# The metadata key for the numbers of the pages that need or had OCR.
_OCR_PAGES = "memex:ocr_pages"


def awaiting(extraction: Extraction, indexes: Sequence[int]) -> Extraction:
    """The extraction, `pending` for `recognise` if any page is listed."""
    if not indexes:
        return extraction
    extraction.metadata[_OCR_PAGES] = " ".join(str(index + 1) for index in indexes)
    return extraction.wait("turn", "It waits for OCR.")


def scanned_pages(extraction: Extraction) -> list[int]:
    """The indexes that `awaiting` was given."""
    return [int(number) - 1 for number in extraction.metadata.get(_OCR_PAGES, "").split()]


def recognise(job: Job, extraction: Extraction, pool: "Pool") -> Extraction:
    """Complete a pending PDF or picture, its pages spread over the pool's workers."""
    pages = list(extraction.pages)
    readings: dict[int, Reading] = {}
    errors: dict[int, MemexError] = {}
    for index, future in _submitted(job, scanned_pages(extraction), pool):
        try:
            readings[index] = _result(future, job, index, pool)
        except (Interrupted, UnavailableError):
            raise
        except MemexError as error:
            errors[index] = error
        else:
            pages[index] = with_new_lines(readings[index].text, pages[index].splitlines())
    done = replace(extraction, pages=pages, words=words.encode(readings))
    return _concluded(done, list(readings.values()), errors)


def recognise_pictures(job: Job, pictures: Iterable[bytes]) -> Extraction:
    """The text of the pictures inside a file, as one page. Runs in a worker."""
    from memex.extract.ocr.page import read_pictures

    readings = list(read_pictures(pictures, job.settings))
    text = "\n\n".join(reading.text for reading in readings if reading.text)
    return _concluded(Extraction(pages=[text]), readings, {})


def same_leading_pages(old: Job, new: Job) -> bool:
    """Whether all of one PDF's or picture's pages lead the other's. Runs in a worker."""
    from memex.extract.ocr.compare import leads

    return leads(old, new)


def page_image(job: Job, page: int, width: int, turn: int = 0) -> "Image":
    """Page `page`, from 1, at most `width` pixels wide, turned clockwise. Runs in a worker."""
    from memex.extract.ocr.render import preview

    return preview(job, page - 1, width, turn)


def name_pages(indexes: Sequence[int]) -> str:
    numbers = ", ".join(str(index + 1) for index in indexes[:5])
    others = f" and {len(indexes) - 5} more" if len(indexes) > 5 else ""
    return f"page{'s' * (len(indexes) > 1)} {numbers}{others}"


def _read_page(job: Job, index: int) -> Reading:
    from memex.extract.ocr.page import read_page

    return read_page(job, index)


def _submitted(
    job: Job, indexes: list[int], pool: "Pool"
) -> Iterator[tuple[int, "Future[Reading]"]]:
    """Keep the pool fed but its queue short, so that a letter need not wait for a book."""
    queued: deque[tuple[int, Future[Reading]]] = deque()
    for index in indexes:
        queued.append((index, pool.submit(_read_page, job, index)))
        if len(queued) >= 2 * pool.size:
            yield queued.popleft()
    yield from queued


def _result(future: "Future[Reading]", job: Job, index: int, pool: "Pool") -> Reading:
    try:
        return future.result()
    except WorkerCrash:
        # Anything can kill a worker, so the page gets a second chance.
        return pool.run(_read_page, job, index)


def _concluded(
    extraction: Extraction, readings: list[Reading], errors: dict[int, MemexError]
) -> Extraction:
    if missing := next(filter(None, (reading.missing for reading in readings)), None):
        return replace(extraction, status="pending", waits_for="language", reason=missing)
    if errors:
        reason = f"OCR failed on {name_pages(list(errors))}. {next(iter(errors.values()))}"
        return replace(extraction, status="failed", waits_for=None, reason=reason)
    return replace(extraction, status="ok", waits_for=None, reason=None)
