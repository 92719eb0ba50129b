"""The routes that take photos."""

import json
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel

from facewright.api.dependencies import Engine
from facewright.api.inputs import Form, Takes
from facewright.errors import InputError
from facewright.gallery.names import checked_metadata
from facewright.options import DetectOptions, EnrollOptions, IdentifyOptions, VerifyOptions
from facewright.results import Detected, Enrolled, Identified, Verified

router = APIRouter(tags=["photos"])
_DETECT = Takes(DetectOptions, ["image"])
_IDENTIFY = Takes(IdentifyOptions, ["image"])
_VERIFY = Takes(VerifyOptions, ["image_a"], ["image_b", "person"])
_ENROLL = Takes(EnrollOptions, ["person", "image"], ["metadata"], repeated=["image"])
DetectForm = Annotated[Form, Depends(_DETECT)]
DetectQuery = Annotated[DetectOptions, Query()]


def _json(answer: BaseModel, status: int = 200) -> Response:
    """FastAPI would check the answer on another thread, and then write it on the event loop."""
    return Response(answer.model_dump_json(), status, media_type="application/json")


@router.post("/detect", response_model=Detected, openapi_extra=_DETECT.openapi)
def detect(form: DetectForm, options: DetectQuery, engine: Engine) -> Response:
    """Find every face, the main one first."""
    return _json(engine.detect(form.photo(), options))


@router.post("/embed", response_model=Detected, openapi_extra=_DETECT.openapi)
def embed(form: DetectForm, options: DetectQuery, engine: Engine) -> Response:
    """Give each face its embedding, of unit length."""
    return _json(engine.embed(form.photo(), options))


@router.post("/expression", response_model=Detected, openapi_extra=_DETECT.openapi)
def expression(form: DetectForm, options: DetectQuery, engine: Engine) -> Response:
    """Read each face's expression."""
    return _json(engine.expression(form.photo(), options))


@router.post("/identify", response_model=Identified, openapi_extra=_IDENTIFY.openapi)
def identify(
    form: Annotated[Form, Depends(_IDENTIFY)],
    options: Annotated[IdentifyOptions, Query()],
    engine: Engine,
) -> Response:
    """Name each face in the photo, or say that it is nobody enrolled."""
    return _json(engine.identify(form.photo(), options))


@router.post("/verify", response_model=Verified, openapi_extra=_VERIFY.openapi)
def verify(
    form: Annotated[Form, Depends(_VERIFY)],
    options: Annotated[VerifyOptions, Query()],
    engine: Engine,
) -> Response:
    """Say whether `image_a` shows the person in `image_b`, or an enrolled `person`."""
    image_b = form.photo("image_b") if "image_b" in form.photos else None
    person = form.texts.get("person")
    return _json(engine.verify(form.photo("image_a"), image_b, options, person=person))


@router.post("/enroll", response_model=Enrolled, status_code=201, openapi_extra=_ENROLL.openapi)
def enroll(
    form: Annotated[Form, Depends(_ENROLL)],
    options: Annotated[EnrollOptions, Query()],
    engine: Engine,
) -> Response:
    """Store the main face of each photo under a person's name."""
    text = form.texts.get("metadata")
    try:
        metadata = checked_metadata(json.loads(text)) if text else None
    except ValueError, RecursionError:
        raise InputError(
            "invalid_metadata", 'metadata is not JSON. Send an object, such as {"team": "sales"}.'
        ) from None
    person, photos = form.texts["person"], form.photos["image"]
    return _json(engine.enroll(person, photos, options, metadata=metadata), 201)
