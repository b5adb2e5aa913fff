"""Turning a store back into an engine."""

from pathlib import Path

from streameval.config import Config
from streameval.engine import Engine, References
from streameval.store.database import FILE_NAME
from streameval.store.reading import Checkpoint, Reader, read


def recover(
    reader: Reader, checkpoint: Checkpoint, *, now: int | None = None, by: int = 0
) -> Engine:
    """Restore the engine under the config that it was saved with, and replay the log.

    After the clock was set back to `now`, entries from beyond it move back `by` as much.
    """
    engine = Engine.restore(Config.from_stored(checkpoint.config), checkpoint.state)
    for batch, time, read_up_to in reader.log(checkpoint.last_entry):
        if now is not None and time > now:
            time, read_up_to = min(time - by, now), read_up_to and read_up_to - by
        engine.ingest(batch, max(time, engine.now), read_up_to)
    return engine


def preview(data_dir: Path, config: Config, references: References) -> list[str]:
    """What a config would keep of the data in `data_dir`, and what it would start afresh."""
    path = data_dir / FILE_NAME
    if path.exists():
        with read(path) as reader:
            if checkpoint := reader.checkpoint():
                return recover(reader, checkpoint).reconfigure(config, references)
    return [f"{data_dir} holds no data yet, so everything starts afresh."]
