"""A whole gallery as a file of JSON lines: a header, persons with their faces, and a count."""

from collections.abc import Iterator
from datetime import UTC
from itertools import batched, chain
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from facewright.errors import ConflictError, InputError, explain
from facewright.gallery import records
from facewright.gallery.database import Database
from facewright.gallery.edits import NewFace
from facewright.gallery.importing import Piece
from facewright.gallery.names import checked_source, person_name
from facewright.gallery.schema import crops, faces, persons
from facewright.runtime.calibration import Condition

PAGE = 500  # rows in one transaction; an erasure waits for those that are open


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class _Header(_Line):
    format: Literal["facewright-gallery"]
    version: Literal[1]
    space: str | None
    false_accept_rate: Annotated[float, Field(gt=0, lt=1)] | None


class _Face(_Line):
    embedding: bytes  # little-endian float16
    model: str
    crop: bytes | None
    conditions: list[Condition]
    source: str | None
    digest: str | None
    enrolled_at: AwareDatetime


class _Entry(_Line):
    person: str
    metadata: dict[str, Any]
    face: _Face | None


class _End(_Line):
    entries: int


_AFTER_HEADER = TypeAdapter[_Entry | _End](
    Annotated[_Entry | _End, Field(union_mode="left_to_right")]
)


def write_archive(database: Database, gallery: str, file: IO[bytes]) -> int:
    """Write every face that is in the gallery from start to end, and return how many."""
    with database.reading() as db:
        home = records.find_gallery(db, gallery)
        last = db.scalar(sa.select(sa.func.max(faces.c.id))) or 0
    rate = home.false_accept_rate
    header = _Header(
        format="facewright-gallery", version=1, space=home.space, false_accept_rate=rate
    )
    _write(file, header)
    owner = persons.c.id.label("owner"), persons.c.name, persons.c.metadata
    with_faces = sa.select(faces, crops.c.jpeg.label("crop"), *owner).select_from(
        faces.join(persons).outerjoin(crops)
    )
    with_faces = with_faces.where(faces.c.gallery_id == home.id, faces.c.id <= last)
    faceless = sa.select(persons.c.id, *owner).where(
        persons.c.gallery_id == home.id, ~sa.exists().where(faces.c.person_id == persons.c.id)
    )
    names: dict[int, str] = {}  # as first seen, so that a renaming does not split a person
    owners: dict[str, int] = {}
    entries = count = 0
    for row in chain(_rows(database, home, with_faces), _rows(database, home, faceless)):
        name = names.setdefault(row.owner, row.name)
        if owners.setdefault(name, row.owner) != row.owner:
            raise _changed()
        face = None
        if "embedding" in row._fields:
            fields = {field: getattr(row, field) for field in _Face.model_fields}
            face = _Face(**fields | {"enrolled_at": row.enrolled_at.replace(tzinfo=UTC)})
        _write(file, _Entry(person=name, metadata=row.metadata, face=face))
        entries, count = entries + 1, count + (face is not None)
    _write(file, _End(entries=entries))
    return count


def _rows(database: Database, home: records.Row, query: sa.Select[Any]) -> Iterator[records.Row]:
    after: int | None = 0
    while after is not None:
        with database.reading() as db:
            current = records.find_gallery(db, home.name)
            rows, after = records.page(db, query, PAGE, after)
        if current.id != home.id or (current.generation != home.generation and rows):
            raise _changed()
        yield from rows


def _changed() -> ConflictError:
    return ConflictError(
        "gallery_changed",
        "During the export the gallery was replaced or a name changed hands. Export it again.",
    )


def _write(file: IO[bytes], line: _Line) -> None:
    file.write(line.model_dump_json().encode() + b"\n")


def read_archive(path: Path) -> Iterator[Piece]:
    try:
        yield from _pieces(path)
    except ValueError as error:
        cause = explain(error.errors()[:1]) if isinstance(error, ValidationError) else f"{error}."
        raise InputError(
            "invalid_import",
            f"{path} cannot be read. {cause} Give a whole file from `gallery export`, or an .npz.",
        ) from None


def _pieces(path: Path) -> Iterator[Piece]:
    with path.open("rb") as file:
        header = _Header.model_validate_json(file.readline(10_000))
        count, end = 0, None
        for lines in batched(
            map(_AFTER_HEADER.validate_json, filter(bytes.strip, file)), PAGE, strict=False
        ):
            entries = [line for line in lines if isinstance(line, _Entry)]
            count, end = count + len(entries), lines[-1]
            metadata = {person_name(entry.person): entry.metadata for entry in entries}
            new = [_new_face(entry.person, entry.face) for entry in entries if entry.face]
            if new and not header.space:
                raise ValueError("It names no space")
            yield Piece(header.space, new, metadata, header.false_accept_rate)
    if end != _End(entries=count):
        raise ValueError("It is cut short")


def _new_face(person: str, face: _Face) -> NewFace:
    if not abs(np.linalg.norm(np.frombuffer(face.embedding, "<f2").astype(np.float32)) - 1) < 0.01:
        raise ValueError("An embedding is damaged")
    time = face.enrolled_at.astimezone(UTC).replace(tzinfo=None)
    checked: dict[str, Any] = {"source": checked_source(face.source), "enrolled_at": time}
    return NewFace(person_name(person), **vars(face) | checked)
