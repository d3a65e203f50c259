"""Turn recognised lines into a page's text."""

import re

from memex.extract.ocr.model import Line, confidence
from memex.extract.ocr.spelling import LINE_END_HYPHEN, whole_words

# Chinese and Japanese, with their punctuation, are written without spaces.
UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_FALSE_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
# Addresses and file names are in no dictionary, so every language doubts them.
PATH = re.compile("[a-z]{3}[/.@_-]+[a-z]{3}")
_LONG_WORD = re.compile(r"[a-z]{4}|[A-Z]{5}|\d{4}")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])[-¬]\n+(?=[^\W\d_])")
_SUBSTANCE = re.compile(f"[^\\W_]{{3}}|\\d[.,:]?\\d|[{UNSPACED}\uac00-\ud7af]{{2}}")


def is_legible(line: Line) -> bool:
    """Whether a line on a page of print is text, and not what Tesseract made of a smudge."""
    text, sureness = "".join(token.text for token in line), confidence(line)
    sure = sum(token.confidence >= 85 and token.text.strip("-.,").isalnum() for token in line)
    if sure >= max(2, len(line) / 3):
        return True
    if not _SUBSTANCE.search(text):
        return any(map(str.isalnum, text)) and sureness >= 75
    least = 65 if UNSPACED_CHARACTER.search(text) else 45
    return sureness >= least or bool(PATH.search(text)) or _has_sure_word(line)


def is_certain(line: Line) -> bool:
    """The stricter test for what may as well be leaves or bricks."""
    text = "".join(token.text for token in line)
    varied = len(set(filter(str.isalnum, text.lower()))) >= (2 if text[0].isdigit() else 3)
    least = 88 if len(text) < 5 or UNSPACED_CHARACTER.search(text) else 78
    return (varied and confidence(line) >= least) or _has_sure_word(line)


def is_garbled(line: Line) -> bool:
    """Whether a line is doubtful words, as in an unknown script, and no formula or address."""
    text = "".join(token.text for token in line)
    wordy = len(line) > 2 and sum(map(str.isalpha, text)) > 0.7 * len(text)
    return wordy and sum(token.confidence < 70 for token in line) > 0.4 * len(line)


def _has_sure_word(line: Line) -> bool:
    return any(token.confidence >= 92 and _LONG_WORD.search(token.text) for token in line)


def page_text(lines: list[Line]) -> str:
    text = "\n".join(
        "\n" * line[0].starts_paragraph + " ".join(token.text for token in line)
        for line in lines
        if line
    )
    text = _BROKEN_WORD.sub(LINE_END_HYPHEN, _FALSE_SPACE.sub("", text))
    return whole_words([text.lstrip("\n")])[0]
