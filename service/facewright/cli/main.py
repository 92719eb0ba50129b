"""`facewright COMMAND`. Commands are entry points, and only the chosen one is imported."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points, version

from facewright.cli.output import FAILED, complain
from facewright.errors import FacewrightError, explain

_OVERVIEW = """\
commands:
  serve                  the HTTP API and the web console
  detect, expression,    find faces in photos and folders, read their expressions,
  identify, verify       name them, or compare two
  enroll                 add people from photos, folders or a table
  cluster                group an unlabelled archive into people
  gallery, keys, models  manage what is stored, who may call, and what is served
  doctor                 check the install, the GPU and the data folder

with the train extra:
  prepare, train, export, calibrate, evaluate, explain, pack, unpack, models add

Try facewright COMMAND --help."""


def main(arguments: Sequence[str] | None = None) -> int:
    """A command has a docstring, `add_arguments(parser)`, and `run(arguments)` for the exit code.

    The entry point `a.b` is the command `a b`.
    """
    commands = entry_points(group="facewright.commands")
    parser = argparse.ArgumentParser(
        "facewright",
        description="Self-hosted face detection, recognition and expression reading.",
        epilog=_OVERVIEW,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=version("facewright"))
    parser.add_argument("command", choices=sorted(commands.names), metavar="COMMAND")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the command's own")
    chosen = parser.parse_args(arguments)
    name, rest = chosen.command, chosen.arguments
    if rest and f"{name}.{rest[0]}" in commands.names:
        name = f"{name}.{rest.pop(0)}"
    title = name.replace(".", " ")
    try:
        command = commands[name].load()
    except ModuleNotFoundError as error:
        complain(f"{title} needs {error.name}. In a clone: pip install '.[train]'")
        return FAILED
    parser = argparse.ArgumentParser(f"facewright {title}", description=command.__doc__)
    command.add_arguments(parser)
    logging.basicConfig(format="%(message)s")

    from pydantic import ValidationError  # here, so that --help does not wait for it

    try:
        return command.run(parser.parse_args(rest)) or 0
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (FacewrightError, OSError) as error:
        complain(str(error))
    except ValidationError as error:
        complain(explain(error.errors()))
    except KeyboardInterrupt:
        return 130
    return FAILED
