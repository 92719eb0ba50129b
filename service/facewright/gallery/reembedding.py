"""Moving a gallery to another model: new embeddings are staged, and then take over at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.errors import ConflictError
from facewright.gallery import audit, edits, records
from facewright.gallery.database import Database
from facewright.gallery.schema import crops, faces, staged
from facewright.gallery.vectors import pack
from facewright.runtime.cores import usable_cores

PAGE = 200  # faces; at most this much work is lost to an interruption

# A crop as JPEG and its stored conditions, to an embedding and its conditions.
Embed = Callable[[bytes, Sequence[str]], tuple[NDArray[Any], Sequence[str]]]


def reembed(
    database: Database,
    gallery: str,
    space: str,
    model: str,
    embed: Embed,
    progress: Callable[[int], object],
) -> int:
    """Returns how many faces changed model. `progress` gets each page's size."""
    with database.reading() as db:
        home = records.find_gallery(db, gallery)
        _check_crops(db, home, space)
    own = faces.c.gallery_id == home.id
    is_staged = sa.exists().where(staged.c.face_id == faces.c.id, staged.c.model == model)
    waiting = sa.select(faces.c.id, crops.c.jpeg, faces.c.conditions).join_from(faces, crops)
    waiting = waiting.where(own, faces.c.model != model, ~is_staged)
    after = 0
    with ThreadPoolExecutor(usable_cores()) as pool:
        while True:
            with database.reading() as db:
                rows, _ = records.page(db, waiting, PAGE, after)
            if rows:
                results = pool.map(lambda row: embed(row.jpeg, row.conditions), rows)
                _stage(database, model, {row.id: r for row, r in zip(rows, results, strict=True)})
                after = rows[-1].id
                progress(len(rows))
                continue
            with database.rewriting() as db:
                if not db.execute(waiting.limit(1)).first():  # else more were enrolled meanwhile
                    return _switch(db, home, space, model)
            after = 0


def _stage(
    database: Database, model: str, results: dict[int, tuple[NDArray[Any], Sequence[str]]]
) -> None:
    with database.writing() as db:
        db.execute(staged.delete().where(staged.c.face_id.in_(results)))  # another model's
        rows = [
            {"face_id": face, "embedding": pack(results[face][0]), "conditions": results[face][1]}
            for face in db.scalars(sa.select(faces.c.id).where(faces.c.id.in_(results)))
        ]
        if rows:
            db.execute(staged.insert().values(model=model), rows)


def _switch(db: sa.Connection, started: records.Row, space: str, model: str) -> int:
    home = records.find_gallery(db, started.name)
    if home.id != started.id:
        raise ConflictError("gallery_changed", "The gallery was replaced meanwhile. Start again.")
    _check_crops(db, home, space)
    own = faces.c.gallery_id == home.id
    update = faces.update().where(own, staged.c.face_id == faces.c.id, staged.c.model == model)
    columns = {name: staged.c[name] for name in ("embedding", "model", "conditions")}
    count = db.execute(update.values(columns)).rowcount
    db.execute(staged.delete().where(staged.c.face_id.in_(sa.select(faces.c.id).where(own))))
    if count:
        edits.revise(db, home, 0, space, replaced=True)
        audit.record(db, "reembed", gallery=home.id)
    return count


def _check_crops(db: sa.Connection, gallery: records.Row, space: str) -> None:
    """Within one space, a face with no crop simply keeps its embedding."""
    query = sa.select(sa.func.count()).select_from(faces.outerjoin(crops))
    query = query.where(faces.c.gallery_id == gallery.id, crops.c.face_id.is_(None))
    if gallery.space != space and (count := db.scalar(query)):
        raise ConflictError(
            "no_crop",
            f"{count:,} faces were imported with no crop, and cannot move to another space. "
            "Erase them, or import them again from the new model's embeddings.",
        )
