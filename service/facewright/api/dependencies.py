"""What the application hands to its routes."""

from collections.abc import Callable
from typing import Annotated

import anyio.to_thread
from fastapi import Depends, Request, Response
from pydantic import BaseModel

from facewright.engine import Facewright


async def _engine(request: Request) -> Facewright:
    return engine_of(request)


def engine_of(request: Request) -> Facewright:
    return request.app.state.engine


Engine = Annotated[Facewright, Depends(_engine)]


async def on_photo_thread[T](request: Request, work: Callable[[], T]) -> T:
    """These threads only read the galleries, so a write that waits its turn never holds one."""
    return await anyio.to_thread.run_sync(work, limiter=request.app.state.photo_threads)


def as_json(answer: BaseModel, status: int = 200) -> Response:
    """FastAPI would check the answer on another thread, and then write it on the event loop."""
    return Response(answer.model_dump_json(), status, media_type="application/json")
