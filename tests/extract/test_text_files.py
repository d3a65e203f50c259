import io
import json
import re

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memex.extract.clean import clean_text
from memex.extract.read import read_each
from tests.support.files import docx_file, message, tar_file, zip_file
from tests.support.reading import text_of
from tests.support.scans import image_file, text_pdf

SENTENCE = "Die Grüße aus Köln sind für Jürgen und die größere Hälfte der Bücher"
FORMS = {
    "text/plain": ("a.txt", f"{SENTENCE}\nzweite Zeile\n"),
    "text/csv": ("a.csv", f'Notiz;Wert\n"{SENTENCE}";1\n'),
    "text/html": ("a.html", f"<html>\n<body><p>{SENTENCE}</p>\n</body></html>"),
    "application/json": ("a.json", f'{{\n"note": "{SENTENCE}"}}'),
    "application/xml": ("a.xml", f'<?xml version="1.0"?>\n<note>{SENTENCE}</note>'),
}


def words(text):
    return re.findall(r"\w+", text)


@pytest.mark.parametrize("content_type", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them_give_the_same_words(read, content_type, encoding, line_end):
    name, text = FORMS[content_type]
    saved = read(text.replace("\n", line_end).encode(encoding), name)
    assert SENTENCE in text_of(saved)
    assert saved.pages == read(text, name).pages
    assert saved.fields["content_type"] == content_type


def test_gbk(read):
    text = "数据处理管道把每一个文件都保存下来，然后建立索引，方便以后查找。"
    extraction = read(text.encode("gbk"))
    assert (extraction.pages, extraction.fields["language"]) == ([text], "zh")


def test_a_spreadsheet_with_a_title_and_empty_rows(read):
    book = openpyxl.Workbook()
    for row in (["Übersicht 😀 𠮷"], [], ["Stadt", "Wert"], ["Köln", 4711]):
        book.active.append(row)
    book.create_sheet("Zweites").append(["Düsseldorf"])
    file = io.BytesIO()
    book.save(file)
    text = read.text(file.getvalue())
    assert {"Übersicht", "😀", "𠮷", "Köln", "4711", "Düsseldorf"} <= set(text.split())


@pytest.mark.parametrize("name", ["file", "wrong.txt", "wrong.jpg", "wrong.md"])
def test_the_type_comes_from_the_content(read, name):
    files = {
        "application/pdf": text_pdf("words"),
        "image/png": image_file("words", format="PNG"),
        "text/html": "<!-- saved --><!DOCTYPE html><title>x</title>",
        "application/zip": zip_file({"a.txt": "words"}),
        "application/x-tar": tar_file({"a.txt": b"words"}),
        "message/rfc822": bytes(message("words")),
        "application/rtf": r"{\rtf1\ansi words}",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document": docx_file("a"),
    }
    assert [read.fields(data, name)["content_type"] for data in files.values()] == list(files)


@pytest.mark.parametrize(
    "text",
    [
        "BMW service is due",
        "x",
        "P1 2 bugs remain",
        "From here we go on\nNote: nothing",
        "Date: Monday\nSubject: the garden\n\nNotes of the meeting",
        "The header is %PDF-1.4 as a rule",
        "<b is less than c",
        "\x1b[31mred\x1b[0m alert",
    ],
)
def test_text_is_text_whatever_it_starts_with(read, text):
    extraction = read(text, "scan.pdf")
    assert (extraction.status, extraction.fields["content_type"]) == ("ok", "text/plain")
    assert "text" in extraction.fields["file_type"] or len(text) == 1
    assert words(text_of(extraction))[-1] == words(text)[-1]


def test_nul_and_lone_surrogates_are_not_stored(read):
    assert read.text("before\0after and some more words") == "before after and some more words"
    escaped = read(r'{"a": "lone \ud83d half\u0000 and \ud83d\ude00 K\u00f6ln\nnext"}')
    assert escaped.pages == ['{"a": "lone \ufffd half  and 😀 Köln\nnext"}']


def test_accents_are_composed_and_soft_hyphens_dropped(read):
    assert read.text("Te\u0302te Silben\xadtrennung") == "Tête Silbentrennung"


@given(st.text(st.characters()))
def test_cleaning_leaves_storable_text(text):
    cleaned = clean_text(text)
    assert not {0, 12, 13} & set(cleaned.encode())
    assert clean_text(cleaned) == cleaned


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.sampled_from([b"", b"<html>", b"<?xml ?><a>", b"---\na:", b"PK\3\4", b"\x1f\x8b", b'{"a":']),
    st.binary(),
)
def test_no_content_raises(read, start, rest):
    extraction = read(start + rest, "a.md")
    json.dumps([extraction.pages, extraction.fields], ensure_ascii=False, allow_nan=False).encode()
    assert extraction.status == "ok" or extraction.reason


def test_form_feeds_part_pages(read):
    extraction = read("one\ftwo")
    assert (extraction.pages, extraction.fields["pages"]) == (["one", "two"], 2)


def test_a_web_page(read):
    extraction = read(
        """<html><head><title>The  title</title><meta name="author" content="Vannevar Bush">
        <meta property="article:published_time" content="1945-07-01T23:00:00-05:00">
        <style>p {color: red}</style></head><body><script>hidden()</script>
        <H1>Head</H1><p><b>W</b>hole caf&eacute;</p><table><tr><td>left<td>right</table>a<br>b"""
    )
    assert words(text_of(extraction)) == ["Head", "Whole", "café", "left", "right", "a", "b"]
    facts = [extraction.fields[name] for name in ("title", "authors", "date")]
    assert facts == ["The title", ["Vannevar Bush"], "1945-07-01"]


def test_a_tracking_pixel_does_not_cost_a_page_its_title(read):
    fields = read.fields(
        """<html><head><noscript><img src="pixel.gif"></noscript><title>Trails</title>
        <meta name="author" content="Vannevar Bush"></head><svg><title>Icon</title></svg>"""
    )
    assert (fields["title"], fields["authors"]) == ("Trails", ["Vannevar Bush"])


def test_markup_that_is_cut_says_so(read):
    page = "<html><p>early</p>" + "<br>" * 100 + "late"
    extraction = read(page, limits={"text_characters": 50})
    assert extraction.pages == ["early"] and "limits.text_characters" in extraction.reason


def test_a_long_text_is_cleaned_whole(read):
    assert read.text("Te\u0302te\r\n" * 400_000) == "Tête\n" * 400_000


def test_files_read_together_give_what_they_give_alone(read):
    files = [f"note {n}" if n % 7 else zip_file({f"{n}.txt": "a"}) for n in range(70)]
    jobs = [read.job(data) for data in files]
    assert list(read_each(jobs)) == [read(data) for data in files]


@pytest.mark.parametrize("end", ["</r>", "& no end"])
def test_xml_elements_stay_apart_even_when_it_is_malformed(read, end):
    text = read.text(
        f'<?xml version="1.0"?><r><a>one</a><title><![CDATA[two]]></title><c>3</c>{end}'
    )
    assert words(text)[:3] == ["one", "two", "3"]


def test_xml_reads_attributes_but_no_other_file(read, tmp_path):
    (tmp_path / "secret").write_text("leaked")
    entity = f'<!DOCTYPE r [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>'
    assert read.text(f'<?xml version="1.0"?>{entity}<r city="Köln">&e;</r>') == "Köln"


def test_folded_lines_of_a_calendar_are_joined(read):
    assert "Dentist appointment" in read.text("BEGIN:VCALENDAR\r\nSUMMARY:Dentist appo\r\n intment")


def test_a_page_that_never_closes_its_tags(read):
    assert read.text("<html>" + "<div><b>l</b>ine" * 100_000).split() == ["line"] * 100_000
