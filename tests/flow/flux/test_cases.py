"""Metafacture's own test cases."""

import re
import shutil

import pytest

from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.flux import run_file
from tests.support.shared import CHECKOUT, shared

ORIGINALS = CHECKOUT.parent / "shared/metafacture/cases"
CASES = sorted(str(flux.parent.relative_to(ORIGINALS)) for flux in ORIGINALS.rglob("test.flux"))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    # Some cases find their maps by a path that climbs out of the folder of cases.
    copy = tmp_path_factory.mktemp("metafacture") / "copy"
    shutil.copytree(shared("metafacture"), copy, copy_function=shutil.copyfile)
    for folder in [copy, *copy.rglob("*/")]:
        folder.chmod(0o700)
    return copy / "cases"


def test_no_case_is_missing(cases):
    assert len(CASES) == 176


@pytest.mark.parametrize("case", CASES)
def test_case(cases, case):
    folder = cases / case
    if (folder / "expected.json").exists():
        run_file(folder / "test.flux", Context(folder))
        output = (folder / "output-metafix.json").read_bytes()
        assert output.decode() == (folder / "expected.json").read_bytes().decode()
        return
    line = re.search(r"line (\d+)", (folder / "expected.err").read_text())[1]
    with pytest.raises(FlowError, match=rf"{re.escape(case)}/test\.fix:{line}:") as raised:
        run_file(folder / "test.flux", Context(folder))
    assert raised.value.exit_code != 0
    assert not (folder / "output-metafix.json").exists()
