"""The environment, and that its values and the file's secrets are never shown."""

import pytest

from streameval.config import load_config

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def secret_in_environment(monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)


def test_a_variable_takes_the_type_of_its_key(load, monkeypatch):
    monkeypatch.setenv("N", "7")
    model = load("defaults:\n  threshold: 0.${N}\n  windows: ${N}d").model(None)
    assert (model.threshold, model.windows[0].name) == (0.7, "7d")


@pytest.mark.parametrize(
    "value", ["a\nauth: none", "[a, b]", "null", "${SECRET}", "*a", "#", r"\1"]
)
def test_a_variable_is_never_read_again(load, monkeypatch, value):
    monkeypatch.setenv("VALUE", value)
    assert load("fields:\n  score: ${VALUE}").fields.score == value


@pytest.mark.parametrize(
    ("written", "value"),
    [("$${SECRET}", "${SECRET}"), ("$SECRET $$", "$SECRET $$"), ("${{ $value }}", "${{ $value }}")],
)
def test_dollar_signs_that_are_not_variables(load, written, value):
    assert load(f"# ${{UNSET}}\nfields:\n  score: {written}").fields.score == value


def test_an_empty_variable_is_an_error(refusal, monkeypatch):
    monkeypatch.setenv("SECRET", "")
    assert "SECRET is unset or empty" in refusal("token: ${SECRET}")


def test_the_token_comes_from_the_file_or_else_the_environment(load, monkeypatch):
    monkeypatch.setenv("STREAMEVAL_TOKEN", "${outer}")
    assert load_config(None).token.get_secret_value() == "${outer}"
    assert load("read_token: r").token.get_secret_value() == "${outer}"
    assert load("token: inner").token.get_secret_value() == "inner"
    monkeypatch.setenv("STREAMEVAL_TOKEN", "")
    assert load_config(None).token is None


@pytest.mark.parametrize(
    "text",
    [
        'token: "hunter2',
        'token: "hunter2\\q"',
        "token: hunter2: x",
        "token: *hunter2",
        "token: &hunter2",
        "token: !hunter2 x",
        "token: !hunter2!x y",
        "token: @hunter2",
        "token: [hunter2]",
        "token: {hunter2}",
        "token: hunter2\ntoken: hunter2",
        "token: hunter2 x",
        "token:hunter2",
        "tokn: hunter2",
        "auth: hunter2",
        "{token: a,hunter2}",
        "token hunter2: x",
        "notify: [https://host/hunter2]",
        "notify: [{type: slack, url: host/hunter2}]",
        "notify: [{type: slack, url: 'http://a:hunter2'}]",
        "notify: [{type: slack, url:https://host/hunter2}]",
        "notify: [{type: 'https://host/hunter2'}]",
        "sources: [{type: kafka, brokers: a, topics: b, options: {sasl.password=hunter2: }}]",
        "windows: ${SECRET}",
        "windows: 1h  after ${SECRET}",
        "windows: ${SECRET} after 1h",
        "timezone: ${SECRET}",
        "defaults:\n  classes: ['${SECRET}', '${SECRET}']",
        "defaults: {classes: ['${SECRET}', b], join: {default_label: hunter}}",
        'defaults:\n  join:\n    default_label: it\'s "${SECRET}"',
    ],
)
def test_no_error_shows_a_secret(refusal, text):
    assert SECRET not in refusal(text)


def test_an_error_shows_the_variable_instead(refusal):
    assert refusal("windows: ${SECRET}").startswith("1: windows: '${SECRET}' is not a duration")


def test_secrets_stay_out_of_the_stored_form_and_the_repr(load):
    config = load(
        """
        token: hunter2
        read_token: r${SECRET}
        notify: [{type: slack, url: "https://a/${SECRET}"}]
        sources: [{type: kafka, brokers: a, topics: b, options: {sasl.password: hunter2}}]
        """
    )
    assert config.sources[0].options["sasl.password"].get_secret_value() == SECRET
    assert SECRET not in config.stored() + repr(config) + repr(config._origin)
