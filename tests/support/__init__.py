"""Helpers that several test modules share."""

import os
import shutil
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"


def shared_data(name):
    """The path of an outside data file; the test skips where it is absent."""
    path = SHARED_DATA / name
    if not path.exists():
        pytest.skip(f"the outside data file {name} is absent")
    return path


def missing(what):
    """Skip for want of an outside program, except in CI, which must have them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(*names):
    """The path of an outside program that goes by one of these names."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
