"""The shipped configs and the manual agree with the schema."""

import re

import pytest

from streameval.alerts import check_rules
from streameval.config import load_config
from streameval.config.types import Section
from streameval.events import Decoder
from tests.support import ROOT

MANUAL = (ROOT / "docs" / "config.md").read_text()
EXAMPLES = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
SHIPPED = sorted((ROOT / "config").rglob("*.y*ml"))


def assert_usable(config):
    assert config != load_config(None)
    check_rules(config)
    for source in config.named_sources:
        Decoder(config, source)


def set_variables(text, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, f"https://localhost/{name}")


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_a_shipped_config_loads(path, monkeypatch):
    set_variables(path.read_text(), monkeypatch)
    assert_usable(load_config(path))


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_in_the_manual_loads(text, load, monkeypatch):
    set_variables(text, monkeypatch)
    assert_usable(load(text))


def test_the_manuals_error_is_the_real_one(refusal):
    assert f"config.yaml:{refusal(EXAMPLES[0].replace('threshold', 'treshold'))}\n" in MANUAL


def test_the_manual_names_every_key():
    keys = {
        field.alias or name
        for section in with_subclasses(Section)
        for name, field in section.model_fields.items()
    }
    assert {"windows", "brokers", "for"} <= keys
    assert {key for key in keys if f"`{key}`" not in MANUAL} == set()


def with_subclasses(kind):
    return [kind, *(heir for child in kind.__subclasses__() for heir in with_subclasses(child))]
