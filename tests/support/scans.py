"""Makers of text PDFs, scans and scanned PDFs. Every maker of a file returns its bytes."""

import hashlib
import io
import textwrap
from functools import cache
from pathlib import Path

import pypdfium2
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.pagesizes import A4
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas

from memex.config import Settings
from memex.extract.model import Job

LATIN_FONT = "DejaVuSerif.ttf"
CHINESE_FONT = "wqy-microhei.ttc"

ENGLISH = (
    "Thank you for your letter about the garden wall. The mason will come on Thursday morning "
    "and bring the stones that we chose together. Please leave the side gate open for him."
)
GERMAN = (
    "Vielen Dank für Ihren Brief über die Gartenmauer. Der Maurer kommt am Donnerstag früh und "
    "bringt die größeren Steine mit. Bitte öffnen Sie ihm die Tür an der Straße."
)
CHINESE = "感谢您的来信。我们的工作人员将在星期四上午到达，并且带来已经选好的材料。请保持大门开放。"


@cache
def font_file(name):
    return next(Path("/usr/share/fonts").rglob(name))


def drawn_pdf(*painters, title="", author="", encrypt=None, size=A4):
    """A PDF with a page for each function, which draws on a ReportLab canvas."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=size, invariant=True, encrypt=encrypt)
    canvas.setTitle(title)
    canvas.setAuthor(author)
    for paint in painters:
        paint(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def typed(text, x=60, y=780, points=11, invisible=False):
    """A painter for `drawn_pdf` that sets Western text, wrapped at 90 characters."""

    def paint(canvas):
        block = canvas.beginText(x, y)
        block.setFont("Helvetica", points)
        block.setTextRenderMode(3 if invisible else 0)
        block.textLines(_wrapped(text, 90))
        canvas.drawText(block)

    return paint


def text_pdf(*pages, title="", author="", password=None, owner_password=None):
    """A born-digital PDF with one page for each text."""
    locked = password or owner_password
    encrypt = StandardEncryption(password or "", owner_password, canCopy=0) if locked else None
    return drawn_pdf(*map(typed, pages), title=title, author=author, encrypt=encrypt)


def scan(text, *, points=11, dpi=200, inches=(6, 4), font=None, ink=20, paper=245):
    """A grey PIL image of printed text. The default size is small, so that OCR is quick."""
    chinese = any("一" <= character <= "鿿" for character in text)
    pixels = points * dpi / 72
    face = ImageFont.truetype(font_file(font or (CHINESE_FONT if chinese else LATIN_FONT)), pixels)
    page = Image.new("L", (round(inches[0] * dpi), round(inches[1] * dpi)), paper)
    margin = 0.4 * dpi
    columns = int((page.width - 2 * margin) / pixels * (1 if chinese else 1.7))
    lines = "\n".join(_wrapped(text, columns))
    ImageDraw.Draw(page).multiline_text((margin, margin), lines, ink, face, spacing=pixels / 2)
    page.info["dpi"] = (dpi, dpi)
    return page


def image_file(*pages, format="PNG", **options):
    """One image file; several pages need a format such as TIFF. A page is an image or a text."""
    first, *others = (scan(page) if isinstance(page, str) else page for page in pages)
    if format == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    if others:
        options |= {"save_all": True, "append_images": others}
    file = io.BytesIO()
    first.save(file, format, **options)
    return file.getvalue()


def scanned_pdf(*pages, dpi=200):
    """A PDF of pictures, with no text layer. A page is an image or a text."""
    return image_file(*pages, format="PDF", resolution=dpi, creationDate=None, modDate=None)


def joined_pdf(*pdfs, attachments=None):
    """The pages of several PDFs as one, with files attached by name."""
    joined = pypdfium2.PdfDocument.new()
    for pdf in pdfs:
        joined.import_pages(pypdfium2.PdfDocument(pdf))
    for name, data in (attachments or {}).items():
        joined.new_attachment(name).set_data(data)
    file = io.BytesIO()
    joined.save(file)
    return file.getvalue()


def job_of(folder, data, *, name="file", settings=None, password=None):
    """The job of reading some bytes."""
    path = folder / hashlib.sha256(data).hexdigest()
    path.write_bytes(data)
    return Job(path=str(path), name=name, settings=settings or Settings(), password=password)


def _wrapped(text, columns):
    return [line for part in text.split("\n") for line in textwrap.wrap(part, columns) or [""]]
