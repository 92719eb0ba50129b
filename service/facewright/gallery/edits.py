"""Changing rows, inside a caller's transaction."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from numpy.typing import NDArray
from PIL import Image

from facewright.gallery import records
from facewright.gallery.names import checked_metadata, folded
from facewright.gallery.records import Row
from facewright.gallery.schema import crops, faces, galleries, persons, removals


class NewFace(NamedTuple):
    person: str  # in its stored form
    embedding: bytes  # packed
    model: str
    crop: bytes | None = None  # an aligned JPEG, from which another model can embed it again
    conditions: Sequence[str] = ()
    source: str | None = None
    digest: str | None = None  # of the photo
    enrolled_at: datetime | None = None


class Stored(NamedTuple):
    id: int
    is_new: bool


def as_jpeg(crop: NDArray[Any], quality: int = 95) -> bytes:
    jpeg = io.BytesIO()
    Image.fromarray(crop).save(jpeg, "JPEG", quality=quality, subsampling=0)
    return jpeg.getvalue()


def make_persons(db: sa.Connection, gallery: Row, names: Sequence[str]) -> dict[str, int]:
    """The ids of these persons, who are made as needed."""
    known = sa.select(persons.c.name, persons.c.id).filter_by(gallery_id=gallery.id)
    wanted = list(dict.fromkeys(names))
    owners: dict[str, int] = dict(map(tuple, db.execute(known.where(persons.c.name.in_(wanted)))))
    if new := [{"name": name, "folded": folded(name)} for name in wanted if name not in owners]:
        insert = persons.insert().values(gallery_id=gallery.id, metadata={})
        owners.update(map(tuple, db.execute(insert.returning(persons.c.name, persons.c.id), new)))
    return owners


def add_faces(db: sa.Connection, gallery: Row, new: Sequence[NewFace], space: str) -> list[Stored]:
    """Store each face, unless its person already has one from the same photo."""
    stored = records.dimensions(db, gallery)
    for size in {len(face.embedding) // 2 for face in new}:
        records.check_dimensions(stored := stored or size, size)
    owners = make_persons(db, gallery, [face.person for face in new])
    keys = [(owners[face.person], face.digest or place) for place, face in enumerate(new)]
    held = sa.select(faces.c.person_id, faces.c.digest, faces.c.id).where(
        faces.c.person_id.in_({owners[face.person] for face in new if face.digest})
    )
    ids = {(person, digest): face for person, digest, face in db.execute(held)}
    fresh: dict[tuple[int, str | int], NewFace] = {}
    for key, face in zip(keys, new, strict=True):
        if key not in ids:
            fresh.setdefault(key, face)
    if fresh:
        ids.update(zip(fresh, _insert(db, gallery, owners, list(fresh.values())), strict=True))
        revise(db, gallery, len(fresh), space)
    return [Stored(ids[key], fresh.pop(key, None) is not None) for key in keys]


def _insert(
    db: sa.Connection, gallery: Row, owners: Mapping[str, int], new: Sequence[NewFace]
) -> Sequence[int]:
    last, now = db.scalar(sa.select(sa.func.max(faces.c.id))) or 0, records.now()
    rows = [
        {
            "person_id": owners[face.person],
            "embedding": face.embedding,
            "model": face.model,
            "conditions": face.conditions,
            "source": face.source,
            "digest": face.digest,
            "enrolled_at": face.enrolled_at or now,
        }
        for face in new
    ]
    db.execute(faces.insert().values(gallery_id=gallery.id), rows)
    # Writers take turns, so these are the rows above. RETURNING would insert them one by one.
    ids = db.scalars(sa.select(faces.c.id).where(faces.c.id > last).order_by(faces.c.id)).all()
    pairs = zip(ids, new, strict=True)
    if pictures := [{"face_id": id_, "jpeg": face.crop} for id_, face in pairs if face.crop]:
        db.execute(crops.insert(), pictures)
    return ids


def remove_faces(db: sa.Connection, gallery: Row, which: sa.ColumnElement[bool]) -> Sequence[int]:
    gone = db.scalars(faces.delete().where(which).returning(faces.c.id)).all()
    if gone:
        entry = {"gallery_id": gallery.id, "revision": gallery.revision + 1}
        db.execute(removals.insert(), [entry | {"face_id": face} for face in gone])
        revise(db, gallery, -len(gone), gallery.space)
    return gone


def remove_if_faceless(db: sa.Connection, person: int) -> None:
    bare = ~sa.exists().where(faces.c.person_id == person)
    db.execute(persons.delete().where(persons.c.id == person, bare))


def set_metadata(db: sa.Connection, person: int, metadata: Mapping[str, Any]) -> None:
    db.execute(persons.update().filter_by(id=person).values(metadata=checked_metadata(metadata)))


def revise(db: sa.Connection, gallery: Row, added: int, space: str, replaced: bool = False) -> None:
    count = gallery.face_count + added
    changes = {
        "revision": gallery.revision + 1,
        "generation": gallery.generation + (replaced or not count),
        "face_count": count,
        "space": space if count else None,
    }
    db.execute(galleries.update().filter_by(id=gallery.id).values(changes))
