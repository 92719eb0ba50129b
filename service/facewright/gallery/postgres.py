"""The back end for many replicas: PostgreSQL holds the records, and pgvector searches them."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from facewright.errors import SetupError
from facewright.gallery import records
from facewright.gallery.database import PATIENCE, Database
from facewright.gallery.records import Row
from facewright.gallery.schema import galleries
from facewright.gallery.vectors import as_text

log = logging.getLogger(__name__)
EXACT_UP_TO = 5_000  # faces; a larger gallery gets an HNSW index of its own
# With pgvector's default graph, a search among 100,000 faces misses one known person in fifty.
GRAPH, BREADTH = "m = 32, ef_construction = 128", 600
TENDING_INTERVAL = 60  # seconds
_WRITER, _TENDER = 0x66616365, 0x66616366  # advisory locks
_INDEXES = sa.text(
    "SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid "
    "WHERE indrelid = 'faces'::regclass AND starts_with(relname, 'hnsw_')"
)


@dataclass(frozen=True)
class _Vectors:
    """One gallery's. pgvector filters after its scan, so galleries cannot share an index."""

    gallery: int
    dimensions: int
    size: int

    @classmethod
    def of(cls, db: sa.Connection, gallery: Row) -> _Vectors:
        return cls(gallery.id, records.dimensions(db, gallery) or 0, gallery.face_count)

    @property
    def name(self) -> str:
        return f"hnsw_{self.gallery}_{self.dimensions}"

    @property
    def creation(self) -> str:
        return (
            f"CREATE INDEX CONCURRENTLY {self.name} ON faces "
            f"USING hnsw (({self._column}) halfvec_ip_ops) WITH ({GRAPH}) WHERE {self._rows}"
        )

    @property
    def _column(self) -> str:
        return f"embedding::halfvec({self.dimensions})"

    @property
    def _rows(self) -> str:
        return f"gallery_id = {self.gallery} AND vector_dims(embedding) = {self.dimensions}"

    def search(
        self, db: sa.Connection, probes: NDArray[Any], count: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        db.exec_driver_sql(
            f"SET LOCAL hnsw.ef_search = {BREADTH}; SET LOCAL hnsw.iterative_scan = strict_order"
        )
        similarities, ids = np.full((len(probes), count), -1.0), np.full((len(probes), count), -1)
        for row, probe in enumerate(probes):
            found = self._nearest(db, probe, count, exact=False)
            if len(found) < min(count, self.size):  # erased faces can cut a graph in two
                found = self._nearest(db, probe, count, exact=True)
            for place, (distance, face) in enumerate(found):
                similarities[row, place], ids[row, place] = -distance, face
        return similarities.clip(-1, 1), ids

    def _nearest(
        self, db: sa.Connection, probe: NDArray[Any], count: int, exact: bool
    ) -> Sequence[Row]:
        column = "embedding" if exact else self._column  # only the cast one has an index
        query = f"SELECT {column} <#> %s::halfvec AS distance, id FROM faces WHERE {self._rows}"
        return db.exec_driver_sql(f"{query} ORDER BY 1 LIMIT {count}", (as_text(probe),)).all()


class Postgres(Database):
    def __init__(self, url: str) -> None:
        if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise SetupError("bad_database_url", "Give a URL like postgresql://user@host/name.")
        try:
            self._engine = sa.create_engine(
                f"postgresql+psycopg://{url.partition('://')[2]}",
                connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
                pool_pre_ping=True,  # the database may have restarted
                max_overflow=-1,
                hide_parameters=True,
            )
        except ModuleNotFoundError:
            raise SetupError(
                "no_postgres", "PostgreSQL needs its extra. In a clone: pip install '.[postgres]'"
            ) from None
        except ValueError:  # its message could hold the password
            raise SetupError("bad_database_url", "The database URL cannot be read.") from None
        self._next_tending = 0.0
        self._migrate()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def writing(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = '{PATIENCE}s'; SELECT pg_advisory_xact_lock({_WRITER})"
        )

    def rewriting(self) -> AbstractContextManager[sa.Connection]:
        return self.writing()

    def index(self, db: sa.Connection, gallery: Row) -> _Vectors:
        if gallery.face_count > EXACT_UP_TO and time.monotonic() >= self._next_tending:
            self._next_tending = time.monotonic() + TENDING_INTERVAL
            threading.Thread(target=self.tend, daemon=True).start()
        return _Vectors.of(db, gallery)

    def tend(self) -> None:
        """Build the indexes that are missing and drop the rest. Meanwhile searches are exact."""
        try:
            self._tend()
        except sa.exc.DBAPIError as error:
            log.warning("An index was not built, and will be tried again: %s", error.orig)

    def _tend(self) -> None:
        with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.detach()  # closing it then ends the lock
            if not db.exec_driver_sql(f"SELECT pg_try_advisory_lock({_TENDER})").scalar():
                return
            large = db.execute(sa.select(galleries).where(galleries.c.face_count > EXACT_UP_TO))
            wanted = [_Vectors.of(db, row) for row in large.all()]
            missing = {vectors.name: vectors for vectors in wanted}
            for name, valid in db.execute(_INDEXES).all():
                if not (valid and missing.pop(name, None)):
                    db.exec_driver_sql(f"DROP INDEX CONCURRENTLY {name}")
            db.exec_driver_sql("SET maintenance_work_mem = '1GB'")  # a graph of 500,000 faces
            for vectors in missing.values():
                db.exec_driver_sql(vectors.creation)
                db.exec_driver_sql("ANALYZE faces")
