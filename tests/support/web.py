"""`memex serve` as a process, and a real Chromium on its pages."""

import re
import shutil
from contextlib import contextmanager

import httpx
import pytest

from tests.support.running import daemon, eventually

HOSTILE = "<img src=x onerror=alert(1)>\"'</textarea><script>alert(1)"


class Site:
    """A running web app. `api` is a client that has the token."""

    def __init__(self, home, process):
        self.home, self.process = home, process
        self.link, self.url, self.token = re.search(
            r"((http://\S+)/\?token=(\S+))", process.greeting
        ).groups()
        self.api = self.client(headers={"Authorization": f"Bearer {self.token}"})

    def client(self, **options):
        return httpx.Client(base_url=self.url, trust_env=False, timeout=120, **options)

    def get(self, path, **params):
        return self.api.get(f"/api/{path}", params=params or None).raise_for_status().json()

    def post(self, path, **body):
        return self.api.post(f"/api/{path}", json=body).raise_for_status().json()

    def upload(self, name, content, **params):
        """Add a file, wait until it has been read, and give its id."""
        sent = self.api.post("/api/documents", params={"name": name, **params}, content=content)
        (id,) = sent.raise_for_status().json()["ids"]
        eventually(lambda: self.get(f"documents/{id}")["status"] != "pending")
        eventually(lambda: not self.get("status")["followers"]["embedded"]["lag"])
        return id

    def found(self, query):
        return [hit["id"] for hit in self.get("search", q=query)["hits"]]


@contextmanager
def serving(home, *arguments, **options):
    with daemon(home, "serve", "--port", "0", *arguments, **options) as process:
        site = Site(home, process)
        with site.api:
            yield site


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@contextmanager
def logged_in(browser, site, **options):
    """A tab. It fails if the console shows an error, or anything is asked of another server."""
    with browser.new_context(base_url=site.url, **options) as context:
        context.set_default_timeout(60_000)
        page, faults = context.new_page(), []
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(site.url) or faults.append(r.url))
        page.goto(site.link)
        yield page
        assert faults == []


def serious_findings(page):
    """What axe holds against a page."""
    from axe_playwright_python.sync_playwright import Axe

    return [
        (violation["id"], node["html"])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
