"""Parts of the engine's state, and batches, as bytes. docs/storage.md describes the layout."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import polars as pl

from streameval.events.batch import LABELS, Batch
from streameval.state import Part
from streameval.store.summary_codec import MAGIC, unpack_summary

_LENGTH_BYTES = 4
_NO_LABELS = LABELS.to_frame()


def pack_part(part: Part) -> bytes:
    if isinstance(part, str):
        return _join({"kind": "text"}, [part.encode()])
    if isinstance(part, pl.DataFrame):
        return _join({"kind": "table"}, [_pack_frame(part)])
    layout = [(name, array.dtype.str, array.shape) for name, array in part.items()]
    return _join({"kind": "arrays", "arrays": layout}, (array.tobytes() for array in part.values()))


def unpack_part(data: bytes) -> Part:
    header, sections = _split(data)
    if header["kind"] == "text":
        return str(sections[0], "utf-8")
    if header["kind"] == "table":
        return _unpack_frame(sections[0])
    return {
        name: np.frombuffer(section, dtype).reshape(shape).copy()
        for (name, dtype, shape), section in zip(header["arrays"], sections, strict=True)
    }


def pack_batch(batch: Batch) -> bytes:
    """Rejects are kept as a count by reason, since their messages quote the user's records."""
    header = {
        "source": batch.source,
        "models": list(batch.predictions),
        "rejects": batch.rejected,
        "filtered": batch.filtered,
    }
    frames = [*batch.predictions.values(), *([batch.labels] if batch.labels.height else [])]
    # Once a batch is answered, lines matter only to the join.
    unneeded = () if any("id" in frame for frame in frames) else ("line",)
    return _join(header, (part for frame in frames for part in _pack_events(frame, unneeded)))


def unpack_batch(data: bytes) -> Batch:
    if data.startswith(MAGIC):
        return unpack_summary(data)
    header, sections = _split(data)
    frames = map(_unpack_events, sections[::2], sections[1::2])
    predictions = {model: next(frames) for model in header["models"]}
    return Batch(
        header["source"],
        predictions,
        next(frames, _NO_LABELS),
        filtered=header["filtered"],
        unlisted=header["rejects"],
    )


def _pack_events(frame: pl.DataFrame, unneeded: Collection[str]) -> tuple[bytes, bytes]:
    """Numbers and text apart, since compressing numbers takes longer than writing them."""
    numbers: list[pl.Series] = []
    texts: list[pl.Series] = []
    for column in frame.get_columns():
        if column.name not in unneeded:
            (texts if column.dtype == pl.String else numbers).append(column)
    plain = pl.DataFrame(numbers).write_ipc_stream(None).getvalue()
    return plain, _pack_frame(pl.DataFrame(texts))


def _unpack_events(numbers: memoryview, texts: memoryview) -> pl.DataFrame:
    frame = _unpack_frame(numbers).hstack(_unpack_frame(texts).get_columns())
    return frame if "line" in frame else frame.with_columns(line=pl.int_range(1, pl.len() + 1))


def _pack_frame(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc_stream(None, compression="lz4").getvalue()


def _unpack_frame(data: memoryview) -> pl.DataFrame:
    return pl.read_ipc_stream(bytes(data))


def _join(header: dict[str, Any], sections: Iterable[bytes]) -> bytes:
    sections = list(sections)
    text = json.dumps(header | {"sizes": [len(section) for section in sections]}).encode()
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little"), text, *sections])


def _split(data: bytes) -> tuple[dict[str, Any], list[memoryview]]:
    start = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    header = json.loads(data[_LENGTH_BYTES:start])
    sections = []
    for size in header["sizes"]:
        sections.append(memoryview(data)[start : start + size])
        start += size
    return header, sections
