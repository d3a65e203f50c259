from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memex.errors import UsageError
from memex.search.embedded import EmbeddedSearch
from memex.search.hints import hints
from memex.search.marking import mark
from memex.search.periods import period
from memex.search.query import EVERYTHING, NOTHING, AllOf, AnyOf, Not, Term, Value, parse, wanted
from memex.text.normalise import words
from tests.support.search import Shelf

PIECES = [*'"“-*: \\().@\0\ud800東é', " OR ", "tag:", "name:", "date:", "2020", "..", "walrus", "a"]
queries = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)


def test_or_binds_tighter_than_the_space():
    assert parse('a OR tag:B -c "d e"', exact=True) == AllOf(
        (AnyOf((Term(("a",)), Value("tag", "b"))), Not(Term(("c",))), Term(("d", "e")))
    )


def test_only_a_blank_query_means_everything():
    assert parse(" \n") == EVERYTHING
    assert {parse(query) for query in ("*", '""', "-", "OR OR", "name:*")} == {NOTHING}


@given(queries)
def test_exact_queries_have_no_loose_terms(query):
    assert not any(term.loose or term.prefix for term in wanted(parse(query, exact=True)))


@given(queries)
def test_any_text_is_a_query_on_both_engines(library, query):
    results = library.search(query, facets=True)
    assert results.total == len(results.hits) == sum(results.facets["type"].values())


@pytest.fixture(scope="module")
def library(new_shelf):
    shelf = new_shelf()
    shelf.put(shelf.make("a.txt", "a walrus in 東京, 2020"), shelf.make("b.txt", "é"))
    return shelf


@settings(max_examples=30)
@given(st.text(min_size=1, max_size=30).filter(lambda text: words(text)), st.booleans())
def test_a_text_finds_itself_and_is_marked(tmp_path_factory, text, quoted):
    shelf = Shelf(lambda texts: EmbeddedSearch(tmp_path_factory.mktemp("index"), texts))
    shelf.add("-", text)
    plain = "".join(" " if character in '"“”„«»「」＂' else character for character in text)
    (hit,) = shelf.search(f'"{plain}"' if quoted else " ".join(words(text))).hits
    assert hit.highlights


@given(st.dates(min_value=date(1000, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%Y%m%d"]))
def test_a_day_lies_in_its_month_and_year(day, spelling):
    number = int(day.strftime("%Y%m%d"))
    assert period(day.strftime(spelling)) == (number, number)
    for wider in ("%Y", "%Y-%m", "%m/%Y", "%Y年%m月"):
        first, last = period(day.strftime(wider))
        assert first <= number <= last < first + 10_000


def test_dates_with_slashes_must_be_unambiguous():
    assert period("11/27/2017") == period("27/11/2017") == (20171127, 20171127)
    assert period("2017-02-30") is None
    with pytest.raises(UsageError, match="two ways"):
        parse("before:03/04/2017")


@pytest.mark.parametrize(
    ("query", "with_hits", "without"),
    [
        ("tax after:yesteryear", "no date", "no date"),
        ("-Year:2020-13", "`date:2020`", "`date:2020`"),
        ("date:2020..2018", "", "ends before"),
        ("status:broken", "", "ok, pending, locked, failed"),
        ('tga:"my tax"', "", "mean `tag:`"),
        ("tag: tax", "", "no space"),
        ("tax NOT draft", "", "-word"),
        ('date:..2020 status:Failed tags:x https://a.org "or" -before:today', "", ""),
    ],
)
def test_hints_tell_what_was_not_understood(query, with_hits, without):
    for has_hits, expected in ((True, with_hits), (False, without)):
        told = " ".join(hints(query, has_hits=has_hits))
        assert expected in told if expected else not told


@given(queries)
def test_any_query_can_be_asked_for_hints(query):
    assert all(hint.endswith((".", "?")) for hint in hints(query, has_hits=False))


def test_marks_follow_the_rules_of_search():
    text = "Running on Saturday: Straße 20232, not wet"
    spans = mark("runs caturday 20231 -wet tag:on stras", text)
    assert [text[start:end] for start, end in spans] == ["Running", "Saturday", "Straße"]
    assert mark("haus OR x", "Häuser") == []
    assert mark("haus OR x", "Häuser", "de") == [(0, 6)]
