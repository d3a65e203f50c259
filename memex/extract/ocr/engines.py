"""The two ways to call Tesseract. Both give the same table, so all else is shared."""

import shlex
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from memex.errors import MemexError, UnavailableError
from memex.extract.ocr.languages import SCRIPT_MODEL
from memex.extract.ocr.model import Word

if TYPE_CHECKING:
    from tesserocr import PyTessBaseAPI

Grey = NDArray[np.uint8]
# Tesseract's page segmentation modes: find the columns, or take all as one block of lines.
Layout = Literal[3, 6]
PAGE: Layout = 3
BLOCK: Layout = 6
# Pages arrive scaled so that their text is as large as ordinary print at this resolution.
_DPI = 200
_VARIABLES = {
    # Light text was turned dark beforehand.
    "tessedit_do_invert": "0",
    "textord_tabfind_find_tables": "0",
}
_WORD_LEVEL = "5"


@dataclass
class Line:
    words: list[Word]
    # Of each word, from 0 to 100.
    confidences: list[float]
    paragraph: tuple[int, int]


class Engine(Protocol):
    def table(self, picture: Grey, language: str, layout: Layout) -> str:
        """Tesseract's TSV output for dark text on white."""

    def script(self, picture: Grey) -> tuple[str, float]:
        """The name of the picture's script and the confidence in it; ("", 0) if unknown."""


def engine_named(name: str, data: Path) -> Engine:
    return InProcess(data) if name == "tesserocr" else Command(data)


def read_lines(engine: Engine, picture: Grey, language: str, layout: Layout) -> list[Line]:
    lines: dict[tuple[str, ...], Line] = {}
    for row in engine.table(picture, language, layout).split("\n"):
        cells = row.split("\t")
        if cells[0] == _WORD_LEVEL and (text := cells[11].strip()):
            left, top, width, height = map(int, cells[6:10])
            paragraph = int(cells[2]), int(cells[3])
            line = lines.setdefault(tuple(cells[2:5]), Line([], [], paragraph))
            line.words.append(Word(text, left, top, left + width, top + height))
            line.confidences.append(float(cells[10]))
    return list(lines.values())


@dataclass
class InProcess:
    """tesserocr, which keeps its models loaded."""

    data: Path

    def table(self, picture: Grey, language: str, layout: Layout) -> str:
        api = self._holding(picture, language, layout)
        return api.GetTSVText(0)

    def script(self, picture: Grey) -> tuple[str, float]:
        found = self._holding(picture, SCRIPT_MODEL, 0).DetectOrientationScript()
        return (found["script_name"], found["script_conf"]) if found else ("", 0)

    def _holding(self, picture: Grey, language: str, mode: int) -> "PyTessBaseAPI":
        api = _loaded(self.data, language)
        api.SetPageSegMode(mode)  # type: ignore[arg-type]
        height, width = picture.shape
        api.SetImageBytes(picture.tobytes(), width, height, 1, width)  # type: ignore[arg-type]
        api.SetSourceResolution(_DPI)
        return api


@lru_cache(maxsize=8)
def _loaded(data: Path, language: str) -> "PyTessBaseAPI":
    from tesserocr import PyTessBaseAPI

    try:
        return PyTessBaseAPI(str(data), language, variables=_VARIABLES)
    except RuntimeError:
        raise _unloadable(data, language) from None


@dataclass
class Command:
    """pytesseract, which runs the system's `tesseract` for each picture."""

    data: Path

    def table(self, picture: Grey, language: str, layout: Layout) -> str:
        return self._run(picture, language, layout, "tsv", tessedit_create_tsv="1")

    def script(self, picture: Grey) -> tuple[str, float]:
        try:
            report = self._run(picture, SCRIPT_MODEL, 0, "osd")
        except MemexError:
            # It fails on too few letters.
            return "", 0
        found = dict(line.split(": ") for line in report.splitlines())
        return found["Script"], float(found["Script confidence"])

    def _run(self, picture: Grey, language: str, mode: int, output: str, **extra: str) -> str:
        import pytesseract

        options = ["--tessdata-dir", str(self.data), "--psm", str(mode), "--dpi", str(_DPI)]
        for name, value in (_VARIABLES | extra).items():
            options += ["-c", f"{name}={value}"]
        try:
            return str(
                pytesseract.run_and_get_output(picture, output, language, shlex.join(options))
            )
        except pytesseract.TesseractNotFoundError:
            raise UnavailableError(
                "The pytesseract engine needs the tesseract program.",
                "Install it (on Debian: apt install tesseract-ocr).",
            ) from None
        except pytesseract.TesseractError as error:
            raise MemexError(f"Tesseract failed: {error.message}") from None


def _unloadable(data: Path, language: str) -> MemexError:
    return MemexError(f"Tesseract cannot load {data / language}.traineddata.", "Install it again.")
