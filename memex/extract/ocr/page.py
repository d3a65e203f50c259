"""Read one page."""

import io
from collections.abc import Iterable, Iterator

import numpy as np

from memex.config import Settings
from memex.errors import MemexError
from memex.extract.model import Job
from memex.extract.ocr.engines import PAGE, Grey, engine_named, read_lines
from memex.extract.ocr.languages import data_folder, install_hint, installed_languages
from memex.extract.ocr.model import Reading
from memex.extract.ocr.render import decode, render


def read_page(job: Job, index: int) -> Reading:
    return read_picture(np.asarray(render(job, index, "L")), job.settings)


def read_pictures(pictures: Iterable[bytes], settings: Settings) -> Iterator[Reading]:
    for picture in pictures:
        try:
            grey = np.asarray(decode(io.BytesIO(picture), settings.limits, 0, "L"))
        except MemexError:
            continue
        yield read_picture(grey, settings)


def read_picture(grey: Grey, settings: Settings) -> Reading:
    folder, languages = data_folder(settings), installed_languages(settings)
    if not folder or not languages:
        return Reading(missing=f"OCR has no language data. {install_hint('eng')}")
    language = "eng" if "eng" in languages else languages[0]
    lines = read_lines(engine_named(settings.ocr.engine, folder), grey, language, PAGE)
    return Reading(text="\n".join(" ".join(word.text for word in line.words) for line in lines))
