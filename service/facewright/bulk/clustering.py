"""From an unlabelled archive to a table of people, with a contact sheet of each."""

import io
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

from facewright.bulk.grouping import group_faces
from facewright.bulk.survey import THUMBNAIL, Seen, survey
from facewright.bulk.tables import write_table
from facewright.engine import Facewright
from facewright.errors import ConflictError, InputError
from facewright.folders import list_photos
from facewright.gallery.vectors import unpack
from facewright.options import DetectOptions

COLUMNS, SHEET, CAPTION = 12, 240, 14  # faces across; faces on a sheet; pixels
_HEADER = ("person", "photo", "box")


class Clustered(NamedTuple):
    folder: Path
    people: int
    grouped: int  # faces
    alone: int
    unreadable: int  # photos


def cluster(engine: Facewright, archive: Path, out: Path, options: DetectOptions) -> Clustered:
    """Each run writes a folder of its own under `out`, so corrections are never overwritten."""
    calibration = next(m.calibration for m in engine.models().models if m.name == "standard")
    if not calibration:
        raise ConflictError("not_calibrated", "Run `facewright calibrate` on this embedder first.")
    out = out.resolve()
    photos = [path for path in list_photos(archive.resolve()) if not path.is_relative_to(out)]
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    seen, problems = survey(engine, photos, out / "faces.db", options)
    if not seen:
        raise InputError("no_face", f"No face was found under {archive}.")
    embeddings = unpack([face.embedding for face in seen])
    rows = group_faces(embeddings, [face.conditions for face in seen], calibration)
    people = [[seen[row] for row in group] for group in rows if len(group) > 1]
    alone = [seen[group[0]] for group in rows if len(group) == 1]
    folder = next(path for n in itertools.count(1) if not (path := out / f"run-{n}").exists())
    (folder / "sheets").mkdir(mode=0o700, parents=True)
    table: list[tuple[str, Path, str]] = []
    for number, faces in enumerate(people, 1):
        name = f"person-{number:0{len(str(len(people)))}d}"
        for page, shown in enumerate(itertools.batched(faces, SHEET, strict=False), 1):
            _sheet(shown, len(table) + 2).save(folder / "sheets" / f"{name}-{page}.jpg")
            table += [(name, face.photo, face.box) for face in shown]
    write_table(folder / "people.csv", _HEADER, table)
    write_table(folder / "alone.csv", _HEADER, [("", face.photo, face.box) for face in alone])
    write_table(folder / "unreadable.csv", ("photo", "reason"), problems)
    return Clustered(folder, len(people), len(table), len(alone), len(problems))


def _sheet(faces: Sequence[Seen], first_row: int) -> Image.Image:
    """Under each face stands its row in the table."""
    rows, height = -(-len(faces) // COLUMNS), THUMBNAIL + CAPTION
    sheet = Image.new("RGB", (min(len(faces), COLUMNS) * THUMBNAIL, rows * height), "white")
    for place, face in enumerate(faces):
        x, y = place % COLUMNS * THUMBNAIL, place // COLUMNS * height
        sheet.paste(Image.open(io.BytesIO(face.thumbnail)), (x, y))
        ImageDraw.Draw(sheet).text((x + 2, y + THUMBNAIL), str(first_row + place), "black")
    return sheet
