"""The web application around a loaded engine."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio.to_thread
from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from facewright.api import console, gallery_routes, photo_routes
from facewright.api.compreface import collection, recognition
from facewright.api.dependencies import Engine
from facewright.api.errors import Failure, handle_errors
from facewright.api.examples import EXAMPLES
from facewright.api.gate import Gate
from facewright.api.metrics import Metrics
from facewright.api.receipt import Receipt
from facewright.engine import Facewright
from facewright.results import ServedModels
from facewright.runtime.cores import usable_cores
from facewright.settings import Settings

router = APIRouter(tags=["service"])


@router.get("/health")
async def health(engine: Engine) -> dict[str, str]:
    """Answers once every model is loaded and warm. It needs no key."""
    return {"status": "ready", "device": engine.device}


@router.get("/models")
async def models(engine: Engine) -> ServedModels:
    """Each model's manifest, with the device that it runs on."""
    return engine.models()


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Requests and their times, by route and stage, for Prometheus."""
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}, {}]
        for name, example in EXAMPLES.items():
            schema["components"]["schemas"][name]["examples"] = [example]
        return schema


@asynccontextmanager
async def _lifespan(threads: int, _app: FastAPI) -> AsyncIterator[None]:
    anyio.to_thread.current_default_thread_limiter().total_tokens = threads
    yield


def create_app(engine: Facewright, settings: Settings) -> FastAPI:
    # The spare threads cover waits for the disk or the GPU.
    threads = math.ceil(usable_cores() / settings.workers) + 2
    app = _App(
        title="Facewright",
        version=version("facewright"),
        lifespan=partial(_lifespan, threads),
        redoc_url=None,
        # A client turns /persons/.. into a trailing slash, which must not lead to the gallery.
        redirect_slashes=False,
        responses={"4XX": {"model": Failure}},
    )
    app.state.engine, app.state.metrics = engine, Metrics()
    app.state.photo_threads = anyio.CapacityLimiter(threads)
    for module in (photo_routes, gallery_routes, recognition, collection, console):
        app.include_router(module.router)
    app.include_router(router)
    handle_errors(app)
    places = math.ceil(settings.max_requests / settings.workers)
    app.add_middleware(Gate, engine.galleries.keys, places)
    app.add_middleware(Receipt, app.state.metrics)
    return app
