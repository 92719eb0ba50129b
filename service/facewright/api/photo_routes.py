"""The routes that take photos."""

import json
from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from facewright.api.access import authorise
from facewright.api.dependencies import as_json, engine_of, on_photo_thread
from facewright.api.inputs import Takes
from facewright.engine import Facewright
from facewright.errors import InputError
from facewright.gallery.names import checked_metadata
from facewright.options import DetectOptions, EnrollOptions, IdentifyOptions, VerifyOptions
from facewright.results import Detected, Enrolled, Identified, Verified

router = APIRouter(tags=["photos"])
_DETECT = Takes("query", DetectOptions, ["image"])
_IDENTIFY = Takes("query", IdentifyOptions, ["image"])
_VERIFY = Takes("query", VerifyOptions, ["image_a"], ["image_b", "person"])
_ENROLL = Takes(
    "enrol", EnrollOptions, ["person", "image"], ["metadata", "source"], ["image", "source"]
)


async def _answer(request: Request, work: Callable[[Facewright], BaseModel]) -> Response:
    return await on_photo_thread(request, lambda: as_json(work(engine_of(request))))


@router.post("/detect", response_model=Detected, openapi_extra=_DETECT.openapi)
async def detect(request: Request) -> Response:
    """Find every face, the main one first."""
    form, options = await _DETECT.read(request)
    return await _answer(request, lambda engine: engine.detect(form.photo(), options))


@router.post("/embed", response_model=Detected, openapi_extra=_DETECT.openapi)
async def embed(request: Request) -> Response:
    """Give each face its embedding, of unit length."""
    form, options = await _DETECT.read(request)
    return await _answer(request, lambda engine: engine.embed(form.photo(), options))


@router.post("/expression", response_model=Detected, openapi_extra=_DETECT.openapi)
async def expression(request: Request) -> Response:
    """Read each face's expression."""
    form, options = await _DETECT.read(request)
    return await _answer(request, lambda engine: engine.expression(form.photo(), options))


@router.post("/identify", response_model=Identified, openapi_extra=_IDENTIFY.openapi)
async def identify(request: Request) -> Response:
    """Name each face in the photo, or say that it is nobody enrolled."""
    form, options = await _IDENTIFY.read(request)
    return await _answer(request, lambda engine: engine.identify(form.photo(), options))


@router.post("/verify", response_model=Verified, openapi_extra=_VERIFY.openapi)
async def verify(request: Request) -> Response:
    """Say whether `image_a` shows the person in `image_b`, or an enrolled `person`."""
    form, options = await _VERIFY.read(request)
    a, b = form.photo("image_a"), form.photo("image_b") if "image_b" in form.photos else None
    if (person := form.text("person")) is not None:
        authorise(request, "query", options.gallery)
    return await _answer(request, lambda engine: engine.verify(a, b, options, person=person))


@router.post("/enroll", response_model=Enrolled, status_code=201, openapi_extra=_ENROLL.openapi)
async def enroll(request: Request) -> Response:
    """Store the main face of each photo under a person's name."""
    form, options = await _ENROLL.read(request)
    try:
        metadata = checked_metadata(json.loads(text)) if (text := form.text("metadata")) else None
    except ValueError, RecursionError:
        raise InputError(
            "invalid_metadata", 'metadata is not JSON. Send an object, such as {"team": "sales"}.'
        ) from None
    person, photos = form.texts["person"][0], form.photos["image"]
    sources = form.texts.get("source", [])
    enrolled = await run_in_threadpool(
        engine_of(request).enroll, person, photos, options, metadata=metadata, sources=sources
    )
    return as_json(enrolled, 201)
