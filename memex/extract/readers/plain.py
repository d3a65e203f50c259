"""Text that is read as it stands: notes, Markdown, CSV, JSON, source code."""

import json
import os
import re

from memex.document import PAGE_BREAK
from memex.extract.model import Extraction, Job
from memex.text.decode import decode

_MAX_BYTES_PER_CHARACTER = 4
_SAMPLE_MB = 8
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))++')
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")


def load_text(job: Job) -> str:
    """The decoded file, or enough of it to pass the limit on text."""
    limit = (job.settings.limits.text_characters + 1) * _MAX_BYTES_PER_CHARACTER
    if _is_sampled(job):
        limit = min(limit, _SAMPLE_MB << 20)
    with open(job.path, "rb") as file:
        return decode(file.read(min(limit, os.fstat(file.fileno()).st_size)))


def _is_sampled(job: Job) -> bool:
    """A log or a dump this large would be cut anyway, so it is not worth gigabytes of memory."""
    return os.path.getsize(job.path) > max(job.settings.limits.file_mb, _SAMPLE_MB) << 20


def _extraction(job: Job, pages: list[str]) -> Extraction:
    size = job.settings.limits.file_mb
    reason = f"It is larger than {size} MB (limits.file_mb), so only {_SAMPLE_MB} MB were read."
    return Extraction(pages=pages, reason=reason if _is_sampled(job) else None)


def read(job: Job) -> Extraction:
    text = _TERMINAL_COLOUR.sub("", load_text(job))
    # Text past the limit on pages joins the last page.
    return _extraction(job, text.split(PAGE_BREAK, job.settings.limits.pages - 1))


def read_json(job: Job) -> Extraction:
    """Escapes are resolved in place, which also serves JSON Lines and files cut short."""
    text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), load_text(job))
    return _extraction(job, [text])


def read_folded(job: Job) -> Extraction:
    """vCard and iCalendar break long lines in the middle of words."""
    text = re.sub(r"\r?\n[ \t]", "", load_text(job))
    return _extraction(job, [re.sub(r"\\[nN]", "\n", text)])
