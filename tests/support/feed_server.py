"""A feed server on loopback, which honours conditional requests and can misbehave."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape


def rss(*items, title="Daily News"):
    body = "".join(
        f"<item>{''.join(f'<{name}>{escape(text)}</{name}>' for name, text in item.items())}</item>"
        for item in items
    )
    channel = f"<channel><title>{title}</title><link>https://news.example/</link>{body}</channel>"
    return f'<?xml version="1.0" encoding="UTF-8"?><rss version="2.0">{channel}</rss>'.encode()


def item(number, **fields):
    return {
        "guid": f"urn:story:{number}",
        "title": f"Story {number}",
        "link": f"https://news.example/{number}",
        "description": f"What happened on day {number}",
    } | fields


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        page = server.pages.get(self.path.partition("?")[0], 404)
        if page == "hang":
            server.answers.append(page)
            server.closing.wait()
            return
        status, body = (page, b"") if isinstance(page, int) else (200, page)
        if server.validator == "ETag":
            mark, asked = f'"{hashlib.sha256(body).hexdigest()}"', "If-None-Match"
        else:
            mark, asked = f"Mon, 01 Jan {2000 + len(body)} 00:00:00 GMT", "If-Modified-Since"
        if status == 200 and self.headers[asked] == mark:
            status, body = 304, b""
        server.answers.append(status)
        server.authorization = self.headers["Authorization"]
        self.send_response(status)
        self.send_header(server.validator, mark)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def feed_server():
    """`pages` maps a path to its bytes, to a status, or to "hang"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.pages, server.answers, server.validator = {}, [], "ETag"
        server.closing = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
