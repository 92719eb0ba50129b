"""The default back end: a private SQLite file in the data folder, and FAISS indexes in memory."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

import apsw
import sqlalchemy as sa

from facewright.errors import SetupError
from facewright.gallery import apsw_dialect, records
from facewright.gallery.database import PATIENCE, Database, storage_failed
from facewright.gallery.index import Index
from facewright.gallery.records import Row
from facewright.gallery.schema import galleries

FILE = "facewright.db"
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


class Sqlite(Database):
    def __init__(self, folder: Path) -> None:
        path = folder.expanduser() / FILE
        self._writer = threading.Lock()  # SQLite's own wait is a slow poll
        self._indexes: dict[int, Index] = {}
        self._engine = sa.create_engine(
            apsw_dialect.URL,
            creator=partial(_connect, path),
            max_overflow=-1,
            hide_parameters=True,  # errors get logged, and parameters hold names
        )
        try:
            _make_private(path)
        except OSError as error:
            raise SetupError("bad_data_dir", f"Cannot use the data folder: {error}") from error
        if self._migrate():
            with self._engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")  # drops what an older SQLite left behind
        self._empty_log(patience=0)  # a process may have been killed between erasing and this

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        if not self._writer.acquire(timeout=PATIENCE):
            raise storage_failed("database is locked")
        try:
            with self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def rewriting(self) -> Iterator[sa.Connection]:
        """The log is emptied also after a failure, so a repeated erasure finishes the first."""
        began = False
        try:
            with self.writing() as connection:
                began = True
                yield connection
        finally:
            if began and not self._empty_log(PATIENCE):
                raise SetupError(
                    "erasure_pending",
                    "Another program holds the database open, so its log still has the old "
                    "records. End that program, and send this again.",
                )

    def index(self, db: sa.Connection, gallery: Row) -> Index:
        index = self._indexes.get(gallery.id)
        if index is None or index.is_outdated(gallery):
            for gone in self._indexes.keys() - set(db.scalars(sa.select(galleries.c.id))):
                self._indexes.pop(gone, None)
            index = self._indexes[gallery.id] = Index(gallery, records.dimensions(db, gallery) or 0)
        elif index.generation > gallery.generation:  # this view is from before a change of model
            index = Index(gallery, records.dimensions(db, gallery) or 0)
        index.catch_up(db, gallery)
        return index

    def tend(self) -> None:
        """None: each process keeps its own indexes."""

    def damage(self) -> str | None:
        try:
            with self.reading() as db:
                verdict = db.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
        except SetupError:
            return "it cannot be read"
        return None if verdict == "ok" else verdict.splitlines()[-1]

    def _empty_log(self, patience: int) -> bool:
        """In short tries: each holds writers back, and fails at once beside another process's."""
        deadline = time.monotonic() + patience
        while True:
            with self._transaction("PRAGMA busy_timeout=100") as db:
                try:
                    busy = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                finally:
                    db.exec_driver_sql(f"PRAGMA busy_timeout={1000 * PATIENCE}").close()
            if not busy or time.monotonic() > deadline:
                return not busy
            time.sleep(0.01)


def _connect(path: Path) -> apsw_dialect.Connection:
    connection = apsw.Connection(str(path))
    connection.set_busy_timeout(1000 * PATIENCE)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}").fetchall()
    return apsw_dialect.Connection(connection)


def _make_private(path: Path) -> None:
    """SQLite gives its other files the mode of this one. A folder with more in it is not ours."""
    folder = path.parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    own = list(folder.glob(f"{FILE}*"))
    for entry in [*own, folder] if set(folder.iterdir()) <= set(own) else own:
        with suppress(FileNotFoundError):  # another process has just closed the log
            status = entry.stat()
            if os.name == "posix" and status.st_mode & 0o077 and status.st_uid == os.geteuid():
                entry.chmod(status.st_mode & 0o700)
