"""Say whether two photos show one person. The exit code is 0 for a match, and otherwise 3."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facewright.cli import flags
from facewright.cli.output import NO_MATCH
from facewright.options import VerifyOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A")
    other = parser.add_mutually_exclusive_group(required=True)
    other.add_argument("b", type=Path, metavar="B", nargs="?")
    other.add_argument("--person", help="somebody enrolled, instead of B")
    flags.add_json(parser)
    parser.add_argument("--draw", type=Path, metavar="OUT", help="mark the faces, in this file")
    flags.add_options(parser, VerifyOptions)
    flags.add_settings(parser, flags.ENGINE)


def run(arguments: Namespace) -> int:
    from facewright.cli.drawing import drawn, save, side_by_side

    a, b, options = arguments.a, arguments.b, flags.read_options(VerifyOptions, arguments)
    with flags.open_engine(arguments) as engine:
        found = engine.verify(a, b, options, person=arguments.person)
    if arguments.draw:
        image = drawn(a, [found.face_a])
        image = side_by_side(image, drawn(b, [found.face_b])) if found.face_b else image
        save(image, arguments.draw, [a, b or a])
    verdict = found.reason or ("The same person." if found.match else "Not a match.")
    figures = f"Similarity {found.similarity:.3f}, threshold {found.threshold:.3f}."
    print(found.model_dump_json() if arguments.json else f"{verdict} {figures}")
    return 0 if found.match else NO_MATCH
