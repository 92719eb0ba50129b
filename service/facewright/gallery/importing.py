"""Adding a file's persons and faces to a gallery: all of them, or none."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from facewright.gallery import audit, edits, records
from facewright.gallery.database import Database
from facewright.gallery.edits import NewFace
from facewright.gallery.schema import galleries, persons


class Piece(NamedTuple):
    """A few thousand faces of a file at most."""

    space: str | None
    faces: Sequence[NewFace]
    metadata: Mapping[str, dict[str, Any]] = {}  # by person, who need have no face
    false_accept_rate: float | None = None


def import_pieces(database: Database, gallery: str, pieces: Iterable[Piece]) -> int:
    """Returns how many faces were new. Metadata and a rate that are already stored prevail."""
    count = 0
    with database.rewriting() as db:
        home = records.find_gallery(db, gallery, create=True)
        for piece in pieces:
            home = records.find_gallery(db, gallery, piece.space)
            ids = edits.make_persons(db, home, list(piece.metadata))
            described = [ids[name] for name, metadata in piece.metadata.items() if metadata]
            for row in db.execute(sa.select(persons).where(persons.c.id.in_(described))).all():
                if not piece.metadata[row.name].keys() <= row.metadata.keys():
                    edits.set_metadata(db, row.id, piece.metadata[row.name] | row.metadata)
            if piece.faces and piece.space:
                count += sum(f.is_new for f in edits.add_faces(db, home, piece.faces, piece.space))
            if piece.false_accept_rate and not home.false_accept_rate:
                update = galleries.update().filter_by(id=home.id)
                db.execute(update.values(false_accept_rate=piece.false_accept_rate))
        audit.record(db, "import", gallery=home.id)
    return count
