"""`facewright COMMAND`. Commands are entry points, and only the chosen one is imported."""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points, version

from facewright.errors import FacewrightError, explain


def main(arguments: Sequence[str] | None = None) -> int:
    """A command is a module with a docstring, `add_arguments(parser)` and `run(arguments)`."""
    commands = entry_points(group="facewright.commands")
    parser = argparse.ArgumentParser(
        "facewright",
        description="Self-hosted face detection, recognition and expression reading.",
        epilog="All but serve and gallery need the train extra. Try facewright COMMAND --help.",
    )
    parser.add_argument("--version", action="version", version=version("facewright"))
    parser.add_argument("command", choices=sorted(commands.names))
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the command's own")
    chosen = parser.parse_args(arguments)
    try:
        command = commands[chosen.command].load()
    except ModuleNotFoundError as error:
        return _fail(f"{chosen.command} needs {error.name}. In a clone: pip install '.[train]'")
    parser = argparse.ArgumentParser(f"facewright {chosen.command}", description=command.__doc__)
    command.add_arguments(parser)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("facewright").setLevel(logging.INFO)

    from pydantic import ValidationError  # here, so that --help does not wait for it

    try:
        command.run(parser.parse_args(chosen.arguments))
    except (FacewrightError, OSError) as error:
        return _fail(str(error))
    except ValidationError as error:
        return _fail(explain(error.errors()))
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str) -> int:
    print(f"facewright: {message}", file=sys.stderr)
    return 1
