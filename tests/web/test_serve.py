import os
import signal
import socket
import subprocess

import httpx
import psutil

from tests.support.running import MEMEX, eventually, run
from tests.support.web import serving


def test_serve_listens_on_loopback_watches_and_logs_no_token(tmp_path):
    with open(tmp_path / "errors", "w") as errors, serving(tmp_path / "h", stderr=errors) as site:
        listening = psutil.Process(site.process.pid).net_connections()
        assert [each.laddr.ip for each in listening if each.status == "LISTEN"] == ["127.0.0.1"]
        assert site.token == (site.home / "token").read_text()
        site.api.get(site.link)
        (site.home / "inbox" / "note.txt").write_text("A dropped pomegranate.")
        eventually(lambda: site.found("pomegranate"))
    assert site.process.returncode == 0
    logs = (tmp_path / "errors").read_text() + (site.home / "memex.log").read_text()
    assert "note.txt" in logs and site.token not in logs and "Traceback" not in logs


def test_the_journal_gets_no_token(tmp_path):
    with open(tmp_path / "journal", "w") as journal:
        stream = os.fstat(journal.fileno())
        environment = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        command = [MEMEX, "--home", tmp_path / "h", "serve", "--port", "0"]
        with subprocess.Popen(command, stdout=journal, env=environment) as process:
            try:
                eventually(lambda: "Ctrl-C" in (tmp_path / "journal").read_text())
            finally:
                process.terminate()
    logged = (tmp_path / "journal").read_text()
    assert "http://127.0.0.1:" in logged and (tmp_path / "h/token").read_text() not in logged


def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} is in use" in run(tmp_path, "serve", "--port", port, status=1).stderr


def test_stopping_does_not_wait_for_an_upload_and_keeps_none_of_it(tmp_path):
    with serving(tmp_path, stderr=subprocess.PIPE) as site:
        with socket.create_connection(("127.0.0.1", httpx.URL(site.url).port)) as upload:
            upload.sendall(
                b"POST /api/documents?name=half.txt HTTP/1.1\r\nHost: localhost\r\n"
                b"Authorization: Bearer %s\r\nContent-Length: 999\r\n\r\nhalf" % site.token.encode()
            )
            eventually(lambda: list(tmp_path.glob("staging/*/stream")))
            site.process.send_signal(signal.SIGTERM)
            assert site.process.wait(20) == 0
        assert "Traceback" not in site.process.stderr.read()
    assert not list(tmp_path.glob("processed/??/*"))


def test_changed_settings_take_effect_and_limit_uploads(tmp_path):
    with serving(tmp_path) as site:
        port = httpx.URL(site.url).port
        (tmp_path / "memex.toml").write_text("[web]\nupload_mb = 1\n")
        while "Ctrl-C" not in (line := site.process.stdout.readline()):
            assert line
            port = httpx.URL(line.split()[-1]).port if line.startswith("Open") else port
        address = f"http://127.0.0.1:{port}/api/documents?name=large.bin"
        for content in (bytes(2 << 20), iter([bytes(1 << 16)] * 32)):
            refusal = site.api.post(address, content=content)
            assert refusal.status_code == 413 and "web.upload_mb" in refusal.json()["error"]
        assert site.api.post(address, content=bytes(1 << 20)).json()["added"] == 1


def test_an_empty_host_does_not_mean_every_address(tmp_path):
    assert "host is empty" in run(tmp_path, "serve", "--host", "", status=1).stderr
