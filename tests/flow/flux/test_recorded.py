"""Commands that the outside cases leave out, against what Metafacture itself printed.

`recorded.json` holds our scripts and files, and the output of Metafacture 8.0.1 (7.0.0 for Flux,
CSV, strings and tees). Where it closes `print` twice, the second footer is left out.
"""

import json
from pathlib import Path

import pytest

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())


@pytest.mark.parametrize("script", RECORDED["output"])
def test_the_output_is_metafactures(flux, script):
    files = {name: text for name, text in RECORDED["files"].items() if name in script}
    assert flux(script, files) == RECORDED["output"][script]
