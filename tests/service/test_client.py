"""`Client` answers as `Facewright` does."""

import inspect

import numpy as np
import pytest

from facewright.client import Client, RemoteGalleries
from facewright.engine import Facewright
from facewright.errors import ConflictError, InputError, NotFoundError
from facewright.gallery.galleries import Galleries
from facewright.options import (
    DetectOptions,
    EnrollOptions,
    FaceEdit,
    GalleryEdit,
    IdentifyOptions,
    PersonEdit,
    VerifyOptions,
)
from portraits import EXAMPLES, blank, photo, picture


@pytest.fixture
def client(http):
    with Client(str(http.base_url)) as client:
        yield client


@pytest.fixture(params=["engine", "client"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(("remote", "local"), [(Client, Facewright), (RemoteGalleries, Galleries)])
def test_the_methods_take_the_same_arguments(remote, local):
    for name in (name for name in vars(remote) if not name.startswith("_")):
        ours, theirs = (
            list(inspect.signature(getattr(c, name)).parameters) for c in (remote, local)
        )
        assert ours == theirs[: len(ours)]


def test_every_form_of_a_photo_gives_one_answer(engine, client):
    path, image = EXAMPLES / "collins.jpg", picture("collins")
    options = DetectOptions(include=["expression", "embedding"])
    expected = engine.detect(path, options)
    for form in (path, str(path), photo("collins"), image, np.asarray(image)):
        assert engine.detect(form, options) == client.detect(form, options) == expected
    with pytest.raises(InputError, match="uint8"):
        engine.detect(np.zeros((9, 9, 3)))


def test_a_gallery_s_whole_life(service, gallery):
    into, name, galleries = EnrollOptions(gallery=gallery), "AC/DC? 50%", service.galleries
    photos = [picture("obama-1"), blank(), picture("obama-1")]
    first = service.enroll(name, photos, into, metadata={"n": 1}, sources=["a", "b", "c"])
    assert [face.already_stored for face in first.enrolled] == [False, True]
    face = service.enroll("Barack", photo("obama-2"), into).enrolled[0].id
    service.enroll("Grace", photo("hopper"), into, sources="roll 1")
    assert [pair.persons for pair in service.duplicates(gallery).duplicates] == [(name, "Barack")]
    with pytest.raises(ConflictError):
        galleries.edit_person(gallery, name, PersonEdit(person="Barack"))
    merged = galleries.edit_person(gallery, name, PersonEdit(person="Barack", merge=True))
    assert (merged.metadata, [face.source for face in merged.faces]) == ({"n": 1}, ["a", None])
    assert service.verify(
        photo("obama-1"), None, VerifyOptions(gallery=gallery), person="Barack"
    ).match
    assert galleries.edit_face(gallery, face, FaceEdit(person=name)) == galleries.get_face(
        gallery, face
    )
    assert galleries.get_crop(gallery, face).startswith(b"\xff\xd8")
    assert [row.person for row in galleries.list_persons(gallery, search="dc").persons] == [name]
    before = service.identify(blank(), IdentifyOptions(gallery=gallery)).threshold
    galleries.edit_gallery(gallery, GalleryEdit(false_accept_rate=1e-5))
    assert service.identify(blank(), IdentifyOptions(gallery=gallery)).threshold > before
    galleries.delete_person(gallery, name)
    with pytest.raises(NotFoundError) as refusal:
        galleries.get_person(gallery, name)
    assert refusal.value.code == "no_person"
