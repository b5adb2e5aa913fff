import json
from typing import NamedTuple

import pytest
import yaml

from streameval.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def streameval(tmp_path, capfd):
    """Runs a command line, with a config if one is given."""

    def run(*arguments, config=None):
        if config is not None:
            (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
            arguments += "-c", tmp_path / "config.yaml"
        return Run(main([str(argument) for argument in arguments]), *capfd.readouterr())

    return run
