"""What writers and log rotators do to files."""

import gzip
import os
import shutil


def append(path, text):
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def copy_and_truncate(path, to):
    shutil.copy(path, to)
    os.truncate(path, 0)


def compress(path):
    packed = path.with_name(path.name + ".gz")
    packed.write_bytes(gzip.compress(path.read_bytes(), 1))
    shutil.copystat(path, packed)
    path.unlink()
    return packed
