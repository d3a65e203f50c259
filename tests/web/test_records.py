from playwright.sync_api import expect

from memex import Memex
from memex.document import Record
from tests.support.web import HOSTILE, serious_findings


def test_a_record_is_shown_by_its_fields_and_they_stay_text(site, page):
    fields = {
        "title": "A medlar",
        HOSTILE: [HOSTILE, {"ripe": True}],
        "link": 'https://example.org/"onclick="1',
        "script": "javascript:alert(1)",
        "label": {"@value": "Mispel", "@language": "de"},
    }
    with Memex(site.home) as memex:
        memex.write_records("fruit trees", [Record("m/1", fields)])
    page.goto("/?q=mispel")
    page.get_by_role("link", name="A medlar").click()
    expect(page.locator("dd mark")).to_have_text("Mispel")
    expect(page.locator(".prose dt")).to_have_text(
        ["title", HOSTILE, "ripe", "link", "script", "label"]
    )
    expect(page.locator(".prose a")).to_have_attribute("href", fields["link"])
    expect(page.locator("main script, main img")).to_have_count(0)
    assert serious_findings(page) == []
    with page.expect_download():
        page.keyboard.press("d")
    page.get_by_role("link", name="fruit trees").click()
    expect(page.locator(".hits h2")).to_have_text("A medlar")
