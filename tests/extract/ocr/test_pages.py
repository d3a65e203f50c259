"""Pages as they come from scanners, phones and screens."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from PIL.ExifTags import Base
from reportlab.lib.utils import ImageReader

from memex.config.settings import Limits
from memex.extract import ocr
from memex.extract.ocr import words
from memex.extract.read import read_fully
from memex.workers.pool import Pool
from tests.support import scans
from tests.support.scans import ENGLISH, drawn_pdf, image_file, job_of, scan, scanned_pdf, typed
from tests.support.shared import shared


def said(result, page=0):
    assert result.status == "ok", result.reason
    return " ".join(result.pages[page].split())


def font(pixels):
    return ImageFont.truetype(scans.font_file("DejaVuSans.ttf"), pixels)


def over_scan(text, paint):
    def both(canvas):
        canvas.drawImage(ImageReader(scan(text)), 0, 300, 595, 397)
        paint(canvas)

    return both


def test_text_pages_mixed_with_scans(read):
    stamped = over_scan("The ferry leaves at dawn", typed("Received 3 May"))
    hidden = typed("".join(chr(ord(c) + 3) if c.isalpha() else c for c in ENGLISH), invisible=True)
    garbled = over_scan("Bring the lantern along", hidden)
    data = scans.joined_pdf(
        scans.text_pdf("typed"), scanned_pdf(ENGLISH), drawn_pdf(stamped, garbled)
    )
    result = read(data)
    assert [said(result, page) for page in range(4)] == [
        "typed",
        ENGLISH,
        "Received 3 May The ferry leaves at dawn",
        "Bring the lantern along",
    ]
    assert list(words.decode(result.words)) == [2, 3, 4]


def test_letters_drawn_as_outlines(read):
    ink = np.asarray(scan("Outlines hold no text layer at all", dpi=400)) < 128

    def paint(canvas):
        path = canvas.beginPath()
        for outline in cv2.findContours(ink.astype("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[
            0
        ]:
            first, *others = outline[:, 0] * (0.2, -0.2) + (0, 800)
            path.moveTo(*first)
            for point in others:
                path.lineTo(*point)
        canvas.drawPath(path, stroke=0, fill=1)

    assert said(read(drawn_pdf(paint))) == "Outlines hold no text layer at all"


@pytest.mark.parametrize("pack", [image_file, scanned_pdf])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_turned_pages_are_read_and_shown_upright(tmp_path, pool, pack, turn):
    upright = scan(ENGLISH)
    job = job_of(tmp_path, pack(upright.rotate(turn, expand=True)))
    result = read_fully(job, pool)
    assert said(result) == ENGLISH
    page = words.decode(result.words)[1]
    assert page.turn == turn
    preview = ocr.page_image(job, 1, 600, page.turn)
    assert preview.size == (600, 400)
    difference = np.asarray(preview.convert("L").reduce(10), int) - np.asarray(upright.reduce(20))
    assert np.abs(difference).max() < 30


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "HEIF"])
def test_exif_orientation(tmp_path, pool, format):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    sideways = scan(ENGLISH).rotate(90, expand=True).convert("RGB")
    job = job_of(tmp_path, image_file(sideways, format=format, exif=exif.tobytes()), name="a.jpg")
    result = read_fully(job, pool)
    assert said(result) == ENGLISH
    assert words.decode(result.words)[1].turn == 0
    assert ocr.page_image(job, 1, 300).size == (300, 200)


@pytest.mark.parametrize("degrees", [-12, 3])
def test_words_are_placed_on_a_skewed_page(read, degrees):
    def skewed(page):
        return page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=245)

    result = read(image_file(skewed(scan(ENGLISH))))
    assert said(result) == ENGLISH
    piece = json.loads(result.words)
    assert (piece["format"], list(piece["pages"][0])) == (1, ["page", "turn", "words"])
    alone = skewed(scan("Thank"))
    box = np.divide(alone.point(lambda level: level < 128).getbbox(), alone.size * 2)
    text, *found = piece["pages"][0]["words"][0]
    assert (text, found) == ("Thank", pytest.approx(box, abs=0.015))


def photographed(page):
    """At an angle, on a dark desk, half in shadow."""
    corners = np.float32([(0, 0), (page.width, 0), page.size, (0, page.height)])
    seen = np.float32([(150, 160), (1500, 40), (1540, 1150), (110, 1000)])
    matrix = cv2.getPerspectiveTransform(corners, seen)
    photo = cv2.warpPerspective(np.asarray(page), matrix, (1600, 1200), borderValue=50)
    light = np.interp(np.arange(1600), (0, 700, 800, 1600), (1, 0.9, 0.5, 0.4))
    return Image.fromarray((photo * light).astype("u1"))


def speckled(page):
    chance = np.random.default_rng(1)
    grey = np.asarray(page) + chance.normal(0, 20, page.size[::-1])
    grey[chance.random(grey.shape) < 0.01] = 0
    return Image.fromarray(grey.clip(0, 255).astype("u1"))


def bordered(page):
    """Dusty, and smaller than the scanner's glass."""
    chance = np.random.default_rng(2)
    grey = np.pad(np.asarray(page), 150, constant_values=12)
    dust = cv2.dilate((chance.random(grey.shape) < 0.0002).astype("u1"), np.ones((3, 3), "u1"))
    grey = np.where(dust, 30, grey) + chance.normal(0, 8, grey.shape)
    return Image.fromarray(grey.clip(0, 255).astype("u1"))


def transparent(colour):
    picture = Image.new("RGBA", (1200, 800), colour)
    picture.putalpha(scan(ENGLISH, ink=255, paper=0))
    return picture


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: scan(ENGLISH, ink=230, paper=25), id="light on dark"),
        pytest.param(lambda: scan(ENGLISH, ink=190), id="faded"),
        pytest.param(lambda: scan(ENGLISH, points=5, dpi=300, inches=(8, 11)), id="small print"),
        pytest.param(lambda: scan(ENGLISH, points=10, dpi=96), id="screen"),
        pytest.param(lambda: photographed(scan(ENGLISH)), id="phone"),
        pytest.param(lambda: speckled(scan(ENGLISH, dpi=300, inches=(8, 6))), id="noise"),
        pytest.param(lambda: bordered(scan(ENGLISH, dpi=300, inches=(7, 5))), id="black border"),
        pytest.param(lambda: transparent("black"), id="black on nothing"),
        pytest.param(lambda: transparent("white"), id="white on nothing"),
        pytest.param(lambda: Image.fromarray(np.asarray(scan(ENGLISH), "u2") * 257), id="16 bits"),
    ],
)
def test_hard_pictures(read, make):
    assert said(read(image_file(make(), compress_level=1))) == ENGLISH


def test_a_screenshot_with_a_dark_sidebar(read):
    screen = Image.new("RGB", (900, 500), "white")
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 200, 500), "#2b2d31")
    draw.multiline_text((20, 90), "Drafts\nArchive\nProjects", "#c5cad1", font(14), spacing=12)
    draw.text((240, 30), "Quarterly budget review", "black", font(28))
    draw.text((240, 300), "Edited yesterday by the treasurer", "#888", font(13))
    expected = "Drafts Archive Projects Quarterly budget review Edited yesterday by the treasurer"
    assert sorted(said(read(image_file(screen))).split()) == sorted(expected.split())


def test_a_ruled_table_with_a_dark_heading(read):
    page = Image.new("L", (1300, 500), 250)
    draw = ImageDraw.Draw(page)
    rows = [("Article", "Price"), ("Walnut bookshelf", "349.00"), ("Brass handles", "27.50")]
    for row, cells in enumerate(rows):
        for x, cell in zip((100, 650), cells, strict=True):
            paper, ink = (250, 0) if row else (40, 255)
            draw.rectangle((x, 100 + 70 * row, x + 550, 170 + 70 * row), paper, 0, 3)
            draw.text((x + 15, 115 + 70 * row), cell, ink, font(34))
    assert read(image_file(page)).pages[0].split() == " ".join(sum(rows, ())).split()


def test_columns_are_read_one_after_the_other(read):
    texts = ENGLISH * 2, "A second story begins here and tells of the harbour at night. " * 5
    page = Image.new("L", (1500, 900), 245)
    for x, text in zip((0, 680), texts, strict=True):
        page.paste(scan(text, points=9, inches=(3.9, 4.5)).crop((60, 0, 760, 900)), (x + 40, 0))
    text = said(read(image_file(page)))
    assert text.rindex("gate") < text.index("second story")


def test_a_word_broken_at_a_line_end(read):
    assert "an extraordinary evening" in said(
        read(image_file("It was an extra-\nordinary evening"))
    )


def test_every_page_of_a_tiff(read):
    texts = ["The first page is about herons", "The second page is about egrets"]
    pages = [scan(text).convert("1", dither=Image.Dither.NONE) for text in texts]
    result = read(image_file(*pages, format="TIFF", compression="group4"))
    assert result.pages == texts


def test_a_fax_with_half_the_rows(tmp_path, pool):
    fax = scan(ENGLISH, points=13).resize((1200, 400))
    job = job_of(tmp_path, image_file(fax, format="TIFF", dpi=(200, 100)))
    assert said(read_fully(job, pool)) == ENGLISH
    assert ocr.page_image(job, 1, 300).size == (300, 200)


def huge_bitmap():
    picture = Image.new("1", (15_000, 21_000), 1)
    ImageDraw.Draw(picture).text((900, 19_000), "Survey of the northern marshes", 0, font(110))
    return image_file(picture, format="TIFF", compression="group4")


def poster():
    picture = ImageReader(scan("Survey of the northern marshes", dpi=600))
    return drawn_pdf(lambda canvas: canvas.drawImage(picture, 0, 0, 1700, 1130), size=(2384, 3370))


@pytest.mark.parametrize("make", [huge_bitmap, poster])
def test_huge_pages_in_bounded_memory(tmp_path, make):
    with Pool(Limits(memory_mb=1024), tmp_path, size=1) as pool:
        job = job_of(tmp_path, make())
        assert said(read_fully(job, pool)) == "Survey of the northern marshes"
        assert pool.run(ocr.page_image, job, 1, 200).width == 200


def clouds(seed, blur):
    noise = np.random.default_rng(seed).normal(size=(600, 800))
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), blur), None, 0, 255, cv2.NORM_MINMAX)


@pytest.mark.parametrize("blur", [0.5, 2, 6, 20])
def test_a_picture_without_text_gives_none(read, blur):
    result = read(image_file(Image.fromarray(clouds(1, blur).astype("u1"))))
    assert (said(result), result.words) == ("", None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("testOCR.jpg", "Apache Tika OCR Testing"),
        ("testOCR.pdf", "Happy New Year 2003!"),
        ("testJPEG_EXIF.jpg", ""),
        ("testHEIF.heic", ""),
    ],
)
def test_outside_samples(read, name, text):
    assert said(read(shared(f"samples/tika/{name}").read_bytes())) == text
