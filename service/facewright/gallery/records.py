"""Reading and writing the rows, inside a caller's transaction."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from PIL import Image

from facewright.errors import ConflictError, NotFoundError
from facewright.gallery.names import gallery_name, person_name
from facewright.gallery.schema import crops, faces, galleries, persons, removals
from facewright.results import Person, StoredFace

Row = sa.Row[*tuple[Any, ...]]
_GALLERY = sa.select(galleries).where(galleries.c.name == sa.bindparam("name"))
_IDS_PER_QUERY = 10_000  # SQLite takes 32,766 parameters


@dataclass(frozen=True)
class NewFace:
    embedding: NDArray[np.floating[Any]]
    crop: NDArray[np.uint8]  # aligned RGB, from which another model can embed the face again
    conditions: tuple[str, ...] = ()


def unpack(embeddings: Sequence[bytes]) -> NDArray[np.float32]:
    return (
        np.frombuffer(b"".join(embeddings), "<f2").reshape(len(embeddings), -1).astype(np.float32)
    )


def rows_with_ids(db: sa.Connection, query: sa.Select[Any], ids: NDArray[Any]) -> Iterator[Row]:
    """The rows of a query that has the parameter `ids`."""
    wanted = np.unique(ids).tolist()
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        yield from db.execute(query, {"ids": wanted[start : start + _IDS_PER_QUERY]}).all()


def dimensions(db: sa.Connection, gallery: Row) -> int | None:
    """How many numbers its embeddings have; None if it is empty."""
    first = db.scalar(sa.select(faces.c.embedding).filter_by(gallery_id=gallery.id).limit(1))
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
            "Serve the weights that it was made with, or use another gallery.",
        )
    return row


def find_person(db: sa.Connection, gallery: Row, name: str, create: bool = False) -> Row:
    key = {"gallery_id": gallery.id, "name": person_name(name)}
    row = db.execute(sa.select(persons).filter_by(**key)).first()
    if row is None and create:
        row = db.execute(persons.insert().values(**key, metadata={}).returning(persons)).one()
    if row is None:
        raise NotFoundError("no_person", "Nobody of that name is enrolled in this gallery.")
    return row


def add_faces(
    db: sa.Connection,
    gallery: Row,
    person: Row,
    metadata: Mapping[str, Any] | None,
    new: Iterable[NewFace],
    space: str,
    model: str,
) -> list[int]:
    if metadata is not None:
        db.execute(persons.update().filter_by(id=person.id).values(metadata=metadata))
    ids, stored = [], dimensions(db, gallery)
    shared = _shared_columns(gallery, model) | {"person_id": person.id}
    for face in new:
        check_dimensions(stored, len(face.embedding))
        row = shared | {"embedding": _pack(face.embedding), "conditions": face.conditions}
        ids.append(db.execute(faces.insert().returning(faces.c.id), row).scalar_one())
        jpeg = io.BytesIO()
        Image.fromarray(face.crop).save(jpeg, "JPEG", quality=95, subsampling=0)
        db.execute(crops.insert(), {"face_id": ids[-1], "jpeg": jpeg.getvalue()})
    _revise(db, gallery, len(ids), space)
    return ids


def add_embeddings(
    db: sa.Connection, gallery: Row, names: Sequence[str], embeddings: NDArray[Any], space: str
) -> None:
    """Faces without crops, for these persons, who are made as needed."""
    check_dimensions(dimensions(db, gallery), embeddings.shape[1])
    known = sa.select(persons.c.name, persons.c.id).filter_by(gallery_id=gallery.id)
    owners: dict[str, int] = dict(map(tuple, db.execute(known.where(persons.c.name.in_(names)))))
    if new := [{"name": name} for name in dict.fromkeys(names) if name not in owners]:
        insert = persons.insert().values(gallery_id=gallery.id, metadata={})
        owners.update(map(tuple, db.execute(insert.returning(persons.c.name, persons.c.id), new)))
    rows = [
        {"person_id": owners[name], "embedding": _pack(embedding)}
        for name, embedding in zip(names, embeddings, strict=True)
    ]
    db.execute(faces.insert().values(**_shared_columns(gallery, "imported"), conditions=[]), rows)
    _revise(db, gallery, len(rows), space)


def remove_faces(db: sa.Connection, gallery: Row, which: sa.ColumnElement[bool]) -> int:
    """Delete faces, and each person who is left with none. Returns how many faces went."""
    delete = faces.delete().where(which, faces.c.gallery_id == gallery.id)
    gone = db.execute(delete.returning(faces.c.id, faces.c.person_id)).all()
    if gone:
        entry = {"gallery_id": gallery.id, "revision": gallery.revision + 1}
        db.execute(removals.insert(), [entry | {"face_id": face.id} for face in gone])
        bare = ~sa.exists().where(faces.c.person_id == persons.c.id)
        db.execute(persons.delete().where(persons.c.id.in_({f.person_id for f in gone}), bare))
        _revise(db, gallery, -len(gone), gallery.space)
    return len(gone)


def describe_persons(db: sa.Connection, rows: Sequence[Row]) -> list[Person]:
    columns = faces.c["person_id", "id", "model", "conditions", "enrolled_at"]
    query = sa.select(*columns).where(faces.c.person_id.in_([row.id for row in rows]))
    stored = defaultdict(list)
    for person, face, model, conditions, time in db.execute(query.order_by(faces.c.id)):
        stored[person].append(
            StoredFace(
                id=face, model=model, conditions=conditions, enrolled_at=time.replace(tzinfo=UTC)
            )
        )
    return [Person(person=row.name, metadata=row.metadata, faces=stored[row.id]) for row in rows]


def page(
    db: sa.Connection, query: sa.Select[Any], limit: int, after: int
) -> tuple[Sequence[Row], int | None]:
    """Rows in the order of their ids, and the `after` of the next page."""
    key = query.selected_columns.id
    rows = db.execute(query.where(key > after).order_by(key).limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None


def _pack(embedding: NDArray[Any]) -> bytes:
    return embedding.astype("<f2").tobytes()


def _shared_columns(gallery: Row, model: str) -> dict[str, Any]:
    now = datetime.now(UTC).replace(tzinfo=None)
    return {"gallery_id": gallery.id, "model": model, "enrolled_at": now}


def _revise(db: sa.Connection, gallery: Row, added: int, space: str) -> None:
    count = gallery.face_count + added
    changes = {
        "revision": gallery.revision + 1,
        "face_count": count,
        "space": space if count else None,
    }
    db.execute(galleries.update().filter_by(id=gallery.id).values(changes))
