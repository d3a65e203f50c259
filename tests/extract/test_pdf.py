import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from memex.config import Settings
from memex.config.settings import Limits
from memex.errors import MemexError
from memex.extract import pdf
from memex.extract.ocr.spelling import LINE_END_HYPHEN, whole_words
from memex.extract.pdf.judge import is_garbage
from tests.support import scans
from tests.support.reading import read_quickly
from tests.support.scans import ENGLISH, drawn_pdf, job_of, text_pdf, typed
from tests.support.shared import shared

LEFT = [
    f"the left column goes on with its {word} line of prose"
    for word in ("first", "second", "third", "fourth")
]
RIGHT = [line.replace("left", "right") for line in LEFT]


@pytest.fixture
def read(tmp_path):
    return lambda data, **options: pdf.read(job_of(tmp_path, data, **options))


def test_pages_and_properties(read):
    result = read(text_pdf("first heron", "second egret", title="Birds", author="Survey office"))
    assert (result.status, result.pages) == ("ok", ["first heron", "second egret"])
    assert result.metadata["dc:title"] == "Birds"
    assert result.metadata["dc:creator"] == "Survey office"
    assert result.metadata["xmpTPg:NPages"] == "2"
    assert result.metadata["dcterms:created"] == "2000-01-01T00:00:00+00:00"


@pytest.mark.parametrize("password", [None, "meant for another file"])
def test_an_owner_password_is_no_obstacle(tmp_path, password):
    data = text_pdf("marmalade", owner_password="owner")
    job = job_of(tmp_path, data, password=password)
    assert pdf.read(job).pages == ["marmalade"]
    with open(job.path, "rb") as file:
        assert file.read() == data


def test_a_password_opens_a_locked_pdf(read):
    data = text_pdf("marmalade", password="sesame")
    assert (read(data).status, read(data).pages) == ("locked", [])
    assert "does not open" in read(data, password="other").reason
    assert read(data, password="sesame").pages == ["marmalade"]


def test_a_signed_pdf_and_its_form_values(read):
    text = read(shared("samples/tika/testPDF_acroform3.pdf").read_bytes()).pages[0]
    assert all(word in text for word in ("signature field", "comboExportB", "listItemC"))


def test_forms_comments_links_and_bookmarks_count(read):
    def paint(canvas):
        typed("body")(canvas)
        canvas.acroForm.textfield(name="town", value="Timbuktu")
        canvas.acroForm.checkbox(name="unticked")
        canvas.textAnnotation("check the gasket")
        canvas.linkURL("https://example.org/hidden", (0, 0, 9, 9))
        canvas.bookmarkPage("here")
        canvas.addOutlineEntry("Appendix on valves", "here")

    first, second = read(drawn_pdf(typed("cover"), paint)).pages
    assert first == "cover"
    assert set(second.split("\n")) == {
        *("body", "Timbuktu", "check the gasket"),
        *("https://example.org/hidden", "Appendix on valves"),
    }


def test_attachments(tmp_path):
    job = job_of(tmp_path, scans.joined_pdf(text_pdf("bill"), attachments={"bill.xml": b"<a/>"}))
    assert pdf.read(job).has_members
    assert list(pdf.attachments(job)) == [("bill.xml", b"<a/>")]
    assert not pdf.read(job_of(tmp_path, text_pdf("bill"))).has_members


def test_a_file_pinned_to_a_page(tmp_path):
    job = job_of(tmp_path, shared("samples/tika/testPDFFileEmbInAnnotation.pdf").read_bytes())
    assert pdf.read(job).has_members
    assert [(name, data[:2]) for name, data in pdf.attachments(job)] == [("Excel.xlsx", b"PK")]


@pytest.mark.parametrize("row_by_row", [False, True])
def test_a_two_column_paper(tmp_path, row_by_row):
    def paint(canvas):
        typed("Journal of Tides, 12 March 2019. doi:10.1234/tides.77", y=810, points=8)(canvas)
        typed("Sediment Transport in\nShallow Estuaries", y=770, points=18)(canvas)
        cells = [(x, row) for x in (50, 310) for row in range(4)]
        for x, row in sorted(cells, key=lambda cell: cell[1]) if row_by_row else cells:
            typed((LEFT if x == 50 else RIGHT)[row], x, 700 - 13 * row, points=10)(canvas)

    references = typed("References\n[1] Older work, 3 May 1998. doi:10.9999/other.1")
    data = drawn_pdf(paint, references, title="Microsoft Word - draft3.doc")
    result = read_quickly(job_of(tmp_path, data))
    assert result.pages[0].split("\n")[-8:] == LEFT + RIGHT
    assert result.fields["title"] == "Sediment Transport in Shallow Estuaries"
    assert (result.fields["date"], result.fields["doi"]) == ("2019-03-12", "10.1234/tides.77")


def test_a_table_stays_in_rows(read):
    rows = [(f"Oak table number {n} with four legs and a drawer", f"{n}9.00 EUR") for n in range(5)]

    def paint(canvas):
        for row, cells in enumerate(rows):
            for x, cell in zip((50, 310), cells, strict=True):
                typed(cell, x, 700 - 13 * row)(canvas)

    assert read(drawn_pdf(paint)).pages[0].split("\n") == [" ".join(cells) for cells in rows]


def test_even_type_gives_no_title(read):
    assert "title" not in read(text_pdf(ENGLISH)).fields


def test_hyphens_and_ligatures(read):
    pdfmetrics.registerFont(TTFont("Serif", scans.font_file(scans.LATIN_FONT)))

    def paint(canvas):
        typed("the extra-\nordinary well-\nknown Anglo-\nSaxon, well-known")(canvas)
        canvas.setFont("Serif", 11)
        canvas.drawString(60, 600, "eﬃcient ﬂoor")

    assert read(drawn_pdf(paint)).pages[0].split() == [
        *("the", "extraordinary", "well-known", "Anglo-Saxon,", "well-known"),
        *("efficient", "floor"),
    ]


def test_what_tex_leaves_of_accents_and_ligatures():
    assert whole_words(["f¨ur das o\x1ece"]) == ["für das office"]


@given(st.text(string.ascii_lowercase, min_size=2), st.data())
def test_any_word_survives_a_line_end(word, data):
    cut = data.draw(st.integers(1, len(word) - 1))
    assert whole_words([f"a {word[:cut]}{LINE_END_HYPHEN}{word[cut:]} b"]) == [f"a {word} b"]


def with_picture(text, width, pixels=(1200, 900), invisible=False):
    def paint(canvas):
        canvas.drawImage(ImageReader(Image.new("L", pixels, 200)), 0, 0, width, width * 1.4)
        typed(text, invisible=invisible)(canvas)

    return paint


@pytest.mark.parametrize(
    ("paint", "needs_ocr"),
    [
        pytest.param(typed(""), False, id="blank"),
        pytest.param(
            lambda canvas: canvas.grid(range(0, 500, 9), range(0, 800, 9)), False, id="grid"
        ),
        pytest.param(typed("x = (a + b) / 2 ; y < 3 * z\n" * 9), False, id="maths"),
        pytest.param(with_picture(ENGLISH * 5, 400), False, id="figure"),
        pytest.param(with_picture(ENGLISH, 150), False, id="logo"),
        pytest.param(with_picture(ENGLISH, 595, invisible=True), False, id="recognised already"),
        pytest.param(with_picture("", 595), True, id="scan"),
        pytest.param(with_picture("", 200, (400, 300)), True, id="pasted receipt"),
        pytest.param(
            with_picture("Received by the post room on 3 May, item 12 of 40", 595), True, id="stamp"
        ),
    ],
)
def test_each_page_is_judged(read, paint, needs_ocr):
    result = read(drawn_pdf(typed(ENGLISH), paint))
    assert result.metadata.get("memex:ocr_pages") == ("2" if needs_ocr else None)
    assert (result.status, result.waits_for) == (("pending", "turn") if needs_ocr else ("ok", None))


@pytest.mark.parametrize(
    "text",
    [
        ENGLISH,
        scans.GERMAN,
        scans.CHINESE,
        "W Szczebrzeszynie chrząszcz brzmi w trzcinie i Szczebrzeszyn z tego słynie.",
        "Благодарим вас за письмо о садовой стене.",
        "धन्यवाद, आपका पत्र मिला और हम कल आएँगे।",
        "Contents . . . . . . . . . . . . . . . . . . . . . . . . . . 3\n" * 20,
        "12.50 | 13.75 | -0.25 | 4,711.00\n" * 20,
    ],
)
def test_writing_is_not_garbage(text):
    assert not is_garbage(text)


@pytest.mark.parametrize(
    "scramble",
    [
        lambda letter: chr(ord(letter) - 29),
        lambda letter: chr(0xE000 + ord(letter)),
        lambda letter: chr(ord(letter) % 30 + 1),
        lambda letter: chr(ord(letter) + 0x7F),
        lambda letter: random.choice(string.ascii_lowercase) if letter.isalpha() else letter,
        lambda letter: random.choice(string.punctuation) if letter.isalpha() else letter,
    ],
)
def test_a_broken_font_is_garbage(scramble):
    random.seed(1)
    assert is_garbage("".join(map(scramble, ENGLISH)))


@pytest.mark.parametrize("data", [b"%PDF-1.7\n", text_pdf("cut off")[:300]])
def test_damage_is_named(read, data):
    with pytest.raises(MemexError, match="damaged"):
        read(data)


def test_the_limit_on_pages(read):
    with pytest.raises(MemexError, match=r"3 pages; limits\.pages allows 2"):
        read(text_pdf("a", "b", "c"), settings=Settings(limits=Limits(pages=2)))
