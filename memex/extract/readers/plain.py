"""Text that is read as it stands: notes, Markdown, CSV, JSON, source code."""

import json
import os
import re

from memex.document import PAGE_BREAK
from memex.extract.clean import too_much_text
from memex.extract.model import Extraction, Job
from memex.text.decode import decode

_MAX_BYTES_PER_CHARACTER = 4
_SAMPLE_MB = 8
_JSON_ESCAPES = re.compile(r'(?>\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))++')
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")


def load_text(job: Job) -> str:
    """The decoded file, or as much of it as the limits allow."""
    with open(job.path, "rb") as file:
        return decode(file.read(_portion(job)[0]))


def loaded(job: Job, pages: list[str]) -> Extraction:
    """The pages made from `load_text`, with the reason if that was not the whole file."""
    return Extraction(pages=pages, reason=_portion(job)[1])


def _portion(job: Job) -> tuple[int, str | None]:
    limits, size = job.settings.limits, os.path.getsize(job.path)
    enough = (limits.text_characters + 1) * _MAX_BYTES_PER_CHARACTER
    # A log or a dump this large would be cut anyway, so it is not worth gigabytes of memory.
    if size > max(limits.file_mb, _SAMPLE_MB) << 20:
        cause = f"It is larger than {limits.file_mb} MB (limits.file_mb)"
        return min(enough, _SAMPLE_MB << 20), f"{cause}, so only {_SAMPLE_MB} MB were read."
    return (enough, too_much_text(limits)) if size > enough else (size, None)


def read(job: Job) -> Extraction:
    text = _TERMINAL_COLOUR.sub("", load_text(job))
    # Text past the limit on pages joins the last page.
    return loaded(job, text.split(PAGE_BREAK, job.settings.limits.pages - 1))


def read_json(job: Job) -> Extraction:
    """Escapes are resolved in place, which also serves JSON Lines and files cut short."""
    text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), load_text(job))
    return loaded(job, [text])


def read_folded(job: Job) -> Extraction:
    """vCard and iCalendar break long lines in the middle of words."""
    text = re.sub(r"\r?\n[ \t]", "", load_text(job))
    return loaded(job, [re.sub(r"\\[nN]", "\n", text)])
