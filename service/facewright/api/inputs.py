"""Reading a request strictly: in memory, within limits, and with nothing in it ignored."""

import asyncio
import difflib
from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from facewright.errors import InputError, LimitError, StalledError
from facewright.options import Options

MAX_REQUEST_BYTES = 256 * 2**20
MAX_SILENCE = 60  # seconds; a stalled upload would keep its place in the queue for ever
_TEXT_FIELDS = ("person", "metadata")


class _Parser(MultiPartParser):
    spool_max_size = 0  # never: a photo must not reach the disk


@dataclass(frozen=True)
class Form:
    photos: dict[str, list[bytes]]
    texts: dict[str, str]

    def photo(self, name: str = "image") -> bytes:
        return self.photos[name][0]


class Takes:
    """A route's dependency that states its options and form fields, and reads the form."""

    def __init__(
        self,
        options: type[Options] = Options,
        required: Sequence[str] = (),
        optional: Sequence[str] = (),
        repeated: Collection[str] = (),
    ) -> None:
        self._options, self._required = list(options.model_fields), required
        self._fields, self._repeated = [*required, *optional], repeated

    @property
    def openapi(self) -> dict[str, Any]:
        """The request body, for a route's `openapi_extra`."""
        properties: dict[str, Any] = {}
        for name in self._fields:
            one = {"type": "string"} | ({} if name in _TEXT_FIELDS else {"format": "binary"})
            properties[name] = {"type": "array", "items": one} if name in self._repeated else one
        schema = {"type": "object", "properties": properties, "required": list(self._required)}
        content = {"multipart/form-data": {"schema": schema}}
        return {"requestBody": {"required": True, "content": content}}

    async def __call__(self, request: Request) -> Form:
        for name in request.query_params:
            if name not in self._options:
                raise self._unknown(name, "unknown_option", "query parameter")
            if name != "include" and len(request.query_params.getlist(name)) > 1:
                raise InputError("invalid_option", f"{name} is given twice. Send it once.")
        form = Form({}, {})
        if not self._fields and request.headers.get("content-length", "0") != "0":
            raise InputError("unknown_field", "This route takes no body. Options go in the query.")
        for name, value in await _parts(request) if self._fields else ():
            if name not in self._fields:
                raise self._unknown(name, "unknown_field", "form field")
            if (name in form.photos or name in form.texts) and name not in self._repeated:
                raise InputError("invalid_field", f"{name} is given twice. Send it once.")
            if isinstance(value, str) != (name in _TEXT_FIELDS):
                kind = (
                    "text" if name in _TEXT_FIELDS else f"a file, as in curl -F {name}=@photo.jpg"
                )
                raise InputError("invalid_field", f"Send {name} as {kind}.")
            if isinstance(value, str):
                form.texts[name] = value
            else:
                with value.file as file:
                    form.photos.setdefault(name, []).append(file.read())
        for name in self._required:
            if name not in form.photos and name not in form.texts:
                raise InputError("missing_field", f"The form field {name} is missing. Add it.")
        return form

    def _unknown(self, name: str, code: str, place: str) -> InputError:
        name = name[:64]
        if name in self._options:
            remedy = f"Send it in the query, as ?{name}=..."
        elif name in self._fields:
            remedy = "Send it as a form field."
        elif close := difflib.get_close_matches(name.lower(), self._options + self._fields, 1):
            remedy = f"Did you mean {close[0]}?"
        else:
            remedy = f"It takes: {', '.join(self._fields + self._options) or 'nothing'}."
        return InputError(code, f"This route has no {place} {name!r}. {remedy}")


async def _parts(request: Request) -> list[tuple[str, str | UploadFile]]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(
            "not_multipart", "Send multipart/form-data, as in curl -F image=@photo.jpg."
        )
    try:
        async with asyncio.timeout(MAX_SILENCE) as deadline:
            return (await _Parser(request.headers, _body(request, deadline)).parse()).multi_items()
    except TimeoutError:
        raise StalledError(
            "upload_stalled", f"No part of the upload came for {MAX_SILENCE} s. Send it again."
        ) from None
    except MultiPartException as error:
        raise InputError("invalid_form", f"The form cannot be read. {error.message}") from None
    except ClientDisconnect:
        raise InputError("invalid_form", "The upload was cut short. Send it again.") from None


async def _body(request: Request, deadline: asyncio.Timeout) -> AsyncGenerator[bytes]:
    too_large = LimitError(
        "request_too_large", f"The request is over {MAX_REQUEST_BYTES >> 20} MB. Send less at once."
    )
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise too_large
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > MAX_REQUEST_BYTES:
            raise too_large
        deadline.reschedule(asyncio.get_running_loop().time() + MAX_SILENCE)
        yield chunk
