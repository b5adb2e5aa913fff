"""A program that turns Parquet into an Arrow stream of at most LIMIT bytes, in bounded memory.

python parquet_to_arrow.py LIMIT < table.parquet > table.arrows
"""

import io
import os
import sys

TOO_LARGE = 3

_BASE_MEMORY = 512 << 20


def main(limit: int) -> int:
    import resource

    memory = _BASE_MEMORY + 4 * limit
    resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1")  # stacks count as memory
    import polars as pl

    table = pl.scan_parquet(io.BytesIO(sys.stdin.buffer.read()))
    if table.select(pl.len()).collect().item() > limit:
        return TOO_LARGE
    frame = table.collect()
    if frame.estimated_size() > limit:
        return TOO_LARGE
    stream = frame.write_ipc_stream(None).getbuffer()
    if len(stream) > 2 * limit:
        return TOO_LARGE
    sys.stdout.buffer.write(stream)
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
