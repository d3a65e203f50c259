"""Reading on a real Tika 3 server, and on a fake for Tika 4's replies and for faults."""

import json
import os
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memex.errors import UnavailableError
from memex.extract.read import read_fully
from memex.extract.tika import client as tika_client
from memex.extract.tika import server as tika_server
from memex.stack.tika import TikaServer
from memex.workers.pool import Pool
from tests.support import scans
from tests.support.couch import free_port
from tests.support.files import docx_file, zip_file
from tests.support.reading import Reader, text_of
from tests.support.servers import shared_server

DOCX = docx_file("A letter")


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def read_all(reader, tmp_path):
    """The final reading, with every file and all OCR left to the real server."""
    tika = {"url": shared_server(TikaServer).url, "all_files": True}
    # Without language data, memex's own OCR could read nothing.
    ocr = {"data": str(tmp_path), "languages": ["eng", "chi_sim", "deu"]}
    with Pool(reader.job("").settings.limits, tmp_path) as pool:
        yield lambda *file: read_fully(reader.job(*file, tika=tika, ocr=ocr), pool)


@pytest.fixture
def fake():
    """`fake(status, body)` starts a server that answers every PUT so, and gives its settings."""
    with ExitStack() as ending:

        def start(status, body, silence=0, certificate=None):
            class Handler(BaseHTTPRequestHandler):
                def do_PUT(self):
                    self.rfile.read(int(self.headers["Content-Length"]))
                    time.sleep(silence)
                    if not silence:
                        self.answer(status, body if isinstance(body, str) else json.dumps(body))

                def do_GET(self):
                    self.answer(200, "Apache Tika 4.0.0")

                def answer(self, status, text):
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(text.encode())

            server = ending.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            if certificate:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(certificate)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            ending.callback(server.shutdown)
            return {"url": f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"}

        yield start


def test_the_server_reads_what_has_no_direct_reader(reader):
    tika = {"url": shared_server(TikaServer).url + "/"}
    found = reader(docx_file("Grüße 😀 数据"), '信\r\nX: ".docx', tika=tika)
    assert (found.status, found.pages) == ("ok", ["Grüße 😀 数据"])
    assert "org.apache.tika.parser.DefaultParser" in found.metadata["X-TIKA:Parsed-By"]
    assert "X-TIKA:content" not in found.metadata
    assert tika_client.version(reader.job("", tika=tika).settings).startswith("Apache Tika 3.3.")


def test_the_server_does_no_ocr_unless_it_is_given_all_files(reader):
    tika = {"url": shared_server(TikaServer).url}
    for scan in (scans.scanned_pdf(scans.ENGLISH), scans.image_file(scans.ENGLISH)):
        assert tika_server.read(reader.job(scan, tika=tika)).pages == []


def test_pages_stay_apart_and_members_stay_out(read_all):
    pdf = scans.text_pdf("one <b> & two", "", "three", title="Garden wall")
    found = read_all(scans.joined_pdf(pdf, attachments={"inner.txt": b"enclosed"}), "a.pdf")
    assert found.pages == ["one <b> & two", "", "three"]
    assert found.has_members and found.metadata["pdf:PDFVersion"]


def test_a_containers_text_lacks_that_of_its_members(reader):
    job = reader.job(zip_file({"a.txt": "enclosed"}), tika={"url": shared_server(TikaServer).url})
    assert tika_server.read(job).pages == ["a.txt"]


def test_scans_are_recognised_once_in_their_languages(read_all):
    def stamped(canvas):
        canvas.drawInlineImage(scans.scan(scans.GERMAN), 0, 0, 432, 288)
        scans.typed("Received by the front office", y=10)(canvas)

    parts = (
        scans.text_pdf("A typed cover page"),
        scans.scanned_pdf(scans.CHINESE, scans.scan(scans.ENGLISH).rotate(180)),
        scans.drawn_pdf(stamped, size=(432, 288)),
    )
    found = read_all(scans.joined_pdf(*parts), "scan.pdf")
    assert (found.status, found.reason) == ("ok", None)
    cover, chinese, english, german = found.pages
    assert cover == "A typed cover page"
    assert "工作人员" in chinese and english.count("garden wall") == 1
    assert "größeren" in german and german.count("front office") == 1


def test_pictures_are_recognised_alone_and_inside_office_files(read_all):
    picture = scans.image_file(scans.ENGLISH)
    heic = scans.image_file(scans.ENGLISH, format="HEIF")
    for file in ((heic, "a.heic"), (docx_file("Enclosed", [picture]), "a.docx")):
        assert text_of(read_all(*file)).count("garden wall") == 1


def test_locked_is_not_failed(reader):
    tika = {"url": shared_server(TikaServer).url}
    locked = scans.text_pdf("The secret", password="sesame")

    def read(data, password=None):
        return tika_server.read(reader.job(data, "a.pdf", password, tika=tika))

    assert (read(locked).status, read(locked, "wrong").status) == ("locked", "locked")
    assert read(locked, "sesame").pages == ["The secret"]
    assert read(scans.text_pdf("Cut off")[:300]).status == "failed"


def test_replies_of_tika_4(reader, fake):
    parts = [
        {"tk:content": "\nA letter\n", "dc:title": "Wall", "tk:resource-name": "file.docx"},
        {"tk:content": "A table inside"},
        {"tk:content": "A picture", "tk:parsed-by": ["a.b.ocr.TesseractOCRParser"]},
    ]
    found = reader(DOCX, "a.docx", tika=fake(200, parts))
    assert found.pages == ["A letter\n\nA table inside"]
    assert found.metadata["dc:title"] == "Wall" and "tk:content" not in found.metadata
    error = [{"tk:exception:container-exception": "a.b.EncryptedDocumentException: no"}]
    assert reader(DOCX, "a.docx", tika=fake(200, error)).status == "locked"


@pytest.mark.parametrize(
    ("status", "body", "outcome", "cause"),
    [
        (503, "", "pending", "busy or restarting"),
        (429, "", "pending", "busy or restarting"),
        (401, "", "pending", "status 401"),
        (200, "<html>A router</html>", "pending", "Check tika.url"),
        (503, {"status": "OOM"}, "failed", "OOM"),
        (413, "", "failed", "too large"),
        (422, "", "failed", "status 422"),
    ],
)
def test_a_file_waits_for_the_servers_faults_and_fails_by_its_own(
    reader, fake, status, body, outcome, cause
):
    found = reader("Some words", "a.txt", tika=fake(status, body) | {"all_files": True})
    assert found.status == outcome and cause in found.reason


def test_a_file_that_hangs_a_healthy_server_fails(reader, fake):
    tika = fake(200, [{}], silence=0.6) | {"all_files": True}
    found = reader("Some words", "a.txt", tika=tika, limits={"parse_seconds": 0.2})
    assert found.status == "failed" and "took more than" in found.reason


def test_a_server_without_tesseract_leaves_a_scan_unread(reader, fake, tmp_path):
    tika = fake(200, [{"Content-Type": "image/png"}]) | {"all_files": True}
    job = reader.job(scans.image_file(scans.ENGLISH), "a.png", tika=tika)
    with (
        Pool(job.settings.limits, tmp_path) as pool,
        pytest.raises(UnavailableError, match="no Tesseract"),
    ):
        read_fully(job, pool)


def test_tls_is_checked_and_proxies_are_passed_by(reader, fake, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=tika -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True)
    tika = fake(200, [{"X-TIKA:content": "Over TLS"}], certificate=pem)
    assert "TLS certificate" in reader(DOCX, "a.docx", tika=tika).reason
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert reader(DOCX, "a.docx", tika=tika).pages == ["Over TLS"]


@pytest.mark.parametrize("start", ["http://me:hun%40ter2@", "me:hunter2@"])
def test_a_closed_port_starts_nothing_writes_nothing_and_tells_no_secret(tmp_path, start):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    variables = {
        "TMPDIR": str(temporary),
        "MEMEX_TIKA__URL": f"{start}127.0.0.1:{free_port()}",
        # Should the package try its download, it gets nowhere.
        "TIKA_SERVER_JAR": (tmp_path / "absent.jar").as_uri(),
    }
    code = "import memex.config as c, memex.extract.tika.client as t; t.version(c.Home().settings)"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert "UnavailableError" in done.stderr and "ter2" not in done.stderr
    assert not list(temporary.iterdir())
