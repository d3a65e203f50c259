import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memex.flow.context import Context
from memex.flow.flux import run_text


@pytest.fixture
def flux(tmp_path):
    """Run a script in `tmp_path`, with these files there, and return what it prints."""

    def run(script, files=None, **variables):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if type(content) is str else content)
        context = Context(tmp_path, variables, out=io.StringIO(), log=io.StringIO())
        run_text(script, context, "a.flux")
        return context.out.getvalue()

    return run


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.headers, body))
        answer = self.server.answers.get(self.path, (404, {}, b"no such page"))
        if callable(answer):
            return answer(self)
        status, headers, content = answer
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    """`answers` maps a path to (status, headers, body), or to a function of the handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests, server.ended = {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()
