"""Adding up what the partitions give on the executors, so that the driver gets each part once.

Parts travel pickled, as Spark's own Python objects do. They never leave the application that way.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from streameval.spark.reading import partition

if TYPE_CHECKING:
    from pyarrow import RecordBatch
    from pyspark.sql import DataFrame

FAN_IN = 32
"""About how many partitions one task adds up."""
UNREDUCED = 4
"""The driver adds up to this many itself."""
_SCHEMA = "key string, origin int, part binary"


class Sum(Protocol):
    def add(self, part: Any) -> None:
        """Take in one of the parts of another sum."""

    def parts(self) -> Iterable[tuple[str, object]]:
        """This sum in pieces. Those with the same key should meet before they reach the driver."""


S = TypeVar("S", bound=Sum)


def add_up(
    frame: "DataFrame",
    partitions: int,
    of_partition: Callable[[Iterator["RecordBatch"]], Sum],
    empty: Callable[[], S],
) -> S:
    """The sum over the frame's partitions, of which there are about `partitions`."""
    from pyspark.sql import functions

    def added(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
        return _rows(_total(empty(), (p.as_py() for batch in batches for p in batch["part"])))

    parts = frame.mapInArrow(lambda batches: _rows(of_partition(batches)), _SCHEMA)
    while partitions > UNREDUCED:
        partitions = -(-partitions // FAN_IN)
        group = functions.col("origin") % partitions
        parts = parts.repartition(max(partitions, 2), "key", group).mapInArrow(added, _SCHEMA)
    return _total(empty(), (row.part for row in parts.collect()))


def _total(total: S, pickled: Iterable[bytes]) -> S:
    for part in pickled:
        total.add(pickle.loads(part))
    return total


def _rows(total: Sum) -> Iterator["RecordBatch"]:
    import pyarrow as pa

    origin = pa.array([partition()], pa.int32())
    for key, part in total.parts():
        yield pa.record_batch({"key": [key], "origin": origin, "part": [pickle.dumps(part)]})
