"""Finding one person under two names."""

from facewright.gallery import records
from facewright.gallery.database import Database
from facewright.gallery.neighbours import find_neighbours
from facewright.gallery.schema import faces
from facewright.gallery.vectors import unpack
from facewright.matching import Judge, search_rate
from facewright.options import DuplicateOptions
from facewright.results import Duplicate, DuplicatePage
from facewright.runtime.manifest import Manifest

STEP = 50  # faces in one transaction; an erasure waits for those that are open
OTHERS = 3  # persons to consider for each face, beside its own


def find_duplicates(
    database: Database, gallery: str, space: str, embedder: Manifest, options: DuplicateOptions
) -> DuplicatePage:
    """Pairs of persons of whom a search for one's face would also name the other."""
    best: dict[tuple[str, str], float] = {}
    after: int | None = options.after
    for done in range(0, options.limit, STEP):
        if after is None:
            break
        with database.reading() as db:
            home = records.find_gallery(db, gallery, space)
            query = records.faces_of(home).add_columns(faces.c.embedding)
            rows, after = records.page(db, query, min(STEP, options.limit - done), after)
            if not rows:
                break
            probes = unpack([row.embedding for row in rows])
            index = database.index(db, home)
            ranked = find_neighbours(db, index, probes, 1 + OTHERS, home.face_count)
        judge = Judge([embedder], options, search_rate(options, records.describe_gallery(home)))
        for row, near in zip(rows, ranked, strict=True):
            for other in near:
                threshold = judge.threshold(tuple(row.conditions), other.conditions).similarity
                if other.person != row.person and other.similarity >= threshold:
                    pair = min(row.person, other.person), max(row.person, other.person)
                    best[pair] = max(best.get(pair, -1), other.similarity)
    ordered = sorted(best, key=best.__getitem__, reverse=True)
    found = [Duplicate(persons=pair, similarity=best[pair]) for pair in ordered]
    return DuplicatePage(duplicates=found, next=after)
