"""What words find, on both engines."""

import unicodedata

import pytest

from tests.support.search import marked


def nfd(text):
    return unicodedata.normalize("NFD", text)


TEXTS = {
    "weekend": "We meet on Saturday to receive the keys.",
    "sport": "She was running along the Straße, Tête held high.",
    "pipeline": "数据处理管道",
    "reversed": "理处 是",
    "weather": "東京の天気",
    "scanned": "北 京 大\n学",
    "voiced": nfd("がっこう パン"),
    "korean": nfd("서울에서 만나요"),
    "thai": "ภาษาไทยง่าย",
    "mixed": "安装Linux内核",
    "stamp": "scan 20220705_1755",
    "one": "invoice 20231 ref INV-2023-0042",
    "two": "invoice 20232 ref INV-2023-0043",
    "longer": "invoice 202319",
    "composed": "crème brûlée",
    "decomposed": nfd("crème fraîche"),
    "control": "before\0nulword \ud800 lonely",
    "russian": "Ёлка стояла в МОСКВЕ с книгами",
    "greek": "Η ΟΔΌΣ προς την Αθήνα",
    "arabic": "مُحَمَّد ١٩٨٤",
    "hebrew": "שָׁלוֹם",
    "hindi": "हिन्दी किताब",
    "lookalike": "कातिब",
    "turkish": "İSTANBUL ışık",
    "nordic": "Søren Łódź Œuvre",
    "wide": "ＦＵＬＬ ｶﾀｶﾅ ﬁnal eﬃcient",
    "signs": "Java™ footnote² CO₂ hy\u00adphen 🎂",
    "bob": "write to bob.ray@example.org today",
    "other": "bob.ray@elsewhere.net and ann@example.org",
    "lines": "the quick\r\n   brown fox",
    "apart": "brown dogs are quick",
    "broken": "an extra-\nordinary tale",
    "email": "send an email, don’t phone",
    "compound": "state of the art",
    "code": "call read_config(path); x=y",
    "many": "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima",
    "fewer": "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo",
    "hash": "sha " + "ab12" * 32,
}


@pytest.fixture(scope="module")
def library(new_shelf):
    shelf = new_shelf()
    shelf.put(
        *(shelf.make(f"{n}.txt", text, title="-") for n, text in enumerate(TEXTS.values())),
        shelf.make("de.txt", "zwei alte Häuser", language="de"),
        shelf.make("en.txt", "Mr Hauser", language="en"),
    )
    return shelf


def found(library, query, **options):
    labels = {f"{n}.txt": label for n, label in enumerate(TEXTS)}
    hits = library.search(query, **options).hits
    return {labels.get(hit.file_name, hit.file_name): marked(hit) for hit in hits}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("caturday", {"weekend": ["Saturday"]}),
        ("aturday", {"weekend": ["Saturday"]}),
        ("recieve keys", {"weekend": ["receive", "keys"]}),
        ("eficiennt", {"wide": ["eﬃcient"]}),
        ("meat saturday", {"weekend": ["meet", "Saturday"]}),
        ("hgih", {"sport": ["high"]}),
        ("phne", {"email": ["phone"]}),
        ("fxo", {"lines": ["fox"]}),
        ("tle", {"broken": ["tale"]}),
        ("box", {}),
        ("satur", {"weekend": ["Saturday"]}),
        ("satur keys", {}),
        ("satur* keys", {"weekend": ["Saturday", "keys"]}),
        ("runs", {"sport": ["running"]}),
        ("haus alte", {"de.txt": ["alte", "Häuser"]}),
        ("haus mr", {}),
        ("strasse", {"sport": ["Straße"]}),
        ("tete", {"sport": ["Tête"]}),
        ("处理", {"pipeline": ["处理"]}),
        ("東京", {"weather": ["東京"]}),
        ("管", {"pipeline": ["管"]}),
        ("市", {}),
        ("北京大学", {"scanned": ["北 京 大 学"]}),
        ("数据，管道", {"pipeline": ["数据", "管道"]}),
        ("がっこう", {"voiced": [nfd("がっこう")]}),
        ("ハン", {}),
        ("ﾊﾟﾝ", {"voiced": [nfd("パン")]}),
        ("서울", {"korean": [nfd("서울")]}),
        ("ไทย", {"thai": ["ไทย"]}),
        ("linux内核", {"mixed": ["Linux", "内核"]}),
        ("20220705", {"stamp": ["20220705"]}),
        ("1755", {"stamp": ["1755"]}),
        ("20220705_1755", {"stamp": ["20220705_1755"]}),
        ("202207", {"stamp": ["20220705"]}),
        ("20231", {"one": ["20231"]}),
        ("20233", {}),
        ("inv-2023-0042", {"one": ["INV-2023-0042"]}),
        ("INV-2023-0044", {}),
        ("crème", {"composed": ["crème"], "decomposed": [nfd("crème")]}),
        (nfd("crème"), {"composed": ["crème"], "decomposed": [nfd("crème")]}),
        ("nulword lonely", {"control": ["nulword", "lonely"]}),
        ("before\0nulword\ud800", {"control": ["before nulword"]}),
        ("елка москва книга", {"russian": ["Ёлка", "МОСКВЕ", "книгами"]}),
        ("ктояла", {"russian": ["стояла"]}),
        ("οδος αθηνα", {"greek": ["ΟΔΌΣ", "Αθήνα"]}),
        ("محمد 1984", {"arabic": ["مُحَمَّد", "١٩٨٤"]}),
        ("שלום", {"hebrew": ["שָׁלוֹם"]}),
        ('"किताब"', {"hindi": ["किताब"]}),
        ("istanbul isik", {"turkish": ["İSTANBUL", "ışık"]}),
        ("soren lodz oeuvre", {"nordic": ["Søren", "Łódź", "Œuvre"]}),
        ("full カタカナ final", {"wide": ["ＦＵＬＬ", "ｶﾀｶﾅ", "ﬁnal"]}),
        ("java footnote co2 hyphen", {"signs": ["Java", "footnote", "CO₂", "hy\u00adphen"]}),
        ("🎂", {"signs": ["🎂"]}),
        ("Bob.Ray@example.org", {"bob": ["bob.ray@example.org"]}),
        ("bob.ray@exam", {"bob": ["bob.ray@example"]}),
        ('"quick brown"', {"lines": ["quick brown"]}),
        ("“quick brown”", {"lines": ["quick brown"]}),
        ('"quikc brown"', {}),
        ('quick -"quick brown"', {"apart": ["quick"]}),
        ("quick -dogs", {"lines": ["quick"]}),
        ("quick -dog", {"lines": ["quick"], "apart": ["quick"]}),
        ("fox OR dogs quick", {"lines": ["quick", "fox"], "apart": ["dogs", "quick"]}),
        ("fox AND quick", {"lines": ["quick", "fox"]}),
        ("extraordinary", {"broken": ["extra- ordinary"]}),
        ("extra-ordinary", {"broken": ["extra- ordinary"]}),
        ("e-mail don't", {"email": ["email", "don’t"]}),
        ("state-of-the-art", {"compound": ["state of the art"]}),
        ("read_confgi", {"code": ["read", "config"]}),
        ("read_config(", {"code": ["read_config"]}),
        ('("dogs', {"apart": ["dogs"]}),
        ("fox:quick OR", {"lines": ["quick", "fox"]}),
        ("?!* \\", {}),
        (TEXTS["many"], {"many": TEXTS["many"].split()}),
        ("ab12" * 32, {"hash": ["ab12" * 32]}),
        ("ab12" * 31 + "ab13", {}),
    ],
    ids=lambda value: ascii(value)[:30] if isinstance(value, str) else "",
)
def test_finds_and_marks(library, query, expected):
    assert found(library, query) == expected


@pytest.mark.parametrize("query", ["caturday", "runs", "satur", "hgih", "202207", "name:d"])
def test_exact_search_finds_no_lookalike(library, query):
    assert library.engine.matching(query) == []
    assert found(library, query, exact=True) == {}


def test_exact_search_still_ignores_case_and_accents(library):
    assert library.engine.matching("HAUSER zwei") == [library.documents["de.txt"].id]


def test_a_short_word_has_typos_only_while_no_document_holds_it(shelf):
    shelf.add("happy.txt", "a happy day")
    assert shelf.names("hapy day") == ["happy.txt"]
    god = shelf.add("god.txt", "Hapy of the Nile")
    assert (shelf.names("hapy"), shelf.names("day hapy")) == (["god.txt"], [])
    assert shelf.names("day hapy", lenient=True) == ["happy.txt"]
    assert shelf.names("day hapy -hapy", lenient=True) == ["happy.txt"]
    assert shelf.names('day "hapy"', lenient=True) == []
    god.trashed = True
    shelf.put(god)
    assert shelf.names("hapy") == ["happy.txt"]


def test_better_matches_and_better_places_rank_first(shelf):
    filler = " and other things" * 20
    shelf.put(
        shelf.make("typo.txt", "pointer pointer", title="pointer"),
        shelf.make("prefix.txt", "painterly"),
        shelf.make("form.txt", "painters"),
        shelf.make("body.txt", "painter " * 9),
        shelf.make("label.txt", filler, tags=["painter"]),
        shelf.make("title.txt", filler * 500, title="The painter"),
    )
    expected = ["title", "label", "body", "form", "prefix", "typo"]
    assert shelf.names("painter") == [f"{name}.txt" for name in expected]


def test_long_texts_are_found_whole_with_their_page(shelf):
    pages = [" ".join(f"w{page}x{n}." for n in range(1000)) for page in range(200)]
    pages[2] += " opening"
    pages[-1] += " Zanzibar"
    shelf.add("long.txt", "\f".join(pages))
    (hit,) = shelf.search("zanzibra").hits
    assert (hit.page, marked(hit)) == (200, ["Zanzibar"])
    assert shelf.search("opening zanzibar").hits[0].page in (3, 200)
    assert shelf.search('"w120x999 w121x0"').hits[0].page == 121
    assert shelf.names("opening -zanzibar") == []
    assert shelf.search("long").hits[0].page == 1

    shelf.add("long.txt", "short now")
    assert shelf.names("zanzibar") == []
    assert shelf.search("").total == 1


def test_the_page_with_most_words_is_shown(shelf):
    shelf.put(
        shelf.make("a.pdf", "lemon\f\flime\f" + "é " * 900 + "\flemon and <b>lime</b>\fmango"),
        shelf.make("empty.pdf", " \f"),
    )
    (hit,) = shelf.search("lemon lime and").hits
    assert (hit.page, hit.snippet) == (5, "lemon and <b>lime</b>")
    assert shelf.search("lime mango").total == 1
    assert shelf.search("mango").hits[0].page == 6
    assert shelf.search("empty").hits[0].page is None


def test_extreme_words_and_very_many_near_misses(shelf):
    misses = [f"переп{a}с{b}вание" for a in "абвгдежзиклмн" for b in "абвгдежзиклмн"]
    shelf.put(shelf.make("a", " ".join(misses) + " конец"), shelf.make("b", "ж" * 1900 + " end"))
    assert shelf.names("переписывание конец") == ["a"]
    assert shelf.names("ж" * 1900 + " end") == ["b"]
    assert shelf.names(f'end "{"ж" * 1900} end"') == ["b"]
    assert shelf.names("東" * 2000) == []
