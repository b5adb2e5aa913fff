"""`streameval demo`."""

from argparse import Namespace

from streameval.demo import run_demo


def run(options: Namespace) -> None:
    run_demo(options.listen, options.alertmanager)
