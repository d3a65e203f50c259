"""Read one page, from its pixels to its words. Runs in a worker."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from memex.config import Settings
from memex.errors import MemexError
from memex.extract.model import Job
from memex.extract.ocr import passes
from memex.extract.ocr.doubts import second_look
from memex.extract.ocr.engines import Engine, engine_named
from memex.extract.ocr.ink import Sheet, cleaned
from memex.extract.ocr.languages import (
    SCRIPT_MODEL,
    data_folder,
    has_script_model,
    install_hint,
    installed_languages,
)
from memex.extract.ocr.lines import Lines, find_lines
from memex.extract.ocr.model import Box, Grey, Line, Reading, bounds, confidence
from memex.extract.ocr.probe import READABLE, Trial, best_trial, named_language, script_in
from memex.extract.ocr.render import decode, render
from memex.extract.ocr.scripts import languages_of, shortlist
from memex.extract.ocr.text import is_certain, is_garbled, is_legible, page_text
from memex.extract.ocr.view import View

# The confidence in a sample below which a page is not worth reading as a whole.
_LEGIBLE = 45
# In line heights: this much print is enough to tell its script.
_SCRIPT_LENGTH = 12
_LONG_LINE = 6
_MOSTLY_LINES = 0.6
_MOST_SIGNS = 16
# About that of six letters in a row. Less is read upright only.
_WORDS_MERIT = 2


def read_page(job: Job, index: int) -> Reading:
    return read_picture(np.asarray(render(job, index, "L")), job.settings)


def read_pictures(pictures: Iterable[bytes], settings: Settings) -> Iterator[Reading]:
    for picture in pictures:
        try:
            grey = np.asarray(decode(io.BytesIO(picture), settings.limits, 0, "L"))
        except MemexError:
            # Office files also hold drawings and sounds.
            continue
        yield read_picture(grey, settings)


def read_picture(grey: Grey, settings: Settings) -> Reading:
    if settings.tika.url and settings.tika.all_files:
        from memex.extract.tika import ocr

        return ocr.read_picture(grey, settings)
    folder, installed = data_folder(settings), installed_languages(settings)
    absent = [name for name in settings.ocr.languages if name not in installed]
    if not folder or not installed or absent:
        names = absent or ["eng"]
        return Reading(missing=f"OCR has no data for {', '.join(names)}. {install_hint(*names)}")
    engine = engine_named(settings.ocr.engine, folder)
    allowed = list(settings.ocr.languages) or installed
    reader = _Reader(engine, shortlist(settings, installed), allowed, has_script_model(folder))
    return reader.read(grey)


@dataclass
class _Reader:
    engine: Engine
    languages: list[str]
    allowed: list[str]
    tells_scripts: bool
    missing: str | None = None

    def read(self, grey: Grey) -> Reading:
        trial = self._trial(cleaned(grey))
        if self.missing and not (trial and trial.is_clean):
            return Reading(missing=self.missing)
        if trial and trial.confidence >= _LEGIBLE and _is_print(trial):
            found = [(trial.view, self._print(trial))]
        else:
            # Captions and signs are as often light as dark.
            negative = self._trial(cleaned(~grey, panels_too=False))
            found = [(each.view, self._signs(each)) for each in (trial, negative) if each]
        return _reading([(view, lines) for view, lines in found if lines], self.missing)

    def _trial(self, sheet: Sheet) -> Trial | None:
        axes = find_lines(sheet)
        trial = best_trial(self.engine, _views(sheet, *axes), self.languages, self.allowed)
        if trial and not trial.is_readable:
            view = next(_views(sheet, *axes))
            if view.share > _MOSTLY_LINES and (others := self._untried(view, view.lines)):
                self.languages += others
                return best_trial(self.engine, _views(sheet, *axes), others, self.allowed)
        return trial

    def _print(self, trial: Trial) -> list[Line]:
        view, language = trial.view, trial.language
        lines = passes.whole_page(self.engine, trial, language)
        # The sample may have been a quotation or an address.
        if (named := named_language(lines, language, self.allowed)) not in (language, "eng"):
            language, lines = named, passes.whole_page(self.engine, trial, named)
        strays = set(map(id, passes.add_strays(self.engine, view, lines, language)))
        second_look(self.engine, view, lines, [*dict.fromkeys([language, *self.languages])])
        reads_well = trial.is_readable or trial.is_clean
        garbled = [bounds(line) for line in lines if is_garbled(line)]
        if reads_well and (others := self._untried(view, garbled)):
            second_look(self.engine, view, lines, [language, *others])
        if self.missing:
            lines = [line for line in lines if confidence(line) >= READABLE]
        elif not reads_well:
            lines = [line for line in lines if not is_garbled(line)]
        suspects = strays if view.share < _MOSTLY_LINES else set()
        return [
            line for line in lines if (is_certain if id(line) in suspects else is_legible)(line)
        ]

    def _signs(self, trial: Trial) -> list[Line]:
        """The few lines that a photo surely shows."""
        view = trial.view
        if view.turn and not trial.is_readable:
            return []
        lines = passes.read_boxes(
            self.engine, view, view.best_lines(0.03)[:_MOST_SIGNS], trial.language
        )
        lines = [line for line in lines if confidence(line) >= _LEGIBLE + 15]
        second_look(self.engine, view, lines, [trial.language])
        return list(filter(is_certain, lines))

    def _untried(self, view: View, boxes: list[Box]) -> list[str]:
        """The installed languages of the lines' script, if none has had its turn yet.

        Notes it if there are none, since what the others make of that script is garbage.
        """
        boxes = [box for box in boxes if box.width > _LONG_LINE * box.height]
        if sum(box.width / box.height for box in boxes) < _SCRIPT_LENGTH:
            return []
        if not self.tells_scripts:
            self.missing = (
                f"Its script is unknown without the detector. {install_hint(SCRIPT_MODEL)}"
            )
            return []
        script = script_in(self.engine, view, boxes)
        names = languages_of(script) if script else ()
        if not names or script == "Latin" or set(names) & set(self.languages):
            return []
        usable = [name for name in names if name in self.allowed]
        if not usable:
            self.missing = f"It is written in {script} script. {install_hint(names[0])}"
        return usable[:2]


def _reading(found: list[tuple[View, list[Line]]], missing: str | None) -> Reading:
    """One reading from the views of a page and of its negative, which may show the same lines."""
    reading = Reading(missing=missing, turn=found[0][0].turn if found else 0)
    for view, lines in found:
        new = [line for line in lines if page_text([line]) not in reading.text]
        if new and view.turn == reading.turn:
            reading.text = f"{reading.text}\n{page_text(new)}".lstrip()
            reading.words += view.placed(list(chain(*new)))
    return reading


def _views(sheet: Sheet, level: Lines, upright: Lines) -> Iterator[View]:
    """The page at each turn that shows lines, the likeliest first."""
    options = [(level, 0), (level, 180), (upright, 90), (upright, 270)]
    if upright.merit.sum() > 1.2 * level.merit.sum():
        options.reverse()
    best = options[0][0].merit.sum()
    for lines, turn in options:
        likely = lines.merit.sum() > 0.4 * best and lines.merit.max() > _WORDS_MERIT
        if likely or (turn == 0 and lines.merit.any()):
            yield View(sheet, lines, turn)


def _is_print(trial: Trial) -> bool:
    """Whether it is a page of text rather than a photo, which may still show some."""
    view = trial.view
    long = sum(box.width > 10 * box.height for box in view.best_lines(0.15))
    mostly_lines = view.share > _MOSTLY_LINES
    # Where lines touch, few are found, but Tesseract's own layout may part them.
    if view.sheet.is_paper and long and trial.confidence >= _LEGIBLE + 15:
        return True
    if trial.is_readable:
        return mostly_lines or long >= 3 or (view.share > 0.2 and len(view.lines) > 5)
    return long >= (2 if mostly_lines else 6)
