"""The `streameval` command. Each subcommand imports what it needs only when it runs."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from streameval.cli.arguments import parser
from streameval.errors import UserError
from streameval.logs import printable


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        command = import_module(f"streameval.cli.{options.command}")
        gc.freeze()  # What was imported lives to the end, so the collector need not go through it.
        command.run(options)
        sys.stdout.flush()
    except UserError as error:
        print("streameval:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python's own advice for `| head`: or it would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0
