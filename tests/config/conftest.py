import pytest

from streameval.config import ConfigError, load_config


@pytest.fixture(autouse=True)
def no_token_from_outside(monkeypatch):
    monkeypatch.delenv("STREAMEVAL_TOKEN", raising=False)


@pytest.fixture
def load(tmp_path):
    """Load a config from its text."""

    def load(text):
        path = tmp_path / "config.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The error that a config's text gives, from its line number on."""

    def refusal(text):
        with pytest.raises(ConfigError) as raised:
            load(text)
        file, _, message = str(raised.value).partition(":")
        assert file == str(tmp_path / "config.yaml")
        return message

    return refusal
