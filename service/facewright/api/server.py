"""Serving the application on a socket, from one process or several."""

import logging
import multiprocessing
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.process import BaseProcess

import cv2
import uvicorn

from facewright.api.access import is_loopback
from facewright.api.app import create_app
from facewright.api.logs import start_logging
from facewright.api.metrics import shared_between_processes
from facewright.engine import Facewright
from facewright.errors import SetupError
from facewright.settings import Settings

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    followers: Sequence[BaseProcess] = ()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for follower in self.followers:
            follower.terminate()
        await super().shutdown(sockets)
        for follower in self.followers:
            follower.join()


def serve(settings: Settings) -> None:
    """Load and warm the models, then answer requests until a signal comes."""
    host, spawn = settings.host, multiprocessing.get_context("spawn")  # CUDA survives no fork
    with (
        shared_between_processes() if settings.workers > 1 else nullcontext(),
        _loaded(settings) as (server, engine),
        _listen(host, settings.port) as listener,
    ):
        if not (is_loopback(host) or engine.galleries.keys.refresh().required):
            log.warning("Other machines are refused until `facewright keys create` makes a key.")
        server.followers = [
            spawn.Process(target=_follow, args=(settings, listener), daemon=True)
            for _ in range(settings.workers - 1)
        ]
        for follower in server.followers:
            follower.start()
        address = f"[{host}]" if ":" in host else host
        log.info("Ready on %s at http://%s:%d", engine.device, address, listener.getsockname()[1])
        server.run([listener])


def _follow(settings: Settings, listener: socket.socket) -> None:
    """Answer on the first process's socket for as long as that one lives."""
    with suppress(KeyboardInterrupt), _loaded(settings) as (server, _):

        def end_with(leader: BaseProcess) -> None:
            leader.join()
            server.should_exit = True

        leader = multiprocessing.parent_process()
        threading.Thread(target=end_with, args=[leader], daemon=True).start()
        server.run([listener])


@contextmanager
def _loaded(settings: Settings) -> Iterator[tuple[_Server, Facewright]]:
    start_logging(settings.log == "json")
    cv2.setNumThreads(settings.threads)
    with Facewright(settings) as engine:
        engine.galleries.load_large(engine.space)
        config = uvicorn.Config(
            create_app(engine, settings),
            log_config=None,
            access_log=False,  # URLs hold names
            proxy_headers=False,  # a header must not change who seems to be calling
            ws="none",
        )
        yield _Server(config), engine


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(
            "cannot_listen", f"Cannot listen on {host}:{port}: {error}. Change --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
