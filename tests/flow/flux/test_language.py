import re
from importlib.metadata import EntryPoint, EntryPoints
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex.flow import reference, registry
from memex.flow.context import Context
from memex.flow.errors import FlowError, ScriptError
from memex.flow.flux import run_text
from memex.flow.module import Kind, module
from tests.support.running import run
from tests.support.shared import CHECKOUT


def test_variables(flux, tmp_path):
    script = 'default a = "x"; default b = "y"; c = "z"; a + b + c + FLUX_DIR | print;'
    assert flux(script, a="1", c="3") == f"1yz{tmp_path}/\n"
    assert flux('default-name = "x"; default-name | print;') == "x\n"


def test_only_a_star_hands_variables_on(flux):
    script = """ "{}" | decode-json | fix("add_field(a, '$[v]')"%s) | encode-json | print;"""
    assert flux(script % ", *", v="1") == '{"a":"1"}\n'
    with pytest.raises(FlowError, match="v"):
        flux(script % "", v="1")


def test_strings_and_comments(flux):
    script = '// note\n"a // b\n\\ud83d\\ude00\\7\\47\\\\\\"" // note\n| print(FOOTER = "");'
    assert flux(script) == "a // b\n😀\a'\\\""


def test_branches_nest_and_run_in_step(flux):
    script = """ "a\\nb" | split-lines | object-tee |
        { template("1${o}") | print(separator="", footer=".") }
        { object-tee | { template("2${o}") } { template("3${o}") } }
        | print(separator="", footer="!"); """
    assert flux(script) == "1a2a3a1b2b3b.!"


def test_a_branch_cannot_change_anothers_record(flux):
    script = """ "{\\"_id\\":\\"x\\"}" | decode-json | stream-tee |
        { stream-to-triples(redirect="true") | template("${p}") } { encode-json } | print; """
    assert flux(script) == '{"_id":"x"}\n'


def test_wormholes_chain_and_keep_the_order_of_repeats(flux):
    script = r"""
        @B | encode-json | print(footer=".");
        "1{a:1,b:2,a:3}" | decode-formeta | @A;
        @A | pass-through | @B;
        "2{c:4}" | decode-formeta | @B; """
    assert flux(script) == '{"a":"1","b":"2","a":"3"}\n{"c":"4"}.'


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('"a"\n | open-fiel;', "2:4: There is no command open-fiel. Did you mean open-file?"),
        ('"a" | print(foter="");', "1:13: print has no option foter. Did you mean footer?"),
        ('"a" | decode-json | encode-formeta(style="multi");', "1:42: .*Did you mean multiline"),
        ('"a" | decode-json(recordCount="x");', "1:31: recordCount must be a number"),
        ('"a" | decode-json | print;', "1:21: print takes strings, but gets records.*encode-json"),
        ('"a" | open-file | decode-json;', "1:19: .* readers from open-file. Put as-lines"),
        ('"a" | print | print;', "1:15: print takes strings, but gets nothing"),
        ("> | print;", "1:5: print takes strings, but gets readers"),
        ('"a" | object-tee | {decode-json} {split-lines};', "1:20: .*records would mix with"),
        ('"a" | split-lines | {print};', "1:21: Braces must follow"),
        ('"a" | write;', "1:7: write needs its path"),
        ('"a" | print("b");', "1:13: print takes no argument"),
        ('"a" | write("b", "c");', "1:18: Only the first argument"),
        ('name = "a"; nmae | print;', "1:13: The variable nmae is not set. Did you mean name?"),
        ('"a" | print(header=true);', '1:20: .*write "true"'),
        ('"a" | print; b = "c";', "1:14: Variables are set before the first flow"),
        ('"a" | print\n', "1:12: The script ends where .*`;`"),
        ('"a | print;', "1:1: .*never closed"),
        ("'a' | print;", "1:1: .*double quotes"),
        ('"a" | print;\n# note', "2:1: .*comments start with //"),
        ('"C:\\data" | print;', r"1:1: A string cannot hold \\d"),
        ('"a" | decode-json | morph("m.xml");', "1:21: Morph is out of scope"),
        ('"a" | org.example.Decoder;', "1:7: Java classes, .* are out of scope"),
        ('"a" | open-oaipmh;', "1:7: Metafacture's command open-oaipmh is out of scope"),
        ('"a" | filter-strings("(");', '1:7: The regular expression "\\(" is wrong'),
        ('"a" | split-lines | @X; @Y | print;', "1:22: No flow starts with @X. Did you mean Y?"),
        ("@X | print;", "1:2: No flow ends in @X"),
        ("@X | pass-through | @X;", "1:2: This flow feeds itself"),
        ('"a"' + "|split-lines" * 300 + ";", "1:.* at most 200 commands"),
        ('"a"' + "|object-tee|{object-tee" * 2000 + "}" * 2000 + ";", "1:.* nested more than 30"),
        ('a="a";' + "a=a+a;" * 50, "1:.* exceed 50,000,000 characters"),
    ],
    ids=lambda value: value[:40],
)
def test_a_wrong_script_is_refused_with_its_place(flux, script, message):
    with pytest.raises(ScriptError, match=rf"^a\.flux:{message}"):
        flux(script)


@pytest.mark.parametrize("wrong", ["decode-json | print", 'decode-json | fix("nothin()")'])
def test_nothing_runs_if_a_later_flow_is_wrong(flux, site, wrong):
    with pytest.raises(ScriptError):
        flux(f'"{site.url}" | open-http | as-lines | print; "a" | {wrong};')
    assert site.requests == []


WORDS = [*'|;(){},=+*@>"\\\n', '"a"', '"{}"', "x", "default", "//", " | ", *registry.names()[:30]]


@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join), st.booleans())
def test_any_text_runs_or_gives_a_located_error(text, as_chain):
    try:
        run_text(f'"a" | {text};' if as_chain else text, Context(sandbox={}), "a.flux")
    except FlowError as error:
        assert re.match(r"a\.flux:[1-9]\d*:[1-9]\d*", str(error))


@module("shout", Kind.STRING, Kind.STRING)
def shout(strings, context, *, how_often: Annotated[int, "times"] = 1):
    """Add exclamation marks."""
    return (string + "!" * how_often for string in strings)


def test_another_package_adds_a_command(flux, monkeypatch):
    entries = EntryPoints([EntryPoint("shout", f"{__name__}:shout", registry.ENTRY_POINTS)])
    monkeypatch.setattr(registry, "_entry_points", lambda: entries)
    assert flux('"a" | shout(howOften="2") | print;') == "a!!\n"
    assert "| `howOften` | `1` | times |" in reference.page()


def test_the_reference_page_is_current():
    page = (CHECKOUT / "docs/flux-commands.md").read_text()
    assert page == reference.page(), "Run: memex flux --reference > docs/flux-commands.md"


def test_the_command(tmp_path):
    home, script = tmp_path / "home", tmp_path / "a.flux"
    script.write_text('> | as-lines | template(start + "${o}") | print;')
    assert run(home, "flux", script, "start=ä=", input="b").stdout == "ä=b\n"
    assert f"{script}:1:25: The variable start" in run(home, "flux", script, status=2).stderr
    assert re.search(r"decode-json +Make a record", run(home, "flux", "--help").stdout)
    assert not home.exists()


@pytest.mark.parametrize(
    "end", ["", "{oops", '{"b":{}}\n' * 50_000], ids=["good", "bad JSON", "a failing Fix"]
)
@pytest.mark.parametrize("kept", ["", "retain(a, b, n, id)"], ids=["whole", "narrowed"])
def test_reading_in_a_second_process_changes_no_result_or_error(flux, tmp_path, end, kept):
    data = '{"a":"x","n":1.50,"b":"z","a":"y","l":[true]}\n{"a": {"c":1,"c":2}, "z": 1}\n' * 1500
    data += end
    script = f""" "in" | open-file | as-lines | decode-json
        | fix("copy_field(_id, id) upcase(b) {kept}") | encode-json | print; """
    (tmp_path / "a.flux").write_text(script)
    try:
        expected, status = flux(script, {"in": data}), 0
    except FlowError as error:
        expected, status = f"Error: {error}\n", 1
    done = run(tmp_path / "home", "flux", "a.flux", status=status, cwd=tmp_path)
    assert (done.stderr if status else done.stdout) == expected
