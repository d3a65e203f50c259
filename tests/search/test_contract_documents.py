"""Fields, filters, facets, order and changes, on both engines."""

import random

import pytest

from memex.catalog.follower import Change, Position
from memex.document import Source
from memex.errors import UsageError
from tests.support.search import ADDED

DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


@pytest.fixture(scope="module")
def library(new_shelf):
    shelf = new_shelf()
    letter = shelf.make(
        "/home/kim/Taxes/2020/Brief_Müller.pdf",
        "shared",
        root="/home/kim",
        content_type="application/pdf",
        title="Assessment",
        date="2020-12-31",
        authors=["Doe, Jane"],
        language="de",
        tags=["Tax Return", "c++"],
        user={"note": "ask the accountant"},
        rules={"customer": {"firm": "Initech", "number": 4711}},
        producer="Ghostscript",
    )
    letter.sources.append(
        Source(name="copy.pdf", path="copy.pdf", mtime=ADDED, via="inbox", seen=ADDED)
    )
    shelf.put(
        letter,
        shelf.make(
            "minutes.docx",
            "shared",
            content_type=DOCX,
            date="2021-01-01",
            added="2025-02-03T00:00:00.000-08:00",
            authors=["Jane Smith", "John Doe"],
            language="en-GB",
            tags=["c#", 'a"b\\'],
        ),
        shelf.make("photo.pdf", content_type="image/jpeg", date="1968-03-04", status="pending"),
        shelf.make(
            "hello.eml", "shared", content_type="message/rfc822", date="2021-06-15", tags=["c#"]
        ),
    )
    return shelf


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        *((word, "B") for word in ["assessment", "muller", "copy", "taxes", "return"]),
        *((word, "B") for word in ["accountant", "initech", "4711", "taxes shared"]),
        ("smith", "m"),
        ("kim", ""),
        ("ghostscript", ""),
        ("path:kim", "B"),
        ("path:/home/kim/taxes/", "B"),
        ("path:kim/2020", ""),
        ("name:brief_mül", "B"),
        ("name:*.pdf", "Bp"),
        ("name:assessment", ""),
        ("author:jane", "mB"),
        ('author:"Jane Doe"', "B"),
        ('tag:"tax return"', "B"),
        ("tag:tax", ""),
        ("tag:C++", "B"),
        ('tag:a"b\\', "m"),
        ("-tag:c#", "Bp"),
        ("tag:c++ OR type:mail", "hB"),
        ("type:PDF", "B"),
        ("Type:.docx", "m"),
        ("type:word", "m"),
        ("type:image", "p"),
        ("type:jpg", "p"),
        ("type:image/*", "p"),
        ("type:Message/RFC822", "h"),
        ("lang:EN", "m"),
        ("lang:german", "B"),
        ("status:pending", "p"),
        ("date:2021", "hm"),
        ("date:2020-12", "B"),
        ("date:15.6.2021", "h"),
        ("date:1968..2020", "Bp"),
        ("date:2021..2020", ""),
        ("before:2021", "Bp"),
        ("after:2020", "hm"),
        ("after:2021-01-01", "h"),
        ("added:2025-02-03", "m"),
        ("date:soon", ""),
        ("-shared", "p"),
        ("", "hmBp"),
    ],
)
def test_fields_and_filters(library, query, expected):
    assert "".join(name[0] for name in library.names(query)) == expected


@pytest.mark.parametrize(("sort", "first"), [("newest", "h"), ("oldest", "B"), ("added", "m")])
def test_sorting(library, sort, first):
    assert library.names("shared", sort=sort)[0][0] == first


def test_facets_count_all_matches_and_work_as_filters(library):
    facets = library.search("shared", limit=0, facets=True).facets
    assert facets == {
        "type": {"mail": 1, "pdf": 1, "word": 1},
        "tag": {"c#": 2, "Tax Return": 1, "c++": 1, 'a"b\\': 1},
        "year": {"2021": 2, "2020": 1},
        "author": {"Doe, Jane": 1, "Jane Smith": 1, "John Doe": 1},
        "language": {"de": 1, "en": 1},
    }
    for facet in ("type", "year", "author", "language"):
        for value, count in facets[facet].items():
            assert library.search(f'{facet}:"{value}"').total == count
    assert library.search("absent", facets=True).facets == {name: {} for name in facets}


def test_an_overlong_query_is_refused(library):
    assert library.names(" ".join(f"w{n}" for n in range(400))) == []
    with pytest.raises(UsageError, match="2,000"):
        library.search("x" * 2001)


def test_only_visible_documents_are_found(shelf):
    trashed, old, gone, kept = (shelf.make(f"{n}.txt", "heron") for n in range(4))
    shelf.put(trashed, old, gone, kept)
    trashed.trashed = True
    old.sources[0].replaced = ADDED
    shelf.put(trashed, old, kept)
    shelf.apply([Change(gone.id, None)])
    assert shelf.names("heron") == ["3.txt"]
    assert list(shelf.engine.ids()) == [kept.id]
    assert shelf.engine.position() == Position("archive", "epoch", 2)

    trashed.trashed = False
    shelf.put(trashed)
    assert sorted(shelf.names("heron")) == ["0.txt", "3.txt"]


def test_a_document_whose_text_cannot_be_read_is_found_by_name(shelf):
    document = shelf.make("unreadable.txt")
    del shelf.texts[document.id]
    assert shelf.put(document) == {}
    assert shelf.search("unreadable").hits[0].page is None


def test_paging_reaches_every_one_of_many_equal_hits(shelf):
    shelf.put(*(shelf.make(f"{n}.txt", "same") for n in range(1100)))
    for sort in ("relevance", "oldest"):
        pages = [shelf.search("same", limit=400, offset=at, sort=sort) for at in (0, 400, 800)]
        assert {page.total for page in pages} == {1100}
        ids = [hit.id for page in pages for hit in page.hits]
        assert ids == shelf.engine.matching("same")
    assert shelf.names("same", offset=10**12) == []


def test_results_do_not_depend_on_the_history_of_the_index(new_shelf):
    chance = random.Random(7)
    words = ["river", "rivers", "rivet", "stone", "stones", "store", "the", "bank"]
    texts = [" ".join(chance.choices(words, k=chance.randint(3, 30))) for _ in range(60)]
    at_once, bit_by_bit = new_shelf(), new_shelf()
    at_once.put(*(at_once.make(f"{n}.txt", text) for n, text in enumerate(texts)))
    bit_by_bit.put(*(bit_by_bit.make(f"{n}.txt", "river " * 500) for n in range(0, 60, 2)))
    order = chance.sample(range(60), 60)
    for start in range(0, 60, 12):
        bit_by_bit.put(*(bit_by_bit.make(f"{n}.txt", texts[n]) for n in order[start : start + 12]))
    for query in ("river", "stone rivre", "bank OR store", '"the bank"', ""):
        expected = at_once.search(query, facets=True)
        assert expected.hits
        assert bit_by_bit.search(query, facets=True) == expected
