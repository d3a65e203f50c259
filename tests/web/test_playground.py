import socket

import pytest
from playwright.sync_api import expect

from memex.web.pages.playground import EXAMPLES
from tests.support.web import HOSTILE, serious_findings

SHOWN = ["forties", '"label" : "He-2"', '"World Brain","Wells, H. G."', "mouth.sea"]


@pytest.mark.parametrize(("name", "shown"), list(zip(EXAMPLES, SHOWN, strict=True)))
def test_each_example_runs(site, name, shown):
    played = site.post("playground", **EXAMPLES[name])
    assert not played["error"] and shown in played["output"]


def test_panes_are_run_an_error_is_located_and_both_outlast_a_reload(page):
    page.goto("/playground")
    result, fix = page.locator("#result"), page.get_by_label("transformationFile")
    page.get_by_label("inputFile").fill('{"a": "x"}')
    fix.fill('upcase("a")\nadd_feld("b", "c")')
    page.keyboard.press("Control+Enter")
    expect(result).to_contain_text("add_field")
    page.get_by_role("button", name="Show the place").click()
    assert fix.evaluate("f => f.value.slice(f.selectionStart, f.selectionEnd)")[:8] == "add_feld"
    assert serious_findings(page) == []
    page.get_by_label("inputFile").fill(HOSTILE)
    page.get_by_label("Flux").fill("inputFile | open-file | as-lines | print;")
    page.reload()
    page.get_by_role("button", name="Run").click()
    expect(result).to_have_text(HOSTILE)
    page.get_by_label("Load an example").select_option(label="CSV to JSON")
    expect(result).to_contain_text("He-2")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("inputFile")).to_have_value(HOSTILE)


def test_a_script_reaches_no_file_address_or_document(site, tmp_path):
    (tmp_path / "private.txt").write_text("A private word.")
    site.upload("private.txt", b"A private word.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for source in (
            f'"{tmp_path}/private.txt" | open-file | as-lines',
            f'"http://127.0.0.1:{listener.getsockname()[1]}/" | open-http | as-lines',
            '"private" | read-memex | encode-json',
        ):
            played = site.post("playground", flux=f"{source} | print;")
            assert "playground" in played["error"] and not played["output"], played
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    site.post("playground", flux=f'"text" | write("{tmp_path}/written.txt");')
    assert not (tmp_path / "written.txt").exists()
