"""A running service, with the methods, results and errors of `Facewright`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote

import httpx

from facewright.errors import HTTP_STATUSES, BusyError, SetupError
from facewright.gallery.names import checked_metadata, gallery_name, person_name
from facewright.images import Image, as_file, as_many
from facewright.options import (
    DetectOptions,
    DuplicateOptions,
    EnrollOptions,
    FaceEdit,
    GalleryEdit,
    IdentifyOptions,
    Options,
    PersonEdit,
    VerifyOptions,
)
from facewright.results import (
    ChangePage,
    Detected,
    DuplicatePage,
    Enrolled,
    GalleryPage,
    GallerySummary,
    Identified,
    Person,
    PersonPage,
    ServedModels,
    StoredFace,
    Verified,
)

_ERRORS = {status: kind for kind, status in HTTP_STATUSES.items() if kind is not BusyError}


class _Connection:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def __call__(self, method: str, path: str, **request: Any) -> bytes:
        try:
            response = self.http.request(method, path, **request)
        except httpx.TransportError as error:
            raise SetupError("no_answer", f"The service did not answer: {error!r}") from error
        if response.is_success:
            return response.content
        if response.headers.get("content-type") != "application/json":
            raise SetupError("no_answer", f"Something else answered {response.status_code}.")
        problem = response.json()["error"]
        busy = problem["code"] == "overloaded"
        kind = BusyError if busy else _ERRORS.get(response.status_code, SetupError)
        raise kind(problem["code"], problem["message"])


class Client:
    """One instance serves many threads."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, timeout: float = 120
    ) -> None:
        self._send = _Connection(url, key, timeout)
        self.galleries = RemoteGalleries(self._send)

    def close(self) -> None:
        self._send.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def models(self) -> ServedModels:
        return ServedModels.model_validate_json(self._send("GET", "/models"))

    def detect(self, image: Image, options: DetectOptions = DetectOptions()) -> Detected:
        return Detected.model_validate_json(self._post("/detect", options, [("image", image)]))

    def embed(self, image: Image, options: DetectOptions = DetectOptions()) -> Detected:
        return Detected.model_validate_json(self._post("/embed", options, [("image", image)]))

    def expression(self, image: Image, options: DetectOptions = DetectOptions()) -> Detected:
        return Detected.model_validate_json(self._post("/expression", options, [("image", image)]))

    def identify(self, image: Image, options: IdentifyOptions = IdentifyOptions()) -> Identified:
        return Identified.model_validate_json(self._post("/identify", options, [("image", image)]))

    def verify(
        self,
        image_a: Image,
        image_b: Image | None = None,
        options: VerifyOptions = VerifyOptions(),
        *,
        person: str | None = None,
    ) -> Verified:
        photos = [("image_a", image_a)] + ([] if image_b is None else [("image_b", image_b)])
        return Verified.model_validate_json(self._post("/verify", options, photos, person=person))

    def enroll(
        self,
        person: str,
        images: Image | Sequence[Image],
        options: EnrollOptions = EnrollOptions(),
        *,
        metadata: Mapping[str, Any] | None = None,
        sources: str | Sequence[str] = (),
    ) -> Enrolled:
        photos = [("image", image) for image in as_many(images)]
        text = None if metadata is None else json.dumps(checked_metadata(metadata))
        return Enrolled.model_validate_json(
            self._post("/enroll", options, photos, person=person, metadata=text, source=sources)
        )

    def duplicates(
        self, gallery: str, options: DuplicateOptions = DuplicateOptions()
    ) -> DuplicatePage:
        answer = self._send("GET", f"{_path(gallery)}/duplicates", params=_query(options))
        return DuplicatePage.model_validate_json(answer)

    def _post(
        self, path: str, options: Options, photos: Sequence[tuple[str, Image]], **texts: Any
    ) -> bytes:
        files = [(name, as_file(image)) for name, image in photos]
        given = {name: text for name, text in texts.items() if text is not None}
        return self._send("POST", path, params=_query(options), files=files, data=given)


class RemoteGalleries:
    def __init__(self, send: _Connection) -> None:
        self._send = send

    def list_galleries(self, limit: int = 100, after: int = 0, search: str = "") -> GalleryPage:
        page = {"limit": limit, "after": after, "search": search}
        return GalleryPage.model_validate_json(self._send("GET", "/galleries", params=page))

    def list_persons(
        self, gallery: str, limit: int = 100, after: int = 0, search: str = ""
    ) -> PersonPage:
        path, page = f"{_path(gallery)}/persons", {"limit": limit, "after": after, "search": search}
        return PersonPage.model_validate_json(self._send("GET", path, params=page))

    def list_changes(self, limit: int = 100, after: int = 0) -> ChangePage:
        page = {"limit": limit, "after": after}
        return ChangePage.model_validate_json(self._send("GET", "/audit", params=page))

    def get_gallery(self, gallery: str) -> GallerySummary:
        return GallerySummary.model_validate_json(self._send("GET", _path(gallery)))

    def get_person(self, gallery: str, person: str) -> Person:
        return Person.model_validate_json(self._send("GET", _person(gallery, person)))

    def get_face(self, gallery: str, face: int) -> StoredFace:
        return StoredFace.model_validate_json(self._send("GET", _face(gallery, face)))

    def get_crop(self, gallery: str, face: int) -> bytes:
        return self._send("GET", f"{_face(gallery, face)}/crop")

    def edit_gallery(self, gallery: str, edit: GalleryEdit) -> GallerySummary:
        return GallerySummary.model_validate_json(self._patch(_path(gallery), edit))

    def edit_person(self, gallery: str, person: str, edit: PersonEdit) -> Person:
        return Person.model_validate_json(self._patch(_person(gallery, person), edit))

    def edit_face(self, gallery: str, face: int, edit: FaceEdit) -> StoredFace:
        return StoredFace.model_validate_json(self._patch(_face(gallery, face), edit))

    def delete_gallery(self, gallery: str) -> None:
        self._send("DELETE", _path(gallery))

    def delete_person(self, gallery: str, person: str) -> None:
        self._send("DELETE", _person(gallery, person))

    def delete_face(self, gallery: str, face: int) -> None:
        self._send("DELETE", _face(gallery, face))

    def _patch(self, path: str, edit: Options) -> bytes:
        return self._send("PATCH", path, json=edit.model_dump(exclude_unset=True))


def _query(options: Options) -> dict[str, Any]:
    given = options.model_dump(exclude_unset=True, exclude_none=True).items()
    return {name: ",".join(map(str, v)) if isinstance(v, list) else v for name, v in given}


def _path(gallery: str) -> str:
    return f"/galleries/{quote(gallery_name(gallery), safe='')}"


def _person(gallery: str, person: str) -> str:
    return f"{_path(gallery)}/persons/{quote(person_name(person), safe='')}"


def _face(gallery: str, face: int) -> str:
    return f"{_path(gallery)}/faces/{face:d}"
