"""Say what is wrong with the install, the GPU or the data folder, and how to mend it."""

from argparse import ArgumentParser, Namespace

from facewright.cli import flags
from facewright.cli.output import FAILED, print_rows
from facewright.doctor import examine


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_settings(parser, flags.ENGINE)


def run(arguments: Namespace) -> int:
    findings = examine(flags.read_settings(arguments))
    rows = [{"check": check, **finding._asdict()} for check, finding in findings]
    print_rows(rows, arguments.json)
    return FAILED if any(row["state"] == "fault" for row in rows) else 0
