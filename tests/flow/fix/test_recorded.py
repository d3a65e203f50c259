"""`recorded.jsonl` holds our own scripts and records, with what Metafix 8.0.1 made of them.

A result of null is one where memex differs on purpose, as docs/fix.md tells.
"""

import io
import json
from pathlib import Path

import pytest

from memex.flow.context import Context
from memex.flow.errors import FlowError, ScriptError
from memex.flow.fix.script import Script
from memex.flow.fix.values import ExecutionError
from memex.flow.formats.json import json_values, to_json
from memex.flow.record import new_record


def recorded():
    for line in Path(__file__).with_name("recorded.jsonl").read_text().split("\n")[:-1]:
        entry = json.loads(line)
        if "records" in entry:
            records = entry["records"]
        else:
            yield pytest.param(entry["fix"], records, entry["results"], id=entry["fix"][:50])


def result_of(script, record, out):
    out.seek(0)
    out.truncate()
    try:
        result = script(new_record(*json_values(record), "1"))
    except FlowError as error:
        return "execution error" if isinstance(error.__cause__, ExecutionError) else "process error"
    text = out.getvalue() + ("" if result is None else to_json(result))
    return "same" if text == to_json(*json_values(record)) else text


@pytest.mark.parametrize(("fix", "records", "expected"), list(recorded()))
def test_as_metafacture_does_it(fix, records, expected):
    out = io.StringIO()
    if expected == ["load error"]:
        with pytest.raises(ScriptError):
            Script(fix)
        return
    script = Script(fix, Context(out=out, log=io.StringIO()))
    results = [result_of(script, record, out) for record in records]
    assert [wanted and got for got, wanted in zip(results, expected, strict=True)] == expected
