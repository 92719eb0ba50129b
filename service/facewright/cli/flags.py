"""Settings as flags."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable

from facewright.settings import Settings


def add_settings(parser: ArgumentParser, names: Iterable[str] = Settings.model_fields) -> None:
    for name in names:
        field = Settings.model_fields[name]
        default = "" if field.default is None else f"default {field.default}; "
        text = f"{field.description} ({default}FACEWRIGHT_{name.upper()})"
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, default=SUPPRESS, help=text.replace("%", "%%"))


def read_settings(arguments: Namespace) -> Settings:
    given = vars(arguments)
    return Settings(**{name: given[name] for name in given.keys() & Settings.model_fields})
