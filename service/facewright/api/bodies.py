"""Reading a request's body: in memory, and within limits of size and time."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from facewright.defaults import MAX_BYTES, MAX_ENROLL_PHOTOS
from facewright.errors import InputError, LimitError, StalledError, explain

MAX_REQUEST_BYTES = 256 * 2**20
MAX_TEXT_BYTES = 2**20
# A slow upload would keep its place in the queue for ever.
MAX_SILENCE = 60  # seconds
LEAST_RATE = 2_000  # bytes a second, after as long


class _Parser(MultiPartParser):
    spool_max_size = 0  # never: a photo must not reach the disk


def room_for(photos: float) -> int:
    return int(min(photos * MAX_BYTES + MAX_TEXT_BYTES, MAX_REQUEST_BYTES))


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_form(request: Request, limit: int) -> list[tuple[str, str | bytes]]:
    """Each part's name, with its text or its file's bytes."""
    if not is_form(request):
        raise InputError(
            "not_multipart", "Send multipart/form-data, as in curl -F image=@photo.jpg."
        )
    try:
        async with _chunks(request, limit) as chunks:
            form = await _Parser(request.headers, chunks, max_files=MAX_ENROLL_PHOTOS).parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            message = f"Send at most {MAX_ENROLL_PHOTOS} photos at once."
            raise LimitError("too_many_photos", message) from None
        raise InputError("invalid_form", f"The form cannot be read. {error.message}") from None
    return [(name, _content(part)) for name, part in form.multi_items()]


async def read_json[T](request: Request, shape: TypeAdapter[T], limit: int = MAX_TEXT_BYTES) -> T:
    async with _chunks(request, limit) as chunks:
        body = b"".join([chunk async for chunk in chunks])
    try:
        return shape.validate_json(body)
    except ValidationError as error:
        raise InputError("invalid_body", f"Send a JSON body. {explain(error.errors())}") from None


def _content(part: str | UploadFile) -> str | bytes:
    if isinstance(part, str):
        return part
    with part.file as file:
        return file.read()


@asynccontextmanager
async def _chunks(request: Request, limit: int) -> AsyncIterator[AsyncGenerator[bytes]]:
    too_large = LimitError(
        "request_too_large",
        f"This route takes {limit >> 20} MB at most, and a photo is {MAX_BYTES >> 20} MB at most. "
        "Send less at once.",
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    clock = asyncio.get_running_loop().time

    async def chunks() -> AsyncGenerator[bytes]:
        start, received = clock(), 0
        async for chunk in request.stream():
            received += len(chunk)
            if received > limit:
                raise too_large
            deadline.reschedule(min(clock(), start + received / LEAST_RATE) + MAX_SILENCE)
            yield chunk

    try:
        async with asyncio.timeout(MAX_SILENCE) as deadline:
            yield chunks()
    except TimeoutError:
        raise StalledError(
            "upload_stalled",
            f"The upload paused for {MAX_SILENCE} s, or fell as far behind {LEAST_RATE:,} bytes a "
            "second. Send it again.",
        ) from None
    except ClientDisconnect:
        raise InputError("invalid_form", "The upload was cut short. Send it again.") from None
