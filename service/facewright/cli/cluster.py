"""Group an unlabelled archive into people. A second run reads only the photos that are new."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from facewright.cli import flags
from facewright.cli.output import print_rows
from facewright.options import DetectOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, default=Path("clusters"), help="(default clusters)")
    flags.add_json(parser)
    flags.add_options(parser, DetectOptions, but=("include", "single_face", "embedder"))
    flags.add_settings(parser, flags.ENGINE)


def run(arguments: Namespace) -> None:
    from facewright.bulk.clustering import cluster

    options = flags.read_options(DetectOptions, arguments)
    with flags.open_engine(arguments) as engine:
        result = cluster(engine, arguments.archive, arguments.out, options)
    if arguments.json:
        return print_rows([result._asdict()], as_json=True)
    print(
        f"{result.people:,} people in {result.grouped:,} faces; {result.alone:,} faces alone; "
        f"{result.unreadable:,} photos unreadable.\n"
        f"Look through {result.folder / 'sheets'}, and correct the names in people.csv. Then:\n"
        f"  facewright enroll --csv {shlex.quote(str(result.folder / 'people.csv'))}"
    )
