"""The routes that list, rename and erase subjects and their examples."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, TypeAdapter

from facewright.api.bodies import read_json
from facewright.api.compreface.calls import Enrolled, Managed, face_id, image_id
from facewright.api.dependencies import Engine
from facewright.errors import InputError, NotFoundError
from facewright.gallery.galleries import Galleries
from facewright.options import PersonEdit
from facewright.results import Person, StoredFace

router = APIRouter(prefix="/api/v1", tags=["CompreFace"])
_SUBJECTS, _FACES = "/recognition/subjects", "/recognition/faces"


class _Named(BaseModel):
    subject: str


_NAMED, _IDS = TypeAdapter(_Named), TypeAdapter(list[str])


async def _name(request: Request) -> str:
    return (await read_json(request, _NAMED)).subject


async def _ids(request: Request) -> list[str]:
    return await read_json(request, _IDS)


Name = Annotated[str, Depends(_name)]


def _everybody(galleries: Galleries, gallery: str) -> Iterator[Person]:
    after: int | None = 0
    while after is not None:
        page = galleries.list_persons(gallery, 1000, after)
        yield from page.persons
        after = page.next


def _example(face: StoredFace) -> dict[str, str]:
    return {"image_id": image_id(face.id), "subject": face.person}


@router.get(_SUBJECTS)
@router.get(f"{_SUBJECTS}/", include_in_schema=False)
def list_subjects(gallery: Managed, engine: Engine) -> dict[str, list[str]]:
    return {"subjects": [row.person for row in _everybody(engine.galleries, gallery)]}


@router.post(_SUBJECTS, status_code=201)
def add_subject(gallery: Enrolled, name: Name, engine: Engine) -> dict[str, str]:
    engine.galleries.add_person(gallery, name)
    return {"subject": name}


@router.put(_SUBJECTS + "/{subject:path}")
def rename_subject(gallery: Managed, subject: str, name: Name, engine: Engine) -> dict[str, bool]:
    engine.galleries.edit_person(gallery, subject, PersonEdit(person=name, merge=True))
    return {"updated": True}


@router.delete(_SUBJECTS)
def delete_subjects(gallery: Managed, engine: Engine) -> dict[str, int]:
    return {"deleted": engine.galleries.empty_gallery(gallery)}


@router.delete(_SUBJECTS + "/{subject:path}")
def delete_subject(gallery: Managed, subject: str, engine: Engine) -> dict[str, str]:
    engine.galleries.delete_person(gallery, subject)
    return {"subject": subject}


@router.get(_FACES)
def list_examples(
    gallery: Managed,
    engine: Engine,
    page: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    size: Annotated[int, Query(ge=1, le=100_000)] = 20,
    subject: str = "",
) -> dict[str, Any]:
    faces, total = engine.galleries.list_faces(gallery, subject or None, page * size, size)
    return {
        "faces": list(map(_example, faces)),
        "page_number": page,
        "page_size": size,
        "total_pages": math.ceil(total / size),
        "total_elements": total,
    }


@router.delete(_FACES)
def delete_examples(gallery: Managed, engine: Engine, subject: str | None = None) -> dict[str, int]:
    """One subject's, or with no `subject` everybody's. The subjects stay."""
    if subject == "":
        raise InputError("missing_option", "subject is empty. To erase every example, omit it.")
    return {"deleted": engine.galleries.delete_faces(gallery, subject)}


@router.post(f"{_FACES}/delete")
def delete_listed(
    gallery: Managed, images: Annotated[list[str], Depends(_ids)], engine: Engine
) -> list[dict[str, str]]:
    gone = []
    for image in images:
        with suppress(NotFoundError):
            gone.append(delete_example(gallery, image, engine))
    return gone


@router.delete(_FACES + "/{image}")
def delete_example(gallery: Managed, image: str, engine: Engine) -> dict[str, str]:
    face = engine.galleries.get_face(gallery, face_id(image))
    engine.galleries.delete_face(gallery, face.id, keep_name=True)
    return _example(face)


@router.get(_FACES + "/{image}/img", response_class=Response)
@router.get("/static/{key}/images/{image}", include_in_schema=False)
def get_example(gallery: Managed, image: str, engine: Engine) -> Response:
    """The aligned crop; no bytes for an unknown id."""
    with suppress(NotFoundError):
        return Response(engine.galleries.get_crop(gallery, face_id(image)), media_type="image/jpeg")
    return Response()
