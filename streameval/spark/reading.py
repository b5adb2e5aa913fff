"""From a Spark DataFrame, through Arrow, to the decoder's batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from streameval.config import Config
from streameval.config.amend import amended
from streameval.engine.summaries import SOURCE, obstacle
from streameval.errors import UserError
from streameval.events import Decoder
from streameval.events.batch import Batch
from streameval.events.columns import match_columns
from streameval.replay.intake import Input, Intake

if TYPE_CHECKING:
    from pyarrow import RecordBatch
    from pyspark.sql import DataFrame

ROWS_A_BATCH = 1 << 19
BYTES_A_BATCH = 64 << 20


def refuse_unmergeable(config: Config) -> None:
    for name in (None, *config.models):
        if found := obstacle(config.model(name)):
            key, why = found
            own = config.defaults if name is None else config.models[name]
            place = ("defaults",) if name is None else ("models", name)
            raise config.error((*place, key) if key in own.model_fields_set else (key,), why)


@dataclass(frozen=True)
class Reader:
    """Goes to the executors, so it holds no more of the config than the store would: no secrets."""

    stored_config: str
    columns: tuple[str, ...]
    wanted: tuple[int, ...]
    """The columns that the decoder reads. No others leave the JVM."""

    @classmethod
    def of(cls, frame: "DataFrame", config: Config, *, streaming: bool) -> "Reader":
        if not hasattr(frame, "mapInArrow"):
            raise UserError(f"expected a Spark DataFrame, not {type(frame).__name__}")
        if frame.isStreaming != streaming:
            raise UserError("`monitor` takes a streaming DataFrame, and `evaluate` any other")
        config = amended(config, sources=(), alerts=())
        matched = match_columns(frame.columns, Decoder(config, SOURCE).layout.keys)
        wanted = sorted(set(matched.values())) or [0]
        return cls(config.stored(), tuple(frame.columns), tuple(wanted))

    def config(self) -> Config:
        return Config.from_stored(self.stored_config)

    def select(self, frame: "DataFrame") -> "DataFrame":
        # By position, since a name may hold dots or be there twice.
        numbered = frame.toDF(*(f"c{at}" for at in range(len(self.columns))))
        fields = [numbered.schema[at] for at in self.wanted]
        return numbered.select(
            *(_plain(numbered[f.name], f.dataType).alias(f.name) for f in fields)
        )

    def batches(self, arrow: Iterator["RecordBatch"], intake: Intake) -> Iterator[Batch]:
        """On an executor, the events of a partition. `intake` keeps account of the rejects."""
        decoder = Decoder(self.config(), SOURCE)

        def decoded() -> Iterator[Batch]:
            line = 1
            for frame in _gathered(arrow):
                frame.columns = [self.columns[at] for at in self.wanted]
                yield decoder.decode_frame(frame, first_line=line, names=self.columns)
                line += frame.height

        return intake.screened(Input(f"partition {partition()}", decoded))


def partition() -> int:
    from pyspark import TaskContext

    return int(TaskContext.get().partitionId())


def _plain(column: Any, data_type: Any) -> Any:
    """Spark's own types as ones that the decoder knows."""
    from pyspark.sql import functions, types

    if isinstance(data_type, types.BinaryType):
        return column.cast("string")
    if isinstance(data_type, types.VariantType):
        return functions.to_json(column)
    if data_type.simpleString() == "vector":
        from pyspark.ml.functions import vector_to_array

        return vector_to_array(column)
    return column


def _gathered(arrow: Iterator["RecordBatch"]) -> Iterator[pl.DataFrame]:
    """Spark's batches are too small to decode and sort at full speed."""
    held, rows, size = [], 0, 0
    for batch in arrow:
        held.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= ROWS_A_BATCH or size >= BYTES_A_BATCH:
            yield _as_polars(held)
            held, rows, size = [], 0, 0
    if rows:
        yield _as_polars(held)


def _as_polars(batches: list["RecordBatch"]) -> pl.DataFrame:
    import pyarrow as pa

    table = pa.Table.from_batches(batches)
    return pl.DataFrame(table.cast(pa.schema(map(_in_utc, table.schema))))


def _in_utc(field: Any) -> Any:
    """Spark marks its instants with the session's zone, in spellings that Polars may not know."""
    import pyarrow as pa

    kind = field.type
    if pa.types.is_timestamp(kind) and kind.tz:
        kind = pa.timestamp(kind.unit, "UTC")
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_in_utc, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(_in_utc(kind.key_field), _in_utc(kind.item_field))
    elif pa.types.is_list(kind):
        kind = pa.list_(_in_utc(kind.value_field))
    return field.with_type(kind)
