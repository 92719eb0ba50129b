"""Serve the HTTP API and the web console."""

from argparse import ArgumentParser, Namespace

from facewright.cli.flags import add_settings, read_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser)


def run(arguments: Namespace) -> None:
    from facewright.api.server import serve  # here, so that --help does not wait for it

    serve(read_settings(arguments))
