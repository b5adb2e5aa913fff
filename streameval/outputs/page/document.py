"""The page as HTML. It holds no user's text but in compressed data, and runs only its own code."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from streameval.outputs.curves import Json

SHARED_SCRIPTS = ("dom", "place", "plots")
VIEW_SCRIPTS = ("overview", "pipeline", "trends", "curves", "segments", "model")
PLOTLY_PATH = f"page/plotly-{distribution('plotly').version}.js"


class Document(NamedTuple):
    html: str
    policy: str
    """Its Content-Security-Policy."""


def plotly_js() -> bytes:
    """Read from the installed package, which is never imported."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(path)).read_text("utf-8").encode()


@cache
def live_document() -> Document:
    """The page that asks the daemon for its data, and for the plotting library."""
    return _document(f'<meta name="plotly" content="{PLOTLY_PATH}">', "", "'self'", "'self'")


def report_document(views: Iterable[tuple[list[str], Json]]) -> Document:
    """The page with the data of every view, by key. Each is unpacked when it is looked at."""
    packed = [
        [
            base64.b64encode(json.dumps(key).encode()).decode(),
            base64.b64encode(gzipped(view)).decode(),
        ]
        for key, view in views
    ]
    library = plotly_js().decode()
    tail = f'<script type="application/json" id="views">{json.dumps(packed)}</script>\n'
    return _document("", f"{tail}<script>{library}</script>", _hash(library), "'none'")


def gzipped(view: Json) -> bytes:
    return gzip.compress(
        json.dumps(view, allow_nan=False, separators=(",", ":")).encode(), 3, mtime=0
    )


def _document(head: str, tail: str, scripts: str, connections: str) -> Document:
    script = '"use strict";\n' + "\n".join(
        _static(f"{name}.js") for name in (*SHARED_SCRIPTS, *VIEW_SCRIPTS, "app")
    )
    style = _static("page.css")
    # Plotly adds an empty style element, and then puts its rules into that. The style sheet of its
    # maps, which the page does not use, is refused.
    policy = (
        f"default-src 'none'; script-src {_hash(script)} {scripts}; "
        f"style-src {_hash(style)} {_hash('')}; connect-src {connections}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    parts = {"policy": policy, "head": head, "style": style, "tail": tail, "script": script}
    return Document(Template(_static("page.html")).substitute(parts), policy)


def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
