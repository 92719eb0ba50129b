"""Settings and options as flags."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from facewright.settings import Settings

if TYPE_CHECKING:
    from facewright.engine import Facewright

STORE = ("data_dir", "database_url")
ENGINE = (*STORE, "device", "weights", "threads")


def add_settings(parser: ArgumentParser, names: Iterable[str] = Settings.model_fields) -> None:
    group = parser.add_argument_group("settings")
    for name in names:
        field = Settings.model_fields[name]
        default = (
            f"default {field.default}; " if field.default and not field.default_factory else ""
        )
        text = f"{field.description} ({default}FACEWRIGHT_{name.upper()})"
        group.add_argument(_flag(name), default=SUPPRESS, help=text.replace("%", "%%"))


def read_settings(arguments: Namespace) -> Settings:
    return read_options(Settings, arguments)


def add_options(parser: ArgumentParser, options: type[BaseModel], but: Iterable[str] = ()) -> None:
    for name, field in options.model_fields.items():
        if name in but:
            continue
        default = f" (default {field.default})" if field.default else ""
        action = "store_true" if field.annotation is bool else "store"
        text = f"{field.description}{default}"
        parser.add_argument(_flag(name), action=action, default=SUPPRESS, help=text)


def read_options[T: BaseModel](options: type[T], arguments: Namespace) -> T:
    given = vars(arguments)
    return options(**{name: given[name] for name in given.keys() & options.model_fields})


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, an object on each line")


def open_engine(arguments: Namespace) -> Facewright:
    from facewright.engine import Facewright  # here, so that --help does not wait for it

    return Facewright(read_settings(arguments))


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
