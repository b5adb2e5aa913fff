"""Under which name, its shelf, each source's positions are stored.

A source's own name will not do. Unnamed sources are numbered by their order in the config, so
adding, moving or naming one would hand its positions to another, and both would read all again.
"""

from collections.abc import Iterable, Mapping
from itertools import chain, count

from streameval.config import Config
from streameval.config.sources import FileSource, KafkaSource
from streameval.sources.kafka import offset_prefix
from streameval.sources.tail.tracker import began_key


def shelves(config: Config, stored: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Each source gets the positions that were stored for its path or topics, else for its name."""
    keys = {shelf: list(positions) for shelf, positions in sorted(dict(stored).items())}
    sources = {
        name: source
        for name, source in config.named_sources.items()
        if isinstance(source, FileSource | KafkaSource)
    }
    known = {
        name: [
            shelf for shelf in keys if any(key.startswith(_signs(source)) for key in keys[shelf])
        ]
        for name, source in sources.items()
    }
    chosen: dict[str, str] = {}

    def take(name: str, offered: Iterable[str]) -> None:
        free = (shelf for shelf in offered if shelf not in chosen.values())
        if name not in chosen and (shelf := next(free, None)):
            chosen[name] = shelf

    for name in sources:
        take(name, {name} & {*known[name]})
    for name in sources:
        take(name, known[name])
    for name in sources:
        take(name, chain([name], (f"{name}+{number}" for number in count(1))))
    return chosen


def _signs(source: FileSource | KafkaSource) -> tuple[str, ...]:
    if isinstance(source, FileSource):
        return (began_key(source.path),)
    return tuple(map(offset_prefix, source.topics))
