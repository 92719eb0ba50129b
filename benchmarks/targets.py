"""What is measured: a service at a URL, or the engine in this process."""

import json
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from http.client import HTTPConnection
from typing import Protocol
from urllib.parse import quote, urlsplit

import httpx
import psutil

from benchmarks.load import Client, Send
from benchmarks.workloads import Workload
from facewright.engine import Facewright
from facewright.errors import InputError


class Target(Protocol):
    name: str

    def warm(self, workload: Workload) -> tuple[Client, int] | None:
        """Send each request once. Gives a client and the faces listed; None for no route."""

    def megabytes(self) -> float | None:
        """Resident memory, where the process can be found."""


class Remote:
    """Requests are encoded ahead, and sent with http.client to leave the cores to the service."""

    def __init__(self, name: str, url: str, gallery: str | None = None) -> None:
        self.name, self._url = name, urlsplit(url)
        self._scratch = f"benchmark-{uuid.uuid4().hex}"
        self._gallery = gallery or self._scratch

    def warm(self, workload: Workload) -> tuple[Client, int] | None:
        path = f"/{workload.route}"
        if workload.route in ("enroll", "identify"):
            path += f"?gallery={quote(self._gallery)}"
        requests = [_encode(workload.fields(number)) for number in range(len(workload.photos))]

        def post(connection: HTTPConnection, number: int) -> tuple[int, bytes]:
            fresh = _encode(workload.fields(number)) if workload.route == "enroll" else None
            connection.request("POST", path, *(fresh or requests[number % len(requests)]))
            response = connection.getresponse()
            return response.status, response.read()

        @contextmanager
        def client() -> Iterator[Send]:
            def send(number: int) -> None:
                status, body = post(connection, number)
                if status >= 300 and status != 422:  # a photo with no usable face is still work
                    raise OSError(f"{self.name} answered {status} to {workload}: {body[:200]!r}")

            with self._connect() as connection:
                yield send

        with self._connect() as connection:
            answers = [post(connection, number) for number in range(len(requests))]
        if answers[0][0] == 404:
            return None
        return client, sum(len(json.loads(body).get("faces", ())) for _, body in answers)

    def megabytes(self) -> float | None:
        for socket in psutil.net_connections("tcp"):
            listening = socket.status == psutil.CONN_LISTEN and socket.pid
            if listening and socket.laddr and socket.laddr.port == self._url.port:
                holder = psutil.Process(socket.pid)
                return sum(p.memory_info().rss for p in (holder, *holder.children())) / 1e6
        return None

    def close(self) -> None:
        with self._connect() as connection:
            connection.request("DELETE", f"/galleries/{self._scratch}")
            connection.getresponse()

    def _connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(self._url.netloc, timeout=120))


class InProcess:
    name = "Python"

    def __init__(self, engine: Facewright) -> None:
        self._engine = engine

    def warm(self, workload: Workload) -> tuple[Client, int]:
        def call(number: int) -> int:
            arguments = workload.fields(number).values()
            with suppress(InputError):
                return len(getattr(getattr(self._engine, workload.route)(*arguments), "faces", ()))
            return 0

        return lambda: nullcontext(call), sum(map(call, range(len(workload.photos))))

    def megabytes(self) -> None:
        """This process also holds the photos, so its size says nothing about the engine."""


def _encode(fields: dict[str, str | bytes]) -> tuple[bytes, dict[str, str]]:
    files = {name: value for name, value in fields.items() if isinstance(value, bytes)}
    texts = {name: value for name, value in fields.items() if name not in files}
    request = httpx.Request("POST", "/", data=texts, files=files)
    return request.read(), {"Content-Type": request.headers["content-type"]}
