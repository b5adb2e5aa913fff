"""The command line's grammar."""

from argparse import ArgumentParser
from pathlib import Path

from streameval import __version__

LISTEN = "127.0.0.1:19797"
FORMATS = ("table", "json", "csv", "html", "openmetrics")


def parser() -> ArgumentParser:
    main = ArgumentParser(
        prog="streameval",
        description="Tells you within seconds that a production classifier got worse, and where.",
    )
    main.add_argument("--version", action="version", version=f"streameval {__version__}")
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, help: str) -> ArgumentParser:
        return commands.add_parser(name, help=help, description=f"{help.capitalize()}.")

    demo = command("demo", "run the daemon on a model that breaks within a minute")
    serve = command("serve", "run the daemon")
    replay = command("replay", "evaluate past events, and try alert rules on them")
    check = command("check", "check a config, and show how a sample is read")

    for each in (serve, replay, check):
        each.add_argument("-c", "--config", type=Path, help="a YAML config")
    for each in (demo, serve):
        each.add_argument(
            "--listen", default=LISTEN, metavar="HOST:PORT", help=f"default: {LISTEN}"
        )
    demo.add_argument("--alertmanager", metavar="URL", help="send the demo's alerts there")
    serve.add_argument(
        "--data-dir",
        type=Path,
        default=Path("streameval-data"),
        metavar="DIR",
        help="where state is kept; default: ./streameval-data",
    )

    replay.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="JSON Lines, CSV or Parquet, gzipped or not; - is standard input; "
        "default: the config's file sources",
    )
    replay.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    for name in ("score", "label", "timestamp"):
        replay.add_argument(f"--{name}", metavar="FIELD", help=f"the field that holds the {name}")
    for name, metavar, help in (
        ("positive", "VALUE", "a label that means positive"),
        ("negative", "VALUE", "a label that means negative"),
        ("slice", "FIELD", "also report by the values of this field"),
    ):
        replay.add_argument(
            f"--{name}", action="append", metavar=metavar, help=f"{help}; repeatable"
        )

    check.add_argument("sample", nargs="?", metavar="SAMPLE", help="a file of events")
    check.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="say what the config would keep of this data"
    )
    check.add_argument("--notify", action="store_true", help="send each receiver a test alert")
    return main
