"""Serve the HTTP API and the web console."""

import signal
import sys
from argparse import ArgumentParser, Namespace

from facewright.cli.flags import add_settings, read_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser)


def run(arguments: Namespace) -> None:
    from facewright.api.server import serve  # here, so that --help does not wait for it

    # The server finishes its requests and then raises the signal again, which must still unwind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    serve(read_settings(arguments))
