"""Everything that can be done with galleries, each as one transaction."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.errors import ConflictError, NotFoundError
from facewright.gallery import audit, edits, records
from facewright.gallery.database import Database
from facewright.gallery.edits import NewFace, Stored
from facewright.gallery.index import EXACT_UP_TO
from facewright.gallery.keys import Keys
from facewright.gallery.names import DEFAULT_GALLERY, checked_source, folded, gallery_name
from facewright.gallery.neighbours import Neighbour, find_neighbours
from facewright.gallery.postgres import Postgres
from facewright.gallery.schema import crops, faces, galleries, persons
from facewright.gallery.sqlite import Sqlite
from facewright.gallery.vectors import unpack
from facewright.options import FaceEdit, GalleryEdit, PersonEdit
from facewright.results import (
    ChangePage,
    GalleryPage,
    GallerySummary,
    Person,
    PersonPage,
    StoredFace,
)
from facewright.settings import Settings


class Galleries:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.database: Database = Postgres(url) if url else Sqlite(folder)
        self.keys = Keys(self.database)

    @classmethod
    def of(cls, settings: Settings) -> Galleries:
        url = settings.database_url
        return cls(settings.data_dir, url.get_secret_value() if url else None)

    def close(self) -> None:
        self.database.close()

    def enroll(
        self, gallery: str, new: Sequence[NewFace], space: str, metadata: Mapping[str, Any] | None
    ) -> list[Stored]:
        """Add faces of one person, making the gallery and the person as needed."""
        with self.database.writing() as db:
            home = records.find_gallery(db, gallery, space, create=True)
            owner = records.find_person(db, home, new[0].person, create=True)
            if metadata is not None:
                edits.set_metadata(db, owner.id, metadata)
            stored = edits.add_faces(db, home, new, space)
            added = [face.id for face in stored if face.is_new]
            audit.record(db, "enroll", gallery=home.id, person=owner.id, faces=added)
            return stored

    def make_gallery(self, gallery: str) -> None:
        """Unless it exists."""
        try:
            self.get_gallery(gallery)
        except NotFoundError:
            with self.database.writing() as db:
                home = records.find_gallery(db, gallery, create=True)
                audit.record(db, "add_gallery", gallery=home.id)

    def add_person(self, gallery: str, person: str) -> None:
        """A name with no faces yet."""
        with self.database.writing() as db:
            home = records.find_gallery(db, gallery, create=True)
            if records.person_named(db, home, person):
                raise ConflictError("person_exists", "Somebody of that name is already enrolled.")
            owner = records.find_person(db, home, person, create=True)
            audit.record(db, "add_person", gallery=home.id, person=owner.id)

    def load_large(self, space: str) -> None:
        """Build now each index that a first search would have to wait for."""
        query = sa.select(galleries).filter_by(space=space)
        with self.database.reading() as db:
            for home in db.execute(query.where(galleries.c.face_count > EXACT_UP_TO)).all():
                self.database.index(db, home)

    def search(
        self, gallery: str, space: str, probes: NDArray[Any], top_k: int
    ) -> tuple[list[list[Neighbour]], GallerySummary]:
        """Each probe's nearest faces, which show `top_k` persons or all, and the gallery."""
        with self.database.reading() as db:
            home = records.find_gallery(db, gallery, space)
            ranked: list[list[Neighbour]] = [[] for _ in probes]
            if home.face_count and len(probes):
                index = self.database.index(db, home)
                records.check_dimensions(index.dimensions, probes.shape[1])
                ranked = find_neighbours(db, index, probes, top_k, home.face_count)
            return ranked, records.describe_gallery(home)

    def references(
        self, gallery: str, person: str, space: str, face: int | None = None
    ) -> tuple[NDArray[np.float32], list[tuple[str, ...]]]:
        """The embedding and the conditions of each of a person's faces, or of one of them."""
        with self.database.reading() as db:
            owner = records.find_person(db, records.find_gallery(db, gallery, space), person)
            query = sa.select(faces.c.embedding, faces.c.conditions).filter_by(person_id=owner.id)
            rows = db.execute(query if face is None else query.filter_by(id=face)).all()
        if not rows:
            raise NotFoundError("no_such_face", "That person has no face yet. Enrol one.")
        return unpack([row.embedding for row in rows]), [tuple(row.conditions) for row in rows]

    def holds(self, gallery: str, person: str, digest: str) -> bool:
        """Whether this photo is stored for this person."""
        query = sa.select(faces.c.id).select_from(faces.join(persons).join(galleries))
        named = galleries.c.name == gallery_name(gallery), persons.c.name == person
        with self.database.reading() as db:
            return bool(db.scalar(query.where(*named, faces.c.digest == digest)))

    def list_galleries(
        self, limit: int = 100, after: int = 0, search: str = "", among: Collection[str] = ()
    ) -> GalleryPage:
        query = sa.select(galleries).where(galleries.c.id > after).order_by(galleries.c.id)
        with self.database.reading() as db:
            rows = db.execute(query.where(galleries.c.name.in_(among)) if among else query)
            found = [row for row in rows if folded(search) in folded(row.name)]
        following = found[limit - 1].id if len(found) > limit else None
        listed = list(map(records.describe_gallery, found[:limit]))
        return GalleryPage(galleries=listed, next=following)

    def get_gallery(self, gallery: str) -> GallerySummary:
        with self.database.reading() as db:
            return records.describe_gallery(records.find_gallery(db, gallery))

    def list_persons(
        self, gallery: str, limit: int = 100, after: int = 0, search: str = ""
    ) -> PersonPage:
        """`search` is any part of a name, in any case, with or without its accents."""
        with self.database.reading() as db:
            query = sa.select(persons).filter_by(gallery_id=records.find_gallery(db, gallery).id)
            if search:
                query = query.where(persons.c.folded.contains(folded(search), autoescape=True))
            rows, following = records.page(db, query, limit, after)
            return PersonPage(persons=records.describe_persons(db, rows), next=following)

    def get_person(self, gallery: str, person: str) -> Person:
        with self.database.reading() as db:
            owner = records.find_person(db, records.find_gallery(db, gallery), person)
            return records.describe_persons(db, [owner])[0]

    def list_faces(
        self, gallery: str, person: str | None, skip: int, limit: int
    ) -> tuple[list[StoredFace], int]:
        """Some of a gallery's faces, or of one person's, and how many there are."""
        with self.database.reading() as db:
            home = records.find_gallery(db, gallery)
            which = records.owned_by(db, home, person)
            query = records.faces_of(home).where(which).order_by(faces.c.id)
            listed = map(records.describe_face, db.execute(query.offset(skip).limit(limit)))
            return list(listed), db.scalar(sa.select(sa.func.count()).where(which)) or 0

    def get_face(self, gallery: str, face: int) -> StoredFace:
        with self.database.reading() as db:
            home = records.find_gallery(db, gallery)
            return records.describe_face(records.find_face(db, home, face))

    def get_crop(self, gallery: str, face: int) -> bytes:
        """The aligned face, as a JPEG."""
        with self.database.reading() as db:
            records.find_face(db, records.find_gallery(db, gallery), face)
            if jpeg := db.scalar(sa.select(crops.c.jpeg).filter_by(face_id=face)):
                return jpeg
        raise NotFoundError("no_crop", "This face was imported as an embedding, with no crop.")

    def list_changes(self, limit: int = 100, after: int = 0) -> ChangePage:
        with self.database.reading() as db:
            return audit.read(db, limit, after)

    def edit_gallery(self, gallery: str, edit: GalleryEdit) -> GallerySummary:
        """Renaming the default gallery leaves a new, empty one."""
        with self.database.writing() as db:
            home = records.find_gallery(db, gallery)
            name = home.name if edit.name is None else gallery_name(edit.name)
            if name != home.name and db.scalar(sa.select(galleries.c.id).filter_by(name=name)):
                raise ConflictError("gallery_exists", "A gallery has that name. Choose another.")
            changes = edit.model_dump(exclude_unset=True) | {"name": name}
            db.execute(galleries.update().filter_by(id=home.id).values(changes))
            records.find_gallery(db, DEFAULT_GALLERY, create=True)
            audit.record(db, "edit_gallery", gallery=home.id)
            return records.describe_gallery(records.find_gallery(db, name))

    def edit_person(self, gallery: str, person: str, edit: PersonEdit) -> Person:
        """Rename a person, merge them into another, or replace their metadata."""
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            owner = records.find_person(db, home, person)
            name = owner.name if edit.person is None else edit.person
            kept = records.person_named(db, home, name) or owner
            if kept.id == owner.id:
                db.execute(persons.update().filter_by(id=kept.id), records.name_columns(name))
                audit.record(db, "edit_person", gallery=home.id, person=kept.id)
            elif edit.merge:
                db.execute(faces.update().filter_by(person_id=owner.id).values(person_id=kept.id))
                edits.remove_if_faceless(db, owner.id)
                audit.record(db, "merge_persons", gallery=home.id, person=owner.id, into=kept.id)
            else:
                raise ConflictError(
                    "person_exists",
                    "Somebody of that name is already enrolled. To join the two, set merge.",
                )
            joined = owner.metadata | kept.metadata
            edits.set_metadata(db, kept.id, joined if edit.metadata is None else edit.metadata)
            return records.describe_persons(db, [records.find_person(db, home, name)])[0]

    def edit_face(self, gallery: str, face: int, edit: FaceEdit) -> StoredFace:
        """Move a face to a person, who is made if new, or replace its source."""
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            old = records.find_face(db, home, face)
            name = old.person if edit.person is None else edit.person
            owner = records.find_person(db, home, name, create=True)
            source = checked_source(
                edit.source if "source" in edit.model_fields_set else old.source
            )
            db.execute(faces.update().filter_by(id=face).values(person_id=owner.id, source=source))
            edits.remove_if_faceless(db, old.person_id)
            audit.record(db, "edit_face", gallery=home.id, person=owner.id, faces=[face])
            return records.describe_face(records.find_face(db, home, face))

    def delete_gallery(self, gallery: str) -> None:
        """Erase a gallery and everybody in it. The default gallery is left, empty."""
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            db.execute(galleries.delete().filter_by(id=home.id))
            records.find_gallery(db, DEFAULT_GALLERY, create=True)
            audit.record(db, "delete_gallery", gallery=home.id)

    def empty_gallery(self, gallery: str) -> int:
        """Erase everybody in a gallery, and return how many they were."""
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            count = db.execute(persons.delete().filter_by(gallery_id=home.id)).rowcount
            edits.revise(db, home, -home.face_count, home.space)
            audit.record(db, "empty_gallery", gallery=home.id)
            return count

    def delete_person(self, gallery: str, person: str) -> None:
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            owner = records.find_person(db, home, person)
            gone = edits.remove_faces(db, home, faces.c.person_id == owner.id)
            edits.remove_if_faceless(db, owner.id)
            audit.record(db, "delete_person", gallery=home.id, person=owner.id, faces=gone)

    def delete_faces(self, gallery: str, person: str | None) -> int:
        """Erase one person's faces or everybody's, and return how many. The persons stay."""
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            gone = edits.remove_faces(db, home, records.owned_by(db, home, person))
            audit.record(db, "delete_faces", gallery=home.id, faces=gone)
            return len(gone)

    def delete_face(self, gallery: str, face: int, keep_name: bool = False) -> None:
        """Erase one face, and without `keep_name` its person if that was the last."""
        with self.database.rewriting() as db:
            home = records.find_gallery(db, gallery)
            row = records.find_face(db, home, face)
            edits.remove_faces(db, home, faces.c.id == face)
            if not keep_name:
                edits.remove_if_faceless(db, row.person_id)
            audit.record(db, "delete_faces", gallery=home.id, person=row.person_id, faces=[face])
