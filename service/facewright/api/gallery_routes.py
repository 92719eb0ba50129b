"""The routes that list, edit and erase what is enrolled."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from facewright.api.access import allowed_galleries, authorise
from facewright.api.dependencies import Engine
from facewright.api.inputs import Takes, TakesEdit
from facewright.errors import ForbiddenError
from facewright.options import (
    DuplicateOptions,
    FaceEdit,
    GalleryEdit,
    Options,
    PageOptions,
    PersonEdit,
    SearchOptions,
)
from facewright.results import (
    ChangePage,
    DuplicatePage,
    GalleryPage,
    GallerySummary,
    Person,
    PersonPage,
    StoredFace,
)

router = APIRouter(tags=["galleries"])
Search = Annotated[SearchOptions, Query()]
FaceId = Annotated[int, Path(ge=0, lt=2**63)]
_ADMIN = [Depends(Takes("admin", Options))]
_GALLERY, _PERSON = "/galleries/{gallery}", "/galleries/{gallery}/persons/{person:path}"
_FACE = "/galleries/{gallery}/faces/{face}"
_GALLERY_EDIT, _PERSON_EDIT = TakesEdit(GalleryEdit), TakesEdit(PersonEdit)
_FACE_EDIT = TakesEdit(FaceEdit)


@router.get("/galleries", dependencies=[Depends(Takes("query", SearchOptions))])
def list_galleries(request: Request, page: Search, engine: Engine) -> GalleryPage:
    """The galleries that the caller's key reaches."""
    return engine.galleries.list_galleries(**vars(page), among=allowed_galleries(request))


@router.get(_GALLERY, dependencies=[Depends(Takes("query", Options))])
def get_gallery(gallery: str, engine: Engine) -> GallerySummary:
    return engine.galleries.get_gallery(gallery)


@router.patch(_GALLERY, openapi_extra=_GALLERY_EDIT.openapi)
def edit_gallery(
    request: Request,
    gallery: str,
    edit: Annotated[GalleryEdit, Depends(_GALLERY_EDIT)],
    engine: Engine,
) -> GallerySummary:
    """Rename a gallery, or give its searches a stricter false-accept rate."""
    authorise(request, "admin", edit.name)
    return engine.galleries.edit_gallery(gallery, edit)


@router.delete(_GALLERY, status_code=204, dependencies=_ADMIN)
def delete_gallery(gallery: str, engine: Engine) -> None:
    """Erase a gallery and everybody in it. The default gallery is left, empty."""
    engine.galleries.delete_gallery(gallery)


@router.get(f"{_GALLERY}/persons", dependencies=[Depends(Takes("admin", SearchOptions))])
def list_persons(gallery: str, page: Search, engine: Engine) -> PersonPage:
    return engine.galleries.list_persons(gallery, **vars(page))


@router.get(f"{_GALLERY}/duplicates", dependencies=[Depends(Takes("admin", DuplicateOptions))])
def duplicates(
    gallery: str, options: Annotated[DuplicateOptions, Query()], engine: Engine
) -> DuplicatePage:
    """Pairs of persons who seem to be one, from a page of the gallery's faces."""
    return engine.duplicates(gallery, options)


@router.get(_PERSON, dependencies=_ADMIN)
def get_person(gallery: str, person: str, engine: Engine) -> Person:
    return engine.galleries.get_person(gallery, person)


@router.patch(_PERSON, openapi_extra=_PERSON_EDIT.openapi)
def edit_person(
    gallery: str, person: str, edit: Annotated[PersonEdit, Depends(_PERSON_EDIT)], engine: Engine
) -> Person:
    """Rename a person, merge them into another, or replace their metadata."""
    return engine.galleries.edit_person(gallery, person, edit)


@router.delete(_PERSON, status_code=204, dependencies=_ADMIN)
def delete_person(gallery: str, person: str, engine: Engine) -> None:
    """Erase a person's name, metadata and faces."""
    engine.galleries.delete_person(gallery, person)


@router.get(_FACE, dependencies=_ADMIN)
def get_face(gallery: str, face: FaceId, engine: Engine) -> StoredFace:
    return engine.galleries.get_face(gallery, face)


@router.get(
    f"{_FACE}/crop",
    dependencies=_ADMIN,
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_crop(gallery: str, face: FaceId, engine: Engine) -> Response:
    """The aligned face, 112 pixels a side."""
    return Response(engine.galleries.get_crop(gallery, face), media_type="image/jpeg")


@router.patch(_FACE, openapi_extra=_FACE_EDIT.openapi)
def edit_face(
    gallery: str, face: FaceId, edit: Annotated[FaceEdit, Depends(_FACE_EDIT)], engine: Engine
) -> StoredFace:
    """Move a face to another person, or replace its source."""
    return engine.galleries.edit_face(gallery, face, edit)


@router.delete(_FACE, status_code=204, dependencies=_ADMIN)
def delete_face(gallery: str, face: FaceId, engine: Engine) -> None:
    """Erase one face, and its person if that was the last."""
    engine.galleries.delete_face(gallery, face)


@router.get("/audit", dependencies=[Depends(Takes("admin", PageOptions))])
def audit(request: Request, page: Annotated[PageOptions, Query()], engine: Engine) -> ChangePage:
    """Every change to galleries and keys, by id, the oldest first."""
    if allowed_galleries(request):
        raise ForbiddenError("forbidden", "This needs a key that is not limited to galleries.")
    return engine.galleries.list_changes(page.limit, page.after)
