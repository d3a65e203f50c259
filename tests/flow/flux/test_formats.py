import csv
import io
import json
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memex.flow import sorting
from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.flux import run_text
from memex.flow.formats.csv import read_pages, records_of, write_pages
from memex.flow.formats.formeta import formeta_groups, to_formeta
from memex.flow.formats.json import json_values, narrowed, read_json, to_json
from memex.flow.formats.xml import read_xml
from memex.flow.formats.yaml import to_yaml, yaml_values
from memex.flow.record import gathered, plain
from memex.flow.source import Source, from_text
from tests.support.running import run

TEXT = st.text() | st.text("ab :,'\"\\{}#-\n", max_size=120)
NAMES = TEXT.filter(lambda name: not name.endswith("[]"))
VALUES = st.recursive(
    TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)
RECORDS = st.dictionaries(NAMES, VALUES, max_size=3)


@given(RECORDS, st.sampled_from(["concise", "verbose", "multiline"]))
@example({"k" * 2000: ["word " * 40]}, "concise")
def test_what_is_written_reads_back_the_same(record, style):
    assert json.loads(to_json(record)) == json.loads(to_json(record, pretty=True)) == record
    assert yaml.load(to_yaml(record), yaml.BaseLoader) == record
    assert list(yaml_values(to_yaml(record), gathered)) == [record]
    assert list(formeta_groups(to_formeta("id", record, style), gathered)) == [("id", record)]


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["1", '"x: y"', '{"d":1,"d":2}']))),
    st.sampled_from([(",", ":"), (", ", ": "), (" ,\n", " : ")]),
)
def test_no_repeated_name_is_lost_whichever_fields_are_wanted(pairs, spacing):
    comma, colon = spacing
    text = "{" + comma.join(f'"{name}"{colon}{value}' for name, value in pairs) + "}"
    expected = json.loads(text, object_pairs_hook=gathered)
    assert list(json_values(text)) == [expected]
    (part,) = json_values(narrowed("a".__eq__, text))
    assert part.get("a") == expected.get("a")


DECODERS = [
    *(f"as-records | decode-{name}" for name in ("json", "yaml", "csv", "formeta")),
    *(f"as-records | decode-{name}" for name in ("marc21", "pica", "aseq")),
    *("decode-xml | handle-generic-xml", "decode-xml | handle-marcxml", "decode-html"),
]
SCRAPS = [*"{}[]:,'\"\n\x1e\x1f&*-", "a", "1", "<record>", "</record>", "00030nam a22", "003@ "]


@settings(max_examples=150)
@given(
    st.sampled_from(DECODERS),
    st.sampled_from(["json", "yaml", "csv", "xml", "formeta", "marcxml", "marc21", "pica"]),
    st.binary() | st.lists(st.sampled_from(SCRAPS)).map(lambda each: "".join(each).encode()),
)
def test_any_input_is_read_or_refused_with_a_place(decoder, encoder, data):
    context = Context(sandbox={"in": data}, out=io.StringIO(), log=io.StringIO())
    try:
        run_text(f'"in" | open-file | {decoder} | encode-{encoder} | print;', context)
    except FlowError as error:
        assert error.place


@pytest.mark.parametrize(
    ("decoder", "data"),
    [
        ("as-records | decode-json", '{"a":' * 50_000),
        ("as-records | decode-yaml", "[" * 5000),
        ("as-records | decode-formeta", "a{" * 5000 + "}" * 5000),
        ("decode-html", "<b>" * 5000),
        ("decode-xml | handle-generic-xml", "<record>" * 5000),
    ],
    ids=range(5),
)
def test_deep_nesting_is_refused(flux, decoder, data):
    with pytest.raises(FlowError, match=r"nested|depth"):
        flux(f'"in" | open-file | {decoder} | encode-yaml | print;', {"in": data})


def test_yaml(flux):
    script = '"in" | open-file | as-records | decode-yaml | encode-json | print;'
    data = "a: &x {b: 1.50, c: no}\nd: {<<: *x, c: ~}\n---\n---\ne: [007]\n"
    assert flux(script, {"in": data}).split() == [
        '{"a":{"b":"1.50","c":"no"},"d":{"b":"1.50","c":null}}',
        '{"e":["007"]}',
    ]
    bomb = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(FlowError, match="Aliases make this YAML"):
        flux(script, {"in": bomb})
    assert (
        to_yaml({"001": [[], ["a"]], "020  ": {}}) == '---\n"001":\n- []\n- - "a"\n\'020  \': {}\n'
    )


def test_html(flux):
    page = '<meta name=author content=Ann><p>a<b>b</b>\n c<p><a rel=next href="/2">d</a><script>e'
    record = json.loads(flux('"in" | open-file | decode-html | encode-json | print;', {"in": page}))
    assert record["html"]["head"] == {"meta": {"author": "Ann", "name": "author", "content": "Ann"}}
    assert record["html"]["body"]["value"] == "ab c d"
    link = {"next": "/2", "rel": "next", "href": "/2", "value": "d"}
    assert record["html"]["body"]["p"] == {"value": "d", "a": link, "script": {"value": "e"}}


@pytest.mark.parametrize(
    "handler", ["handle-generic-xml", 'handle-marcxml(ignoreNamespace="true")']
)
def test_xml_reads_nothing_from_outside(flux, site, tmp_path, handler):
    script = f'"in" | open-file | decode-xml | {handler} | encode-json | print;'
    body = "<record><leader>&e;</leader></record>"
    files = {"secret": "hidden", "a.dtd": '<!ENTITY e "hidden">'}
    site.answers["/"] = (200, {}, files["a.dtd"].encode())
    assert "inside" in flux(script, {"in": f'<!DOCTYPE r [<!ENTITY e "inside">]>{body}'})
    for doctype in (
        f'[<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]',
        f'[<!ENTITY e SYSTEM "{site.url}">]',
        f'[<!ENTITY % p SYSTEM "{tmp_path}/a.dtd"> %p;]',
        f'SYSTEM "{tmp_path}/a.dtd"',
        f'SYSTEM "{site.url}"',
    ):
        with pytest.raises(FlowError, match=r"^in:1:.*never read"):
            flux(script, files | {"in": f"<!DOCTYPE r {doctype}>{body}"})
    assert site.requests == []
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(FlowError, match="amplification"):
        flux(script, {"in": f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}<!ENTITY e "&e9;">]>{body}'})


def test_xml_follows_its_declared_encoding_and_data_never_becomes_markup(flux):
    data = '<?xml version="1.0" encoding="ISO-8859-1"?><record>Maß</record>'.encode("latin-1")
    script = '"in" | open-file | decode-xml | handle-generic-xml | encode-json | print;'
    assert flux(script, {"in": data}) == '{"value":"Maß"}\n'
    with pytest.raises(FlowError, match="cannot be a name in XML"):
        flux('"1{a><b:c}" | decode-formeta | encode-xml | print;')


def test_xml_attributes_read_back_or_are_refused(flux):
    text = flux(
        '"in" | open-file | as-lines | decode-json | encode-xml | print;',
        {"in": json.dumps({"~a": 'x\n\t"<y'})},
    )
    assert ElementTree.fromstring(text)[0].attrib == {"a": 'x\n\t"<y'}
    with pytest.raises(FlowError, match="cannot have '~a' twice"):
        flux('"1{~a:x,~a:y}" | decode-formeta | encode-xml | print;')


def test_the_first_name_that_xml_forbids_is_told():
    context = Context(out=io.StringIO(), log=io.StringIO())
    run_text('"1{größe:a,first name:b,2:c}" | decode-formeta | encode-xml | print;', context)
    (warning,) = context.log.getvalue().splitlines()
    assert "'first name' cannot be a name in XML" in warning


def test_library_formats_lose_no_part_of_a_value(flux):
    subfield = '<subfield code="a">A <i>b</i> c</subfield>'
    xml = f'<record><datafield tag="245">{subfield}</datafield></record>'
    handler = 'handle-marcxml(ignoreNamespace="true")'
    assert "a\tA b c" in flux(
        f'"in" | open-file | decode-xml | {handler} | encode-literals | print;', {"in": xml}
    )
    with pytest.raises(FlowError, match="021A cannot have the subfield"):
        flux('"1{021A{a:x\\ny}}" | decode-formeta | encode-pica | print;')


def test_standard_output_by_its_path_is_no_file_to_replace(flux):
    assert flux('"a" | write("/dev/stdout");') == "a\n"


def test_a_quoted_cell_may_span_lines(flux):
    script = '"in" | open-file | as-lines | decode-csv(hasHeader="true") | encode-json | print;'
    assert flux(script, {"in": '\ufeffa,b\r\n\r\n"x\r\n\r\ny",z'}) == '{"a":"x\\n\\ny","b":"z"}\n'
    with pytest.raises(FlowError, match="the input:3: This row has 1 cells"):
        flux(script, {"in": "a,b\n1,2\n3"})
    with pytest.raises(FlowError, match="the input:2: This row has 2 cells"):
        flux(script, {"in": "a\n1,2"})
    assert flux(script, {"in": "Title;;\na;b;\n;;\n1,5;2;"}) == '{"a":"1,5","b":"2"}\n'


@pytest.mark.parametrize("options", ["", ', noQuotes="true"'])
def test_csv_holds_no_formula(flux, options):
    record = {"=a": "=1+1", "b": " @x", "c": "-1.5", "d": "x,=2\n=3", "e": "-2+3", "f": "\t=4"}
    script = (
        f'"in" | open-file | as-lines | decode-json | encode-csv(includeHeader="true"{options})'
    )
    encoded, written = flux(script + "| print;", {"in": json.dumps(record)}), io.StringIO()
    write_pages([[[value] for value in record.values()]], list(record), written)
    for text in (encoded, written.getvalue()):
        assert list(csv.reader(io.StringIO(text))) == [
            ["'=a", *"bcdef"],
            ["'=1+1", "' @x", "-1.5", "x,=2\n=3", "'-2+3", "'\t=4"],
        ]


def test_a_document_cannot_put_a_formula_into_a_spreadsheet(tmp_path):
    (tmp_path / "a.flux").write_text(
        """ "1{key:a,title:=1+1}" | decode-formeta | write-memex("notes", key="key");
        "*" | read-memex | fix("retain(title)") | encode-csv | print; """
    )
    assert run(tmp_path / "home", "flux", tmp_path / "a.flux").stdout == '"\'=1+1"\n'


@pytest.mark.parametrize(
    "data",
    [
        'name,price\nMüller & Söhne,"1,5"\nGrößere Bäckerei,2\n'.encode(),
        "name;price\r\nMüller & Söhne;1,5\r\n;\r\nGrößere Bäckerei;2\r\n".encode("cp1252"),
        "Prices;;\n\nname;price;\nMüller & Söhne;1,5;\nGrößere Bäckerei;2;".encode("utf-8-sig"),
        "name\tprice\rMüller & Söhne\t1,5\rGrößere Bäckerei\t2".encode("utf-16"),
        "sep=|\nname|price\nMüller & Söhne|1,5\nGrößere Bäckerei|2".encode(),
    ],
    ids=["clean", "windows", "title", "unicode text", "sep"],
)
def test_tables_as_spreadsheets_save_them(data):
    assert list(records_of(read_pages(Source("a.csv", io.BytesIO(data))))) == [
        {"name": "Müller & Söhne", "price": "1,5"},
        {"name": "Größere Bäckerei", "price": "2"},
    ]


def test_a_row_that_is_wider_than_the_header_is_named():
    with pytest.raises(FlowError, match=r"a\.csv:3: This row has 3 cells"):
        list(read_pages(from_text("a,b\n1,2\n3,4,5\n6,7", "a.csv")))


def test_records_at_a_path():
    for text in (
        '{"a":[{"b":1},{"b":2}]}',
        '{"a":{"b":1}}\n{"a":{"b":2}}',
        '[{"a":\n[{"b":1},{"b":2}]}]',
    ):
        assert list(read_json(from_text(text), "a")) == [{"b": 1}, {"b": 2}]
    with pytest.raises(FlowError, match="Did you mean items"):
        list(read_json(from_text('{"items":[]}'), "item"))
    xml = '<r><i n="1"><t>a</t><t>b</t></i><x><i>c</i></x></r>'
    assert plain(list(read_xml(from_text(xml), "r.i"))) == [{"n": "1", "t": ["a", "b"]}]


@given(st.lists(st.integers(0, 9)), st.booleans())
def test_sorting_on_disk_is_stable(keys, reverse):
    items = list(enumerate(keys))
    options = {"key": lambda item: item[1], "reverse": reverse}
    on_disk = sorting.sort_items(items, **options, size=lambda _: sorting.RUN_BYTES // 3)
    assert list(on_disk) == sorted(items, **options)
