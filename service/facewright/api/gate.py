"""Refusing a request before it is read: its sender is not let in, or the service is full."""

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facewright.api.access import identify_caller
from facewright.api.bodies import MAX_REQUEST_BYTES
from facewright.api.errors import refusal
from facewright.errors import BusyError, FacewrightError
from facewright.gallery import audit
from facewright.gallery.keys import Keys

MAX_HELD_BYTES = 320 * 2**20  # of all the uploads that are in progress or waiting


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, max_requests: int) -> None:
        self._app, self._keys = app, keys
        self._places, self._room = max_requests, MAX_HELD_BYTES  # changed on the event loop alone

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/health":
            return await self._app(scope, receive, send)
        request, held = Request(scope), 0
        length = int(request.headers.get("content-length", 0))
        if self._places <= 0 or self._room < length <= MAX_REQUEST_BYTES:
            return await refusal(request, _full())(scope, receive, send)

        async def receive_and_count() -> Message:
            nonlocal held
            message = await receive()
            size = len(message.get("body", b""))
            held, self._room = held + size, self._room - size
            if size and self._room < 0:
                raise _full()
            return message

        self._places -= 1
        try:
            key = request.state.key = await identify_caller(request, self._keys)
        except FacewrightError as error:
            await refusal(request, error)(scope, receive, send)
        else:
            with audit.acting.set((key.id if key else None, request.state.request_id)):
                await self._app(scope, receive_and_count, send)
        finally:
            self._places, self._room = self._places + 1, self._room + held


def _full() -> BusyError:
    return BusyError(
        "overloaded",
        "The service has as many requests as it can hold. Send this one again shortly.",
    )
