"""Serve the HTTP API."""

from argparse import ArgumentParser, Namespace

from facewright.api.server import serve
from facewright.cli.flags import add_settings, read_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser)


def run(arguments: Namespace) -> None:
    serve(read_settings(arguments))
