"""Finding and describing rows, inside a caller's transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.errors import ConflictError, NotFoundError
from facewright.gallery.names import folded, gallery_name, person_name
from facewright.gallery.schema import faces, galleries, persons
from facewright.gallery.vectors import unpack
from facewright.results import GallerySummary, Person, StoredFace

Row = sa.Row[*tuple[Any, ...]]
_GALLERY = sa.select(galleries).where(galleries.c.name == sa.bindparam("name"))
_FIRST_EMBEDDING = (
    sa.select(faces.c.embedding)
    .where(faces.c.gallery_id == sa.bindparam("gallery"))
    .order_by(faces.c.id)
    .limit(1)
)
_FACES = sa.select(
    *faces.c["id", "person_id", "model", "conditions", "enrolled_at", "source"],
    persons.c.name.label("person"),
).join_from(faces, persons)
_IDS_PER_QUERY = 10_000  # SQLite takes 32,766 parameters


def now() -> datetime:
    """As times are stored: UTC, with no zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def rows_with_ids(db: sa.Connection, query: sa.Select[Any], ids: NDArray[Any]) -> Iterator[Row]:
    """The rows of a query that has the parameter `ids`."""
    wanted = np.unique(ids).tolist()
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        yield from db.execute(query, {"ids": wanted[start : start + _IDS_PER_QUERY]}).all()


def dimensions(db: sa.Connection, gallery: Row) -> int | None:
    """How many numbers its embeddings have; None if it is empty."""
    first = db.scalar(_FIRST_EMBEDDING, {"gallery": gallery.id})
    return None if first is None else unpack([first]).shape[1]


def check_dimensions(stored: int | None, given: int) -> None:
    """An import may have named a space that its embeddings are not from."""
    if stored not in (None, given):
        raise ConflictError(
            "wrong_space",
            f"This gallery holds embeddings of {stored} numbers, not {given}. Use another gallery.",
        )


def find_gallery(
    db: sa.Connection, name: str, space: str | None = None, create: bool = False
) -> Row:
    """A gallery's row. With `space`, only if its vectors can be compared with that space's."""
    name = gallery_name(name)
    row = db.execute(_GALLERY, {"name": name}).first()
    if row is None and create:
        insert = galleries.insert().values(name=name, revision=0, face_count=0)
        row = db.execute(insert.returning(galleries)).one()
    if row is None:
        raise NotFoundError("no_gallery", "There is no such gallery. Enrol someone in it first.")
    if space and row.face_count and row.space != space:
        raise ConflictError(
            "wrong_space",
            f"This gallery holds embeddings of the space {row.space}, and these are of {space}. "
            "Serve the weights that it was made with, or run `facewright gallery reembed`.",
        )
    return row


def person_named(db: sa.Connection, gallery: Row, name: str) -> Row | None:
    query = sa.select(persons).filter_by(gallery_id=gallery.id, name=person_name(name))
    return db.execute(query).first()


def find_person(db: sa.Connection, gallery: Row, name: str, create: bool = False) -> Row:
    row = person_named(db, gallery, name)
    if row is None and create:
        insert = persons.insert().values(gallery_id=gallery.id, metadata={}, **name_columns(name))
        row = db.execute(insert.returning(persons)).one()
    if row is None:
        raise NotFoundError("no_person", "Nobody of that name is enrolled in this gallery.")
    return row


def name_columns(name: str) -> dict[str, str]:
    name = person_name(name)
    return {"name": name, "folded": folded(name)}


def faces_of(gallery: Row) -> sa.Select[Any]:
    """Each face with its `person`, without its embedding."""
    return _FACES.where(faces.c.gallery_id == gallery.id)


def owned_by(db: sa.Connection, gallery: Row, person: str | None) -> sa.ColumnElement[bool]:
    """Picks a person's faces, of which a stranger has none, or with no name all the gallery's."""
    if person is None:
        return faces.c.gallery_id == gallery.id
    owner = person_named(db, gallery, person)
    return faces.c.person_id == (owner.id if owner else 0)


def find_face(db: sa.Connection, gallery: Row, face: int) -> Row:
    row = db.execute(faces_of(gallery).where(faces.c.id == face)).first()
    if row is None:
        raise NotFoundError("no_such_face", "This gallery has no face with that id.")
    return row


def describe_gallery(row: Row) -> GallerySummary:
    return GallerySummary.model_validate(row, from_attributes=True)


def describe_face(row: Row) -> StoredFace:
    return StoredFace.model_validate(row, from_attributes=True)


def describe_persons(db: sa.Connection, rows: Sequence[Row]) -> list[Person]:
    query = _FACES.where(faces.c.person_id.in_([row.id for row in rows])).order_by(faces.c.id)
    stored = defaultdict(list)
    for face in db.execute(query):
        stored[face.person_id].append(describe_face(face))
    return [
        Person(id=row.id, person=row.name, metadata=row.metadata, faces=stored[row.id])
        for row in rows
    ]


def page(
    db: sa.Connection, query: sa.Select[Any], limit: int, after: int
) -> tuple[Sequence[Row], int | None]:
    """Rows in the order of their ids, and the `after` of the next page."""
    key = query.selected_columns.id
    rows = db.execute(query.where(key > after).order_by(key).limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None
