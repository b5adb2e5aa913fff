"""Who may do what: tokens, the loopback rule, the Origin and Host checks, and TLS."""

import base64
import hmac
import ipaddress
import ssl
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import SecretStr

from streameval.config import Config
from streameval.daemon.refusal import Refusal
from streameval.errors import UserError

OPEN_PATHS = ("/-/healthy", "/-/ready")


class Access:
    def __init__(self, config: Config, *, loopback: bool) -> None:
        if not (loopback or config.token or config.auth == "none"):
            raise UserError(
                "listening beyond loopback needs a token: set STREAMEVAL_TOKEN, or `token` in the "
                "config. To let anyone on the network read and write, set `auth: none`"
            )
        self._token = config.token
        self._read_token = config.read_token
        self._local_only = loopback and config.token is None
        self._external = urlsplit((config.external_url or "").lower())

    def check(self, method: str, path: str, headers: Mapping[str, str]) -> None:
        """Raise a `Refusal` unless the request may go on."""
        if self._local_only and not self._is_own_host(headers.get("Host", "localhost")):
            raise Refusal(403, "foreign Host; set a token, or name this host in external_url")
        scheme, given = _credentials(headers.get("Authorization", "")) if self._token else ("", b"")
        if self._token and path not in OPEN_PATHS and not _matches(given, self._token):
            if not (self._read_token and _matches(given, self._read_token)):
                raise Refusal(401, "send the token as a bearer token or a basic-auth password")
            if method not in ("GET", "HEAD"):
                raise Refusal(403, "read_token only reads")
        # A browser adds a remembered password to any page's request, but never a bearer token.
        origin = headers.get("Origin")
        if origin and scheme != "bearer":
            own = (headers.get("Host", "").lower(), self._external.netloc)
            if (origin.lower().partition("://")[2] or None) not in own:
                raise Refusal(403, "foreign Origin; other sites' pages may not call this daemon")

    def _is_own_host(self, host: str) -> bool:
        name = _host_name(host)
        return name is not None and (is_loopback(name) or name == self._external.hostname)


@lru_cache(maxsize=64)
def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


@lru_cache(maxsize=64)
def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _credentials(header: str) -> tuple[str, bytes]:
    scheme, _, value = header.partition(" ")
    scheme, secret = scheme.lower(), value.strip().encode(errors="surrogateescape")
    if scheme == "basic":
        try:
            return scheme, base64.b64decode(secret).partition(b":")[2]
        except ValueError:
            return scheme, b""
    return scheme, secret if scheme == "bearer" else b""


def _matches(given: bytes, token: SecretStr) -> bool:
    return hmac.compare_digest(given, token.get_secret_value().encode(errors="surrogateescape"))


def tls_context(config: Config) -> ssl.SSLContext | None:
    if config.tls is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would stop to ask for one on the terminal.
        context.load_cert_chain(config.tls.cert_file, config.tls.key_file, password="")
    except OSError as error:
        message = f"cert_file and key_file must be a matching, unencrypted PEM pair ({error})"
        raise config.error(("tls",), message) from None
    return context
