import gzip
import io
import re
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memex.flow.context import Context
from memex.flow.errors import FlowError, ScriptError
from memex.flow.fix import vocabulary
from memex.flow.fix.editing import change_strings
from memex.flow.fix.java_dates import date_formatter
from memex.flow.fix.java_regex import PatternError, compile_java
from memex.flow.fix.paths import Path
from memex.flow.fix.script import Script, compile_condition
from memex.flow.formats.json import to_json
from memex.flow.record import Repeated, new_record
from tests.support.shared import CHECKOUT, shared

WORDS = [*vocabulary.function, *vocabulary.bind, *vocabulary.conditional]


def quiet(**options):
    return Context(out=io.StringIO(), log=io.StringIO(), **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nothing()\n  retian(a)", "a.fix:2:3: retian(a): There is no function retian. Did you"),
        ("if exist(a) end", "Did you mean exists?"),
        ("exists(a)", "put if or unless before it"),
        ("org.example.Shout(a)", "Java classes are out of scope"),
        ("if exists(a)\n trim(a)", "Close each if, unless and do with end"),
        (
            "if exists(a) elseif exists(b) end",
            "1:14: elseif needs parentheses. Did you mean elsif?",
        ),
        ("trim(a)\nend", "a.fix:2:1: This end belongs to no open block"),
        ("trim(a);", "1:8: Unexpected ';'. Fix has no semicolons"),
        ("trim('a)", "1:6: This string is never closed"),
        ("trim(a", "A ) is missing"),
        ("trim(tags[])", "in straight quotes"),
        (r'replace_all(a, "x\d", "")', r"1:18: \d is no escape. Write \\d."),
        ("lookup(a: b, c)", "Parameters come before options"),
        ("if exists(a) " * 3000 + "end " * 3000, "nested over 100 deep"),
    ],
    ids=lambda value: value[:30],
)
def test_load_errors_say_where_and_what(text, message):
    with pytest.raises(ScriptError, match=re.escape(message)):
        Script(text, name="a.fix")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if exists(b) elsif\n any_match(a, '(') end", ':2:2: any_match.*regular expression "\\("'),
        ("do put_macro(m) call_macro(m) end call_macro(m)", "contains itself"),
        ("copy_field(h, g) copy_field(g, 'h.self')", "copied into itself"),
        ("do list(path: 'l[]', var: i) copy_field(i, 'l[].$append') end", "keeps adding"),
        ("rename('.', a, b)", "no path for the whole record"),
        ("add_field(a)", "parameter value is missing"),
        ("include('./b.fix')", "Inline Fix has no folder"),
    ],
)
def test_errors_of_a_run(text, message):
    with pytest.raises(FlowError, match=message):
        Script(text)({"a": "x", "h": {}, "l": ["y"]})


@pytest.mark.parametrize(
    ("strictness", "expected"), [("record", None), ("expression", {"a": ["x"], "b": "1"})]
)
def test_strictness(strictness, expected):
    context = quiet()
    text = 'if exists("a[]") upcase("a[]") add_field(b, "1") end'
    assert Script(text, context, strictness=strictness)(new_record({"a": ["x"]}, "7")) == expected
    assert "in record 7: Expected String, got Array" in context.log.getvalue()
    with pytest.raises(FlowError):
        Script("call_macro(m)", context, strictness=strictness)({})
    lenient = Script("call_macro(m)", context, strictness=strictness, handles_process_errors=True)
    assert lenient({}) == (expected and {})


def test_values_keep_their_types_unless_changed():
    script = Script("copy_field(n, m) append(k, '0') count('l[]') add_field(x, 2) trim(t)")
    result = script({"n": 1, "k": 2, "l": [1.5, True], "t": " a", "other": {"f": 0.5, "no": None}})
    assert to_json(result, typed=True) == (
        '{"n":1,"k":"20","l":[2],"t":"a","other":{"f":0.5},"m":1,"x":2}'
    )


def test_repeats_as_entities():
    result = Script("nothing()", member_name="m%d")({"a": Repeated("xy"), "b": "z"})
    assert result == {"a": {"m1": "x", "m2": "y"}, "b": "z"}


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("(?i)[a-z&&[^aeiou]]", "aÄä-_ßE"),
        (r"(?i)ä|[^\W_]", "Ä-_ß"),
        (r"(?iu)[\p{L}&&[^ä]]", "Ää-_"),
        (r"(?iu)ss|[\W&&-]", "aÄä_ßEB"),
    ],
)
def test_sets_nest_and_fold_as_in_java(pattern, left):
    assert compile_java(pattern).sub("", "aÄä-_ßEB") == left


@pytest.mark.parametrize("pattern", ["(?:ab?c)*+", "(ab?c)++", "(?:ab?c){1,2}+"])
def test_a_possessive_group_keeps_nothing_of_its_failed_round(pattern):
    assert compile_java(pattern).match("aca")[0] == "ac"
    assert not compile_java(pattern + "ac").match("acac")


def test_a_new_function_is_one_registration(monkeypatch):
    def shout(path: Path, times: int = 1, *, mark: str = "!"):
        return change_strings(path, lambda text: text + mark * times)

    monkeypatch.setitem(vocabulary.function, "shout", shout)
    assert Script("shout('l[].*', 2, mark: '?')")({"l": ["a"], "m": "b"}) == {
        "l": ["a??"],
        "m": "b",
    }


def test_a_lone_conditional():
    holds = compile_condition('any_contain("tags[]", memex)')
    assert holds({"tags": ["a memex"]}) and not holds({"tags": []})
    for text in ("", "trim(a)", "exists(a) exists(b)", "any_match(a, '(')"):
        with pytest.raises(ScriptError):
            compile_condition(text)


def test_files_lie_beside_the_main_script(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/main.fix").write_text(
        """do once() put_filemap("./m.gz", m, allow_empty_values: true, ignore_pattern: "#.*") end
           include("./deep/part.fix", field: a)
           print_record("%d ", destination: "out.txt", append: "true")"""
    )
    (tmp_path / "sub/deep").mkdir()
    (tmp_path / "sub/deep/part.fix").write_text(
        'lookup("$[field]", m) lookup(b, "./t.tsv", sep_char: "\\t", value_column: "2")'
    )
    (tmp_path / "sub/m.gz").write_bytes(gzip.compress(b"x,1\r\nx,2\r\ny,\r\n#z,3\r\nw,4,5\r\n"))
    (tmp_path / "sub/t.tsv").write_text("k\tno\tyes\n")
    with Context(tmp_path) as context, Script(None, context, file="sub/main.fix") as script:
        assert [script({"a": key})["a"] for key in ("x", "y", "#z", "w")] == ["2", "", "#z", "w"]
        assert script({"b": "k"}) == {"b": "yes"}
    assert (tmp_path / "out.txt").read_text().splitlines()[::4] == ['1 {"a":"2"}', '5 {"b":"yes"}']


@pytest.mark.parametrize(
    "saved",
    [
        'a,"Lee, ""Al"""\nb,5" disk\n',
        '\ufeff"a","Lee, ""Al"""\r\n"b","5"" disk"\r\n,\r\n',
        'Names\na;"Lee, ""Al""";\nb;"5"" disk";\n',
        'a\tLee, "Al"\nb\t5" disk',
    ],
)
def test_a_map_may_be_saved_by_a_spreadsheet(saved):
    script = Script("lookup(x, 'm.csv')", quiet(sandbox={"m.csv": saved.encode()}))
    assert [script({"x": key})["x"] for key in "ab"] == ['Lee, "Al"', '5" disk']


def test_a_map_with_another_separator_is_not_silently_empty():
    context = quiet(sandbox={"m.csv": b"a|b\n"})
    assert Script("lookup(x, 'm.csv')", context)({"x": "a"}) == {"x": "a"}
    assert "No line of m.csv has 2 columns split by ','" in context.log.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "include('{}/a.fix')",
        "lookup(a, '{}/a.fix')",
        "lookup(a, 'file://{}/a.fix')",
        "put_rdfmap('{}/a.fix', m, target: t) lookup(a, m)",
    ],
)
def test_a_sandbox_reads_no_file(text, tmp_path):
    (tmp_path / "a.fix").write_text("nothing()")
    with pytest.raises(FlowError, match="playground"):
        Script(text.format(tmp_path), quiet(sandbox={}))({"a": "x"})


def test_a_sandbox_writes_no_file(tmp_path):
    with quiet(sandbox={}) as context:
        with Script(f"print_record(destination: '{tmp_path}/out')", context) as script:
            script({})
        assert list(context.sandbox.values()) == [b"{}\n"]
    assert not (tmp_path / "out").exists()


def test_dates_as_java_formats_them():
    pattern = "yyyy-MM-dd'T'HH:mm:ss.SSS XXX Z z EEE u DDD MMMM hh a ''"
    assert date_formatter(pattern, "Europe/Berlin", "en")(1720008000.25) == (
        "2024-07-03T14:00:00.250 +02:00 +0200 CEST Wed 3 185 July 02 PM '"
    )
    assert date_formatter("EEEE XXX z", "Nowhere", "de")(0) == "Donnerstag Z GMT"
    zones = [date_formatter("HH:mm z", zone, "en")(0) for zone in ("AET", "GMT-5:30", "UTC")]
    assert zones == ["10:00 AEST", "18:30 GMT-05:30", "00:00 UTC"]
    assert Script("timestamp(t)")({})["t"].isdigit()


def test_every_word_is_documented_and_every_used_word_is_known():
    page = (CHECKOUT / "docs/fix.md").read_text()
    families = ("any_", "all_", "none_", "str_")
    assert not [w for w in WORDS if not w.startswith(families) and f"`{w}" not in page]
    counted = shared("metafacture/FREQUENCY.md").read_text().partition("## Fix")[2]
    names = re.findall(r"^\| (\w+) \| [fbc]", counted, re.M) + re.findall(r" (\w+)[,.]", counted)
    assert len(names) > 80 and set(names) <= set(WORDS)


TOKENS = [*"(),:'\"#\\\n ", "if ", "do ", "end ", "else ", "elsif ", "unless ", "$[v]", "a", *WORDS]


@settings(max_examples=300)
@given(st.text(max_size=40) | st.lists(st.sampled_from(TOKENS), max_size=14).map("".join))
def test_any_text_compiles_or_gives_a_located_error(text):
    try:
        Script(text, quiet(sandbox={}), name="a.fix")
    except ScriptError as error:
        assert error.place.file == "a.fix" and error.place.column >= 1
        assert 1 <= error.place.line <= text.count("\n") + 1


@settings(max_examples=300)
@given(st.text("ab()[]{}^$.|?*+\\-&,12<>=!:ipPLQEkxu", max_size=10))
def test_any_pattern_compiles_or_is_refused(pattern):
    try:
        compile_java(pattern).search("ab")
    except PatternError as error:
        assert pattern in str(error)


SEGMENTS = ["a", "b", "a[]", "b[]", "c", "*", "?", "a|c", "1", "2", "$last", "$append", "_id"]
PATHS = st.lists(st.sampled_from(SEGMENTS), min_size=1, max_size=3).map(".".join)
CERTAIN = sorted(set(vocabulary.function) - {"random", "timestamp"})
CALLS = st.builds("{}('{}', '{}', '1')".format, st.sampled_from(CERTAIN), PATHS, PATHS)
KEYS = st.sampled_from(["a", "b", "c", "d", "e"])
VALUES = st.recursive(
    st.sampled_from(["x", "", "1", 2, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.lists(CALLS, max_size=4), st.none() | PATHS, st.dictionaries(KEYS, VALUES))
def test_skipping_unreached_fields_changes_no_result(calls, retained, record):
    def outcome(text, fields):
        try:
            return to_json(Script(text, quiet(sandbox={}))(fields))
        except FlowError as error:
            assert not isinstance(error.__cause__, TypeError | AttributeError | LookupError)
            return error.cause

    text = " ".join(calls) + (f" retain('{retained}')" if retained else "")
    untouched = deepcopy(record)
    # With a variable in a path, a script might reach any field.
    assert outcome(text, record) == outcome(text + " put_var(v, w) trim('$[v]')", record)
    assert record == untouched
