"""Everything that can be done with galleries."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.errors import NotFoundError
from facewright.gallery import records
from facewright.gallery.database import Database
from facewright.gallery.importing import Piece
from facewright.gallery.index import EXACT_UP_TO, Index
from facewright.gallery.names import DEFAULT_GALLERY
from facewright.gallery.neighbours import Neighbour, find_neighbours
from facewright.gallery.records import NewFace, Row
from facewright.gallery.schema import faces, galleries, persons
from facewright.results import GalleryPage, GallerySummary, Person, PersonPage


class Galleries:
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder)
        self._indexes: dict[str, Index] = {}

    def close(self) -> None:
        self._database.close()

    def enroll(
        self,
        gallery: str,
        person: str,
        metadata: Mapping[str, Any] | None,
        new: Sequence[NewFace],
        space: str,
        model: str,
    ) -> list[int]:
        """Add faces, making the gallery and the person as needed, and return their ids."""
        with self._database.writing() as db:
            home = records.find_gallery(db, gallery, space, create=True)
            owner = records.find_person(db, home, person, create=True)
            return records.add_faces(db, home, owner, metadata, new, space, model)

    def import_faces(self, gallery: str, pieces: Iterable[Piece]) -> int:
        """Add embeddings that have no crops, all of them or none, and return how many."""
        count = 0
        with self._database.writing_through() as db:
            for space, names, embeddings in pieces:
                home = records.find_gallery(db, gallery, space, create=True)
                records.add_embeddings(db, home, names, embeddings, space)
                count += len(names)
        return count

    def load_large(self, space: str) -> None:
        """Build now each index that a first search would have to wait for."""
        query = sa.select(galleries).filter_by(space=space)
        with self._database.reading() as db:
            for home in db.execute(query.where(galleries.c.face_count > EXACT_UP_TO)).all():
                self._index(db, home)

    def search(
        self, gallery: str, space: str, probes: NDArray[Any], top_k: int
    ) -> tuple[list[list[Neighbour]], int]:
        """Each probe's nearest faces, which show `top_k` persons or all, and the gallery's size."""
        with self._database.reading() as db:
            home = records.find_gallery(db, gallery, space)
            if not (home.face_count and len(probes)):
                return [[] for _ in probes], home.face_count
            index = self._index(db, home)
            records.check_dimensions(index.dimensions, probes.shape[1])
            return find_neighbours(db, index, probes, top_k, home.face_count), home.face_count

    def references(
        self, gallery: str, person: str, space: str
    ) -> tuple[NDArray[np.float32], list[tuple[str, ...]]]:
        """The embedding and the conditions of each of a person's faces."""
        with self._database.reading() as db:
            owner = records.find_person(db, records.find_gallery(db, gallery, space), person)
            query = sa.select(faces.c.embedding, faces.c.conditions).filter_by(person_id=owner.id)
            embeddings, conditions = zip(*db.execute(query), strict=True)
            return records.unpack(embeddings), list(map(tuple, conditions))

    def list_galleries(self, limit: int = 100, after: int = 0) -> GalleryPage:
        with self._database.reading() as db:
            rows, following = records.page(db, sa.select(galleries), limit, after)
        return GalleryPage(galleries=[_summary(row) for row in rows], next=following)

    def get_gallery(self, gallery: str) -> GallerySummary:
        with self._database.reading() as db:
            return _summary(records.find_gallery(db, gallery))

    def list_persons(self, gallery: str, limit: int = 100, after: int = 0) -> PersonPage:
        with self._database.reading() as db:
            query = sa.select(persons).filter_by(gallery_id=records.find_gallery(db, gallery).id)
            rows, following = records.page(db, query, limit, after)
            return PersonPage(persons=records.describe_persons(db, rows), next=following)

    def get_person(self, gallery: str, person: str) -> Person:
        with self._database.reading() as db:
            owner = records.find_person(db, records.find_gallery(db, gallery), person)
            return records.describe_persons(db, [owner])[0]

    def delete_gallery(self, gallery: str) -> None:
        """Erase a gallery and everybody in it. The default gallery is left, empty."""
        with self._database.writing_through() as db:
            home = records.find_gallery(db, gallery)
            db.execute(galleries.delete().filter_by(id=home.id))
            records.find_gallery(db, DEFAULT_GALLERY, create=True)
        self._indexes.pop(home.name, None)

    def delete_person(self, gallery: str, person: str) -> None:
        with self._database.writing_through() as db:
            home = records.find_gallery(db, gallery)
            owner = records.find_person(db, home, person)
            records.remove_faces(db, home, faces.c.person_id == owner.id)

    def delete_face(self, gallery: str, face: int) -> None:
        """Erase one face, and its person if that was the last."""
        with self._database.writing_through() as db:
            if not records.remove_faces(db, records.find_gallery(db, gallery), faces.c.id == face):
                raise NotFoundError("no_such_face", "This gallery has no face with that id.")

    def _index(self, db: sa.Connection, home: Row) -> Index:
        index = self._indexes.get(home.name)
        if index is None or index.origin != (home.id, home.space):
            index = self._indexes[home.name] = Index(home, records.dimensions(db, home) or 0)
        index.catch_up(db, home)
        return index


def _summary(gallery: Row) -> GallerySummary:
    return GallerySummary(name=gallery.name, space=gallery.space, face_count=gallery.face_count)
