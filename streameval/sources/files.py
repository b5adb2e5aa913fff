"""Reading a whole file, for `replay`, `check` and references, a bounded piece at a time."""

import gzip
import io
import os
import re
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

import polars as pl

from streameval.errors import UserError
from streameval.events import Decoder, Format, header_end, whole_records_end
from streameval.events.batch import Batch
from streameval.events.columns import match_columns
from streameval.events.json_document import as_json_lines, is_json_lines
from streameval.events.lines import PIECE_BYTES, PIECE_ROWS, count_bytes
from streameval.events.rejects import quote
from streameval.events.tables import crashes_polars
from streameval.events.values import POLARS_FAILURES

STDIN = "-"

_Job = Callable[[], Batch]

_THREADS = 2
_GZIP = b"\x1f\x8b"
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[{\]]|\[\s*$)")
_JSON_LINE = re.compile(rb'^\{\s*".*\}\s*$', re.MULTILINE)
_OTHER_KINDS = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\xff\xfe": "not UTF-8 text; save it as UTF-8",
    b"\xfe\xff": "not UTF-8 text; save it as UTF-8",
}


def read_file(
    path: Path | str, decoder: Decoder, progress: Callable[[float], None] | None = None
) -> Iterator[Batch]:
    """The batches of a file, or of standard input for "-", in order.

    `progress` is told the share that has been read, where the size is known.
    """
    name = "standard input" if str(path) == STDIN else str(path)
    try:
        with ExitStack() as stack:
            raw = (
                sys.stdin.buffer
                if str(path) == STDIN
                else stack.enter_context(Path(path).open("rb"))
            )
            pool = stack.enter_context(ThreadPoolExecutor(_THREADS, "read"))
            running: deque[tuple[Future[Batch], float | None]] = deque()
            for job, share in _jobs(raw, name, decoder, stack):
                running.append((pool.submit(job), share))
                if len(running) > _THREADS:
                    yield _finish(*running.popleft(), progress)
            while running:
                yield _finish(*running.popleft(), progress)
    except BrokenPipeError:
        raise
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{name}: the gzip data is damaged or cut short: {error}") from None
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror or error}") from None


def _finish(
    job: Future[Batch], share: float | None, progress: Callable[[float], None] | None
) -> Batch:
    batch = job.result()
    if progress is not None and share is not None:
        progress(share)
    return batch


def _jobs(
    raw: IO[bytes], name: str, decoder: Decoder, stack: ExitStack
) -> Iterator[tuple[_Job, float | None]]:
    """Each piece's decoding, and the share of the file that ends with it."""
    reader = (
        raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(cast(io.RawIOBase, raw))
    )
    size = os.fstat(raw.fileno()).st_size if raw is reader and raw.seekable() else 0
    stream: IO[bytes] = reader
    if reader.peek(2).startswith(_GZIP):
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=reader))
    head = stream.read(PIECE_BYTES)
    blocks = chain([head], iter(partial(stream.read, PIECE_BYTES), b""))
    for mark, kind in _OTHER_KINDS.items():
        if head.startswith(mark):
            raise UserError(f"{name} is {kind}")
    format = guess_format(name, head)
    if format is Format.PARQUET:
        if stream is not raw or not size:  # its index is at its end
            raw = stack.enter_context(TemporaryFile())  # noqa: SIM115
            raw.writelines(blocks)
        raw.seek(0)
        yield from _parquet_jobs(raw, name, decoder)
        return
    jobs: Iterator[_Job]
    if format is Format.JSON:
        pieces = as_json_lines(blocks, 1, decoder.config.limits.max_record_bytes)
        jobs = (partial(decoder.decode_numbered, *piece) for piece in pieces)
    else:
        if format is Format.CSV and b"\n" not in head:  # as Excel for Mac ends its lines
            blocks = chain(block.replace(b"\r", b"\n") for block in blocks)
        jobs = _text_jobs(blocks, format, decoder)
    for job in jobs:
        yield job, min(raw.tell() / size, 1) if size else None


def guess_format(name: str, head: bytes) -> Format:
    """A file's format by its first bytes, or else by its name.

    >>> guess_format("-", b'{"score": 1}').name, guess_format("a.txt", b"score,label").name
    ('JSON_LINES', 'CSV')
    """
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if head.startswith(b"PAR1") or (suffix == ".parquet" and head):
        return Format.PARQUET
    if _JSON_START.match(head):
        return Format.JSON_LINES if is_json_lines(head) else Format.JSON
    if suffix in (".csv", ".tsv"):
        return Format.CSV
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_LINE.search(head[: 1 << 14]):
        return Format.JSON_LINES
    return Format.CSV


def _text_jobs(blocks: Iterator[bytes], format: Format, decoder: Decoder) -> Iterator[_Job]:
    longest = decoder.config.limits.max_record_bytes + PIECE_BYTES
    header, rest, line = b"", b"", 1
    for block, following in pairwise(chain(blocks, [b""])):
        # Of an endless line, enough is kept for the decoder to reject it.
        if len(rest) > longest and following and b"\n" not in block:
            continue
        data = rest + block
        end = whole_records_end(data, format) if following else len(data)
        piece, rest = data[:end], data[end:]
        if not piece:
            continue
        yield partial(decoder.decode, header + piece, format, first_line=line - header.count(b"\n"))
        line += count_bytes(piece, b"\n")
        if format is Format.CSV and following and not header:
            header = piece[: header_end(piece, decoder) or 0]


def _parquet_jobs(file: IO[bytes], name: str, decoder: Decoder) -> Iterator[tuple[_Job, float]]:
    # The daemon reads references while it runs. Elsewhere a trial would double the time for all.
    if decoder.layout.is_reference and crashes_polars(file):
        raise UserError(f"{name} is not a readable Parquet file: a page is damaged")
    try:
        table = pl.scan_parquet(file)
        names = tuple(table.collect_schema())
        total = table.select(pl.len()).collect().item()
        needed = sorted(set(match_columns(names, decoder.layout.keys).values())) or [0]
        done = 0
        for frame in table.select(pl.nth(needed)).collect_batches(chunk_size=PIECE_ROWS):
            yield (
                partial(decoder.decode_frame, frame, first_line=done + 1, names=names),
                (done + frame.height) / total,
            )
            done += frame.height
    except POLARS_FAILURES as error:
        raise UserError(f"{name} is not a readable Parquet file: {quote(error)}") from None
