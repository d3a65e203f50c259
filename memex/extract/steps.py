"""The steps of reading a file, each of which runs in a worker."""

import os
from collections.abc import Callable, Iterator
from itertools import groupby, islice, starmap

from memex.batched import batched
from memex.errors import MemexError, UnavailableError
from memex.extract import tika
from memex.extract.clean import clean
from memex.extract.detect import UNKNOWN, Kind, detect
from memex.extract.facts.gather import add_facts
from memex.extract.formats import OTHER, Format, format_of, load
from memex.extract.model import Extraction, Job
from memex.text.decode import decode

# Each step goes over several short texts while its tables are in the processor's cache, which
# saves a tenth of the time. Other files go singly, so that a crash or a hang shows the culprit.
_RUN = 32
_SHORT_TEXT_BYTES = 1 << 17


def parse(job: Job) -> Extraction:
    """All but local OCR. What waits for OCR is left for `finish` to complete."""
    extraction = _parse_as(job, detect(job))
    return extraction if extraction.waits_for == "turn" else finish(job, extraction)


def parse_each(jobs: list[Job]) -> Iterator[Extraction]:
    """As `parse`, but what waits for OCR is finished too, with the text that it has."""
    for some in batched(jobs, _RUN):
        run = [(job, detect(job)) for job in some]
        for are_short, group in groupby(run, lambda pair: _is_short_text(*pair)):
            parsed = ((job, _parse_as(job, kind)) for job, kind in group)
            yield from starmap(finish, list(parsed) if are_short else parsed)


def warm_up() -> None:
    """Load what the reading of any file needs."""
    decode("Größe".encode("cp1252"))


def rescue(job: Job) -> Extraction | None:
    """Tika's turn, after a reader has ended its worker. None if Tika does no better."""
    kind = detect(job)
    format = format_of(kind.content_type)
    if format.read is None:
        return None
    extraction = _second_opinion(job, format)
    return extraction and finish(job, _typed(extraction, kind))


def recognise_pictures(job: Job, start: int, stop: int) -> Extraction:
    from memex.extract import ocr

    pictures = load(str(format_of(detect(job).content_type).pictures))(job)
    return ocr.recognise_pictures(job, islice(pictures, start, stop))


def finish(job: Job, extraction: Extraction) -> Extraction:
    """Make the strings safe to store, and add the facts."""
    clean(extraction, job.settings.limits)
    add_facts(job, extraction)
    return extraction


def _is_short_text(job: Job, kind: Kind) -> bool:
    is_text = kind.content_type.startswith("text/") and not job.settings.tika.all_files
    return is_text and os.path.getsize(job.path) <= _SHORT_TEXT_BYTES


def _parse_as(job: Job, kind: Kind) -> Extraction:
    return _typed(_parse(job, format_of(kind.content_type)), kind)


def _parse(job: Job, format: Format) -> Extraction:
    size, limit = os.path.getsize(job.path), job.settings.limits.file_mb
    if not size:
        return Extraction()
    if size > limit << 20 and not format.streams:
        reason = f"It is larger than {limit} MB (limits.file_mb), so its content was not read."
        # A video or a disk image has lost no text.
        return Extraction(status="ok" if format is OTHER else "failed", reason=reason)
    server = job.settings.tika
    # The reader of Office files asks Tika anyway, and containers are unpacked here.
    suits_server = not format.pictures and (format.scanned or not format.entries)
    if format.read is None or (server.url and server.all_files and suits_server):
        return _attempt(tika.read, job)
    extraction = _attempt(load(format.read), job)
    if extraction.status == "failed" and not extraction.metadata.get("X-TIKA:Parsed-By"):
        return _second_opinion(job, format) or extraction
    if extraction.status == "ok" and format.pictures:
        _count_pictures(job, format.pictures, extraction)
    return extraction


def _attempt(reader: Callable[[Job], Extraction], job: Job) -> Extraction:
    try:
        return reader(job)
    except UnavailableError as error:
        return Extraction().wait("server", str(error))
    except MemexError as error:
        reason = str(error)
    except MemoryError:
        reason = f"Reading it took more than {job.settings.limits.memory_mb} MB."
    # Parsers raise all manner of errors on damaged files.
    except Exception as error:
        reason = f"It could not be read ({type(error).__name__}: {error})."
    return Extraction(status="failed", reason=reason)


def _second_opinion(job: Job, format: Format) -> Extraction | None:
    """Tika reports success on much that it cannot read, so only text counts."""
    extraction = _attempt(tika.read, job)
    has_text = any(page.strip() for page in extraction.pages)
    # Tika unpacks nothing, and a container must not pass for read without its members.
    extraction.has_members = bool(has_text and format.entries and not format.scanned)
    return extraction if has_text or extraction.status in ("locked", "pending") else None


def _count_pictures(job: Job, pictures: str, extraction: Extraction) -> None:
    try:
        count = sum(1 for _ in load(pictures)(job))
    except Exception as error:
        extraction.reason = f"Its pictures could not be read ({type(error).__name__}: {error})."
        return
    if count:
        extraction.metadata["memex:pictures"] = count
        extraction.wait("turn", "Its pictures are waiting for OCR.")


def _typed(extraction: Extraction, kind: Kind) -> Extraction:
    """Tika knows the kinds of Office files, and rare formats, better than libmagic does."""
    content_type = kind.content_type
    format = format_of(content_type)
    told = str(extraction.metadata.get("Content-Type", UNKNOWN)).partition(";")[0]
    if (format is OTHER or format.pictures) and told != UNKNOWN:
        found = format_of(told)
        if not (found.entries or found.scanned):
            content_type = told
    extraction.metadata.setdefault("Content-Type", content_type)
    extraction.fields |= {"content_type": content_type, "file_type": kind.file_type}
    return extraction
