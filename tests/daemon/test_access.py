import base64
import socket
import ssl
import subprocess

import pytest

from streameval.config import load_config
from streameval.daemon.access import Access
from streameval.daemon.listener import bind
from streameval.daemon.refusal import Refusal
from streameval.errors import UserError
from tests.support import program
from tests.support.daemon import Daemon

TOKENS = {"token": "write-s3cret", "read_token": "read-s3cret"}
HOST = {"Host": "127.0.0.1:19797"}


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize(
    ("config", "call", "headers", "status"),
    [
        ({}, "POST /v1/events", {}, 200),
        ({}, "GET /", {"Host": "LOCALHOST:8080"}, 200),
        ({}, "GET /", {"Host": "[::1]:19797"}, 200),
        ({}, "GET /", {"Host": "other.example"}, 403),
        ({}, "GET /", {"Host": "127.0.0.1.other.example"}, 403),
        ({}, "GET /", {"Host": "["}, 403),
        ({}, "POST /v1/events", {"Origin": "http://127.0.0.1:19797"}, 200),
        ({}, "POST /v1/events", {"Origin": "http://127.0.0.1:3000"}, 403),
        ({}, "POST /v1/events", {"Origin": "https://other.example"}, 403),
        ({}, "POST /v1/events", {"Origin": "null"}, 403),
        ({}, "POST /v1/events", {"Origin": "null"} | bearer("x"), 403),
        ({"external_url": "https://ml.example/x"}, "GET /", {"Host": "ml.example"}, 200),
        (TOKENS, "GET /-/healthy", {}, 200),
        (TOKENS, "GET /-/ready", {}, 200),
        (TOKENS, "GET /metrics", {}, 401),
        (TOKENS, "GET /nowhere", {}, 401),
        (TOKENS, "GET /metrics", bearer("wrong é\udcff"), 401),
        (TOKENS, "GET /metrics", {"Authorization": "Basic a"}, 401),
        (TOKENS, "GET /metrics", bearer("read-s3cret") | {"Host": "other.example"}, 200),
        (TOKENS, "GET /metrics", basic("read-s3cret"), 200),
        (TOKENS, "POST /v1/events", bearer("read-s3cret"), 403),
        (TOKENS, "POST /-/reload", basic("read-s3cret"), 403),
        (TOKENS, "POST /v1/events", bearer("write-s3cret"), 200),
        (TOKENS, "POST /v1/events", basic("write-s3cret"), 200),
        (TOKENS, "POST /v1/events", basic("write-s3cret") | {"Origin": "http://a.example"}, 403),
    ],
)
def test_who_may_do_what(config, call, headers, status):
    try:
        Access(load_config(config), loopback=True).check(*call.split(), HOST | headers)
    except Refusal as refusal:
        answered = refusal.status
    else:
        answered = 200
    assert answered == status


def test_beyond_loopback_needs_a_token_or_an_explicit_none():
    with pytest.raises(UserError, match="STREAMEVAL_TOKEN"):
        Access(load_config({}), loopback=False)
    Access(load_config({"auth": "none"}), loopback=False).check("GET", "/", {"Host": "a.example"})


def test_an_address_that_cannot_be_used_is_explained(daemon):
    with pytest.raises(UserError, match="HOST:PORT"):
        bind("19797")
    with pytest.raises(UserError, match="in use"):
        bind(f"127.0.0.1:{daemon.port}")


def test_a_running_daemon_checks_host_and_origin(daemon):
    assert daemon.get("/metrics", {"Host": "other.example"}).status == 403
    assert daemon.post(b"{}", {"Origin": "https://other.example"}).status == 403


def certify(folder):
    command = [program("openssl"), "req", "-x509", "-nodes", "-days", "1", "-subj", "/CN=test"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "cert.pem")


def test_tls_with_a_token_from_the_environment_and_a_renewed_certificate(tmp_path):
    config = {"tls": {"cert_file": "cert.pem", "key_file": "key.pem"}}
    env = {"STREAMEVAL_TOKEN": "write-s3cret"}
    with Daemon(tmp_path, config, env=env, tls=certify(tmp_path)) as daemon:
        response = daemon.get("/metrics")
        assert (response.status, response.headers["WWW-Authenticate"][:5]) == (401, "Basic")
        daemon.token = "write-s3cret"
        assert daemon.post([{"score": 1, "label": 1}]).status == 200

        (tmp_path / "key.pem").write_text("broken")
        assert "PEM pair" in daemon.reload().json()["error"]
        renewed = certify(tmp_path)
        assert daemon.reload().status == 200
        daemon.tls = renewed
        assert daemon.report()["accepted"] == 1

        plain = socket.create_connection(("127.0.0.1", daemon.port))
        with daemon.tls.wrap_socket(plain, server_hostname="127.0.0.1") as garbled:
            garbled.sendall(b"GET / HTTP/1.1\r\nAuthorization: Bearer write-s3cret\0\r\n\r\n")
            assert b" 400 " in garbled.recv(100)
        assert daemon.stop() == 0
        assert "s3cret" not in daemon.log()
