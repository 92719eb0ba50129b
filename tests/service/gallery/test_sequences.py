"""Random sequences of operations, from two processes' views, against a plain model."""

import random
from contextlib import closing, nullcontext

import pytest

from facewright.errors import ConflictError, NotFoundError
from facewright.gallery.galleries import Galleries
from facewright.options import FaceEdit, PersonEdit
from vectors import enroll, nearest, unit

VECTORS = unit(400)


def step(galleries, gallery, held, draw, number):
    """`held` maps a face's id to its person and its row of VECTORS."""
    name, other = draw.choice("abcdef"), draw.choice("abcdef")
    face = draw.choice([*held, 10**6])
    names = {person for person, _ in held.values()}

    def failing(error, if_):
        return pytest.raises(error) if if_ else nullcontext()

    match draw.choices(
        ["enroll", "person", "face", "move", "rename", "all"], [12, 2, 3, 3, 4, 0.3]
    ):
        case ["enroll"]:
            held[enroll(galleries, name, VECTORS[[number]], gallery)[0]] = name, number
        case ["person"]:
            with failing(NotFoundError, name not in names):
                galleries.delete_person(gallery, name)
            for gone in [id_ for id_, (person, _) in held.items() if person == name]:
                del held[gone]
        case ["face"]:
            with failing(NotFoundError, face not in held):
                galleries.delete_face(gallery, face)
                del held[face]
        case ["move"]:
            with failing(NotFoundError, face not in held):
                galleries.edit_face(gallery, face, FaceEdit(person=name))
                held[face] = name, held[face][1]
        case ["rename"]:
            merge = draw.random() < 0.5
            clash = other in names and other != name and not merge
            error = ConflictError if name in names else NotFoundError
            with failing(error, name not in names or clash):
                galleries.edit_person(gallery, name, PersonEdit(person=other, merge=merge))
                held |= {id_: (other, row) for id_, (owner, row) in held.items() if owner == name}
        case ["all"]:
            galleries.delete_gallery(gallery)
            galleries.make_gallery(gallery)
            held.clear()


@pytest.mark.parametrize("seed", range(3))
def test_a_store_agrees_with_a_plain_model(galleries, store, seed):
    draw, model = random.Random(seed), {"default": {}, "other": {}}
    galleries.make_gallery("other")
    with closing(Galleries(*store)) as second:
        for number in range(200):
            gallery, held = draw.choice(list(model.items()))
            step(draw.choice([galleries, second]), gallery, held, draw, number)
            reader, probe = draw.choice([galleries, second]), VECTORS[draw.randrange(400)]
            listed = reader.list_persons(gallery).persons
            assert all(row.faces for row in listed)
            assert {face.id: row.person for row in listed for face in row.faces} == {
                id_: person for id_, (person, _) in held.items()
            }
            assert reader.get_gallery(gallery).face_count == len(held)
            scores = [(VECTORS[row] @ probe, person) for person, row in held.values()]
            best = {person for score, person in scores if score > max(scores)[0] - 2e-3}
            found = nearest(reader, probe, gallery, 1)
            assert set(found) <= best and len(found) == bool(held)
