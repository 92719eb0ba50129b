"""What CompreFace's clients send: a key that picks the gallery, options, photos and ids."""

import base64
import uuid
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Query, Request
from pydantic import BaseModel, Field, TypeAdapter, model_validator

from facewright.api.access import allowed_galleries, authorise, secret_of
from facewright.api.bodies import is_form, read_form, read_json, room_for
from facewright.api.dependencies import engine_of
from facewright.defaults import DEFAULT_MIN_SCORE
from facewright.errors import InputError, NotFoundError
from facewright.gallery.keys import gallery_of_key
from facewright.gallery.names import DEFAULT_GALLERY
from facewright.options import IdentifyOptions
from facewright.results import Role

# Its detector gives nearly every face 0.99, so clients ask for 0.8 or more. Our default score is
# reported as that, and a sure face as 0.99.
_SCORES, _PROBABILITIES = (0.02, DEFAULT_MIN_SCORE, 0.8, 1), (0, 0.8, 0.99, 1)
_OBJECT = TypeAdapter(dict[str, Any])


class Asked(BaseModel):
    """Options that we do not know are ignored, as CompreFace ignores them."""

    limit: int = Field(0, ge=0, description="the largest faces to keep; 0 for all")
    det_prob_threshold: float = Field(0.8, ge=0, le=1)
    prediction_count: int = Field(1, ge=-1, description="subjects for each face, up to 100")
    face_plugins: str = Field("", description="of landmarks, calculator, mask and pose")
    status: bool = False
    detect_faces: bool = True

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Clients fill an option that was not set with their language's word for nothing."""
        return {k: v for k, v in given.items() if v not in ("", "undefined", "null", "None")}

    @property
    def plugins(self) -> set[str]:
        return {name.strip() for name in self.face_plugins.split(",")}

    def options(self, gallery: str = DEFAULT_GALLERY) -> IdentifyOptions:
        return IdentifyOptions(
            gallery=gallery,
            min_score=float(np.interp(self.det_prob_threshold, _PROBABILITIES, _SCORES)),
            aligned=not self.detect_faces,
            top_k=self.prediction_count if 0 < self.prediction_count < 100 else 100,
            include=["embedding"] if "calculator" in self.plugins else [],
        )


AskedQuery = Annotated[Asked, Query()]


def probability_of(score: float) -> float:
    return round(float(np.interp(score, _SCORES, _PROBABILITIES)), 5)


class _GalleryOfKey:
    def __init__(self, role: Role) -> None:
        self._role = role

    def __call__(self, request: Request) -> str:
        authorise(request, self._role)
        if request.state.key:
            gallery, *others = allowed_galleries(request) or [DEFAULT_GALLERY]
            if others:
                raise InputError("missing_key", "These routes need a key for one gallery alone.")
        elif secret := secret_of(request):
            gallery = gallery_of_key(secret)
        else:
            raise InputError("missing_key", "Send the header x-api-key.")
        engine_of(request).galleries.make_gallery(gallery)
        return gallery


Queried = Annotated[str, Depends(_GalleryOfKey("query"))]
Enrolled = Annotated[str, Depends(_GalleryOfKey("enrol"))]
Managed = Annotated[str, Depends(_GalleryOfKey("admin"))]


async def read_photos(request: Request, *names: str) -> list[bytes]:
    """From a form's files, or from a JSON object's base64 strings."""
    limit = room_for(len(names) * 4 / 3)
    if is_form(request):
        given: dict[str, Any] = dict(await read_form(request, limit))
    else:
        given = await read_json(request, _OBJECT, limit)
    return [_photo(name, given.get(name)) for name in names]


def _photo(name: str, value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if not isinstance(value, str):
        raise InputError("missing_field", f"Send {name}, as a file or in base64.")
    try:
        return base64.b64decode(value.rpartition(",")[2])  # it may be a data: URL
    except ValueError:
        raise InputError("not_an_image", f"{name} is not base64.") from None


def image_id(face: int) -> str:
    return str(uuid.UUID(int=face, version=4))


def face_id(image: str) -> int:
    with suppress(ValueError):
        if image_id(face := uuid.UUID(image).int % 2**62) == image.lower():
            return face
    raise NotFoundError("no_such_face", "This collection has no example with that id.")
