"""Receivers on loopback: a recording one, and the real Alertmanager."""

import json
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests.support import free_port, program
from tests.support.daemon import wait_until

SECRET = "s3cr3t-path"


class Recorder(ThreadingHTTPServer):
    """Answers with `status`, or not at all while that is None. `bodies` are those that it took."""

    def __init__(self, status=200, headers=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.extra_headers = status, headers or {}
        self.bodies, self.attempts, self.closing = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        self.server.attempts.append(time.monotonic())
        if status is None:
            self.server.closing.wait()
            return
        if status == 200:
            self.server.bodies.append(json.loads(body))
        self.send_response(status)
        for name, value in ({"Content-Length": "0"} | self.server.extra_headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def alertmanager(folder, webhook_url):
    """Yields its URL. It passes every alert on to the webhook at once."""
    binary, address = program("prometheus-alertmanager", "alertmanager"), f"127.0.0.1:{free_port()}"
    route = {
        "receiver": "hook",
        "group_by": ["alertname"],
        "group_wait": "0s",
        "group_interval": "1s",
    }
    receivers = [{"name": "hook", "webhook_configs": [{"url": webhook_url}]}]
    (folder / "am.yml").write_text(yaml.safe_dump({"route": route, "receivers": receivers}))
    options = [f"--config.file={folder}/am.yml", f"--storage.path={folder}/am"]
    options += [f"--web.listen-address={address}", "--cluster.listen-address="]
    with subprocess.Popen([binary, *options], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: held_by(f"http://{address}") is not None)
            yield f"http://{address}"
        finally:
            process.kill()


def held_by(url):
    """The alerts that an Alertmanager holds to be firing; None while it is not up."""
    try:
        with urllib.request.urlopen(f"{url}/api/v2/alerts", timeout=30) as answer:
            return json.load(answer)
    except OSError:
        return None
