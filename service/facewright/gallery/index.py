"""One gallery's embeddings in FAISS. It lives in memory and follows the records.

A small gallery is searched exactly. A large one is scanned at two bits a number, and the shortlist
is scored again from the records. The code book is fixed, so nothing is ever trained or rebuilt.
"""

import itertools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import faiss
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.gallery.records import Row, rows_with_ids
from facewright.gallery.schema import faces, removals
from facewright.gallery.vectors import unpack
from facewright.runtime.cores import usable_cores

EXACT_UP_TO = 10_000  # faces; about here, scanning them all costs as much as a shortlist
SPARE = 90  # faces in a shortlist, beyond those asked for
_LEVELS = (-1.510, -0.4528, 0.4528, 1.510)  # the best four for a normal variable (Max, 1960)
_EMBEDDINGS = sa.select(faces.c.id, faces.c.embedding).where(
    faces.c.id.in_(sa.bindparam("ids", expanding=True))
)


class Index:
    def __init__(self, gallery: Row, dimensions: int) -> None:
        self.generation, self.dimensions = gallery.generation, dimensions
        self._exact: faiss.Index | None = faiss.IndexFlatIP(dimensions)
        self._coarse = _two_bit_index(dimensions)
        self._ids = np.zeros(0, np.int64)  # of each row, rising
        self._kept = np.zeros(0, bool)  # removing a row from FAISS would move all later ones
        self._bitmap = np.zeros(0, np.uint8)
        self._revision = 0
        # FAISS can search on many threads, but not while it changes.
        self._writer, self._readers = threading.Lock(), threading.Semaphore(usable_cores())

    def is_outdated(self, gallery: Row) -> bool:
        """Its embeddings were replaced, or it is mostly erased faces and quick to build again."""
        current = gallery.revision >= self._revision
        mostly_erased = current and len(self._ids) > 2 * gallery.face_count + 1_000
        return self.generation < gallery.generation or (
            mostly_erased and gallery.face_count <= EXACT_UP_TO
        )

    def catch_up(self, db: sa.Connection, gallery: Row) -> None:
        """Apply what any process has written. Writers take turns, so ids only grow."""
        if gallery.revision <= self._revision:
            return
        with self._alone():
            if gallery.revision <= self._revision:
                return
            removed = sa.select(removals.c.face_id).filter_by(gallery_id=gallery.id)
            removed = removed.where(removals.c.revision > self._revision)
            if gone := db.scalars(removed).all():
                self._kept &= ~np.isin(self._ids, gone)
            added = sa.select(faces.c.id, faces.c.embedding).filter_by(gallery_id=gallery.id)
            added = added.where(faces.c.id > int(self._ids.max(initial=0))).order_by(faces.c.id)
            for rows in db.execute(added).partitions(5_000):
                ids, embeddings = zip(*rows, strict=True)
                self._add(np.array(ids), unpack(embeddings))
            self._bitmap = np.packbits(self._kept, bitorder="little")
            self._revision = gallery.revision

    def search(
        self, db: sa.Connection, probes: NDArray[Any], count: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        faiss.omp_set_num_threads(1)  # holds for this thread; requests run side by side instead
        with self._readers:
            kept = faiss.IDSelectorBitmap(self._bitmap)  # type: ignore[call-arg, arg-type]
            exact, only = self._exact, faiss.SearchParameters(sel=kept)  # type: ignore[call-arg]
            if exact:
                similarities, rows = exact.search(probes, count, params=only)
            else:
                similarities, rows = self._coarse.search(_even(probes), count + SPARE, params=only)
            ids = np.where(rows >= 0, self._ids[rows], -1)
        if not exact:
            similarities, ids = _rescored(db, probes, ids)
        return similarities[:, :count].clip(-1, 1), ids[:, :count]

    def _add(self, ids: NDArray[np.int64], embeddings: NDArray[np.float32]) -> None:
        faiss.omp_set_num_threads(usable_cores() if len(ids) > 1_000 else 1)
        self._coarse.add(_even(embeddings))
        if self._coarse.ntotal > EXACT_UP_TO:
            self._exact = None
        if self._exact:
            self._exact.add(embeddings)
        self._ids = np.append(self._ids, ids)
        self._kept = np.append(self._kept, np.ones(len(ids), bool))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._writer, ExitStack() as places:
            for _ in range(usable_cores()):
                places.enter_context(self._readers)
            yield


def _two_bit_index(dimensions: int) -> faiss.Index:
    pairs = (dimensions + 1) // 2
    index = faiss.IndexPQFastScan(2 * pairs, pairs, 4, faiss.METRIC_INNER_PRODUCT)
    grid = np.array(list(itertools.product(_LEVELS, repeat=2))) / dimensions**0.5
    faiss.copy_array_to_vector(np.tile(grid.ravel(), pairs).astype(np.float32), index.pq.centroids)
    index.is_trained = True
    return index


def _even(vectors: NDArray[Any]) -> NDArray[Any]:
    """The codes take numbers in pairs."""
    return np.pad(vectors, ((0, 0), (0, 1))) if vectors.shape[1] % 2 else vectors


def _rescored(
    db: sa.Connection, probes: NDArray[Any], ids: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    stored: dict[int, bytes] = dict(map(tuple, rows_with_ids(db, _EMBEDDINGS, ids)))
    similarities = np.full(ids.shape, -np.inf, np.float32)
    for probe, shortlist, scores in zip(probes, ids.tolist(), similarities, strict=True):
        if known := [place for place, face in enumerate(shortlist) if face in stored]:
            scores[known] = unpack([stored[shortlist[place]] for place in known]) @ probe
    order = np.argsort(-similarities, 1)
    return np.take_along_axis(similarities, order, 1), np.take_along_axis(ids, order, 1)
