"""The picture of a page of a PDF or an image file, as a viewer shows it, in bounded memory."""

import math
from contextlib import closing
from typing import IO

from PIL import Image, ImageOps
from PIL.ExifTags import Base
from pypdfium2 import PdfiumError, PdfPage, raw

from memex.config.settings import Limits
from memex.errors import MemexError, NotFoundError
from memex.extract.image import open_image, page_count
from memex.extract.model import Job
from memex.extract.pdf.judge import picture_area
from memex.extract.pdf.opening import open_pdf

# An A4 page at 640 dpi, or an A0 poster at 160.
MOST_PIXELS = 40_000_000
# Tesseract and OpenCV count pixels in 16 bits.
LONGEST_SIDE = 32_000
_BAND_PIXELS = 4_000_000
# 300 dpi, and the height of A4 at that.
_PRINT_SCALE, _PRINT_SIDE = 300 / 72, 3508


def is_pdf(job: Job) -> bool:
    with open(job.path, "rb") as file:
        return b"%PDF-" in file.read(1024)


def count_pages(job: Job) -> int:
    if is_pdf(job):
        with open_pdf(job) as document:
            return len(document)
    with open_image(job.path, job.settings.limits) as picture:
        return page_count(picture, job.settings.limits)


def render(job: Job, index: int, mode: str, side: int | None = None) -> Image.Image:
    """A page in mode L or RGB. With `side`, no more detail than its shorter side needs for that."""
    if not is_pdf(job):
        return decode(job.path, job.settings.limits, index, mode, side)
    try:
        with open_pdf(job) as document, closing(document[index]) as page:
            width, height = page.get_size()
            scale = side / min(width, height) if side else _own_scale(page)
            # PDFium rounds sizes up, and one pixel too many would blur a scan by resampling.
            scale = min(scale, largest_scale(width, height)) * (1 - 1e-5)
            return _flat(page.render(scale, grayscale=mode == "L").to_pil(), mode)
    except PdfiumError:
        raise MemexError("The page is damaged.") from None


def preview(job: Job, index: int, width: int, turn: int) -> Image.Image:
    if not 0 <= index < count_pages(job):
        raise NotFoundError(f"It has no page {index + 1}.")
    picture = render(job, index, "RGB", width).rotate(-turn, expand=True)
    picture.thumbnail((width, LONGEST_SIDE))
    return picture


def decode(
    file: str | IO[bytes], limits: Limits, index: int, mode: str, side: int | None = None
) -> Image.Image:
    with open_image(file, limits, index) as picture:

        def scale() -> float:
            wanted = side / min(picture.size) if side else 1
            return min(wanted, largest_scale(*picture.size))

        picture.draft(
            mode, (math.ceil(picture.width * scale()), math.ceil(picture.height * scale()))
        )
        picture.load()
        factor = max(math.ceil(1 / largest_scale(*picture.size)), int(1 / scale()))
        page = _reduced(picture, mode, factor) if factor > 1 else _flat(picture, mode)
        page = _square_pixels(page, picture.info.get("dpi"))
        page.info = {}
        page.getexif()[Base.Orientation] = _orientation(picture)
        ImageOps.exif_transpose(page, in_place=True)
        return page


def largest_scale(width: float, height: float) -> float:
    return min(math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))


def _own_scale(page: PdfPage) -> float:
    """Pixels to the point: those of a scan, or enough for print beside a smaller picture."""
    width, height = page.get_size()
    picture = max(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]), key=picture_area, default=None)
    if picture is None or (area := picture_area(picture)) < 0.02 * width * height:
        return _PRINT_SCALE
    own = math.sqrt(math.prod(picture.get_px_size()) / area)
    # A coarse picture may be only the background of sharp letters.
    others = raw.FPDFPage_CountObjects(page) > 1
    return max(own, min(_PRINT_SCALE, _PRINT_SIDE / max(width, height)) if others else 0)


def _reduced(picture: Image.Image, mode: str, factor: int) -> Image.Image:
    """Shrink band by band, since a converted copy of the whole would double the memory."""
    width, height = picture.size
    page = Image.new(mode, (math.ceil(width / factor), math.ceil(height / factor)))
    rows = math.ceil(_BAND_PIXELS / width / factor) * factor
    for top in range(0, height, rows):
        band = picture.crop((0, top, width, min(height, top + rows)))
        page.paste(_flat(band, mode).reduce(factor), (0, top // factor))
    return page


def _flat(picture: Image.Image, mode: str) -> Image.Image:
    """A copy with eight bits to a channel and nothing transparent."""
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda value: value / 257)
    if not picture.has_transparency_data:
        return picture.convert(mode)
    picture = picture.convert("RGBA")
    alpha = picture.getchannel("A")
    counts = picture.convert("L").histogram(alpha)
    # White letters on nothing would vanish on white.
    clear = picture.width * picture.height - sum(counts)
    light = clear > sum(counts) and sum(counts[200:]) > 0.8 * sum(counts)
    page = Image.new(mode, picture.size, "black" if light else "white")
    page.paste(picture.convert(mode), mask=alpha)
    return page


def _square_pixels(page: Image.Image, dpi: tuple[float, float] | None) -> Image.Image:
    """A fax has half as many rows to the inch as columns."""
    if dpi and dpi[1] and 1.4 < (stretch := float(dpi[0]) / float(dpi[1])) < 3:
        return page.resize((page.width, round(page.height * stretch)), Image.Resampling.BILINEAR)
    return page


def _orientation(picture: Image.Image) -> int:
    try:
        return int(picture.getexif().get(Base.Orientation, 1))
    except (OSError, SyntaxError, ValueError, TypeError):
        return 1
