import io

import pytest

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.flux import run_text
from memex.flow.playground import MAX_CHARACTERS, play


def test_the_panes_are_files():
    script = """inputFile | open-file | as-lines | decode-json | fix(transformationFile)
        | encode-json | object-tee | { print } { write("out.json") };"""
    played = play(script, '{"a":"b"}', "upcase(a)", seconds=60)
    assert (played.output, played.error) == ('{"a":"B"}\n', "")
    assert played.files == {"out.json": played.output}


def test_a_run_is_stopped_in_time():
    slow = f'"{"a" * 60}!" | filter-strings("^(a|aa)+$") | print;'
    assert play(slow, seconds=1).error == "Stopped: the playground allows 1 s."


def test_long_output_is_cut():
    played = play("inputFile | open-file | as-lines | print;", "a\n" * MAX_CHARACTERS, seconds=60)
    assert played.truncated and len(played.output) == MAX_CHARACTERS


@pytest.mark.parametrize(
    "script",
    [
        "file | open-file | as-lines | print;",
        "folder | read-dir | print;",
        "url | open-http | as-lines | print;",
        '"*" | read-memex | encode-json | print;',
        "file | amplify | encode-json | print;",
        '"{}" | decode-json | encode-xml(namespaceFile=file) | print;',
        '"{}" | decode-json | fix(file) | encode-json | print;',
        """ "{}" | decode-json | fix("include('" + file + "')") | encode-json | print;""",
        """ "1{a:b}" | decode-formeta | fix("lookup(a, '" + url + "')") | encode-json | print;""",
    ],
)
def test_nothing_beyond_the_panes_is_read(script, site, tmp_path):
    (tmp_path / "a.fix").write_text("nothing()")
    names = {"file": str(tmp_path / "a.fix"), "folder": str(tmp_path), "url": site.url}
    with pytest.raises(FlowError, match="reaches only its panes"):
        run_text(script, Context(variables=names, sandbox={}, out=io.StringIO()))
    assert site.requests == []


def test_nothing_is_written_to_disk(tmp_path):
    files = {}
    run_text('"a" | write("out");', Context(tmp_path, sandbox=files))
    assert files == {"out": b"a\n"} and not list(tmp_path.iterdir())
