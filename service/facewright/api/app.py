"""The web application around a loaded engine."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

import anyio.to_thread
from fastapi import APIRouter, FastAPI

from facewright.api import gallery_routes, photo_routes
from facewright.api.dependencies import Engine
from facewright.api.errors import Failure, handle_errors
from facewright.api.gate import Gate, is_loopback
from facewright.api.receipt import Receipt
from facewright.engine import Facewright
from facewright.results import ServedModels
from facewright.runtime.devices import usable_cores
from facewright.settings import Settings

router = APIRouter(tags=["service"])


@router.get("/health")
async def health(engine: Engine) -> dict[str, str]:
    """Answers once every model is loaded and warm."""
    return {"status": "ready", "device": engine.device}


@router.get("/models")
async def models(engine: Engine) -> ServedModels:
    """Each model's manifest, with the device that it runs on."""
    return engine.models()


@asynccontextmanager
async def _lifespan(cores: int, _app: FastAPI) -> AsyncIterator[None]:
    # Each thread may hold a decoded photo. The spare ones cover waits for the disk or the GPU.
    anyio.to_thread.current_default_thread_limiter().total_tokens = cores + 2
    yield


def create_app(engine: Facewright, settings: Settings) -> FastAPI:
    app = FastAPI(
        title="Facewright",
        version=version("facewright"),
        lifespan=partial(_lifespan, math.ceil(usable_cores() / settings.workers)),
        redoc_url=None,
        # A client turns /persons/.. into a trailing slash, which must not lead to the gallery.
        redirect_slashes=False,
        responses={"4XX": {"model": Failure}},
    )
    app.state.engine = engine
    for routes in (photo_routes.router, gallery_routes.router, router):
        app.include_router(routes)
    handle_errors(app)
    places = math.ceil(settings.max_requests / settings.workers)
    app.add_middleware(Gate, is_loopback(settings.host), places)
    app.add_middleware(Receipt)
    return app
