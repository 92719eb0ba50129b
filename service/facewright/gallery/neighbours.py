"""From an index's face ids to the enrolled faces and persons nearest to a probe."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.gallery.database import Searchable
from facewright.gallery.records import rows_with_ids
from facewright.gallery.schema import faces, persons
from facewright.results import Candidate

SHORTLIST = 10  # faces that every search returns, where the gallery has them
_OWNERS = (
    sa.select(faces.c.id, faces.c.conditions, persons.c.name, persons.c.metadata)
    .join_from(faces, persons)
    .where(faces.c.id.in_(sa.bindparam("ids", expanding=True)))
)


class Neighbour(NamedTuple):
    """An enrolled face."""

    similarity: float
    conditions: tuple[str, ...]
    person: str
    metadata: dict[str, Any]

    def candidate(self) -> Candidate:
        return Candidate(person=self.person, similarity=self.similarity, metadata=self.metadata)


def find_neighbours(
    db: sa.Connection, index: Searchable, probes: NDArray[Any], top_k: int, enrolled: int
) -> list[list[Neighbour]]:
    count = max(2 * top_k, SHORTLIST)
    while True:  # one person's faces can fill the shortlist
        ranked = _look_up(db, *index.search(db, probes, count))
        if count >= enrolled or all(len({f.person for f in near}) >= top_k for near in ranked):
            return ranked
        count *= 4


def nearest_persons(neighbours: Sequence[Neighbour], top_k: int) -> list[Candidate]:
    best: dict[str, Neighbour] = {}
    for face in neighbours:
        best.setdefault(face.person, face)
    return [face.candidate() for face in list(best.values())[:top_k]]


def _look_up(
    db: sa.Connection, similarities: NDArray[Any], ids: NDArray[Any]
) -> list[list[Neighbour]]:
    owners = {
        face: (tuple(conditions), name, metadata)
        for face, conditions, name, metadata in rows_with_ids(db, _OWNERS, ids)
    }
    return [
        # Another thread may have taken the index past this transaction's view.
        [Neighbour(s, *owners[face]) for s, face in zip(*row, strict=True) if face in owners]
        for row in zip(similarities.tolist(), ids.tolist(), strict=True)
    ]
