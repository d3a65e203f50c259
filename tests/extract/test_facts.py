import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex.errors import UsageError
from memex.extract.facts.identifiers import find_identifiers
from memex.extract.facts.language import detect_language
from memex.text.dates import find_dates, typed_date
from tests.support.files import message
from tests.support.scans import ENGLISH, GERMAN, text_pdf
from tests.support.shared import shared


def dated(read, *arguments, **options):
    fields = read.fields(*arguments, **options)
    return fields.get("date"), fields.get("date_source")


@pytest.mark.parametrize(
    "spelling",
    [
        *("27.11.2017", "11/27/2017", "27 November 2017", "2017年11月27日", "2017-11-27"),
        *("27/11/2017", "27. November 2017", "November 27th, 2017", "NOV. 27, 2017", "27-Nov-17"),
        *("27 de noviembre de 2017", "27 novembre 2017", "27 ноября 2017", "27. 11. 2017"),
        *("2017 年 11 月 27 日", "27.11.17", "2017/11/27", "2017-11-27T23:59:00-08:00"),
        *("日期：2017年11月27日", "本文写于2017年11月27日上午", "Monday, 27th of November 2017"),
    ],
)
def test_spellings_of_one_day(read, spelling):
    assert dated(read, f"{spelling}\n\n{ENGLISH}") == ("2017-11-27", "text")


@pytest.mark.parametrize(
    ("text", "order", "day"),
    [
        (ENGLISH, "auto", "2017-03-04"),
        (GERMAN, "auto", "2017-04-03"),
        (ENGLISH, "DMY", "2017-04-03"),
        (GERMAN, "MDY", "2017-03-04"),
        (ENGLISH + " Please pay by 28/04/2017.", "auto", "2017-04-03"),
    ],
)
def test_an_ambiguous_date(read, text, order, day):
    assert dated(read, f"Date: 03/04/2017\n{text}", dates={"order": order})[0] == day


@pytest.mark.parametrize(
    "letter",
    [
        "Date of birth: 3 May 1961\nDate: 27 November 2017\nDue date: 27 December 2017",
        "Patient born 03.05.1961\n\nLondon, 27 November 2017\n\nPlease pay by 27 December 2017.",
        "Geburtsdatum: 03.05.1961\nKöln, den 27.11.2017\nFälligkeitsdatum: 27.12.2017",
        "Ihr Schreiben vom 01.11.2017\nAm 27.11.2017 haben wir geprüft. Zahlbar bis 27.12.2017",
        "Due date    Invoice date\n12/27/2017  11/27/2017",
        "Date of birth\n3 May 1961\nDate\n27 November 2017",
        "Date of Birth (DD.MM.YYYY):    03.05.1961\n27.11.2017",
        "Period 01.10.2017 - 31.10.2017\n27.11.2017",
        "DOB 05/23/1961 Date 11/27/2017 Payment due 12/27/2017",
        "Order date: 20.11.2017\nDate: 21.11.2017\nInvoice date: 27.11.2017",
        "We met on 3 May 2016 in the garden.\nYours\n27 November 2017",
        "You were born in Leeds on 3 May 1961. We wrote this on 27 November 2017 for you.",
        "出生日期：1961年5月3日\n2017年11月27日\n付款截止日期：2017年12月27日",
        "Date de naissance : 03/05/1961\nParis, le 27 novembre 2017\nDate d'échéance : 27/12/2017",
        "Received 1 March 2017; Accepted 2 June 2017; Published online 27 November 2017",
        "Garden Supplies Ltd 27 November 2017\nYour contract of 3 May 2011 ends on 3 May 2018.",
    ],
)
def test_a_letter_has_its_own_date(read, letter):
    assert dated(read, letter) == ("2017-11-27", "text")


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_day_is_the_same_in_every_time_zone(read, monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        found = [dated(read, "Date: 27.11.2017"), dated(read, bytes(message("At night")))]
    time.tzset()
    assert found == [("2017-11-27", "text"), ("2017-11-27", "mail")]


@pytest.mark.parametrize(
    "text",
    [
        "Linux 5.10.12 and the host 10.11.12.13",
        "2.6.39\nis a version",
        "Date: 31.02.2017",
        "Born 3 May 1961",
        "The probe returns on 3 May 2199, we hope",
        "Chapter 12 contains 2017 words",
    ],
)
def test_what_is_not_a_documents_date(read, text):
    assert dated(read, text) == (None, None)


def test_the_rows_of_a_table_do_not_date_it(read):
    assert dated(read, "date,amount\n2017-11-27,12\n2017-11-28,13", "a.csv") == (None, None)


@pytest.mark.parametrize(
    "name", ["2017-11-27 tax.txt", "IMG_20171127_1755.txt", "a_27.11.2017.txt", "2017_11_27.md"]
)
def test_a_date_in_the_name_beats_one_in_a_sentence(read, name):
    assert dated(read, "We met on 3 May 2016 in the garden.", name) == ("2017-11-27", "name")


def test_metadata_dates_what_has_no_other_date(read):
    data = shared("samples/tika/testComment.docx").read_bytes()
    assert dated(read, data) == ("2011-09-17", "metadata")


def test_a_paper_has_its_own_date_and_doi(read):
    references = "References\n[1] On trails. Published 3 May 2011. doi:10.1000/other.1"
    own = "Published 27 November 2017\nhttps://doi.org/10.1000/Own(2).x."
    fields = read.fields(text_pdf(f"{own}\n{ENGLISH}\n{references}"))
    assert (fields["date"], fields["doi"]) == ("2017-11-27", "10.1000/own(2).x")
    assert fields["identifiers"]["doi"] == ["10.1000/own(2).x", "10.1000/other.1"]
    assert not {"date", "doi"} & set(read.fields(f"{ENGLISH}\n{references}"))


@given(
    st.dates(date(1700, 1, 1), date(2199, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%Y年%m月%d日"]),
)
def test_any_day_is_read_back(day, spelling):
    assert [found.day for found in find_dates(f"on {day:{spelling}}, at noon")] == [day]


def test_typed_dates():
    typed = [("2017-04-03", "auto"), ("3.4.2017", "auto"), ("03/04/2017", "DMY")]
    assert {typed_date(*each) for each in typed} == {date(2017, 4, 3)}
    with pytest.raises(UsageError, match="2017-03-04 or 2017-04-03"):
        typed_date("03/04/2017", "auto")
    with pytest.raises(UsageError, match="not a date"):
        typed_date("2017-02-30", "auto")


@pytest.mark.parametrize(
    ("text", "kind", "values"),
    [
        ("(see https://example.org/a_(b)).", "url", ["https://example.org/a_(b)"]),
        (
            "[x](http://example.org/?q=1), www.example.net。",
            "url",
            ["http://example.org/?q=1", "www.example.net"],
        ),
        ("To Info@Example.org. Not logo@2x.png", "email", ["info@example.org"]),
        (
            "ISBN 0-306-40615-2 and 978-0-306-40615-7, not ISBN 0-306-40615-3",
            "isbn",
            ["9780306406157"],
        ),
        ("IBAN DE89 3704 0044 0532 0130 00 BIC COBADEFF", "iban", ["DE89370400440532013000"]),
        ("DE88 3704 0044 0532 0130 00", "iban", None),
        (
            "GB82WEST12345698765432 DE89370400440532013000",
            "iban",
            ["GB82WEST12345698765432", "DE89370400440532013000"],
        ),
        (
            "Invoice No. INV-2017/0042, Rechnungsnummer: 88123",
            "invoice",
            ["INV-2017/0042", "88123"],
        ),
        ("Invoice\nInvoice #4711 and Rechnung-Nr.: R-99", "invoice", ["4711", "R-99"]),
        ("Invoice date 27.11.2017, invoice 27.11.2017, invoice 12.50", "invoice", None),
        ("Our ref: ab/1234. Order number 555-01", "reference", ["AB/1234", "555-01"]),
        ("We refer to reference 12 in order 2017", "reference", None),
    ],
)
def test_identifiers(text, kind, values):
    assert find_identifiers(text).get(kind) == values


def test_language():
    assert [detect_language(t) for t in (ENGLISH, GERMAN + "\x85\uffff", "12 34", "")] == [
        "en",
        "de",
        None,
        None,
    ]


def test_a_markdown_note(read):
    fields = read.fields(
        "---\ntitle: The plan\nauthor: Vannevar Bush\n"
        "date: 2017-11-27\ntags: [no, work/2017]\n---\n"
        "# Heading\nDate: 1 May 2016. #idée, #a/b and not a#b, #12 or `#code`.\n"
        "[[Other note#Part|alias]] ![[photo.png]]\n"
        "[x](sub/My%20file.md#top) [y](https://x.org)\n"
        "```\n#fenced [[fenced]]\n```\n[^1]: footnote",
        "note.md",
    )
    assert (fields["title"], fields["authors"]) == ("The plan", ["Vannevar Bush"])
    assert (fields["date"], fields["date_source"]) == ("2017-11-27", "front matter")
    assert fields["tags"] == ["no", "work/2017", "idée", "a/b"]
    assert fields["links"] == ["Other note", "photo.png", "sub/My file.md"]


@pytest.mark.parametrize(
    "note",
    [
        "# Plan: two\n#a #b",
        "\ufeff---\r\nTitle: Plan: two\r\ntags: a, b\r\n---\r\n",
        '+++\ntitle = "Plan: two"\ntags = ["a", "b"]\n+++\n',
        "---\ntags:\n  - '#a'\n  - b\n---\n\nPlan: two\n=====\n",
    ],
)
def test_other_ways_to_write_a_notes_title_and_tags(read, note):
    fields = read.fields(note, "note.md")
    assert (fields["title"], fields["tags"]) == ("Plan: two", ["a", "b"])


def test_a_programs_placeholder_is_no_title(read):
    assert "title" not in read.fields("<html><title>Microsoft Word - draft3.doc</title>")


def test_audio_tags(read):
    fields = read.fields(shared("samples/tika/testMP3id3v2.mp3").read_bytes())
    found = [fields[name] for name in ("title", "artist", "album", "track", "released")]
    assert found == ["Test Title", "Test Artist", "Test Album", 1, "2008"]
