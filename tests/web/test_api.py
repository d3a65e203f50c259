import hashlib
import io
import random
import socket
import zipfile

import httpx
import pytest

from tests.support.running import eventually, run_json
from tests.support.scans import text_pdf


def test_answers_are_those_of_the_command_line(site):
    id = site.upload("Bills/water.txt", b"The water meter was read on Saturday.", tag=["bills"])
    assert site.found("caturday") == site.found("path:bills") == [id]
    assert site.get("search", q="caturday") == run_json(site.home, "search", "caturday")
    assert site.get(f"documents/{id[:8]}") == run_json(site.home, "show", id)
    rows = site.get("views/by_tag", key="bills", reduce=False)
    assert rows == run_json(site.home, "view", "by_tag", "--key", "bills", "--no-reduce")
    assert rows["rows"] == [{"id": id, "key": "bills", "value": "water.txt"}]


def test_an_upload_comes_back_whole_under_its_name_and_time(site):
    content = random.Random(1).randbytes(9_000_000)
    chunks = (content[at : at + 70_001] for at in range(0, len(content), 70_001))
    id = site.upload('../../Köln "1"\r\n.bin', chunks, mtime=1_300_000_000)
    assert id == hashlib.sha256(content).hexdigest()
    assert site.get(f"documents/{id}")["date"].startswith("2011-03")
    download = site.api.get(f"/api/documents/{id}/original")
    assert download.content == content
    assert download.headers["content-disposition"].endswith("''K%C3%B6ln%20%221%22%0D%0A.bin")


def test_an_upload_that_is_cut_off_stores_nothing(site):
    with socket.create_connection(("127.0.0.1", httpx.URL(site.url).port)) as upload:
        upload.sendall(
            b"POST /api/documents?name=cut.txt HTTP/1.1\r\nHost: localhost\r\n"
            b"Authorization: Bearer %s\r\nContent-Length: 999\r\n\r\ncut" % site.token.encode()
        )
        eventually(lambda: list(site.home.glob("staging/*/stream")))
    eventually(lambda: not list(site.home.glob("staging/*/stream")))
    assert site.found("name:cut") == []


def test_a_form_is_not_mistaken_for_the_file(site):
    answer = site.api.post("/api/documents?name=a.txt", files={"file": b"words"})
    assert answer.status_code == 415


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("page.html", b"<!doctype html><script>alert(1)</script>"),
        ("picture.svg", b"<svg xmlns='http://www.w3.org/2000/svg'><script>1</script></svg>"),
        ("code.js", b"alert(1)"),
    ],
)
def test_a_stored_file_is_only_ever_a_download(site, name, content):
    headers = site.api.get(f"/api/documents/{site.upload(name, content)}/original").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment")
    assert headers["content-security-policy"].startswith("sandbox")


def test_a_note_is_edited_trashed_restored_and_purged(site):
    (id,) = site.post("notes", text="# Plant/water the quince\nSoon. #garden")["ids"]
    note = site.get(f"documents/{id}")
    assert (note["file_name"], note["tags"]) == ("Plant-water the quince.md", ["garden"])
    site.api.patch(f"/api/documents/{id}", json={"date": "2020-02-29", "note": "medlar"})
    site.post("tags", ids=site.get("select", q="quince")["ids"], add=["fruit"], remove=["garden"])
    assert site.found("medlar tag:fruit -tag:garden date:2020") == [id]
    site.post("trash", ids=[id])
    assert site.found("quince") == [] and [each["_id"] for each in site.get("trash")] == [id]
    site.post("restore", ids=[id])
    site.post("purge", ids=[id], dry_run=True)
    assert site.found("quince") == [id]
    site.post("purge", ids=[id])
    assert site.api.get(f"/api/documents/{id}").status_code == 404


def test_commas_separate_typed_tags_but_not_those_of_a_list(site):
    ids = [site.upload("tagged.txt", b"A medlar.", tag=["Smith, John"])]
    assert site.post("tags", ids=ids, add="a, b,")[0]["tags"] == ["Smith, John", "a", "b"]
    assert site.post("tags", ids=ids, remove="Smith, John")[0]["tags"] == ["a", "b"]


def test_a_locked_file_is_listed_and_read_with_its_password(site):
    id = site.upload("locked.pdf", text_pdf("The gooseberry clause.", password="sesame"))
    assert [each["_id"] for each in site.get("status/locked")] == [id]
    assert site.api.get(f"/api/documents/{id}/thumbnail").status_code == 204
    site.post("retry", ids=[id], password="sesame")
    assert eventually(lambda: site.found("gooseberry")) == [id]
    assert "<mark>gooseberry</mark>" in site.api.get(f"/documents/{id}?q=gooseberry").text


def test_members_and_their_container_link_to_each_other(site):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("inner.txt", "A packed damson.")
    outer = site.upload("outer.zip", file.getvalue())
    (inner,) = [each["_id"] for each in site.get(f"documents/{outer}/children")]
    assert f'href="/documents/{inner}"' in site.api.get(f"/documents/{outer}").text
    assert f'href="/documents/{outer}"' in site.api.get(f"/documents/{inner}").text


def test_earlier_versions_are_listed(site):
    ids = []
    for text in ("A greengage.", "A greengage. And more."):
        (site.home / "inbox" / "growing.txt").write_text(text)
        ids.append(hashlib.sha256(text.encode()).hexdigest())
        eventually(lambda: site.found("greengage") == ids[-1:])
    assert [each["_id"] for each in site.get(f"documents/{ids[1]}/versions")] == ids[:1]
    assert f'href="/documents/{ids[0]}"' in site.api.get(f"/documents/{ids[1]}").text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "search?q=date:03/04/2017", None, 400, "two ways"),
        ("GET", "search?limit=-1", None, 422, "query.limit"),
        ("GET", "views/by_tga", None, 404, "by_tga"),
        ("GET", f"views/by_tag?key={'[' * 3000}", None, 400, "nested"),
        ("GET", "documents/zzz", None, 404, "zzz"),
        ("POST", "notes", b'{"text": " "}', 400, "empty"),
        ("POST", "notes", b'{"text": "x", "\\ud800": 1}', 422, "body"),
        ("POST", "notes", b"[" * 100_000, 400, "body"),
        ("POST", "trash", b'{"ids": [""]}', 404, "No document"),
        ("POST", "notes", bytes(9_000_000), 413, "Large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_its_cause(site, method, path, body, status, words):
    headers = {"Content-Type": "application/json"}
    answer = site.api.request(method, f"/api/{path}", content=body, headers=headers)
    assert answer.status_code == status and words in answer.text
