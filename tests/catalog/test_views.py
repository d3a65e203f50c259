"""One contract for both view engines: SQLite, and a real CouchDB."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memex.catalog.store import Store
from memex.catalog.views import ViewQuery, parse_key
from memex.config import Home
from memex.errors import NotFoundError, SettingsError, UsageError
from memex.sync.couchdb_views import CouchViews
from tests.support.couch import Couch
from tests.support.documents import put

VIEWS = {
    "by_key": "key",
    "by_city": "place.city",
    "by_tag_and_year": ["tags", "year"],
    "by_due": ["due.year", "due.month"],
    "by_pair": ["key", "other.inner"],
}


@pytest.fixture(scope="module", params=["sqlite", "couchdb"])
def engine(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("views")
    couch = Couch(home, views=VIEWS) if request.param == "couchdb" else None
    store = couch.store if couch else Store(Home(home, {"views": VIEWS}))
    put(store, "1", name="b.txt", date="2020-01-05", tags=["tax", "home"], place={"city": "Köln"})
    put(store, "2", name="A.txt", date="2020-01-20", tags=["tax"], due="2021-03-04T10:00")
    put(store, "3", name="é.txt", date="2020-11-01", place=[{"city": "Bonn"}, {"city": ["Bonn"]}])
    put(store, "4", name="a.txt", date="2021-02-03", authors=["Ada"], place="far", due="soon")
    put(store, "5", date="2022-02-02", key=[{"a": 1}, [1], "b", "B", "á", 10, 9.5, True, False])
    trashed, superseded = put(store, "6", "7", date="2020-01-05", tags=["tax"])
    store.edit([trashed], lambda document: setattr(document, "trashed", True))
    store.edit([superseded], lambda document: setattr(document.sources[0], "replaced", "2027"))
    if couch:
        couch.sync()
    answer = CouchViews(store).query if couch else store.view

    def ask(name, **options):
        return answer(name, ViewQuery(**options))

    ask.store = store
    return ask


def pairs(rows):
    return [(row["key"], row["value"]) for row in rows]


def test_a_view_counts_the_visible_documents(engine):
    assert engine("by_date") == [{"key": None, "value": 5}]
    assert engine("by_date", group_level=0) == [{"key": None, "value": 5}]
    assert engine("by_date", key=[1999, 1, 1]) == []


def test_grouping(engine):
    assert pairs(engine("by_date", group_level=1)) == [([2020], 3), ([2021], 1), ([2022], 1)]
    assert pairs(engine("by_date", group_level=2, limit=2)) == [([2020, 1], 2), ([2020, 11], 1)]
    assert pairs(engine("by_date", group_level=1, descending=True, skip=2)) == [([2020], 3)]
    assert pairs(engine("by_tag", group=True)) == [("home", 1), ("tax", 2)]
    assert engine("by_tag", group_level=1) == engine("by_tag", group=True)
    assert engine("by_tag", group=True, limit=0) == []


def test_ranges_include_both_ends(engine):
    rows = engine("by_date", reduce=False, start_key=[2020, 1, 20], end_key=[2020, {}])
    assert pairs(rows) == [([2020, 1, 20], "A.txt"), ([2020, 11, 1], "é.txt")]
    backwards = {"start_key": [2020, {}], "end_key": [2020, 1, 20], "descending": True}
    assert engine("by_date", reduce=False, **backwards) == rows[::-1]


def test_keys_of_every_type_are_ordered(engine):
    keys = [row["key"] for row in engine("by_key", reduce=False)]
    assert keys == [False, True, 9.5, 10, "á", "b", "B", [1], {"a": 1}]
    names = [row["key"] for row in engine("by_name", reduce=False)]
    assert names == ["a.txt", "A.txt", "b.txt", "é.txt", "note.txt"]


def test_null_is_a_key(engine):
    assert engine("by_key", end_key=None) == engine("by_key", key=None) == []


def test_list_dotted_and_missing_fields(engine):
    assert pairs(engine("by_city", group=True)) == [("Bonn", 1), ("Köln", 1)]
    assert pairs(engine("by_tag_and_year", group=True)) == [(["home", 2020], 1), (["tax", 2020], 2)]
    assert pairs(engine("by_due", reduce=False)) == [([2021, 3], "A.txt")]
    assert engine("by_pair") == []


def test_documents_come_with_their_rows(engine):
    (row,) = engine("by_author", key="Ada", include_docs=True)
    assert row["doc"] == engine.store.catalog.get(row["id"]).fields()


def test_wrong_requests_are_named(engine):
    with pytest.raises(NotFoundError, match="by_date"):
        engine("by_dates")
    with pytest.raises(UsageError, match="No rows can match"):
        engine("by_date", start_key=[2021], end_key=[2020])


def test_a_typed_key_is_json_or_a_word():
    assert [parse_key(text) for text in ("[2020, 1]", "tax", "7")] == [[2020, 1], "tax", 7]
    with pytest.raises(UsageError, match="not valid JSON"):
        parse_key("[2020,")


@pytest.mark.parametrize("views", [{"by_date": "x"}, {"a/b": "x"}, {"_x": "x"}, {"empty": []}])
def test_a_bad_declaration_is_refused(tmp_path, views):
    with pytest.raises(SettingsError):
        Store(Home(tmp_path, {"views": views}))


words = st.text("aAáÄ\u0301bßsz09 _-.東京処かカ한яЯ🙂", max_size=3)
numbers = st.integers(-3, 3) | st.sampled_from([0.5, -2.25, 1e-7, 1e15, 2**40, 1.0])
scalars = words | numbers | st.booleans() | st.none()
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("inner"), inner),
    max_leaves=6,
)
documents = st.fixed_dictionaries(
    {},
    optional={
        "key": values | st.lists(words | values, min_size=4, max_size=8),
        "other": values | st.fixed_dictionaries({"inner": values}),
        "due": st.sampled_from(["2020-01-02", ["2021-03-04", "2021-03-09"], "20-1-2", 7]),
    },
)
ends = values | st.lists(scalars, max_size=2)
queries = st.builds(
    lambda *parts: dict(itertools.chain.from_iterable(part.items() for part in parts)),
    st.fixed_dictionaries({"key": ends})
    | st.fixed_dictionaries({}, optional={"start_key": ends, "end_key": ends}),
    st.sampled_from([{}, {"reduce": False}, {"group": True}, {"group_level": 1}]),
    st.fixed_dictionaries(
        {},
        optional={
            "descending": st.booleans(),
            "limit": st.integers(0, 9),
            "skip": st.integers(0, 2),
        },
    ),
)


def test_both_engines_give_the_same_rows(tmp_path):
    couch, numbering = Couch(tmp_path, views=VIEWS), itertools.count()
    engines = (couch.store.view, CouchViews(couch.store).query)

    def outcome(answer, name, options):
        try:
            return answer(name, ViewQuery(**options))
        except UsageError:
            return "refused"

    @settings(max_examples=30)
    @given(st.lists(documents, min_size=3, max_size=6), st.lists(queries, min_size=4, max_size=4))
    def check(added, asked):
        for fields in added:
            put(couch.store, str(next(numbering)), **fields)
        couch.sync()
        for name, options in itertools.product(
            ("by_key", "by_pair", "by_due"), [{"reduce": False}, *asked]
        ):
            ours, theirs = (outcome(answer, name, options) for answer in engines)
            assert ours == theirs, (name, options)

    check()
    assert len(couch.store.view("by_key", ViewQuery(group=True))) > 50
