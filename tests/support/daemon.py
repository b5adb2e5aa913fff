"""A real daemon in its own process, on loopback, for tests and benchmarks.

with Daemon(tmp_path, {"windows": ["1h"]}) as daemon:
    daemon.post([{"score": 0.9, "label": 1}])
    assert daemon.result()["metrics"]["events"] == 1
"""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import yaml
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
_READY = re.compile(r"is ready on (https?)://\S+:(\d+)")
_WITHOUT_DISK = (
    "import sys, pathlib, streameval.daemon as daemon;"
    "daemon.serve(pathlib.Path(sys.argv[1]), sys.argv[2], None)"
)


def wait_until(condition, seconds=60):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


def json_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Daemon:
    """`config` is a mapping or YAML text. Config, data and log are kept in `folder`, and a restart
    keeps the port. `token` goes with every request, and `tls` is the client's SSL context.
    """

    def __init__(
        self, folder, config=None, *, host="127.0.0.1", env=None, durable=True, token=None, tls=None
    ):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config_path = self.folder / "config.yaml"
        self.data_dir = self.folder / "data"
        self.log_path = self.folder / "daemon.log"
        self.host, self.port = host, 0
        self.env, self.durable, self.token, self.tls = env or {}, durable, token, tls
        self.process = None
        self.configure(config or {})

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    def configure(self, config):
        """Write the config file, for the next start or reload."""
        self.config_path.write_text(config if isinstance(config, str) else yaml.safe_dump(config))

    def launch(self):
        """Start the process without waiting for it."""
        listen = f"{self.host}:{self.port}"
        if self.durable:
            arguments = ["-m", "streameval", "serve", "-c", self.config_path, "--listen", listen]
            arguments += ["--data-dir", self.data_dir]
        else:
            arguments = ["-c", _WITHOUT_DISK, self.config_path, listen]
        env = {name: value for name, value in os.environ.items() if name != "STREAMEVAL_TOKEN"}
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [sys.executable, *arguments], cwd=ROOT, env=env | self.env, stdout=log, stderr=log
            )

    def start(self):
        self.launch()
        wait_until(lambda: self.process.poll() is not None or _READY.search(self.log()))
        assert self.process.poll() is None, f"the daemon did not start:\n{self.log()}"
        self.port = int(_READY.search(self.log())[2])
        return self

    def refusal(self):
        """Start a daemon that should refuse to, and return what it says."""
        self.launch()
        try:
            assert self.process.wait(60) != 0
        finally:
            self.kill()
        assert "Traceback" not in self.log(), self.log()
        return self.log()

    def stop(self):
        """SIGTERM; returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        """kill -9, and start again."""
        self.kill()
        return self.start()

    def log(self):
        """What the latest process has written."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, method, path, body=None, headers=None):
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection = self.connect()
        try:
            connection.request(method, path, body, bearer | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, events, headers=None, path="/v1/events"):
        """`events` is a body, or a list of events to send as JSON Lines."""
        body = json_lines(events) if isinstance(events, list) else events
        return self.request("POST", path, body, headers)

    def reload(self, config=None):
        if config is not None:
            self.configure(config)
        return self.request("POST", "/-/reload")

    def report(self, query=""):
        response = self.get(f"/v1/report{query}")
        assert response.status == 200, response.body
        return response.json()

    def result(self, model="default", window="1h", slice=None):
        """One entry of the report's results, or None."""
        wanted = model, window, slice or {}
        results = self.report()["results"]
        return next((r for r in results if (r["model"], r["window"], r["slice"]) == wanted), None)

    def rejects(self):
        return self.get("/v1/rejects").json()["rejects"]

    def metric(self, name, **labels):
        """The value of the one sample in /metrics with this name and these labels, or None."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").body.decode())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        assert len(values) <= 1, f"{len(values)} samples of {name} match {labels}"
        return values[0] if values else None
