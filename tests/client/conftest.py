import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from streameval.client import sender


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def events(self):
        return [json.loads(line) for line in self.body.splitlines()]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if size > self.server.largest:
            self.wfile.write(self.server.answer(413))
            return
        request = Request(self.path, dict(self.headers), self.rfile.read(size))
        self.server.requests.append(request)
        self.server.contacted.set()
        self.server.answering.wait(30)
        if self.server.script:
            self.wfile.write(self.server.script.popleft())
        else:
            self.server.events += request.events
            counts = {"accepted": len(request.events), "rejected": 0, "errors": []}
            self.wfile.write(self.server.answer(200, json.dumps(counts)))


class Server(ThreadingHTTPServer):
    """Gives the raw answers in `script`, then behaves. It stalls while `answering` is clear."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.events = deque(), [], []
        self.largest = 1 << 30
        self.contacted, self.answering = threading.Event(), threading.Event()
        self.answering.set()

    @staticmethod
    def answer(status, body="", headers=""):
        return f"HTTP/1.1 {status} X\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()

    def handle_error(self, request, client_address):
        """A client that gave up has closed its socket, as these tests intend."""


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def short_pauses_and_no_token(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_PAUSE", 0.001)
    monkeypatch.delenv("STREAMEVAL_TOKEN", raising=False)
