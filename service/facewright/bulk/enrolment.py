"""Enrolling from a folder for each person, or from a table. A second run resumes the first."""

import glob
import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from facewright.bulk.tables import read_table
from facewright.engine import Facewright, digest_of
from facewright.errors import InputError, explain
from facewright.folders import list_files, work_through
from facewright.gallery.names import person_name
from facewright.images import as_file
from facewright.options import EnrollOptions, PersonEdit

_COLUMNS = {
    "person": ("person", "name", "fullname", "subject"),
    "photo": ("photo", "image", "file", "path", "filename", "imagepath", "photopath", "picture"),
}


@dataclass(frozen=True)
class Entry:
    person: str
    photo: Path
    source: str
    box: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)


class Outcome(NamedTuple):
    entry: Entry
    code: str  # "enrolled", "already_stored", or why not
    reason: str = ""


def entry_of(person: str, photo: Path, source: Path) -> Entry:
    return Entry(person, photo, os.fsencode(source.as_posix()).decode(errors="replace"))


def entries_in_folder(folder: Path) -> list[Entry]:
    """Every file, whatever its extension, so that none is passed over in silence."""
    places = [path.relative_to(folder) for path in list_files(folder)]
    return [entry_of(p.parts[0] if len(p.parts) > 1 else "", folder / p, p) for p in places]


def entries_in_table(table: Path, encoding: str) -> list[Entry]:
    """Paths start at the table's folder. Columns beside `source` and `box` are metadata."""
    entries = []
    for _, row in read_table(table, _COLUMNS, encoding):
        person, photo = row.pop("person", "").replace("\xa0", " "), row.pop("photo", "")
        known = {
            name.lower(): row.pop(name) for name in list(row) if name.lower() in ("source", "box")
        }
        box = ",".join(known["box"].replace(",", " ").split()) if "box" in known else None
        path = _as_saved(table.parent / photo.replace("\\", "/"))
        entries.append(Entry(person, path, known.get("source", photo), box, row))
    return entries


def _as_saved(path: Path) -> Path:
    """Windows and macOS do not tell cases or Unicode forms apart, so their users' tables do not."""
    if os.path.exists(path):  # noqa: PTH110 - pathlib's raises on a name that is too long
        return path
    root, *parts = path.absolute().parts
    for form in ("NFC", "NFD"):
        pattern = glob.escape(unicodedata.normalize(form, "/".join(parts)))
        if len(matches := list(Path(root).glob(pattern, case_sensitive=False))) == 1:
            return matches[0]
    return path


def enrol_all(
    engine: Facewright, entries: Sequence[Entry], options: EnrollOptions
) -> Iterator[Outcome]:
    def enrol(entry: Entry) -> Outcome:
        try:
            return Outcome(entry, _enrol(engine, entry, options))
        except InputError as error:
            return Outcome(entry, error.code, error.message)
        except ValidationError as error:
            return Outcome(entry, "invalid_option", explain(error.errors()))
        except OSError as error:
            return Outcome(entry, "unreadable", f"The file cannot be read: {error.strerror}.")

    for outcome in work_through(enrol, entries, "enrolling"):
        entry = outcome.entry
        if entry.metadata and not outcome.reason:  # here, in the table's order
            stored = engine.galleries.get_person(options.gallery, entry.person).metadata
            if stored | entry.metadata != stored:
                edit = PersonEdit(metadata=stored | entry.metadata)
                engine.galleries.edit_person(options.gallery, entry.person, edit)
        yield outcome


def _enrol(engine: Facewright, entry: Entry, options: EnrollOptions) -> str:
    if not entry.person:
        raise InputError(
            "no_name", "It has no name. Put it in a person's folder, or fill the cell."
        )
    if entry.box:
        options = EnrollOptions.model_validate(options.model_dump() | {"box": entry.box})
    person, file = person_name(entry.person), as_file(entry.photo)
    if engine.galleries.holds(options.gallery, person, digest_of(file, options.box)):
        return "already_stored"
    (face,) = engine.enroll(person, file, options, sources=entry.source).enrolled
    return "already_stored" if face.already_stored else "enrolled"
