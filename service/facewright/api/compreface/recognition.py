"""The routes that take photos."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from facewright.api.compreface.answers import largest, shaped, similarity, subjects, versions
from facewright.api.compreface.calls import (
    Asked,
    AskedQuery,
    Enrolled,
    Queried,
    face_id,
    image_id,
    read_photos,
)
from facewright.api.dependencies import Engine, on_photo_thread
from facewright.describe import why_too_poor
from facewright.errors import InputError
from facewright.options import EnrollOptions
from facewright.results import Identified

router = APIRouter(prefix="/api/v1", tags=["CompreFace"])


async def _answer(request: Request, work: Callable[[], dict[str, Any]]) -> Response:
    return await on_photo_thread(request, lambda: JSONResponse(work()))


def _compared(found: Identified, asked: Asked) -> list[dict[str, Any]]:
    faces = largest(found.faces, asked.limit)
    return [shaped(face, asked) | {"similarity": similarity(face)} for face in faces]


@router.post("/detection/detect")
async def detect(request: Request, asked: AskedQuery, engine: Engine) -> Response:
    (photo,) = await read_photos(request, "file")

    def work() -> dict[str, Any]:
        faces = largest(engine.detect(photo, asked.options()).faces, asked.limit)
        return {"result": [shaped(face, asked) for face in faces], **versions(asked)}

    return await _answer(request, work)


@router.post("/recognition/recognize")
async def recognize(
    request: Request, gallery: Queried, asked: AskedQuery, engine: Engine
) -> Response:
    (photo,), options = await read_photos(request, "file"), asked.options(gallery)

    def work() -> dict[str, Any]:
        faces = largest(engine.identify(photo, options).faces, asked.limit)
        result = [shaped(f, asked) | {"subjects": subjects(f, options.top_k)} for f in faces]
        return {"result": result, **versions(asked)}

    return await _answer(request, work)


@router.post("/verification/verify")
async def verify(request: Request, asked: AskedQuery, engine: Engine) -> Response:
    source, target = await read_photos(request, "source_image", "target_image")

    def work() -> dict[str, Any]:
        alone = asked.options().model_copy(update={"single_face": True})
        (face,) = largest(engine.embed(source, alone).faces, 1)
        if reason := why_too_poor(face):
            raise InputError("poor_face", f"source_image: {reason}")
        found = engine.compare(target, face.embedding or (), face.conditions or (), asked.options())
        result = {"source_image_face": shaped(face, asked), "face_matches": _compared(found, asked)}
        return {"result": [result | versions(asked)]}

    return await _answer(request, work)


@router.post("/recognition/faces/{image}/verify")
async def verify_example(
    request: Request, gallery: Queried, image: str, asked: AskedQuery, engine: Engine
) -> Response:
    (photo,) = await read_photos(request, "file")

    def work() -> dict[str, Any]:
        stored = engine.galleries.get_face(gallery, face_id(image))
        (embedding,), _ = engine.galleries.references(
            gallery, stored.person, engine.space, stored.id
        )
        found = engine.compare(photo, embedding.tolist(), stored.conditions, asked.options())
        result = [face | {"subject": stored.person} for face in _compared(found, asked)]
        return {"result": result, **versions(asked)}

    return await _answer(request, work)


@router.post("/recognition/faces", status_code=201)
async def add_example(
    request: Request, gallery: Enrolled, asked: AskedQuery, engine: Engine
) -> dict[str, str]:
    """Takes `subject` in the query."""
    if not (subject := request.query_params.get("subject")):
        raise InputError("missing_option", "Send subject in the query.")
    (photo,) = await read_photos(request, "file")
    shared = asked.options(gallery).model_dump(include={"gallery", "min_score", "aligned"})
    options = EnrollOptions(**shared, single_face=True)
    answer = await run_in_threadpool(engine.enroll, subject, photo, options)
    return {"image_id": image_id(answer.enrolled[0].id), "subject": answer.person}
