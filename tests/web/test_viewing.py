import html
import io
import re
from email.message import EmailMessage

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from memex import Memex
from memex.errors import ArchiveError, NotFoundError, UsageError
from memex.extract.display import marks, markup, studio
from memex.extract.ocr.model import Word
from memex.search.marking import mark
from tests.support.household import mail
from tests.support.scans import ENGLISH, drawn_pdf, image_file, scan, typed

ACTIVE = """<h1 onclick="alert(1)" style="background:url(http://remote.invalid/a)" id="q">Hello</h1>
<script>alert(1)</script><style>@import "http://remote.invalid/b";</style>
<img src="http://remote.invalid/c" alt="A logo"><img src="/api/status">
<img src="//remote.invalid/d">
<img src="data:image/svg+xml;base64,AAAA"><iframe src="http://remote.invalid/e"></iframe>
<a href="javascript:alert(1)">one</a> <a href="/?token=x">two</a> <a href="https://example.com">three</a>
<form action="/api/purge" data-call="POST /api/purge"><button data-key="j">Press</button></form>
<meta http-equiv="refresh" content="0;url=http://remote.invalid/f"><svg onload="alert(1)"></svg>"""


def turned(pdf, degrees):
    document = pypdfium2.PdfDocument(pdf)
    document[0].set_rotation(degrees)
    document[0].set_cropbox(30, 400, 500, 830)
    document.save(file := io.BytesIO())
    return file.getvalue()


def picture_mail():
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.com", "A picture"
    message.set_content('<p>See <img src="cid:one"></p>', subtype="html")
    message.add_related(image_file(Image.new("L", (9, 9))), "image", "png", cid="<one>")
    return message.as_bytes()


ALONE = drawn_pdf(typed("marmalade", 200, 600, points=30))
FILES = {
    "two.pdf": drawn_pdf(typed(ENGLISH), typed("The stone-\nmason sends his recon-\nstruction.")),
    **{f"turned-{degrees}.pdf": turned(ALONE, degrees) for degrees in (0, 90, 180, 270)},
    "sideways.png": image_file(scan(ENGLISH).rotate(90, expand=True)),
    "note.md": f"---\ntags: [a]\n---\n# Head\nA **bold** cl*ai*m &amp; more.\n\n{ACTIVE}".encode(),
    "page.html": f"<!doctype html><title>Title</title>{ACTIVE}".encode(),
    "html.eml": mail("<b>Subject</b>", "Plain.", html=ACTIVE),
    "plain.eml": mail("Re", "Yes <b>.\n\n> Will you come?\n"),
    "picture.eml": picture_mail(),
    "long.txt": b"filler words here\n" * 5000 + b"the last nectarine",
}


@pytest.fixture(scope="module")
def memex(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    with Memex(tmp_path_factory.mktemp("home")) as opened:
        opened.add(folder)
        opened.ids = {each["file_name"]: each["_id"] for each in opened.with_status("ok")}
        yield opened


def image_of(jpeg):
    return Image.open(io.BytesIO(jpeg)).convert("L")


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_mark_covers_its_word_on_a_turned_and_cropped_page(memex, degrees):
    id = memex.ids[f"turned-{degrees}.pdf"]
    image = image_of(memex.page_image(id, 1, 800))
    ink = image.point(lambda grey: 255 * (grey < 128)).getbbox()
    ((box,),) = memex.page(id, 1, "marmelade").hits
    pixels = [edge * size for edge, size in zip(box[1:], image.size * 2, strict=True)]
    assert pixels == pytest.approx(ink, abs=20)


def test_a_scan_is_shown_upright_with_its_marks_on_ink(memex):
    id = memex.ids["sideways.png"]
    image, page = image_of(memex.page_image(id)), memex.page(id, 1, "thursdy")
    assert image.width > image.height and page.width > page.height
    ((box,),) = page.hits
    assert box.text == "Thursday" and box.bottom < 0.4
    covered = image.crop([edge * size for edge, size in zip(box[1:], image.size * 2, strict=True)])
    assert sum(covered.histogram()[:100]) > 0.1 * covered.width * covered.height
    assert page.lines[0].text.startswith("Thank you for your letter")


def test_a_hyphenated_word_is_one_hit_on_two_lines(memex):
    id = memex.ids["two.pdf"]
    assert [part.hits for part in memex.outline(id, "reconstruction")] == [0, 1]
    ((first, second),) = memex.page(id, 2, "reconstruction").hits
    assert (first.text, second.text) == ("recon-", "struction") and first.top < second.top


def test_only_the_matching_characters_of_a_chinese_word_are_marked():
    words = [Word("数据处理管道", 0.0, 0.1, 0.6, 0.2)]
    ((box,),) = marks.hits(words, lambda text: mark("处理", text))
    assert (box.left, box.right) == pytest.approx((0.2, 0.4))


def test_pages_that_do_not_exist(memex):
    with pytest.raises(NotFoundError, match="no page 3"):
        memex.page_image(memex.ids["two.pdf"], 3)
    with pytest.raises(UsageError):
        memex.page(memex.ids["two.pdf"], 0)
    with pytest.raises(NotFoundError, match="Only PDFs and pictures"):
        memex.thumbnail(memex.ids["long.txt"])


def test_a_long_page_comes_in_parts(memex):
    id = memex.ids["long.txt"]
    *others, last = memex.outline(id, "nectarin")
    assert others and not any(part.hits for part in others) and last.page == 1
    excerpt = memex.excerpt(id, last.start, last.end, "nectarin")
    assert [excerpt.text[start:end] for start, end in excerpt.highlights] == ["nectarine"]


@pytest.mark.parametrize("name", ["note.md", "page.html", "html.eml"])
def test_formatted_files_can_run_and_load_nothing(memex, name):
    tree = LexborHTMLParser(memex.formatted(memex.ids[name]).html)
    elements = tree.css("body *")
    assert {each.tag for each in elements} <= {"h1", "p", "a", "strong", "em"}
    attributes = {pair for each in elements for pair in each.attributes.items()}
    assert attributes == {("href", "https://example.com"), ("rel", "noopener noreferrer")}
    assert "A logo" in tree.text() and "alert" not in tree.text()


def test_markdown_and_mail_are_formatted_and_marked(memex):
    note = memex.formatted(memex.ids["note.md"], "claim").html
    assert note.startswith("<h1>Head</h1>") and "<strong>bold</strong>" in note
    assert '<mark>cl</mark><em><mark class="more">ai</mark></em><mark class="more">m</mark>' in note
    reply = memex.formatted(memex.ids["plain.eml"])
    assert reply.html == "Yes &lt;b&gt;.<br><br><blockquote>Will you come?<br></blockquote>"
    assert reply.headers["Subject"] == "Re"
    assert 'src="data:image/png;base64,' in memex.formatted(memex.ids["picture.eml"]).html


MARKUP = st.lists(
    st.sampled_from(
        [*"<>\"'&= ", "amp", "&amp;", "&lt;", "<b>", "</b>", "<p>", '<img alt="amp>', "<td>", "src"]
    )
).map("".join)


@given(MARKUP)
def test_marking_adds_marks_and_nothing_else(source):
    clean = markup._harmless(source)
    marked = marks.marked_html(clean, lambda text: mark("amp OR src", text))
    unmarked = re.sub("</?mark[^>]*>", "", marked)
    assert LexborHTMLParser(unmarked).html == LexborHTMLParser(clean).html
    for each in re.findall("<mark>(.*?)</mark>", marked):
        assert html.unescape(each) in ("amp", "src") or html.unescape(each).startswith("src")


@given(st.text("ab \n\f", max_size=80))
def test_parts_cover_every_page_and_count_every_hit(text):
    def find(whole):
        return [match.span() for match in re.finditer("a", whole)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(marks, "_PART_CHARACTERS", 8)
        parts = marks.parts(text, find)
    for number, page in enumerate(text.split("\f"), 1):
        assert "".join(text[p.start : p.end] for p in parts if p.page == number) == page
    assert sum(part.hits for part in parts) == text.count("a")


def test_the_cache_serves_stays_bounded_and_forgets_what_is_purged(memex, monkeypatch):
    (id,) = memex.add_stream(io.BytesIO(drawn_pdf(typed("Doomed words."))), "doomed.pdf").ids
    thumbnail = memex.thumbnail(id)
    assert image_of(thumbnail).width == 200
    with monkeypatch.context() as patch:
        patch.delattr(studio.Studio, "make")
        assert memex.thumbnail(id) == thumbnail
    monkeypatch.setattr(studio, "_CACHE_BYTES", 3000)
    memex._studio._until_trim = 0
    memex.page(id, 1)
    files = list(memex.home.cache.rglob("*.1"))
    assert sum(file.stat().st_size for file in files) <= 3000 and id in str(files)
    memex.purge(id)
    assert not list(memex.home.cache.rglob(f"{id}*"))


def test_saved_searches_outlast_the_index_and_refuse_a_newer_format(tmp_path):
    with Memex(tmp_path) as memex:
        memex.save_search("Tax", "tag:old")
        memex.save_search(" tax ", "tag:tax", "newest")
        memex.save_search("Bills", "tag:bills")
        memex.forget_search("BILLS")
        with pytest.raises(NotFoundError):
            memex.forget_search("Bills")
        with pytest.raises(UsageError):
            memex.save_search(" ", "x")
    with Memex(tmp_path / "other", {"processed": str(tmp_path / "processed")}) as memex:
        ((name, query, sort),) = [(s.name, s.query, s.sort) for s in memex.saved_searches()]
        assert (name, query, sort) == ("tax", "tag:tax", "newest")
        for content, cause in (('{"format": 99}', "Upgrade"), ('{"format": 1, "sea', "damaged")):
            (tmp_path / "processed/searches.json").write_text(content)
            with pytest.raises(ArchiveError, match=cause):
                memex.save_search("New", "x")
            assert (tmp_path / "processed/searches.json").read_text() == content
