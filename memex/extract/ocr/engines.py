"""The two ways to call Tesseract. Both give the same table, so all else is shared."""

import shlex
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Literal, Protocol

from PIL import Image

from memex.errors import MemexError, UnavailableError
from memex.extract.ocr.languages import SCRIPT_MODEL
from memex.extract.ocr.model import Box, Grey, Line, Token

if TYPE_CHECKING:
    from tesserocr import PyTessBaseAPI

# Tesseract's page segmentation modes: find the columns, or give all to the network as one line.
Layout = Literal[3, 13]
PAGE: Layout = 3
LINE: Layout = 13
# Pages arrive scaled so that their text is as large as ordinary print at this resolution.
_DPI = 200
_VARIABLES = {
    # Light text was turned dark beforehand.
    "tessedit_do_invert": "0",
    # What these find matters only to Tesseract's older engine and to its other outputs.
    "textord_tabfind_find_tables": "0",
    "textord_all_prop": "1",
}
_WORD_LEVEL = "5"


class Engine(Protocol):
    def table(self, pictures: list[Grey], language: str, layout: Layout) -> str:
        """Tesseract's TSV output for dark text on white, each picture as a page."""

    def script(self, picture: Grey) -> tuple[str, float]:
        """The name of the picture's script and the confidence in it; ("", 0) if unknown."""


def engine_named(name: str, data: Path) -> Engine:
    return InProcess(data) if name == "tesserocr" else Command(data)


def read_lines(
    engine: Engine, pictures: list[Grey], language: str, layout: Layout
) -> list[list[Line]]:
    """The lines of each picture."""
    pages: list[dict[tuple[str, ...], Line]] = [{} for _ in pictures]
    paragraph = None
    for row in engine.table(pictures, language, layout).split("\n") if pictures else ():
        cells = row.split("\t")
        if cells[0] == _WORD_LEVEL and (text := cells[11].strip()):
            left, top, width, height = map(int, cells[6:10])
            box = Box(left, top, left + max(1, width), top + max(1, height))
            token = Token(text, float(cells[10]), box, cells[2:4] != paragraph)
            pages[int(cells[1]) - 1].setdefault(tuple(cells[2:5]), []).append(token)
            paragraph = cells[2:4]
    return [list(lines.values()) for lines in pages]


@dataclass
class InProcess:
    """tesserocr, which keeps its models loaded."""

    data: Path

    def table(self, pictures: list[Grey], language: str, layout: Layout) -> str:
        return "".join(
            self._holding(picture, language, layout).GetTSVText(index)
            for index, picture in enumerate(pictures)
        )

    def script(self, picture: Grey) -> tuple[str, float]:
        found = self._holding(picture, SCRIPT_MODEL, 0).DetectOrientationScript()
        return (found["script_name"], found["script_conf"]) if found else ("", 0)

    def _holding(self, picture: Grey, language: str, mode: int) -> "PyTessBaseAPI":
        api = _loaded(self.data, language)
        api.SetPageSegMode(mode)
        height, width = picture.shape
        api.SetImageBytes(picture.tobytes(), width, height, 1, width)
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

    def table(self, pictures: list[Grey], language: str, layout: Layout) -> str:
        return self._run(pictures, language, layout, "tsv", tessedit_create_tsv="1")

    def script(self, picture: Grey) -> tuple[str, float]:
        try:
            report = self._run([picture], SCRIPT_MODEL, 0, "osd")
        except MemexError:
            # It fails on too few letters.
            return "", 0
        found = dict(line.split(": ") for line in report.splitlines())
        return found["Script"], float(found["Script confidence"])

    def _run(
        self, pictures: list[Grey], language: str, mode: int, output: str, **extra: str
    ) -> str:
        import pytesseract

        options = ["--tessdata-dir", str(self.data), "--psm", str(mode), "--dpi", str(_DPI)]
        for name, value in (_VARIABLES | extra).items():
            options += ["-c", f"{name}={value}"]
        try:
            with NamedTemporaryFile(suffix=".tif") as file:
                first, *others = map(Image.fromarray, pictures)
                first.save(file.name, save_all=True, append_images=others)
                config = shlex.join(options)
                return str(pytesseract.run_and_get_output(file.name, output, language, config))
        except pytesseract.TesseractNotFoundError:
            raise UnavailableError(
                "The pytesseract engine needs the tesseract program.",
                "Install it (on Debian: apt install tesseract-ocr).",
            ) from None
        except pytesseract.TesseractError as error:
            raise MemexError(f"Tesseract failed: {error.message}") from None


def _unloadable(data: Path, language: str) -> MemexError:
    return MemexError(f"Tesseract cannot load {data / language}.traineddata.", "Install it again.")
