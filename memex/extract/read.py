"""What the pipeline calls. Importing this loads no parser."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from memex.errors import WorkerError
from memex.extract.formats import format_of, load
from memex.extract.model import Extraction, Job, Member
from memex.extract.tika.leftovers import remove_leftovers

if TYPE_CHECKING:
    from memex.workers.pool import Pool

# Few enough for one task to end well within the time limit.
_PICTURES_PER_TASK = 12


def read_each(jobs: list[Job]) -> Iterator[Extraction]:
    """In a worker: all that needs no slow work. Where some remains, the result is pending."""
    from memex.extract import steps

    for extraction in steps.parse_each(jobs):
        if extraction.status == "ok" and extraction.has_members:
            extraction.wait("turn", "The files inside it are waiting to be unpacked.")
        yield extraction


def wait_for_worker(pool: "Pool") -> None:
    """Return once a worker is free and has started up, which takes long on a busy machine."""
    with suppress(WorkerError):
        pool.run(_step, "warm_up")


def read_fully(job: Job, pool: "Pool") -> Extraction:
    """In the main process: the final reading, OCR included. All parsing happens in `pool`."""
    try:
        extraction: Extraction = pool.run(_step, "parse", job)
    except WorkerError:
        remove_leftovers()
        extraction = pool.run(_step, "rescue", job)
        if extraction is None:
            raise
    if extraction.waits_for != "turn":
        return extraction
    if format_of(extraction.fields["content_type"]).scanned:
        extraction = load("ocr.recognise")(job, extraction, pool)
    else:
        _add_picture_text(job, extraction, pool)
    finished: Extraction = pool.run(_step, "finish", job, extraction)
    return finished


def members(job: Job, skip: int, max_bytes: int) -> Iterator[Member]:
    """In a worker: the files directly inside a container, after the first `skip`.

    Raises a `MemexError` when these pass `max_bytes`, past the limit on members, and on damage.
    """
    from memex.extract.containers.unpack import unpack
    from memex.extract.detect import detect

    if entries := format_of(detect(job).content_type).entries:
        yield from unpack(load(entries)(job), skip, max_bytes, job.settings.limits)


def continues(old: Job, new: Job) -> bool:
    """In a worker: whether the new file starts with all the pages of the old."""
    return bool(load("ocr.same_leading_pages")(old, new))


def _step(name: str, *arguments: object) -> Any:
    """Run a function of `steps` without importing that module into the main process."""
    return load(f"steps.{name}")(*arguments)


def _add_picture_text(job: Job, extraction: Extraction, pool: "Pool") -> None:
    extraction.status, extraction.waits_for, extraction.reason = "ok", None, None
    tasks = [
        pool.submit(_step, "recognise_pictures", job, start, start + _PICTURES_PER_TASK)
        for start in range(0, extraction.metadata["memex:pictures"], _PICTURES_PER_TASK)
    ]
    texts = extraction.pages[-1:]
    for task in tasks:
        try:
            recognised = task.result()
        except WorkerError as error:
            # The document's own text is worth more than a picture's.
            extraction.reason = f"Some of its pictures could not be read: {error}"
            continue
        texts += recognised.pages
        if recognised.status == "pending":
            extraction.wait(recognised.waits_for or "language", str(recognised.reason))
    extraction.pages[-1:] = ["\n\n".join(filter(None, texts))]
