"""A local `POST /_in` that misbehaves on request."""

import gzip
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DROP = "drop"


class Request(NamedTuple):
    path: str
    headers: dict
    lines: list[str]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        with server.lock:
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, dict(self.headers), body.decode().split("\n")[:-1])
        server.requests.append(request)
        answer = server.answer(request)
        with server.lock:
            server.in_flight -= 1
        if answer == DROP:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        status, text, headers = answer if isinstance(answer, tuple) else (answer, "{}", {})
        if status == 200:
            server.taken.append(request.lines)
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def cmwell(answer=lambda request: 200):
    """`answer` gives a status, (status, text, headers) or DROP. `at` holds host and port."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.lock = answer, threading.Lock()
        server.requests, server.taken = [], []
        server.in_flight = server.most_in_flight = 0
        server.at = {"host": "127.0.0.1", "port": server.server_port}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
