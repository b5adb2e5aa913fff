"""`streameval serve`."""

from argparse import Namespace

from streameval.daemon import serve


def run(options: Namespace) -> None:
    serve(options.config, options.listen, options.data_dir)
