import io
import itertools
import math
import random
import zipfile

import pytest

from memex import MemexError
from memex.document import Document, Source
from memex.trails.between import strongest_chain
from memex.trails.related import Association
from tests.support.inbox import id_of, write
from tests.support.scans import ENGLISH, scanned_pdf, text_pdf

OWNER = "Write to owner@example.org, IBAN DE89 3704 0044 0532 0130 00."


def reasons(memex, id):
    return {each.file_name: each.reasons for each in memex.related(id)}


def mail(number, *earlier):
    references = f"References: {' '.join(f'<{n}@x>' for n in earlier)}\n" if earlier else ""
    reply = f"In-Reply-To: <{earlier[-1]}@x>\n" if earlier else ""
    start = f"From: p{number}@example.org\nMessage-ID: <{number}@x>\n"
    return f"{start}{references}{reply}Subject: s{number}\n\nw{number}\n"


@pytest.mark.parametrize("on_statement", ["RE-2024-0815", "re 2024 0815", "RE20240815"])
def test_a_bill_its_reminder_and_the_bank_statement(memex, add, on_statement):
    bill, _, statement, _ = add(
        {
            "bill.txt": "Invoice No. RE-2024-0815 for plumbing",
            "reminder.txt": "Kindly settle invoice number RE-2024-0815",
            "statement.txt": f"Debit {on_statement} 120.00",
            "other.txt": "Invoice No. RE-2024-0816 for roofing",
        }
    )
    why = "Both have the invoice number RE-2024-0815"
    assert {name for name, each in reasons(memex, bill).items() if why in each} == {
        *("reminder.txt", "statement.txt")
    }
    if " " not in on_statement:
        assert why in reasons(memex, statement)["bill.txt"]


def test_what_is_on_everything_links_nothing(memex, add):
    topics = ("dentist", "lawyer", "landlord", "insurer", "school", "library", "garage")
    first, *_ = add({f"{topic}.txt": f"{OWNER} To the {topic}." for topic in topics})
    assert memex.related(first) == []


def test_links_and_backlinks_also_when_the_target_comes_later(memex, add):
    (hub,) = add({"hub.md": "See [[Sour Dough|bread]], [x](sub/Caf%C3%A9.md#top), [[nick]]."})
    assert memex.related(hub) == []
    later = {
        "sour dough.md": "flour",
        "sub/Café.md": "beans",
        "a.md": "---\naliases: [Nick]\n---\nhi",
    }
    dough, *_ = add(later | {"elsewhere/Café.md": "another"})
    assert {each.id for each in memex.related(hub)} == set(map(id_of, later.values()))
    assert reasons(memex, dough) == {"hub.md": ["hub.md links to sour dough.md"]}
    assert memex.related(id_of("another")) == []


def test_links_follow_a_rename_and_the_current_version(memex, tmp_path):
    write(tmp_path / "vault/hub.md", "[[old name]]")
    target = write(tmp_path / "vault/old name.md", "first", age=3600)
    memex.watch_once()
    target = target.rename(target.with_name("new name.md"))
    memex.watch_once()
    write(target, "second")
    memex.watch_once()
    assert [each.id for each in memex.related(id_of("[[old name]]"))] == [id_of("second")]


def test_a_mail_thread_and_a_container(memex, add):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.writestr("1.eml", mail(1))
    add({"m.zip": buffer.getvalue(), "2.eml": mail(2, 1), "3.eml": mail(3, 1, 2), "4.eml": mail(4)})
    found = {name: each[0] for name, each in reasons(memex, id_of(mail(1))).items()}
    assert (
        found.items()
        >= {
            "2.eml": "One is the reply to the other",
            "m.zip": "1.eml came inside m.zip",
            "3.eml": "Both are in the same mail thread",
        }.items()
    )
    assert "thread" not in found.get("4.eml", "")


def test_a_scan_is_the_twin_of_its_original_but_next_months_bill_is_not(memex, add):
    scan, _ = add({"scan.pdf": scanned_pdf(ENGLISH), "original.pdf": text_pdf(ENGLISH)})
    assert reasons(memex, scan)["original.pdf"][0].startswith("Both have nearly the same text")
    form = (
        "Monthly electricity statement for your flat, payable within thirty days of receipt. " * 3
    )
    may, _ = add({"may.txt": f"{form} 05 311 kWh 93", "june.txt": f"{form} 06 287 kWh 86"})
    assert reasons(memex, may)["june.txt"][0].startswith("Both speak of")


def test_similar_content_names_the_shared_words_and_skips_the_trash(memex, add):
    first, second = add(
        {
            "a.txt": "The glacier retreated, leaving a moraine beside the fjord.",
            "b.txt": "Kayaks cross the fjord below a calving glacier.",
        }
    )
    assert reasons(memex, first) == {"b.txt": ["Both speak of glacier, fjord"]}
    memex.rm(second)
    assert memex.related(first) == []


def test_between_gives_each_hop_its_reason(memex, add):
    ids = add(
        {
            "diary.md": "Flooded cellar, see [[bill]]",
            "bill.md": "Invoice No. 77-1234-A",
            "statement.txt": "77-1234-A paid; glacier fjord",
            "holiday.txt": "fjord and glacier",
        }
    )
    chain = memex.between(ids[0], ids[-1])
    assert [(hop.id, hop.reasons[:1]) for hop in chain] == [
        (ids[0], []),
        (ids[1], ["diary.md links to bill.md"]),
        (ids[2], ["Both have the invoice number 77-1234-A"]),
        (ids[3], ["Both speak of glacier, fjord"]),
    ]
    assert [step.id for step in memex.new_trail("Flood", chain=chain).steps] == ids
    with pytest.raises(MemexError, match="No chain"):
        memex.between(ids[0], memex.search("lentils").hits[0].id)


def bare_document(id):
    source = Source(name=id, path=id, mtime="", via="add", seen="")
    return Document(id=id, size=0, added="", sources=[source])


def test_a_chain_leaves_a_large_subject_by_a_weak_association(monkeypatch):
    monkeypatch.setattr("memex.trails.between._SECONDS", 60)

    def neighbours(id, limit):
        own = [Association(f"{id[0]}{n}", "", "", 0.9, []) for n in range(50)]
        return [*own, Association("bridge", "", "", 0.1, [])][:limit]

    chain = strongest_chain(bare_document("a0"), bare_document("b0"), neighbours, lambda _: {})
    assert [hop.id for hop in chain] == ["a0", "bridge", "b0"]


@pytest.mark.parametrize("seed", range(30))
def test_the_chain_is_the_strongest_there_is(seed):
    choose, nodes = random.Random(seed), "abcdefg"
    edges = {
        pair: choose.uniform(0.05, 1)
        for pair in itertools.combinations(nodes, 2)
        if choose.random() < 0.4
    }
    edges |= {(b, a): strength for (a, b), strength in edges.items()}

    def cost(path):
        hops = [edges.get(pair) for pair in itertools.pairwise(path)]
        return sum(0.15 - math.log(hop) for hop in hops) if path and all(hops) else math.inf

    def neighbours(id, limit):
        return [Association(b, b, b, strength, []) for (a, b), strength in edges.items() if a == id]

    middles = (middle for n in range(6) for middle in itertools.permutations(nodes[1:-1], n))
    best = min(cost(["a", *middle, "g"]) for middle in middles)
    chain = strongest_chain(bare_document("a"), bare_document("g"), neighbours, lambda _: {})
    assert cost([hop.id for hop in chain]) == pytest.approx(best)
