"""Short ways to decode and to look at what came of it."""

import json
from datetime import UTC, datetime, timedelta

from streameval.config import load_config
from streameval.events import Decoder, Format

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def decoder(source="http", **config):
    return Decoder(load_config(config), source)


def lines(*records):
    return b"\n".join(r if isinstance(r, bytes) else json.dumps(r).encode() for r in records)


def decode(*records, **config):
    return decoder(**config).decode(lines(*records), Format.JSON_LINES)


def table(text, **config):
    return decoder(**config).decode(text.encode(), Format.CSV)


def rows(batch, *columns, model="default"):
    return batch.predictions[model].select(columns).rows()


def column(batch, name, model="default"):
    return batch.predictions[model][name].to_list()


def rejected(batch):
    return batch.rejects.select("line", "reason").rows()


def message(batch):
    return batch.rejects["message"][0]


def moment(text):
    return (datetime.fromisoformat(text) - EPOCH) // timedelta(microseconds=1)
