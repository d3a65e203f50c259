"""Trails and associations in a real browser, and through the API."""

import json
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from memex import Memex
from tests.support.running import run, run_json
from tests.support.scans import text_pdf
from tests.support.web import HOSTILE, logged_in, serious_findings, serving

PAPERS = {
    "bows.pdf": text_pdf("A history of archery.", "The short bow outranged the long bow."),
    "horn.md": b"# Horn\n\nSee [[sinew.txt]].\n\nHorn **resists** [pressure](https://a.example).",
    "sinew.txt": b"Sinew stretches and springs back.",
    "glue.md": b"# Glue\n\nIt binds [[sinew.txt]] to wood.",
}
PASSAGES = [
    ("bows.pdf", '[data-page="2"] text', "The short bow outranged the long bow."),
    ("horn.md", ".prose p:last-child", "Horn resists pressure."),
    ("sinew.txt", ".sheet .text", "Sinew stretches and springs back."),
]


@pytest.fixture(scope="module")
def ids(site):
    return {name: site.upload(name, content) for name, content in PAPERS.items()}


def trail_of(site, name, *steps):
    id = site.post("trails", name=name)["id"]
    for step in steps:
        site.post(f"trails/{id}/steps", **step)
    return id


def select(page, selector):
    """Drag the mouse along a line."""
    line = page.locator(selector)
    line.scroll_into_view_if_needed()
    box = line.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()


def titles(page):
    return page.locator(".steps .row a")


def test_a_trail_is_built_walked_exported_imported_and_outlasts_the_index(
    browser, site, page, ids, tmp_path
):
    for number, (name, selector, quote) in enumerate(PASSAGES, 1):
        page.goto(f"/documents/{ids[name]}")
        select(page, selector)
        page.get_by_role("button", name="Add to a trail").click()
        expect(page.locator("dialog blockquote")).to_have_text(quote)
        if number == 1:
            page.get_by_label("Name of the new trail").fill("Short bows")
            assert serious_findings(page) == []
        page.get_by_placeholder("Why it is here").fill(f"Thought {number}")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#toast")).to_have_text(f"Added to “Short bows” as step {number}.")
    page.locator("#through").get_by_role("link", name="Short bows").click()
    page.get_by_role("link", name="Walk").click()
    for number, (_, _, quote) in enumerate(PASSAGES, 1):
        expect(page.locator("#walk")).to_contain_text(f"step {number} of 3 Thought {number}")
        expect(page.locator(".current")).to_be_in_viewport()
        marked = page.locator(".hit, mark").evaluate_all(
            "marks => marks.map(mark => mark.dataset.words ?? mark.textContent).join('')"
        )
        assert marked.replace(" ", "").rstrip(".") == quote.replace(" ", "").rstrip(".")
        page.keyboard.press("ArrowRight" if number < 3 else "ArrowLeft")
    expect(page.locator("#walk")).to_contain_text("step 2 of 3")
    page.get_by_label("Back to the trail").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert download.value.suggested_filename == "Short bows.zip"
    download.value.save_as(bundle := tmp_path / "bundle.zip")
    assert PASSAGES[0][2] in zipfile.ZipFile(bundle).read("index.html").decode()

    built, home = site.get("trails/Short bows"), tmp_path / "other"
    assert [step["page"] for step in built["steps"]] == [2, 1, 1]
    with serving(home) as other, logged_in(browser, other) as theirs:
        theirs.goto("/trails")
        theirs.locator("#bundle").set_input_files(bundle)
        expect(theirs.locator("blockquote")).to_have_text([quote for *_, quote in PASSAGES])
        assert other.get("trails/Short bows") == built
        for name, *_ in PASSAGES:
            assert other.api.get(f"/api/documents/{ids[name]}/original").content == PAPERS[name]
    shutil.rmtree(home / "index")
    assert json.loads(run(home, "trail", "show", "Short bows", "--json").stdout) == built


def test_steps_are_moved_noted_branched_removed_and_suggested(site, page, ids):
    steps = [{"id": ids[name], "quote": quote} for name, _, quote in PASSAGES]
    id = trail_of(site, "Making", *steps)
    page.goto(f"/documents/{id}")
    # The note is still being saved when its step moves.
    page.get_by_label("Note on step 1").fill("Why?")
    page.get_by_label("Move step 1 down").click()
    expect(page.get_by_label("Move step 2 down")).to_be_focused()
    expect(titles(page)).to_have_text(["Horn", "bows", "sinew"])
    page.locator(".number").nth(1).drag_to(page.locator(".steps > li").first)
    expect(titles(page)).to_have_text(["bows", "Horn", "sinew"])
    page.get_by_label("Side trail of step 1").click()
    page.get_by_role("combobox").select_option(label="A new trail…")
    page.get_by_label("Name of the new trail").fill("Elasticity")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Elasticity")).to_be_visible()
    before = site.get(f"trails/{id}")
    assert [step["note"] for step in before["steps"]] == ["Why?", "", ""]
    page.get_by_label("Remove step 1").click()
    expect(titles(page)).to_have_count(2)
    page.get_by_role("button", name="Undo").click()
    expect(titles(page)).to_have_count(3)
    assert site.get(f"trails/{id}") == before
    page.get_by_label("Add Glue").click()
    expect(page.get_by_label("Note on step 4")).to_contain_text("glue.md links to sinew.txt")
    page.get_by_role("button", name="Trash").click()
    page.get_by_role("button", name="Restore").click()
    expect(titles(page)).to_have_count(4)


def test_a_stale_tab_changes_the_step_that_it_shows(site, page, ids):
    names = ("bows.pdf", "horn.md", "sinew.txt", "glue.md")
    id = trail_of(site, "Stale", *({"id": ids[name]} for name in names))
    page.goto(f"/trails/{id}")
    site.api.delete(f"/api/trails/{id}/steps/1").raise_for_status()
    site.api.patch(f"/api/trails/{id}/steps/1", json={"note": "From elsewhere"})
    page.get_by_label("Note on step 3").fill("On sinew")
    page.get_by_label("Remove step 2").click()
    expect(titles(page)).to_have_text(["sinew", "Glue"])
    page.get_by_role("button", name="Undo").click()
    expect(titles(page)).to_have_text(["Horn", "sinew", "Glue"])
    notes = [step["note"] for step in site.get(f"trails/{id}")["steps"]]
    assert notes == ["From elsewhere", "On sinew", ""]


def test_neighbours_are_listed_mapped_and_connected(page, ids):
    page.goto(f"/documents/{ids['horn.md']}")
    expect(page.locator("#related")).to_contain_text("horn.md links to sinew.txt")
    page.get_by_role("link", name="Map").click()
    page.get_by_role("link", name="sinew", exact=True).click()
    expect(page.locator(".middle h2")).to_have_text("sinew")
    expect(page.locator(".map")).to_contain_text("glue.md links to sinew.txt")
    page.goto("/?q=type:markdown")
    page.get_by_label("Select Horn").check()
    page.get_by_label("Select Glue").check()
    page.get_by_role("link", name="Connect").click()
    page.get_by_role("button", name="Save as a trail").click()
    expect(page.get_by_label("Note on step 2")).to_be_visible()
    expect(titles(page).last).to_have_text("Glue")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "dark"), (360, "light")])
def test_every_page_keeps_text_as_text_fits_and_has_no_serious_finding(
    browser, site, ids, width, scheme
):
    odd = site.upload(f"{HOSTILE.replace('/', '')}.md", f"[[sinew.txt]] {HOSTILE}".encode())
    site.api.patch(f"/api/documents/{odd}", json={"title": HOSTILE})
    step = {"id": odd, "quote": HOSTILE, "note": HOSTILE}
    id = trail_of(site, f"{HOSTILE} {width}", step, {"id": ids["sinew.txt"]})
    paths = ["/trails", f"/trails/{id}", f"/documents/{odd}?trail={id}&step=1"]
    paths += [f"/documents/{ids['sinew.txt']}/map", f"/between?start={odd}&goal={ids['glue.md']}"]
    viewport = {"width": width, "height": 800}
    with logged_in(browser, site, viewport=viewport, color_scheme=scheme) as page:
        for path in paths:
            page.goto(path)
            expect(page.locator("main")).to_contain_text(HOSTILE)
            expect(page.locator("main script, main img:not(.thumbnail img)")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert serious_findings(page) == [], path


def test_the_api_answers_as_the_library_does(site, ids):
    horn, glue = ids["horn.md"], ids["glue.md"]
    assert site.get(f"documents/{horn}/related") == run_json(site.home, "related", horn)
    chain = site.get("between", start=horn, goal=glue)["steps"]
    with Memex(site.home) as memex:
        assert [hop["id"] for hop in chain] == [hop.id for hop in memex.between(horn, glue)]
    id = trail_of(site, "Through", {"id": horn})
    assert {"id": id, "name": "Through", "steps": 1} in site.get("trails", through=horn)["trails"]
    assert site.get("trails/through/next")["hits"][0]["id"] == ids["sinew.txt"]
    assert site.api.patch("/api/trails/through", json={"name": "a/b"}).json()["name"] == "a/b"
    refused = site.api.post(f"/api/trails/{id}/steps", json={"id": horn, "quote": "Not there"})
    assert refused.status_code == 400 and "not in horn.md" in refused.text
    refused = site.api.post("/api/trails/import", content=b"no zip")
    assert refused.status_code == 422 and "not an exported trail" in refused.text
