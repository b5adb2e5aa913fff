"""A replay's inputs from files."""

import glob
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from streameval.config import Config
from streameval.config.sources import FileSource
from streameval.errors import UserError
from streameval.events import Decoder
from streameval.replay.intake import SOURCE, Input
from streameval.sources.files import read_file

Progress = Callable[[float], None]


def file_inputs(
    names: Sequence[str], config: Config, cleanup: ExitStack, progress: Progress
) -> list[Input]:
    """The named files or, without any, the config's file sources.

    A named file that one of those sources matches is read as that source would read it.
    """
    matched = dict(_source_files(config))
    if not names and not matched:
        raise UserError("name a file to replay, or a config with a file source that matches one")
    done = dict.fromkeys(names or map(str, matched), 0.0)

    def advanced(name: str, share: float) -> None:
        done[name] = share
        progress(sum(done.values()) / len(done))

    decoders = {source: Decoder(config, source) for source in (SOURCE, *set(matched.values()))}
    inputs = []
    for name in done:
        decoder = decoders[matched.get(Path(name).resolve(), SOURCE)]
        read = partial(read_file, _rereadable(name, cleanup), decoder, partial(advanced, name))
        inputs.append(Input("standard input" if name == "-" else name, read))
    return inputs


def _source_files(config: Config) -> Iterator[tuple[Path, str]]:
    for name, source in config.named_sources.items():
        if isinstance(source, FileSource):
            paths = map(Path, sorted(glob.glob(source.path, recursive=True)))  # noqa: PTH207
            yield from ((path.resolve(), name) for path in paths if path.is_file())


def _rereadable(name: str, cleanup: ExitStack) -> Path:
    """A pipe is copied to a file, since events out of order are read a second time."""
    if name != "-" and not Path(name).is_fifo():
        return Path(name)
    copy = Path(cleanup.enter_context(TemporaryDirectory())) / "input"
    with (
        sys.stdin.buffer if name == "-" else Path(name).open("rb") as pipe,
        copy.open("wb") as file,
    ):
        shutil.copyfileobj(pipe, file)
    return copy
