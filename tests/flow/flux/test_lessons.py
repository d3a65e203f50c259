"""The examples and exercises of Metafacture's lessons on Flux and Fix, read from the lessons."""

import json
import re
from datetime import datetime
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import pytest

from tests.support.shared import shared

BOOK = "https://openlibrary.org/books/OL2838758M.json"


@pytest.fixture
def lesson():
    return shared("sources/flux-lesson.txt").read_text()


@pytest.fixture
def fix_lesson():
    return shared("sources/fix-lesson.txt").read_text()


@pytest.fixture
def book(lesson):
    return re.search(r'^\{"publishers".*', lesson, re.MULTILINE)[0]


@pytest.fixture
def play(flux, site, book, tmp_path):
    site.answers["/book"] = (200, {"Content-Type": "application/json"}, book.encode())

    def run(script, data="", fix=""):
        names = {"inputFile": str(tmp_path / "input"), "transformationFile": "a.fix"}
        script = script.replace(BOOK, site.url + "/book")
        return flux(script, {"input": data, "a.fix": fix}, **names)

    return run


def scripts_in(text):
    start = r'(?:INPUT=.*\n\nINPUT|inputFile|(?://.*\n)?".*")'
    return re.findall(rf"^{start}\n(?:\n//.*\n)?(?:\|.*\n)+;", text, re.MULTILINE)


def yaml_in(text):
    """As `print` writes them."""
    return [each + "\n" for each in re.findall(r"^---\n(?:.+\n)+", text, re.MULTILINE)]


def test_flux_examples(lesson, play, book, tmp_path):
    hello, variable, path, lines, to_yaml, download, commented = scripts_in(lesson)
    greeting = hello.split('"')[1]
    assert play(hello) == play(variable) == play(lines, greeting) == greeting + "\n"
    assert play(path) == f"{tmp_path}/input\n"
    assert play(lines, book) == book + "\n"
    assert [play(to_yaml, book)] == [play(download)] == yaml_in(lesson)
    assert play(commented) == ""
    assert play(re.search(r"```default (.*?)```", lesson)[1]) == ""
    written = (tmp_path / "book.xml").read_text()
    assert written == (tmp_path / "test.xml").read_text()
    assert written.startswith("'1' {\n\t'publishers[]' {\n\t\t'1': 'Belknap Press of Harvard")
    again = play('"book.xml" | open-file | as-records | decode-formeta | encode-yaml | print;')
    assert [again] == yaml_in(lesson)


def test_flux_exercises(play, book, site):
    start = f'"{BOOK}" | open-http | as-lines | decode-json'
    pretty = play(start + '| encode-json(prettyPrinting="true") | print;')
    assert '\n  "covers" : [ "413726" ],\n' in pretty
    assert json.loads(pretty) == json.loads(book, parse_int=str)

    pica = "003@ \x1f0123\x1e021A \x1faVices\x1e"
    script = "inputFile | open-file | as-lines | decode-pica | encode-yaml | print;"
    assert play(script, pica) == '---\n003@:\n  "0": "123"\n021A:\n  a: "Vices"\n\n'

    marc = b"""<record xmlns="http://www.loc.gov/MARC21/slim" type="Bibliographic">
    <datafield tag="245" ind1="1" ind2="0"><subfield code="a">Vices</subfield></datafield>
    </record>"""
    site.answers["/marc"] = (200, {}, marc)
    script = f'"{site.url}/marc" | open-http | decode-xml | handle-marcxml | encode-json | print;'
    assert play(script) == '{"type":"Bibliographic","24510":{"a":"Vices"}}\n'


def test_fix_examples(fix_lesson, play):
    title, more = scripts_in(fix_lesson)
    with_file = re.sub(r'fix \(".*"\)', "fix (transformationFile)", title)
    shown = yaml_in(fix_lesson)
    blocks = fix_lesson.split("\n\n")
    (retain,) = [block for block in blocks if block.startswith("retain(")]
    moved = next(block for block in blocks if re.match(r"move_field.*\nretain", block))
    commented = "\n\n".join(block for block in blocks if block.startswith("# "))
    assert [play(title), play(more), play(with_file, fix=moved)] == shown[:3]
    assert play(with_file, fix=retain) == shown[1]
    assert play(with_file, fix=commented) == shown[3]


def test_fix_exercises(fix_lesson, play):
    links = re.findall(r"\((https://metafacture.org/playground/\?\S+?)\)", fix_lesson)
    answers = [parse_qs(urlsplit(link).query) for link in links]
    fixed, stamped = [(answer["flux"][0], answer["transformation"][0]) for answer in answers]
    kept = '---\ntitle: "Ordinary vices"\npublish_date: "1984"\nby_statement: "Judith N. Shklar."\n'
    kept += 'pub_type: "edition"\n'

    def with_date(script, fix):
        # The lesson's answers forget to retain the date.
        assert play(script, fix=fix) == kept + "\n"
        output = play(script, fix=fix.replace('retain("', 'retain("mape_date", "'))
        return re.fullmatch(re.escape(kept) + 'mape_date: "(.*)"\n\n', output)[1]

    assert with_date(*fixed) == "2025-11-11"
    stamp = datetime.fromisoformat(with_date(*stamped)).replace(tzinfo=ZoneInfo("Europe/Berlin"))
    assert abs((datetime.now().astimezone() - stamp).total_seconds()) < 3700
