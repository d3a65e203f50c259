"""Read doubtful words again, at full size and in other languages, and keep the surer reading."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from math import inf

from memex.extract.ocr.engines import Engine
from memex.extract.ocr.model import Box, Line, Token, bounds, confidence
from memex.extract.ocr.scripts import script_of
from memex.extract.ocr.strips import read_strips
from memex.extract.ocr.text import PATH, UNSPACED, UNSPACED_CHARACTER
from memex.extract.ocr.view import View

# Confidences below which a word is read again: in its own language, and in the others.
_DOUBTFUL, _FOREIGN = 75, 60
# Chinese costs twice as much to read, and is mostly right where it is less sure.
_DOUBTFUL_CHARACTER = 55
# How much surer another language has to be.
_FOREIGN_MARGIN = 10
_UNIT = re.compile(f"[{UNSPACED}]|[^{UNSPACED}]+")
_WORD = re.compile(r"\w")
_SMALL_LETTERS = re.compile("[a-z]{5}")
_LATIN_WORD = re.compile("[A-Za-z]{3}")


def second_look(engine: Engine, view: View, lines: list[Line], languages: Sequence[str]) -> None:
    """Improve the lines in place. The first language is the one that they were read in."""
    own = languages[0]
    for line in lines:
        line[:] = [unit for token in line for unit in _units(token)]
    # One language that knows Latin letters is enough for those among another script.
    if script_of(own) != "Latin":
        languages = [own, *{script_of(name): name for name in languages[:0:-1]}.values()]
    for language in languages:
        spans = [(line, span) for line in lines for span in _spans(line, own, language)]
        readings = read_strips(engine, view, [_box_of(*span) for span in spans], language)
        margin = 0 if language == own else _FOREIGN_MARGIN
        # From the end, so that the spans still to come keep their places.
        for (line, span), reading in reversed([*zip(spans, readings, strict=True)]):
            opens = line[0].starts_paragraph
            _merge(line, span, [unit for token in reading for unit in _units(token)], margin)
            line[0] = line[0]._replace(starts_paragraph=opens)


def _units(token: Token) -> Iterator[Token]:
    """Each Chinese character by itself, since Tesseract groups them anew at every reading."""
    if token.text.isascii():
        yield token
        return
    step = token.box.width / len(token.text)
    for match in _UNIT.finditer(token.text):
        left, right = (token.box.left + step * index for index in match.span())
        box = token.box._replace(left=left, right=right)
        yield Token(match[0], token.confidence, box, token.starts_paragraph and not match.start())


def _spans(line: Line, own: str, language: str) -> Iterator[slice]:
    """The runs of words to read again in a language."""
    if script_of(language) == "Latin" != script_of(own):
        # The models of other scripts know Latin letters, but badly.
        for span in _runs([token.text.isascii() for token in line]):
            if any(t.confidence < _DOUBTFUL and _LATIN_WORD.search(t.text) for t in line[span]):
                yield span
        return
    least = _DOUBTFUL_CHARACTER if script_of(own) == "Han" else _DOUBTFUL
    least = least if language == own else min(least, _FOREIGN)
    wanted = [False] * len(line)
    for index, token in enumerate(line):
        if token.confidence < least and _may_improve(token, own, language):
            # Neighbours give context. The box of a Chinese character may be off by a whole one.
            reach = 2 if UNSPACED_CHARACTER.match(token.text) else 1
            for near in range(max(0, index - reach), min(len(line), index + reach + 1)):
                wanted[near] = True
    mostly_foreign = language != own and sum(wanted) > 0.7 * len(line)
    yield from [slice(0, len(line))] if mostly_foreign else _runs(wanted)


def _runs(flags: list[bool]) -> Iterator[slice]:
    for flag, run in groupby(range(len(flags)), key=flags.__getitem__):
        if flag:
            indexes = list(run)
            yield slice(indexes[0], indexes[-1] + 1)


def _may_improve(token: Token, own: str, language: str) -> bool:
    if language == own:
        return bool(_WORD.search(token.text))
    if PATH.search(token.text):
        return False
    if script_of(language) == script_of(own):
        return bool(_LATIN_WORD.search(token.text)) or not token.text.isascii()
    # What a model makes of a foreign script seldom has a run of small letters.
    return not _SMALL_LETTERS.search(token.text)


def _box_of(line: Line, span: slice) -> Box:
    """As high as the words around it, so that `Oo` is not taken for `OO`."""
    around = bounds(line[max(0, span.start - 2) : span.stop + 2])
    # Where a word starts is surer than where it ends.
    left = line[span.start].box.left - 0.2 * around.height
    right = line[span.stop].box.left - 0.2 * around.height if line[span.stop :] else inf
    right = min(right, bounds(line[span]).right + 0.5 * around.height)
    return Box(left, around.top, max(right, left + around.height), around.bottom)


def _merge(line: Line, span: slice, second: Line, margin: float) -> None:
    """Where two readings differ between words that they agree on, keep the surer one."""
    first = line[span]
    matcher = SequenceMatcher(None, [t.text for t in first], [t.text for t in second], False)
    merged: Line = []
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        ours, theirs = first[start:end], second[other_start:other_end]
        at_cut = (start == 0 and _is_cut(line, span.start)) or (
            end == len(first) and _is_cut(line, span.stop)
        )
        if kind == "equal":
            merged += (
                a._replace(confidence=max(a.confidence, b.confidence))
                for a, b in zip(ours, theirs, strict=True)
            )
        else:
            merged += theirs if not at_cut and _is_better(theirs, ours, margin) else ours
    line[span] = merged


def _is_cut(line: Line, index: int) -> bool:
    """Whether a reading that ends here may have lost or gained half a word of the same script."""
    return 0 < index < len(line) and line[index - 1].text.isascii() == line[index].text.isascii()


def _is_better(theirs: Line, ours: Line, margin: float) -> bool:
    if not theirs:
        return False
    if not ours:
        return confidence(theirs) > 90 and any(_WORD.search(token.text) for token in theirs)
    # A reading that skipped the hard part is sure of the rest. Garbage has no reliable box.
    whole = bounds(theirs).width > 0.5 * bounds(ours).width or confidence(ours) < 20
    return whole and confidence(theirs) > max(confidence(ours) + margin, _FOREIGN if margin else 0)
