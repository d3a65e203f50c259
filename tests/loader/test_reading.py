import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memex.flow.errors import FlowError
from memex.flow.loader import pieces
from memex.flow.loader import subjects as gathering
from tests.support.loading import EX, fields, subjects

XSD = "http://www.w3.org/2001/XMLSchema#"
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="e:"%s>\n%s'


def description(about, body):
    return f'<rdf:Description rdf:about="{about}">{body}</rdf:Description>\n'


def test_datatypes_languages_graphs_and_triple_terms_survive():
    found, bad = fields(
        f"""
        <e:a> <e:p> "01"^^<{XSD}int> .
        <e:b> <e:p> "elsewhere" .
        \t<e:a> <e:p> "Haus"@de <e:g> .
        <e:a> <e:p> "say \\"x\\" .\\n_:not <a> blank" .
        <e:a> <e:q> <e:b> <e:g> .
        <e:a> <e:q> <e:b> <e:g> . # twice
        <e:a> <e:r> <<( <e:b> <e:p> "x"@ar--rtl )>> .
        <e:a> <e:s> "x"@ar--rtl .
        """,
        "nquads",
    )
    assert bad == []
    assert found["e:a"] == {
        "@id": "e:a",
        "e:p": [
            {"@value": "01", "@type": f"{XSD}int"},
            {"@value": "Haus", "@language": "de", "@graph": "e:g"},
            'say "x" .\n_:not <a> blank',
        ],
        "e:q": {"@id": "e:b", "@graph": "e:g"},
        "e:r": {"@triple": '<e:b> <e:p> "x"@ar--rtl'},
        "e:s": {"@value": "x", "@language": "ar", "@direction": "rtl"},
    }


@pytest.mark.parametrize("format", ["ntriples", "turtle"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bad_line_costs_only_itself_however_the_file_was_saved(format, encoding, end):
    lines = [
        '<e:a> <e:p> "Zoë" .',
        '<e:b> <e:p> "never closed .',
        "# a comment",
        '<e:c> <e:p> "kept" .',
        "<e:d> <e:p> <e:with space#x> .",
        '<e:e> <e:p> "no dot"',
        '  <e:f> <e:p> "kept" .',
    ]
    found, bad = fields(end.join(lines).encode(encoding), format)
    assert {key: each["e:p"] for key, each in found.items()} == {
        "e:a": "Zoë",
        "e:c": "kept",
        "e:f": "kept",
    }
    assert bad == [2, 5, 6]


def test_line_numbers_hold_across_blocks(monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 50)
    lines = [f'<e:s{n}> <e:p> "{n}" .'.encode() for n in range(1, 101)]
    lines[40], lines[99] = b'<e:x> <e:p> "caf\xe9" .', b"<e:x> <e:p"
    for format in ("ntriples", "turtle"):
        found, bad = fields(b"\r\n".join(lines), format)
        assert (len(found), bad) == (98, [41, 100])


def test_turtle_goes_on_after_a_bad_statement_with_the_prefixes_then_in_force():
    found, bad = fields(
        '''@prefix : <e:> . PREFIX x: <x:>
        :a :p 1.5, .5, :b.c ; :q """two .
        lines # }""" .
        :lost :p 1 ;
              :q unknown:name ;
              :r 3 .
        what is this
        @prefix : <other:> .
        :a :p x:y.<e:z> :p 'it\\'s'.
        @prefix broken .
        BASE <http://example.org/dir/>
        <rel> :p <../up> .
        ''',
        "turtle",
    )
    assert sorted(bad) == [5, 7, 10]
    assert set(found) == {"e:a", "other:a", "e:z", f"{EX}dir/rel"}
    assert found["e:a"]["e:q"] == "two .\n        lines # }"
    assert found[f"{EX}dir/rel"]["other:p"] == {"@id": f"{EX}up"}


def test_trig_keeps_the_graph_after_a_bad_statement():
    text = "@prefix : <e:> .\nGRAPH :g { :a :p :x .\n:b :p no:x .\n:c :p :x }\n{ :d :p :x } [] {"
    found, bad = fields(text + " :e :p :x . :f :p :x . }", "trig")
    graphs = {key: each["e:p"].get("@graph") for key, each in found.items()}
    nameless = graphs["e:e"]
    assert graphs == {"e:a": "e:g", "e:c": "e:g", "e:d": None, "e:e": nameless, "e:f": nameless}
    assert nameless.startswith("_:") and bad == [3]
    assert fields("<e:g> { <e:a> <e:p> 1 .", "trig")[1] == [1]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("ntriples", '<e:a> <e:p> _:b .\n_:b <e:q> "%s" .'),
        ("turtle", '<e:a> <e:p> [ <e:q> "%s" ] .'),
        ("jsonld", '{"@id": "e:a", "e:p": {"e:q": "%s"}}'),
        (
            "rdfxml",
            RDF % ("", description("e:a", '<e:p rdf:parseType="Resource"><e:q>%s</e:q></e:p>'))
            + "</rdf:RDF>",
        ),
    ],
)
def test_blank_nodes_repeat_for_the_same_input_and_no_other(format, text):
    (one, _), (again, _), (other, _) = (fields(text % word, format) for word in ("x", "x", "y"))
    assert one == again
    assert one[one["e:a"]["e:p"]["@id"]]["e:q"] == "x"
    assert one.keys() & other.keys() == {"e:a"}


def test_a_label_that_looks_random_stays_one_node_across_batches(monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 10)
    label = "_:" + "ab12" * 8
    assert len(fields(f"{label} <e:p> 1 .\n{label} <e:q> 2 .\n", "turtle")[0]) == 1


def test_rdfxml_takes_its_encoding_entities_base_and_language():
    start = '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE r [<!ENTITY e "e:">]>'
    nodes = [("&e;a", "<e:p>é</e:p>"), ("e:b c", "<e:p>2</e:p>"), ("c", "<e:p>3<!-- x --></e:p>")]
    body = "".join(description(*node) for node in nodes) + "<rdf:Description rdf:ab"
    text = start + RDF % (f' xml:base="{EX}" xml:lang="fr"', body)
    found, bad = fields(text.encode("latin-1"), "rdfxml")
    assert set(found) == {"e:a", f"{EX}c"} and sorted(bad) == [3, 5]
    assert found["e:a"]["e:p"] == {"@value": "é", "@language": "fr"}


def test_rdfxml_may_be_one_description_after_a_comment():
    text = '<!-- licence -->\n<e:Book xmlns:e="e:"><e:p>x</e:p></e:Book>'
    found, bad = fields(text, "rdfxml")
    assert ([each["e:p"] for each in found.values()], bad) == (["x"], [])


def test_rdfxml_reads_no_outside_entity_and_expands_none_without_end(tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    (tmp_path / "secret.dtd").write_text('<!ENTITY x "swordfish">')
    laughs = "".join(f'<!ENTITY l{n + 1} "{f"&l{n};" * 10}">' for n in range(9))
    for doctype in (
        f'[<!ENTITY x SYSTEM "{tmp_path.as_uri()}/secret">]',
        f'SYSTEM "{tmp_path.as_uri()}/secret.dtd"',
        f'[<!ENTITY % p SYSTEM "{tmp_path.as_uri()}/secret.dtd"> %p;]',
        f'[<!ENTITY l0 "swordfish">{laughs}<!ENTITY x "&l9;">]',
    ):
        body = description("e:a", "<e:p>&x;</e:p>") + "</rdf:RDF>"
        found, errors = subjects(f"<!DOCTYPE r {doctype}>{RDF % ('', body)}", "rdfxml")
        assert errors and "swordfish" not in str((found, errors))


def test_jsonld_keeps_undefined_names_and_reports_a_bad_node():
    document = {
        "@context": {"name": "e:name"},
        "@id": "e:g",
        "@graph": [{"@id": "e:a", "name": "A", "first name": "B"}, {"@id": "e:b c", "name": "B"}],
    }
    text = json.dumps(document, indent=1)
    found, bad = fields(text, "jsonld")
    in_graph = {"@graph": "e:g"}
    assert found == {
        "e:a": {
            "@id": "e:a",
            "e:name": {"@value": "A", **in_graph},
            "first name": {"@value": "B", **in_graph},
        }
    }
    assert bad == [text.splitlines().index('   "@id": "e:b c",')]
    assert fields('{\n"@id": "e:a",\n"x": oops\n}', "jsonld") == ({}, [3])


def test_jsonld_documents_on_lines_have_their_own_blank_nodes():
    found, bad = fields('{"@id": "_:b", "n": "1"}\n{"@id\n[{"@id": "_:b", "n": "2"}]', "jsonld")
    assert (sorted(each["n"] for each in found.values()), bad) == (["1", "2"], [2])


def test_jsonld_fetches_a_context_only_when_asked():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            contexts = {"/outer": "inner", "/inner": {"name": "e:name"}, "/loop": "loop"}
            self.send_response(200)
            if self.path == "/":
                self.send_header("Link", '</outer>; rel="alternate"; type="application/ld+json"')
            self.end_headers()
            self.wfile.write(json.dumps({"@context": contexts.get(self.path)}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        documents = [
            {"@context": url, "@id": "e:a", "name": "A"},
            [{"@context": {"@import": f"{url}inner"}, "@id": "e:b", "name": "B"}],
            {"@context": f"{url}loop", "@id": "e:c", "name": "C"},
            {"@context": "file:///context.jsonld", "@id": "e:d", "name": "D"},
        ]
        text = "\n".join(map(json.dumps, documents))
        found, errors = subjects(text, "jsonld")
        assert (found, asked) == ([], [])
        assert ["--fetch-contexts" in each.reason for each in errors] == [True] * 4
        found, bad = fields(text, "jsonld", fetch_contexts=True)
        server.shutdown()
    assert ([each["e:name"] for each in found.values()], bad) == (["A", "B"], [3, 4])
    assert asked == ["/", "/outer", "/inner", "/loop"]


def test_json_lines_merge_by_key():
    text = '{"id": 1, "n": 1}\n[1]\n\n {"n": 2}\n{"id": 1, "n": true, "m": [2, 2]}\n{"id": \n'
    found, bad = fields(text + "[" * 5000, "jsonl")
    assert found.pop("1") == {"id": 1, "n": [1, True], "m": [2, 2]}
    assert (list(found.values()), bad) == ([{"n": 2}], [2, 6, 7])
    assert fields('{"isbn": "x"}\n{"id": 1}', "jsonl", key="isbn") == ({"x": {"isbn": "x"}}, [2])
    with pytest.raises(FlowError, match="a JSON array"):
        fields('[\n{"id": 1},\n{"id": 2}\n]', "jsonl")


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("ntriples", "<e:a> <e:p> " + "<<( <e:a> <e:p> " * 50_000 + '"x"' + " )>>" * 50_000 + " ."),
        ("turtle", "<e:a> <e:p> " + "<<( <e:a> a " * 50_000 + '"x"' + " )>>#\n" * 50_000 + " ."),
        ("jsonld", '{"e:p":' * 50_000 + "1" + "}" * 50_000),
        ("jsonld", json.dumps({"@context": {f"t{n}": f"t{n + 1}:x" for n in range(200)}})),
        ("turtle", f'<e:a> <e:p> "{"x" * (17 << 20)}" .'),
        ("rdfxml", RDF % ("", "<e:a><e:p>" * 5000 + "</e:p></e:a>" * 5000) + "</rdf:RDF>"),
    ],
    ids=lambda value: value[:8],
)
def test_endless_nesting_and_an_endless_value_are_refused(format, text):
    found, errors = subjects(text, format)
    assert (found, len(errors)) == ([], 1)


def test_a_subject_past_the_limit_fails_alone(monkeypatch):
    monkeypatch.setattr(gathering, "SUBJECT_BYTES", 100)
    text = "".join(f'<e:big> <e:p> "{n}" .\n<e:s{n}> <e:p> "x" .\n' for n in range(20))
    found, errors = subjects(text, "ntriples")
    assert (len(found), [each.key for each in errors]) == (20, ["e:big"])


def test_a_long_prefix_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1 << 20)
    with pytest.raises(FlowError, match="Spelt out in full"):
        subjects(f"@prefix : <e:{'x' * 10_000}> .\n" + ":a :b :c .\n" * 1000, "turtle")


def test_turtle_names_may_hold_a_dot_after_an_escape():
    text = f"@prefix : <{EX}> . :s :p :Ada_\\(1840\\).jpg ."
    found, bad = fields(text, "turtle")
    assert (found[f"{EX}s"][f"{EX}p"], bad) == ({"@id": f"{EX}Ada_(1840).jpg"}, [])


@pytest.mark.parametrize("label", ["_:a:b", "_:http://a/b#c", "_:b.", "_:a b", "_:-1"])
def test_jsonld_labels_may_be_any_text(label):
    nodes = [{"@id": "e:s", "e:p": {"@id": label}}, {"@id": label, "e:p": "inner"}]
    found, bad = fields(json.dumps(nodes), "jsonld")
    assert (found[found["e:s"]["e:p"]["@id"]]["e:p"], bad) == ("inner", [])


@pytest.mark.parametrize("context", [{"@vocab": None}, None, [None, {"q": "e:q"}]])
def test_jsonld_keeps_undefined_names_where_a_context_is_cleared(context):
    document = json.dumps({"@context": context, "@id": "e:s", "my name": "Ada"})
    assert fields(document, "jsonld") == ({"e:s": {"@id": "e:s", "my name": "Ada"}}, [])


def test_jsonld_leaves_inner_contexts_as_they_are():
    scoped = {"@propagate": True, "name": "e:name"}
    context = {"T": {"@id": "e:T", "@context": scoped}, "raw": {"@id": "e:raw", "@type": "@json"}}
    inner = {"@id": "e:o", "name": "Ada", "raw": {"@context": {"a": 1}}}
    document = {"@context": context, "@id": "e:s", "@type": "T", "e:p": inner}
    found = fields(json.dumps(document), "jsonld")[0]["e:o"]
    assert (found.get("e:name"), found["e:raw"]["@value"]) == ("Ada", '{"@context":{"a":1}}')
