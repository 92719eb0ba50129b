"""Failures that a caller can mend. Each has a stable code and a message with cause and remedy."""

from collections.abc import Mapping, Sequence
from typing import Any


class FacewrightError(Exception):
    """Base of every expected failure."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(FacewrightError):
    """A photo, name or option cannot be used."""


class LimitError(InputError):
    """The input is past a stated limit."""


class StalledError(FacewrightError):
    """The caller stopped sending."""


class BusyError(FacewrightError):
    """The service is full. The same request may succeed shortly."""


class UnauthorisedError(FacewrightError):
    """The caller has no valid key."""


class ForbiddenError(FacewrightError):
    """This caller may not do this."""


class NotFoundError(FacewrightError):
    """No such gallery, person or face."""


class ConflictError(FacewrightError):
    """The request contradicts what is stored."""


class SetupError(FacewrightError):
    """The device, the weights or the data folder cannot be used."""


HTTP_STATUSES: dict[type[FacewrightError], int] = {
    UnauthorisedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    StalledError: 408,
    ConflictError: 409,
    LimitError: 413,
    InputError: 422,
    BusyError: 503,
    SetupError: 503,
}


def explain(problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as sentences, without the values, which may be names."""
    return " ".join(
        ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"]))).replace(
            "Value error, ", ""
        )
        + "."
        for problem in problems[:5]
    )
