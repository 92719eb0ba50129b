"""What both back ends must do alike."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from facewright.errors import ConflictError, NotFoundError, SetupError
from facewright.gallery.galleries import Galleries
from facewright.gallery.neighbours import nearest_persons
from facewright.gallery.schema import tables
from facewright.options import FaceEdit, GalleryEdit, PersonEdit
from vectors import enroll, nearest, unit


def test_search_agrees_with_brute_force(galleries):
    vectors, probes = unit(120).reshape(40, 3, 32), unit(10, seed=1)
    for person, own in enumerate(vectors):
        enroll(galleries, str(person), own)
    ranked, searched = galleries.search("default", "s", probes, 5)
    assert searched.face_count == 120
    for probe, faces in zip(probes, ranked, strict=True):
        best, near = (vectors @ probe).max(1), nearest_persons(faces, 5)
        assert [int(candidate.person) for candidate in near] == list(np.argsort(-best)[:5])
        assert [c.similarity for c in near] == pytest.approx(np.sort(best)[:-6:-1], abs=1e-3)


def test_one_person_with_many_faces_does_not_crowd_out_the_rest(galleries):
    first, second = unit(2)
    enroll(galleries, "many", [first] * 50)
    enroll(galleries, "one", [second])
    assert nearest(galleries, first, top_k=2) == ["many", "one"]


def test_another_process_s_writes_are_seen(galleries, store):
    a, b, c = unit(3)
    with closing(Galleries(*store)) as other:
        enroll(other, "a", [a])
        assert nearest(galleries, a) == ["a"]
        enroll(other, "b", [b])
        other.delete_person("default", "a")
        assert nearest(galleries, a) == ["b"]
        other.delete_gallery("default")
        assert nearest(galleries, b) == []
        enroll(other, "c", [c])
        assert nearest(galleries, b) == ["c"]


def test_concurrent_writers_each_find_their_own(galleries):
    vectors = unit(40)

    def enroll_and_find(number):
        enroll(galleries, str(number), [vectors[number]])
        return nearest(galleries, vectors[number])[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(enroll_and_find, range(40))) == [str(n) for n in range(40)]


def test_ids_are_never_reused(galleries):
    (first,) = enroll(galleries, "a", unit(1))
    galleries.delete_gallery("default")
    assert enroll(galleries, "a", unit(1))[0] > first


def test_galleries_are_apart(galleries):
    a, b = unit(2)
    (face,) = enroll(galleries, "a", [a])
    enroll(galleries, "b", [b], "other")
    assert nearest(galleries, a, "other") == ["b"]
    with pytest.raises(NotFoundError):
        galleries.delete_face("other", face)
    assert nearest(galleries, a) == ["a"]


def test_spaces_are_never_mixed(galleries):
    enroll(galleries, "a", unit(1))
    for attempt in (
        lambda: enroll(galleries, "b", unit(1), space="other"),
        lambda: galleries.search("default", "other", unit(1), 1),
        lambda: galleries.references("default", "a", "other"),
    ):
        with pytest.raises(ConflictError):
            attempt()
    assert [row.person for row in galleries.list_persons("default").persons] == ["a"]


def test_a_person_goes_with_the_last_face(galleries):
    first, second = enroll(galleries, "a", unit(2))
    galleries.delete_face("default", first)
    assert [face.id for face in galleries.get_person("default", "a").faces] == [second]
    galleries.delete_face("default", second)
    assert galleries.list_persons("default").persons == []


def test_a_photo_is_stored_once_for_each_person(galleries):
    first = enroll(galleries, "a", unit(2), digest="same")
    assert first == enroll(galleries, "a", unit(1), digest="same") * 2
    assert enroll(galleries, "b", unit(1), digest="same") != first[:1]
    assert galleries.get_gallery("default").face_count == 2
    assert galleries.holds("default", "a", "same") and not galleries.holds("default", "a", "other")


def test_persons_are_merged_only_when_that_is_asked(galleries):
    a, b = unit(2)
    enroll(galleries, "a", [a], metadata={"desk": 1, "team": "old"})
    enroll(galleries, "b", [b], metadata={"team": "new"})
    with pytest.raises(ConflictError, match="merge"):
        galleries.edit_person("default", "a", PersonEdit(person="b"))
    merged = galleries.edit_person("default", "a", PersonEdit(person="b", merge=True))
    assert (len(merged.faces), merged.metadata) == (2, {"desk": 1, "team": "new"})
    assert nearest(galleries, a) == ["b"]


def test_a_face_moves_with_its_crop_and_source(galleries):
    face, _ = enroll(galleries, "a", unit(2), source="roll 1")
    assert galleries.edit_face("default", face, FaceEdit(person="b")).source == "roll 1"
    assert nearest(galleries, unit(2)[0]) == ["b", "a"]
    assert galleries.get_crop("default", face) == b"crop"
    assert galleries.edit_face("default", face, FaceEdit(source=None)).source is None


@pytest.mark.parametrize(
    ("search", "found"),
    [("ZOE", ["Zoë"]), ("oe\u0308", ["Zoë"]), ("иван", ["Иван/王"]), ("%", ["5%"]), ("_", [])],
)
def test_a_search_ignores_case_and_accents(galleries, search, found):
    for name in ("Zoë", "Иван/王", "5%"):
        enroll(galleries, name, unit(1))
    assert [row.person for row in galleries.list_persons("default", search=search).persons] == found


def test_a_renamed_gallery_keeps_its_faces(galleries):
    enroll(galleries, "a", unit(1))
    galleries.edit_gallery("default", GalleryEdit(name="Staff", false_accept_rate=1e-4))
    assert (nearest(galleries, unit(1)[0], "Staff"), nearest(galleries, unit(1)[0])) == (["a"], [])
    (staff,) = galleries.list_galleries(search="sta").galleries
    assert staff.false_accept_rate == 1e-4
    with pytest.raises(ConflictError):
        galleries.edit_gallery("Staff", GalleryEdit(name="default"))


def test_changes_are_logged_by_id(galleries):
    faces = enroll(galleries, "secret", unit(2), "hidden")
    galleries.delete_person("hidden", "secret")
    log = galleries.list_changes()
    assert [(change.action, change.ids["faces"]) for change in log.changes] == [
        ("enroll", faces),
        ("delete_person", faces),
    ]
    assert "secret" not in log.model_dump_json() and "hidden" not in log.model_dump_json()


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_migrations_build_the_declared_schema(galleries):
    with galleries.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": False})
        assert compare_metadata(context, tables) == []


def test_a_newer_schema_is_refused(galleries, store):
    with galleries.database.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer"):
        Galleries(*store)
