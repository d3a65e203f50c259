import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memex import Graph
from memex.flow.errors import ScriptError

GOOD = """<Graph name="g" author="me" password="hush">
  <Property name="stem" value="out"/>
  <Element>
    <Node id="in" type="JSON_READER" url="in.json"/>
    <Node id="a" type="DUMMY"/>
    <Node id="b" type="SORT" key="@{n}"/>
    <Node id="out" type="JSON_WRITER"><Attrib name="url" value="${stem}.json"/></Node>
    <Edge from="in" to="a" metadata="m"/>
    <Edge from="a" to="b"/>
    <Edge from="b" to="out"/>
  </Element>
  <Metadata>
    <DataRecord name="m">
      <DataField name="n" type="integer"/>
    </DataRecord>
  </Metadata>
</Graph>"""
LAST_EDGE = '<Edge from="b" to="out"/>'


def loaded(text=GOOD, encoding="utf-8", **properties):
    Path("in.json").write_text('[{"n": "10"}, {"n": "9"}]')
    Path("g.xml").write_bytes(text.encode(encoding))
    return Graph("", properties).load("g.xml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (LAST_EDGE, f'{LAST_EDGE}\n<Edge from="b" to="a"/>', r"11: .*cycle: `a` -> `b` -> `a`"),
        (LAST_EDGE, f'{LAST_EDGE}<Edge from="b" to="b"/>', "10: .*cycle"),
        (LAST_EDGE, LAST_EDGE * 2, "10: .*twice"),
        (LAST_EDGE, "", "7: No edge leads to `out`"),
        ('to="out"', 'to="uot"', "10: The edge dangles.*Did you mean out"),
        ('to="out"', "", "10: Edge needs the attribute `to`"),
        ('to="out"', 'to="out" meta="m"', "10: .*no attribute `meta`. Did you mean metadata"),
        ('from="in" to="a"', 'from="a" to="in"', "8: `in` is a reader"),
        ('"JSON_WRITER"', '"CVS_WRITER"', "7: .*Unknown type.*Did you mean CSV_WRITER"),
        ('key="@{n}"', '\nkey="n"\nodrer="DESC"', "6: .*no attribute `odrer`. Did you mean order"),
        ('key="@{n}"', "", "6: .*SORT needs the attribute `key`"),
        ('key="@{n}"', 'key="n" order="up"', "6: .*ASC or DESC"),
        ('key="@{n}"', 'key="n" maxrows="-1"', "6: .*`maxrows` must be a whole number"),
        ('url="in.json"', 'url="in.json" charset="klingon"', "4: .*no encoding"),
        ('"DUMMY"', '"FILTER" condition="nonsense(n)"', "5: .*nonsense"),
        ('"DUMMY"', '"FIX" script="upcase("', "5: Node `a`"),
        ('<Attrib name="url"', '\n<Attrib name="ulr"', "8: .*no attribute `ulr`. Did you mean url"),
        ('id="b"', 'id="a"', "6: A second Node is called `a`. The first is in line 5"),
        ('metadata="m"', 'metadata="mm"', "8: No DataRecord is named `mm`"),
        ('"integer"', '"blob"', "14: Unknown field type"),
        ('"integer"', '"integer" sise="3"', "14: .*Did you mean size"),
        ('"integer"/>', '"integer"/><DataField name="n"/>', "14: Two fields"),
        ("${stem}", "${stme}", "7: The property `stme` has no value"),
        ("${stem}", "http://127.0.0.1/a", "7: .*must be a file"),
        ("<Metadata>", "<Metadata><Node/>", "12: Metadata cannot hold `Node`"),
        ("in.json", "in.json?a&b", "4: This is not well-formed XML.*&amp;"),
        ("<Graph ", '<!DOCTYPE Graph [<!ENTITY e "x">]><Graph ', "1: .*cannot declare entities"),
        ('name="g"', 'node="nowhere"', "1: There is no node `nowhere`"),
        ('type="JSON_READER" url="in.json"', 'type="MEMEX_READER"', "4: .*no memex"),
    ],
)
def test_a_wrong_graph_is_refused_with_its_line_before_anything_runs(old, new, message):
    assert old in GOOD
    with pytest.raises(ScriptError, match=f"^g.xml:{message}"):
        loaded(GOOD.replace(old, new)).run()
    assert sorted(os.listdir()) == ["g.xml", "in.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_given_property_wins_and_stays_text(encoding):
    loaded(encoding=encoding, stem='a"&<${b}').run()
    assert json.loads(Path('a"&<${b}.json').read_text()) == [{"n": 9}, {"n": 10}]


def test_a_misspelt_property_is_refused():
    with pytest.raises(ScriptError, match=r"no property `stme`. Did you mean stem"):
        loaded(stme="x")


def test_properties_cannot_multiply_without_end():
    doubling = "".join(f'<Property name="p{n + 1}" value="${{p{n}}}${{p{n}}}"/>' for n in range(60))
    with pytest.raises(ScriptError, match="longer than"):
        loaded(GOOD.replace("<Element>", f'<Property name="p0" value="x"/>{doubling}<Element>'))


def test_a_graph_may_name_its_break_node():
    graph = loaded(GOOD.replace('name="g"', 'node="out" offset="1" rows="1"'))
    assert graph.run().preview == [{"n": 10}]
    assert "hush" not in graph.dump()
    assert not Path("out.json").exists()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.integers(0, len(GOOD)), st.integers(0, 30), st.text('<>/"=&${}@ a1,', max_size=4))
def test_a_damaged_graph_is_checked_or_refused_and_never_crashes(start, length, inserted):
    with suppress(ScriptError):
        assert loaded(GOOD[:start] + inserted + GOOD[start + length :]).dump().startswith("Graph")
