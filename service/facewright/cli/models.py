"""List the models that would be served. `facewright models add` brings in another."""

from argparse import ArgumentParser, Namespace

from facewright.cli import flags
from facewright.cli.output import print_rows


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list"])
    flags.add_json(parser)
    flags.add_settings(parser, ["weights"])


def run(arguments: Namespace) -> None:
    from facewright.runtime.manifest import TASKS, locate, model_path

    folder = flags.read_settings(arguments).weights
    models = [locate(name, folder)[0] for name in TASKS if model_path(name, folder).exists()]
    shown = None if arguments.json else {"name", "task", "space", "licence"}
    print_rows((model.model_dump(mode="json", include=shown) for model in models), arguments.json)
