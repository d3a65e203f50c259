"""Find which way is up and what language a page is in, by reading a few words of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import median

from memex.extract.ocr.engines import Engine
from memex.extract.ocr.model import Box, Line, confidence
from memex.extract.ocr.scripts import language_of, script_of
from memex.extract.ocr.strips import read_strips, stacked
from memex.extract.ocr.text import page_text
from memex.extract.ocr.view import View

# Confidences. Print that is upside down or in another script stays well below both.
SURE = 88
READABLE = 78
# In line heights: the whole sample, and each of its pieces.
_SAMPLE, _PIECE = 48, 12
_MOST_PIECES = 8
_FILL = 0.6
# Most pages are upright, and some words read almost as well upside down.
_UPRIGHT_BONUS = 8
_SCRIPT_LINES, _SCRIPT_SAMPLE = 12, 45
_SCRIPT_CONFIDENCE = 0.3


@dataclass
class Trial:
    view: View
    language: str
    pieces: list[Box]
    lines: list[Line]

    @property
    def confidence(self) -> float:
        # The end of a piece may cut through a word.
        return confidence(chain(*(line[:-1] if len(line) > 2 else line for line in self.lines)))

    @property
    def is_clean(self) -> bool:
        """Whether the usual word is sure, even if a name or an address is not."""
        return median([token.confidence for token in chain(*self.lines)] or [0]) >= SURE

    @property
    def is_readable(self) -> bool:
        # The models with thousands of characters find one for any shape, and are surer of it.
        return self.confidence >= (READABLE if script_of(self.language) == "Latin" else 84)


def best_trial(
    engine: Engine, views: Iterable[View], languages: Sequence[str], allowed: Sequence[str]
) -> Trial | None:
    """The turn and language that read the sample best. The likeliest come first in each."""
    trials: list[Trial] = []
    for view in views:
        pieces = _sample(view.best_lines(0.2))
        for language in languages:
            trial = Trial(
                view, language, pieces, read_strips(engine, view, pieces, language, _FILL)
            )
            # The models of other scripts know Latin letters too, but no accents.
            if script_of(language) != "Latin" and _is_latin(trial) and _reads_latin(languages):
                continue
            trials.append(trial)
            if trial.is_readable and language_of(page_text(trial.lines)):
                named = named_language(trial.lines, language, allowed)
                if trial.is_clean:
                    return replace(trial, language=named)
                if named != language:
                    return Trial(view, named, pieces, read_strips(engine, view, pieces, named))
        if any(trial.is_readable for trial in trials):
            break
    return max(trials, key=_score, default=None)


def named_language(lines: list[Line], read_as: str, allowed: Sequence[str]) -> str:
    """The language that the words are in, since one model reads a script's others fairly well."""
    named = language_of(page_text(lines))
    related = named in allowed and script_of(str(named)) == script_of(read_as) != "Han"
    return str(named) if related else read_as


def script_in(engine: Engine, view: View, boxes: list[Box]) -> str | None:
    boxes = boxes[:_SCRIPT_LINES]
    # The detector refuses to judge few letters, though it judges them well.
    copies = math.ceil(_SCRIPT_SAMPLE / sum(box.width / box.height for box in boxes))
    script, certainty = engine.script(stacked(view, boxes * copies))
    if certainty >= _SCRIPT_CONFIDENCE:
        return script
    # Its certainty is the lead over the next best, and these three share their characters.
    return "Han" if script in ("Han", "Japanese", "Korean") else None


def _is_latin(trial: Trial) -> bool:
    sure = (token.text for token in chain(*trial.lines) if token.confidence >= READABLE)
    letters = [letter for letter in "".join(sure) if letter.isalpha()]
    return sum(map(str.isascii, letters)) > 0.85 * len(letters)


def _reads_latin(languages: Sequence[str]) -> bool:
    return "Latin" in map(script_of, languages)


def _score(trial: Trial) -> float:
    bonus = _UPRIGHT_BONUS if trial.is_readable else 2 * _UPRIGHT_BONUS
    return trial.confidence + (0 if trial.view.turn else bonus)


def _sample(lines: list[Box]) -> list[Box]:
    """The starts of some of the best lines, from all over the page."""
    good = sorted(lines, key=lambda box: box.top)
    wanted = _SAMPLE // _PIECE
    spread = good[len(good) // (2 * wanted) :: len(good) // wanted] if len(lines) > 8 else []
    pieces, length = [], 0.0
    for box in dict.fromkeys(spread + lines[:_MOST_PIECES]):
        pieces.append(box._replace(right=min(box.right, box.left + _PIECE * box.height)))
        length += pieces[-1].width / box.height
        if length > _SAMPLE - 1 or len(pieces) == _MOST_PIECES:
            break
    return pieces
