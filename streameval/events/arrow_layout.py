"""Measuring an Arrow stream from its metadata, before Polars sets memory aside for it.

Polars believes the lengths that a stream declares, and a failed allocation ends the process. The
field numbers are those of Message.fbs and Schema.fbs in the Arrow format.
"""

import struct
from dataclasses import dataclass

_CONTINUATION = -1
_SCHEMA, _DICTIONARY, _RECORD_BATCH = 1, 2, 3
_FIXED_SIZE_BINARY = 15


@dataclass
class Extent:
    """What reading a stream would take."""

    rows: int = 0
    values: int = 0
    size: int = 0
    """In bytes, once decompressed."""
    depth: int = 0
    shares: bool = False
    """Whether rows may point to the same text, in a dictionary or in the buffers of views."""


class _Table:
    """A FlatBuffers table. Whatever points outside the data raises `struct.error`."""

    def __init__(self, data: memoryview, pointer: int) -> None:
        self._data = data
        self._at = pointer + self._read("<I", pointer)
        self._slots = self._at - self._read("<i", self._at)

    def _read(self, format: str, at: int) -> int:
        _require(at >= 0)
        return int(struct.unpack_from(format, self._data, at)[0])

    def _place(self, field: int) -> int:
        """Where a field is, or 0 if it was left out."""
        slot = 4 + 2 * field
        offset = self._read("<H", self._slots + slot) if slot < self._read("<H", self._slots) else 0
        return offset and self._at + offset

    def number(self, field: int, format: str) -> int:
        return self._read(format, place) if (place := self._place(field)) else 0

    def has(self, field: int) -> bool:
        return bool(self._place(field))

    def table(self, field: int) -> "_Table":
        _require(self.has(field))
        return _Table(self._data, self._place(field))

    def vector(self, field: int, item_size: int) -> range:
        """Where each item is."""
        if not (place := self._place(field)):
            return range(0)
        start = place + self._read("<I", place) + 4
        end = start + item_size * self._read("<I", start - 4)
        _require(end <= len(self._data))
        return range(start, end, item_size)

    def tables(self, field: int) -> list["_Table"]:
        return [_Table(self._data, at) for at in self.vector(field, 4)]

    def items(self, field: int, format: str) -> list[tuple[int, ...]]:
        places = self.vector(field, struct.calcsize(format))
        return list(struct.iter_unpack(format, self._data[places.start : places.stop]))


def _require(condition: bool) -> None:
    if not condition:
        raise struct.error("a length or an offset does not fit the data")


def measure(data: bytes) -> Extent:
    """Raises `struct.error` if the stream is cut short or its lengths cannot be true."""
    view, extent, at, widest = memoryview(data), Extent(), 0, 0
    while at < len(view):
        (length,) = struct.unpack_from("<i", view, at)
        if length == _CONTINUATION:
            at += 4
            (length,) = struct.unpack_from("<i", view, at)
        at += 4
        if not length:
            break
        _require(0 < length <= len(view) - at)
        message = _Table(view[at : at + length], 0)
        at += length
        kind, header, size = message.number(1, "<B"), message.table(2), message.number(3, "<q")
        _require(0 <= size <= len(view) - at and (kind == _SCHEMA) == (not extent.depth))
        if kind == _SCHEMA:
            _require(not size)
            extent.depth, widest = _measure_schema(header, length)
        else:
            _require(kind in (_DICTIONARY, _RECORD_BATCH))
            batch = header.table(1) if kind == _DICTIONARY else header
            _measure_batch(batch, view[at : at + size], widest, extent)
            extent.shares |= kind == _DICTIONARY
            extent.rows += batch.number(0, "<q") * (kind == _RECORD_BATCH)
        at += size
    _require(at == len(view))  # a second stream after the first would be lost
    return extent


def _measure_schema(schema: _Table, size: int) -> tuple[int, int]:
    """How deep the fields nest, and the widest fixed-size value."""
    depth, widest, fields = 1, 0, schema.tables(1)
    while fields:
        children = []
        for field in fields:
            children += field.tables(5)
            # Fields that point to the same children or names could unfold without end.
            size -= 4 + len(field.vector(0, 1)) + 4 * len(field.vector(5, 4))
            _require(size >= 0)
            if field.number(2, "<B") == _FIXED_SIZE_BINARY:
                widest = max(widest, field.table(3).number(0, "<I"))
        depth, fields = depth + bool(children), children
    return depth, widest


def _measure_batch(batch: _Table, body: memoryview, widest: int, extent: Extent) -> None:
    nodes, buffers = batch.items(1, "<qq"), batch.items(2, "<qq")
    _require(batch.number(0, "<q") >= 0 and all(0 <= nulls <= length for length, nulls in nodes))
    view_buffers = [count for (count,) in batch.items(4, "<q")]
    _require(all(0 <= count <= len(buffers) for count in view_buffers))
    extent.shares |= any(view_buffers)
    extent.values += sum(length for length, _ in nodes)
    size, compressed = 0, batch.has(3)
    for offset, length in buffers:
        _require(0 <= offset <= offset + length <= len(body))
        if compressed and length:
            length = max(length, struct.unpack_from("<q", body, offset)[0])
        size += length
    extent.size += max(size, widest * max((length for length, _ in nodes), default=0))
