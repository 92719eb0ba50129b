"""Every answer carries its request's id and each stage's time, and is counted and logged."""

import logging
import time
import uuid
from http import HTTPMethod

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facewright.api.metrics import Metrics
from facewright.runtime.timing import timed_stages

log = logging.getLogger("facewright.requests")
_PRIVATE = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Receipt:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = Request(scope).state
        state.request_id, state.key = uuid.uuid4().hex, None
        start, status = time.perf_counter(), 500

        async def send_with_receipt(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, stages = message["status"], seconds | {"total": time.perf_counter() - start}
                headers = MutableHeaders(scope=message)
                headers.raw.extend(_PRIVATE)
                headers["X-Request-Id"] = state.request_id
                headers["Server-Timing"] = ", ".join(
                    f"{name};dur={1000 * spent:.2f}" for name, spent in stages.items()
                )
            await send(message)

        with timed_stages() as seconds:
            try:
                await self._app(scope, receive, send_with_receipt)
            finally:
                # The route's pattern, never the path: that holds names.
                route = getattr(scope.get("route"), "path", "other")
                method = scope["method"] if scope["method"] in HTTPMethod else "other"
                spent = time.perf_counter() - start
                self._metrics.count(method, route, status, spent, seconds)
                if log.isEnabledFor(logging.DEBUG):
                    fields = {"request_id": state.request_id, "key": state.key and state.key.id}
                    fields |= {"method": method, "route": route, "status": status}
                    log.debug("request", extra={"fields": fields | {"ms": round(1000 * spent, 1)}})
