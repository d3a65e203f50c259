import json
import unicodedata

import pytest

from tests.support.reading import Reader, read_quickly, text_of, unpacked
from tests.support.shared import shared


def family(read, data, name):
    """The extraction of a file, and of everything inside it."""
    job = read.job(data, name)
    extraction = read_quickly(job)
    yield extraction
    if extraction.has_members:
        for member, content in unpacked(job):
            yield from family(read, content, member.name)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    read = Reader(tmp_path_factory.mktemp("samples"))
    files = sorted(shared("samples/tika").iterdir())
    return {path.name: list(family(read, path.read_bytes(), "no name")) for path in files}


@pytest.fixture(scope="module")
def expected():
    return json.loads(shared("samples/tika-expected.json").read_text())


def test_no_sample_fails(samples):
    assert len(samples) > 100
    failed = {n: e.reason for n, found in samples.items() for e in found if e.status == "failed"}
    assert failed == {}


def test_the_words_that_tika_finds_are_found(samples, expected):
    missing = []
    for name, facts in expected.items():
        text = "\n".join(map(text_of, samples[name])).lower()
        missing += [
            (name, w) for w in facts["words"] if unicodedata.normalize("NFC", w) not in text
        ]
    assert len(missing) <= 0.02 * sum(len(facts["words"]) for facts in expected.values()), missing


def test_types_are_tikas_even_without_a_name(samples, expected):
    found = {name: samples[name][0].fields["content_type"] for name in expected}
    differing = {name for name in found if found[name] != expected[name]["content_type"]}
    # Tika takes this mailbox for the web page in its one message.
    assert differing == {"single_mail.mbox"}
