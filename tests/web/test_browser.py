import re

import pytest
from playwright.sync_api import expect

from tests.support.household import letter, mail
from tests.support.scans import ENGLISH, scanned_pdf, text_pdf
from tests.support.web import HOSTILE, logged_in, serious_findings, serving


@pytest.fixture(scope="module", autouse=True)
def papers(site):
    for number in range(24):
        text = f"# Gas bill {number}\n\nDate: {number % 3 + 1} May {2020 + number % 3}\n\nMeter."
        site.upload(f"gas-{number}.md", text.encode(), tag=["gas"])
    pages = [f"Page {n}. {'The walnut clause.' * (n in (2, 9, 30))}" for n in range(1, 31)]
    return {
        "book": site.upload("book.pdf", letter("Office", "The book", "1 June 2019", *pages)),
        "mail": site.upload("visit.eml", mail("A visit", "Soon.", attachments={"a.txt": b"Hi."})),
        "broken": site.upload("broken.pdf", text_pdf("cut")[:300]),
        "locked": site.upload("locked.pdf", text_pdf("A loquat.", password="sesame")),
    }


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    expect(page.locator("#results")).to_have_attribute("data-query", re.compile(re.escape(words)))


def count(page):
    return page.locator("#results h1")


def test_upload_a_scan_find_it_with_a_typo_land_on_the_page_tag_it_and_filter(browser, tmp_path):
    scan = scanned_pdf(ENGLISH, "The greenhouse will be delivered on Friday morning.")
    with serving(tmp_path) as site, logged_in(browser, site) as page:
        expect(page.get_by_role("heading", name="Your memex is empty")).to_be_visible()
        expect(page.get_by_text(str(tmp_path / "inbox"))).to_be_visible()
        assert serious_findings(page) == []
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose files").click()
        chooser.value.set_files(
            [
                {"name": "scan.pdf", "mimeType": "application/pdf", "buffer": scan},
                {"name": "other.txt", "mimeType": "text/plain", "buffer": b"Something else."},
            ]
        )
        expect(page.locator("#uploads small")).to_have_text(["Added", "Added"])
        expect(page.locator(".hits")).to_contain_text("garden wall")

        page.get_by_role("searchbox").press_sequentially("grenhouse")
        expect(page.locator(".hits mark")).to_have_text("greenhouse")
        expect(page.locator(".hits")).to_contain_text("page 2")
        assert serious_findings(page) == []
        page.locator(".hits h2 a").click()

        hit = page.locator('.sheet[data-page="2"] .hit.current')
        expect(hit).to_have_attribute("data-words", "greenhouse")
        expect(hit).to_be_in_viewport()
        expect(page.get_by_alt_text("Page 2")).to_have_js_property("naturalWidth", 1600)
        page.get_by_label("Tags").fill("garden, to do")
        page.keyboard.press("Enter")
        expect(page.locator("#tags a")).to_have_text(["garden", "to do"])
        assert serious_findings(page) == []

        page.get_by_label("Back to the results").click()
        expect(page.get_by_role("searchbox")).to_have_value("grenhouse")
        expect(page.locator(".hits .tag")).to_have_text(["garden", "to do"])
        page.get_by_role("searchbox").fill("")
        expect(count(page)).to_have_text("2 documents")
        page.get_by_label("Filter by tag").get_by_role("link", name="to do 1").click()
        expect(page.locator(".hits h2")).to_have_text(["scan"])
        assert page.url == f"{site.url}/?tag=to+do"


def test_the_address_holds_the_state_and_back_works(page):
    search(page, "metre OR meter")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".hits li")).to_have_count(4)
    page.get_by_label("2021: 8 documents").click()
    expect(count(page)).to_have_text("8 documents")
    expect(page.get_by_label("May: 8 documents")).to_be_visible()
    page.get_by_label("2022: 8 documents").click(modifiers=["Shift"])
    expect(count(page)).to_have_text("16 documents")
    page.get_by_label("Sort").select_option("oldest")
    expect(page).to_have_url(re.compile("date=2021..2022&sort=oldest"))
    page.reload()
    expect(page.locator(".hits time").first).to_have_text("2 May 2021")
    for _ in range(3):
        page.go_back()
    expect(page.locator(".hits li")).to_have_count(4)
    page.go_back()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_a_search_is_saved_used_and_forgotten(page):
    page.goto("/?q=meter&date=2020")
    page.get_by_label("Save this search").first.click()
    page.get_by_role("textbox", name="Name").fill("Gas & more")
    page.keyboard.press("Enter")
    saved = page.get_by_role("link", name="Gas & more")
    expect(saved).to_be_visible()
    page.goto("/")
    saved.click()
    expect(count(page)).to_have_text("8 documents")
    page.get_by_label("Forget the search").click()
    expect(saved).to_be_hidden()


def test_many_results_are_tagged_trashed_and_brought_back(site, page):
    search(page, "meter")
    for key in ("Enter", "x", "j", "x", "t", *"pair", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".hits .tag", has_text="pair")).to_have_count(2)
    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Select all 24").click()
    expect(page.locator("#bulk")).to_contain_text("24 selected")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Trash").click()
    expect(count(page)).to_have_text("0 documents")
    assert len(site.get("trash")) == 24
    page.get_by_role("button", name="Undo").click()
    expect(count(page)).to_have_text("24 documents")


def test_hits_are_stepped_through_across_pages(page, papers):
    page.goto(f"/documents/{papers['book']}?q=walnut&page=9")
    for key, place, number in (("Shift", 2, 9), ("n", 3, 30), ("n", 1, 2), ("p", 3, 30)):
        page.keyboard.press(key)
        expect(page.locator("#stepper output")).to_have_text(f"{place} of 3")
        expect(page.locator(f'[data-page="{number}"] .current')).to_be_in_viewport()
    page.get_by_role("spinbutton").fill("15")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("Page 15")).to_be_in_viewport()
    expect(page).to_have_url(re.compile("page=15"))


def test_a_document_is_edited_downloaded_and_deleted(site, page):
    id = site.upload("lease.txt", b"The lease of the allotment.")
    page.goto(f"/documents/{id}")
    page.get_by_label("Date").fill("2018-03-04")
    page.get_by_placeholder("Your own words").fill("Renew it")
    page.get_by_label("Title").fill("Allotment")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Allotment")
    assert site.found("renew date:2018-03-04") == [id]
    with page.expect_download() as download:
        page.keyboard.press("d")
    assert download.value.suggested_filename == "lease.txt"
    page.keyboard.press("#")
    expect(page.get_by_text("This document is in the trash.")).to_be_visible()
    page.keyboard.press("a")
    page.get_by_role("button", name="Delete…").click()
    expect(page.get_by_role("dialog")).to_contain_text("lease.txt")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("The trash is empty.")).to_be_visible()
    assert site.api.get(f"/api/documents/{id}").status_code == 404


def test_a_tab_that_is_returned_to_shows_edits_from_elsewhere_and_keeps_its_own(site, page):
    id = site.upload("deed.txt", b"The deed of the shed.")
    page.goto(f"/documents/{id}")
    page.get_by_label("Title").fill("Half typ")
    site.api.patch(f"/api/documents/{id}", json={"note": "Newer", "title": "Other"})
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_placeholder("Your own words")).to_have_value("Newer")
    expect(page.get_by_label("Title")).to_have_value("Half typ")


def test_a_hit_that_was_not_read_says_why(page):
    page.goto("/?q=status:failed")
    expect(page.locator(".hits")).to_contain_text("Not read. The PDF is damaged")


def test_a_wide_table_keeps_its_amounts_whole_on_a_phone(site, page):
    row = "|" + "1234.50|" * 9 + "\n"
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"/documents/{site.upload('sums.md', (row + '|-' * 9 + chr(10) + row).encode())}")
    assert page.locator(".prose td").first.bounding_box()["height"] < 50
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_trash_is_emptied(site, page):
    site.post("trash", ids=[site.upload(f"{n}.txt", f"Rubbish {n}".encode()) for n in (1, 2)])
    page.goto("/activity")
    page.get_by_role("button", name="Empty the trash").click()
    expect(page.get_by_role("dialog")).to_contain_text("This deletes 2 documents")
    assert len(site.get("trash")) == 2
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("The trash is empty.")).to_be_visible()


def test_files_and_folders_are_dropped_and_notes_written_on_any_page(site, page, tmp_path):
    for name in ("loose.txt", "Orchard/trees/deep.txt", "Orchard/.hidden"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"A kumquat in {name}")
    page.goto("/views")
    files = [str(tmp_path / name) for name in ("loose.txt", "Orchard")]
    drag = {"x": 400, "y": 400, "data": {"items": [], "files": files, "dragOperationsMask": 1}}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", drag | {"type": step})
    expect(page.locator("#uploads")).to_contain_text("2 files taken in")
    assert len(site.found("path:orchard")) == 1
    page.keyboard.press("c")
    page.keyboard.type("Buy a kumquat")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Note saved.")).to_be_visible()
    assert len(site.found("kumquat")) == 3


def test_views_drill_down_to_documents(page):
    page.goto("/views")
    page.get_by_label("Chart").get_by_label("2020: 8 documents").click()
    page.get_by_label("May: 8 documents").click()
    page.get_by_label("1: 8 documents").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("By date › 2020 › May › 1")
    expect(page.get_by_role("link", name="Gas bill")).to_have_count(8)


def test_activity_is_live_and_retries(site, page):
    page.goto("/activity")
    failures = page.locator("#failures")
    expect(failures).to_contain_text("The PDF is damaged")
    expect(page.locator("#followers")).to_contain_text("Up to date")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#toast")).to_have_text("Reading again.")
    (site.home / "inbox" / "later.pdf").write_bytes(text_pdf("Later.", password="other"))
    expect(failures).to_contain_text("later")
    page.get_by_label("Password of locked.pdf").fill("sesame")
    page.keyboard.press("Enter")
    expect(failures.get_by_role("link", name="locked")).to_be_hidden()


def test_names_text_and_metadata_stay_text(site, page):
    body = f"<p>A tamarind</p>{HOSTILE}</script><img src='http://remote.invalid/a'>"
    name = HOSTILE.replace("/", "")
    id = site.upload(f"{name}.eml", mail(HOSTILE, f"tamarind {HOSTILE}", html=body), tag=[HOSTILE])
    site.api.patch(f"/api/documents/{id}", json={"note": HOSTILE})
    site.post("searches", name=HOSTILE, query=HOSTILE)
    shows = [f"/documents/{id}?q=img&show={show}" for show in ("formatted", "text", "metadata")]
    for path in ("/?q=tamarind", f"/?q={HOSTILE}", "/views/by_tag", *shows):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("main script, main img:not(.thumbnail img)")).to_have_count(0)
    expect(page.get_by_placeholder("Your own words")).to_have_value(HOSTILE)


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_page_fits_and_has_no_serious_finding(browser, site, papers, width, scheme):
    paths = ["/?q=meter&date=2020", "/?q=date:3/4/2017", "/views", "/views/by_type", "/activity"]
    paths += ["/playground"]
    paths += [f"/documents/{papers[name]}?q=walnut" for name in ("book", "mail", "broken")]
    paths += [f"/documents/{papers['book']}?q=walnut&show={show}" for show in ("text", "metadata")]
    viewport = {"width": width, "height": 800}
    with logged_in(browser, site, viewport=viewport, color_scheme=scheme) as page:
        for path in paths:
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert serious_findings(page) == [], path
        page.keyboard.press("?")
        assert serious_findings(page) == []
