"""The faces in an archive, kept in a file so that a second run reads only what is new."""

import json
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import apsw
import numpy as np

from facewright.describe import why_too_poor
from facewright.engine import Facewright, digest_of
from facewright.errors import InputError
from facewright.folders import work_through
from facewright.gallery.edits import as_jpeg
from facewright.gallery.vectors import pack
from facewright.images import as_file
from facewright.options import DetectOptions
from facewright.results import Face
from facewright.vision.align import align
from facewright.vision.decode import Photo

THUMBNAIL = 72  # pixels
_TABLES = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;
CREATE TABLE IF NOT EXISTS photos (path BLOB PRIMARY KEY, stamp TEXT, problem TEXT);
CREATE TABLE IF NOT EXISTS faces (
    path BLOB REFERENCES photos ON DELETE CASCADE,
    box TEXT, conditions TEXT, embedding BLOB, thumbnail BLOB
);
CREATE INDEX IF NOT EXISTS faces_by_path ON faces (path);
"""


class Seen(NamedTuple):
    photo: Path
    box: str  # x y width height
    conditions: tuple[str, ...]
    embedding: bytes
    thumbnail: bytes  # JPEG


def survey(
    engine: Facewright, photos: Sequence[Path], store: Path, options: DetectOptions
) -> tuple[list[Seen], list[tuple[Path, str]]]:
    """Every face that can be judged, and each photo that cannot be read, with the reason."""
    method = [model.sha256 for model in engine.models().models], options.model_dump()
    stamps = {os.fsencode(photo): _stamp(photo, method) for photo in photos}
    store.touch(mode=0o600)
    with closing(apsw.Connection(str(store))) as db:
        db.execute(_TABLES).fetchall()
        known: dict[bytes, str] = dict(db.execute("SELECT path, stamp FROM photos"))
        with db:
            stale = [(path,) for path, stamp in known.items() if stamps.get(path) != stamp]
            db.executemany("DELETE FROM photos WHERE path = ?", stale)
        new = [path for path, stamp in stamps.items() if known.get(path) != stamp]
        results = work_through(lambda path: _look(engine, _path(path), options), new, "reading")
        for path, (faces, problem) in zip(new, results, strict=True):
            with db:
                stamp = "" if problem else stamps[path]  # so that it is tried again
                db.execute("INSERT INTO photos VALUES (?, ?, ?)", (path, stamp, problem))
                db.executemany(
                    "INSERT INTO faces VALUES (?, ?, ?, ?, ?)", [(path, *f) for f in faces]
                )
        rows = db.execute("SELECT * FROM faces ORDER BY path, rowid")
        seen = [Seen(_path(p), box, tuple(held.split()), *rest) for p, box, held, *rest in rows]
        problems = db.execute("SELECT path, problem FROM photos WHERE problem NOT NULL")
        return seen, [(_path(path), problem) for path, problem in problems]


def _path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


def _stamp(photo: Path, method: object) -> str:
    status = photo.stat() if photo.exists() else None
    return digest_of(json.dumps([status and (status.st_size, status.st_mtime), method]).encode())


def _look(
    engine: Facewright, path: Path, options: DetectOptions
) -> tuple[list[tuple[str, str, bytes, bytes]], str | None]:
    try:
        file = as_file(path)
        faces = [face for face in engine.embed(file, options).faces if not why_too_poor(face)]
        photo = Photo(file)
        return [_row(photo, face) for face in faces], None
    except (InputError, OSError) as error:
        return [], str(error)


def _row(photo: Photo, face: Face) -> tuple[str, str, bytes, bytes]:
    pixels = photo.pixels(THUMBNAIL / 2 / face.box.height)
    landmarks = np.array(face.landmarks) * pixels.shape[1] / photo.width
    thumbnail = as_jpeg(align(pixels, landmarks, side=THUMBNAIL), quality=75)
    box = " ".join(f"{edge:.0f}" for edge in vars(face.box).values())
    return box, " ".join(face.conditions or ()), pack(np.array(face.embedding)), thumbnail
