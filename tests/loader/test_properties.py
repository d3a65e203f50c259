from unittest.mock import patch

import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memex.document import Record
from memex.flow import sorting
from memex.flow.loader import pieces
from memex.flow.loader import subjects as gathering
from memex.flow.loader.formats import ENDINGS
from memex.flow.loader.shape import merged, rdf_record
from tests.support.loading import subjects, triples

iris = st.sampled_from(["a", "b.c", "d#e", "é", "f'g", "_:h"]).map(lambda n: ox.NamedNode(f"e:{n}"))
nodes = iris | st.sampled_from(["x", "y.z", "0"]).map(ox.BlankNode)
texts = st.lists(st.sampled_from([*"\"'\\\n\t .#{}<>é\u2028😀", "_:x", " .\n", '"""'])).map("".join)
literals = (
    st.builds(ox.Literal, texts)
    | st.builds(ox.Literal, texts, language=st.just("en-gb"))
    | st.builds(ox.Literal, texts, datatype=iris)
    | st.builds(ox.Literal, st.integers() | st.booleans())
)
quads = st.builds(ox.Quad, nodes, iris, nodes | literals, st.none() | nodes)


def canonical(some):
    dataset = ox.Dataset(some)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def statements_of(record):
    """The way back from a record."""

    def node(name):
        return ox.BlankNode(name[2:]) if name.startswith("_:") else ox.NamedNode(name)

    for name, values in record.fields.items():
        for value in [] if name == "@id" else values if isinstance(values, list) else [values]:
            value = {"@value": value} if isinstance(value, str) else value
            datatype = node(value["@type"]) if "@type" in value else None
            term = (
                node(value["@id"])
                if "@id" in value
                else ox.Literal(value["@value"], datatype=datatype, language=value.get("@language"))
            )
            graph = node(value["@graph"]) if "@graph" in value else None
            yield ox.Quad(node(record.key), node(name), term, graph)


@pytest.mark.parametrize("format", ["nquads", "trig", "jsonld"])
@given(st.lists(quads, max_size=8), st.integers(1, 300))
def test_records_hold_exactly_the_statements_of_the_input(format, some, block_bytes):
    syntax = ox.RdfFormat.from_extension(ENDINGS[format][0])
    text = ox.serialize(some, format=syntax, prefixes={"e": "e:"} if format == "trig" else None)
    with patch.object(pieces, "BLOCK_BYTES", block_bytes):
        found, errors = subjects(text, format)
    assert errors == []
    assert len(found) == len({quad.subject for quad in some})
    back = [quad for subject in found for quad in statements_of(rdf_record(*subject))]
    assert canonical(back) == canonical(some)
    assert subjects(text, format)[0] == found


gaps = st.sampled_from(["", " ", "\n", "\r", " # it's \". {\n"])
terms = st.sampled_from(
    [
        *("1", "1.5", ".5", "1.e3", ":a.b", ":a..b", ":a\\.", ":a\\#", ":", "prefix:x", "<#.>"),
        *('""', "''", '"""a"". """', "'''\n. \\''''", '"."@en', '"\\\\"^^:t', "( 1 .5 )", "[]"),
        *(":a_\\(b\\).jpg", ":a\\'..b"),
        *("[ :p 1 ]", "<< :a :b '>' >>", "<<( :a :b :c )>>", ":o {| :p 1 |}", "true"),
    ]
)
directives = st.sampled_from(["", "", "PREFIX : <f:>", "@prefix :<g:>.", "base<http://h/>"])


@given(st.lists(st.tuples(directives, gaps, terms, gaps, gaps), max_size=6), st.integers(1, 80))
def test_turtle_is_cut_where_oxigraph_would_end_a_statement(parts, block_bytes):
    text = "@prefix : <e:> . @prefix prefix: <p:> .\n"
    text += "".join(" {}{}<e:s> :p\n{}{}.{}".format(*part) for part in parts)
    with patch.object(pieces, "BLOCK_BYTES", block_bytes):
        found, errors = subjects(text, "turtle")
    assert errors == []
    ours = ox.parse(b"".join(each.text for each in found), ox.RdfFormat.N_QUADS)
    whole = ox.parse(text + "\n", ox.RdfFormat.TURTLE, base_iri=pieces.NO_BASE)
    assert canonical(ours) == canonical(whole)


scraps = st.sampled_from(
    [
        *(bytes([byte]) for byte in b"\"'\\\n\r .;,:#{}[]<>|\0\xff1"),
        *(b"<e:a>", b"_:b", b"@prefix", b"BASE", b'"""', b'"@id"', b'"@context"', b'"@graph"'),
        *(b'{"@context":', b'{"@graph":[', b"null", b'"\\ud800"', b"1e999", b"<a/>"),
    ]
)


@pytest.mark.parametrize("format", ENDINGS)
@given(st.lists(scraps, max_size=25).map(b"".join))
def test_any_input_gives_only_located_failures(format, data):
    _, errors = subjects(b"#\n" + data if format == "jsonl" else data, format)
    assert all(1 <= each.line <= len(data.splitlines()) + 2 and each.reason for each in errors)


values = st.recursive(st.none() | st.booleans() | st.integers(0, 2), st.lists, max_leaves=4)
records = st.dictionaries(st.sampled_from("abc"), values).map(lambda some: Record("k", some))


@given(records, records)
def test_merging_again_changes_nothing(stored, incoming):
    once = merged(stored, incoming)
    assert once.fields.keys() == stored.fields.keys() | incoming.fields.keys()
    assert repr(merged(once, incoming)) == repr(once)


odd = st.lists(
    st.sampled_from(
        [
            *(bytes([byte]) for byte in b'a1 "#%./:?@[]\\^`{|~<>\t\r\x7f\xff-_'),
            *(text.encode() for text in ("%4f", "é", "\x85", "\ufffe", "\ue000", "😀", "\\n")),
            *(b"\\u0041", b"\\'", b"\xed\xa0\x80", b"\xc0\x80"),
        ]
    ),
    max_size=3,
).map(b"".join)
usual = [
    *(b"<http://a.b%b>", b"<https://a/%b#x>", b"<urn:a%b>", b"_:a%b", b'"%b"', b'"x"@en%b'),
    *(b'"x"@en-g%b', b'"x"^^<http://www.w3.org/2001/XMLSchema#%bstring>'),
]


@settings(max_examples=500)
@given(st.sampled_from(usual), odd)
def test_the_short_cut_for_plain_lines_agrees_with_the_parser(term, text):
    line = b"<http://a/s> <http://a/p> %b .\n" % (term % text)
    assert subjects(line, "nquads")[0] == subjects(b" " + line, "nquads")[0]


@given(st.permutations(triples(6)))
def test_subjects_stay_whole_when_they_spill_to_disk(lines):
    with (
        patch.object(pieces, "BLOCK_BYTES", 100),
        patch.object(gathering, "HELD_BYTES", 1000),
        patch.object(sorting, "RUN_BYTES", 1000),
    ):
        found, _ = subjects("\n".join(lines), "ntriples")
    assert [each.text.decode().splitlines() for each in found] == [
        [line for line in lines if f"/s{number}>" in line] for number in range(6)
    ]
